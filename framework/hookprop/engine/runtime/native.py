"""The compiled functions that Python calls. Each call releases the GIL."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, cast

from hookprop.engine.codegen import schedule, splitmix
from hookprop.engine.runtime import cache


def function(compiled: cache.Compiled, arguments: int) -> Callable[..., None]:
    """It takes so many integers or addresses."""
    pointer: Any = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * arguments)(compiled.address)
    pointer.owner = compiled.owner
    return cast(Callable[..., None], pointer)


@functools.cache
def work() -> Callable[[int], None]:
    """One thread's part in a job, given the address of its frame."""
    return function(cache.compiled("schedule", lambda: schedule.Schedule().write()), 1)


@functools.cache
def fill_random() -> Callable[..., None]:
    """See `splitmix.write_fill`."""
    return function(cache.compiled("fill", splitmix.write_fill), 7)
