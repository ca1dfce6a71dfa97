"""A kernel that calls back into Python, for an activation that cannot be traced."""

import ctypes
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.kernel import Access, Kernel
from hookprop.engine.codegen.structs import FRAME, JOB
from hookprop.engine.graph.arrays import PythonFunction
from hookprop.engine.graph.views import Shape, with_rows

# An exception cannot pass through compiled code. It waits here, under its job's address.
failures: dict[int, BaseException] = {}

_Kernel = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def _at(address: int, dtype: np.dtype[Any]) -> Array:
    memory: Any = (ctypes.c_char * dtype.itemsize).from_address(address)
    return np.frombuffer(memory, dtype)


def python_kernel(
    python: PythonFunction, kernel: Kernel, offsets: list[int], shape: Shape, dtype: np.dtype[Any]
) -> Any:
    """The function is given a copy in `shape`. Whoever has the result must keep it alive."""

    def block(frame: Any, access: Access, offset: int) -> Array:
        offset += int(frame["turn"]) * access.per_turn
        first = _at(int(frame[access.arena]) + offset * dtype.itemsize, dtype)
        strides = [stride * dtype.itemsize for stride in access.strides]
        sizes = with_rows(kernel.sizes, frame["row_count"])
        return np.lib.stride_tricks.as_strided(first, sizes, strides)

    def stand_in(frame_address: int, call_address: int) -> None:
        (frame,) = _at(frame_address, FRAME)
        try:
            x, result = map(block, [frame] * 2, (*kernel.reads, *kernel.writes), offsets)
            values = python.function(x.copy().reshape(with_rows(shape, frame["row_count"])))
            result[...] = values.reshape(result.shape)
        except BaseException as error:
            failures.setdefault(int(frame["job"]), error)
            _at(int(frame["job"]), JOB)["cancelled"] = 1

    return _Kernel(stand_in)
