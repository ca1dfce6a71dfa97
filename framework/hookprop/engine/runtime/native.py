"""The functions that numba compiles. Numba itself is imported only when the cache lacks one."""

import ctypes
import functools
import importlib
import logging
from collections.abc import Callable

from hookprop.engine.runtime import cache


def _load(module: str, name: str, arguments: int) -> Callable[..., None]:
    def write() -> tuple[str, str]:
        _announce()
        from numba import config

        # NUMBA_DISABLE_JIT is for debugging the user's own functions. These have to be compiled.
        users_choice, config.DISABLE_JIT = config.DISABLE_JIT, False
        try:
            from hookprop.engine.codegen.intrinsics import as_module

            return as_module(getattr(importlib.import_module(f"{__package__}.{module}"), name))
        finally:
            config.DISABLE_JIT = users_choice

    address = cache.compiled(f"{module}.{name}", write)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * arguments)(address)  # Releases the GIL.


@functools.cache
def _announce() -> None:
    logging.getLogger("hookprop").warning("Compiling the engine for this machine (once only)...")


@functools.cache
def work() -> Callable[[int], None]:
    return _load("schedule", "work", 1)


@functools.cache
def fill_random() -> Callable[..., None]:
    return _load("splitmix", "fill", 7)
