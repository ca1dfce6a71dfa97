"""The few instructions that the schedule needs and numba does not offer."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from hookprop.engine.codegen.llvm import BYTE, INT, INT32
from hookprop.engine.codegen.machine import is_x86

int64, void = numba.types.int64, numba.types.void

# Without reference counts or exceptions, the compiled code needs nothing of numba to run.
OPTIONS = {"error_model": "numpy", "_nrt": False}
jit = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)


def at(dtype: Any) -> Any:
    """A compiled function that reads an address as a record, or as numbers, of `dtype`."""
    item = numba.from_dtype(dtype)
    result = item if isinstance(item, numba.types.Record) else numba.types.CPointer(item)

    def cast(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return intrinsic(lambda typing, address: (result(int64), cast))


def _call(typing: Any, kernel: Any, frame: Any, record: Any) -> Any:
    def call(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kernel_type = ir.FunctionType(ir.VoidType(), [arg.type for arg in args[1:]])
        builder.call(builder.inttoptr(args[0], kernel_type.as_pointer()), args[1:])

    return void(int64, frame, record), call


def _fetch_add(typing: Any, address: Any, amount: Any) -> Any:
    def add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counter = builder.inttoptr(args[0], INT.as_pointer())
        return builder.atomic_rmw("add", counter, args[1], "acq_rel")

    return int64(int64, int64), add


def _peek(typing: Any, address: Any) -> Any:
    def load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(builder.inttoptr(args[0], INT.as_pointer()), "acquire", 8)

    return int64(int64), load


def _swap_float_mode(typing: Any, mode: Any) -> Any:
    def swap(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not is_x86():  # Other processors handle subnormal numbers at full speed.
            return INT(0)
        cell = cgutils.alloca_once(builder, INT32)
        access = ir.FunctionType(ir.VoidType(), [BYTE.as_pointer()])
        read, write = (
            cgutils.get_or_insert_function(builder.module, access, f"llvm.x86.sse.{name}")
            for name in ("stmxcsr", "ldmxcsr")
        )
        builder.call(read, [builder.bitcast(cell, BYTE.as_pointer())])
        before = builder.load(cell)
        builder.store(builder.trunc(args[0], INT32), cell)
        builder.call(write, [builder.bitcast(cell, BYTE.as_pointer())])
        return builder.zext(before, INT)

    return int64(int64), swap


flags, int32s, int64s, float64s = (at(np.dtype(name)) for name in ("u1", "i4", "i8", "f8"))
call = intrinsic(_call)
fetch_add = intrinsic(_fetch_add)
peek = intrinsic(_peek)
swap_float_mode = intrinsic(_swap_float_mode)

# The x86 default, plus flush-to-zero: a dead unit's decaying moments would else slow a run 10-fold.
FLUSH_SUBNORMALS = 0x9FC0


def as_module(function: Any) -> tuple[str, str]:
    """Compile a function of int64 arguments. Returns its module and its name there."""
    signature = void(*[int64] * function.__code__.co_argcount)
    native = numba.cfunc(signature, **OPTIONS)(function)
    return native.inspect_llvm(), native.native_name
