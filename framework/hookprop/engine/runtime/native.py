"""The compiled functions that Python calls. Each call releases the GIL."""

import ctypes
import functools
from collections.abc import Callable

from hookprop.engine.codegen import schedule, splitmix
from hookprop.engine.runtime import cache


@functools.cache
def work() -> Callable[[int], None]:
    """One thread's part in a job, given the address of its frame."""
    address = cache.compiled("schedule", lambda: schedule.Schedule().write())
    return ctypes.CFUNCTYPE(None, ctypes.c_int64)(address)


@functools.cache
def fill_random() -> Callable[..., None]:
    """See `splitmix.write_fill`."""
    return ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 7)(
        cache.compiled("fill", splitmix.write_fill)
    )
