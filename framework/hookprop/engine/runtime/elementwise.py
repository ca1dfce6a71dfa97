"""Run traced formulas over whole arrays, with the very code that training uses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hookprop.engine.codegen import llvm, machine
from hookprop.engine.codegen.emit import Evaluator
from hookprop.engine.codegen.values import Pointer
from hookprop.engine.graph.expression import Expr
from hookprop.engine.runtime import cache, native


def evaluate(formulas: Sequence[Expr], **inputs: NDArray[Any]) -> list[NDArray[Any]]:
    """Each formula's values. The inputs, named after the variables, share a shape and a dtype."""
    names, first = list(inputs), next(iter(inputs.values()))
    dtype = first.dtype
    lanes = machine.vector_registers()[1] // dtype.itemsize

    def write() -> str:
        code = llvm.Code(dtype, lanes, arguments=3)
        length = code.arguments[0].load_int()
        source, target = (Pointer(code, arg.raw, dtype) for arg in code.arguments[1:])
        for start in code.range(0, length, lanes):
            read = {name: (source + length * i + start).load() for i, name in enumerate(names)}
            value_of = Evaluator(code, lambda node, read=read: read[node.value])  # type: ignore[misc]
            for i, formula in enumerate(formulas):
                (target + length * i + start).store(value_of(formula))
        return code.finish()

    kernel = native.function(cache.compiled(repr((list(formulas), names, dtype)), write), 3)
    length = np.array([-(-first.size // lanes) * lanes], np.int64)
    source = np.ones((len(names), length[0]), dtype)
    source[:, : first.size] = [array.ravel() for array in inputs.values()]
    target = np.empty((len(formulas), length[0]), dtype)
    kernel(length.ctypes.data, source.ctypes.data, target.ctypes.data)
    return [row[: first.size].reshape(first.shape) for row in target]
