"""Turn a traced formula into vector instructions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary import expand
from hookprop.engine.codegen.llvm import PRIMITIVES, Code
from hookprop.engine.codegen.values import Vector
from hookprop.engine.graph.expression import COMPARISONS, Expr, apply, rewrite, walk

MOST_REMEMBERED = 256
# In NumPy, v - g * g is 0 if v was g * g. Fused, it is the rounding error, which these would show.
_TELL_ZERO = COMPARISONS | {"copysign", "floor"}
_lowered: dict[tuple[str, Any], Expr] = {}


def lower(formula: Expr, dtype: np.dtype[Any]) -> Expr:
    """The same formula in the operations that a processor has."""

    def to_primitives(node: Expr) -> Expr:
        if not node.args or node.op in PRIMITIVES:
            return node
        return rewrite(expand(node, dtype), to_primitives)

    if (lowered := _lowered.get((formula.key, dtype))) is None:
        if len(_lowered) >= MOST_REMEMBERED:
            _lowered.clear()
        lowered = _lowered[formula.key, dtype] = rewrite(formula, to_primitives)
    return lowered


def fuse_multiply_adds(formula: Expr) -> Expr:
    """Round each `a * b + c` once. Left to LLVM, that could differ from kernel to kernel."""

    def unfused(node: Expr) -> Expr:
        is_fused = node.op == "fma"
        return apply("add", apply("multiply", *node.args[:2]), node.args[2]) if is_fused else node

    def fuse(node: Expr) -> Expr:
        if node.op in _TELL_ZERO:
            return apply(node.op, *map(unfused, node.args))
        if node.op in ("add", "subtract"):
            a, b = node.args
            is_sum = node.op == "add"
            if b.op == "multiply":
                return apply("fma", b.args[0] if is_sum else -b.args[0], b.args[1], a)
            if a.op == "multiply":
                return apply("fma", *a.args, b if is_sum else -b)
        return node

    return rewrite(formula, fuse)


class Evaluator:
    """Writes formulas for one vector of inputs, computing what they share only once.

    `read` supplies the vector of each variable.
    """

    def __init__(self, code: Code, read: Callable[[Expr], Vector]) -> None:
        self._code, self._read = code, read
        self._values: dict[str, Vector] = {}

    def extended(self, read: Callable[[Expr], Vector]) -> "Evaluator":
        """An evaluator for further variables, which reuses all that this one has computed."""
        other = Evaluator(self._code, read)
        other._values = dict(self._values)
        return other

    def evaluate_parts(self, formula: Expr, known: set[str]) -> None:
        """Compute now, ahead of a loop, whatever depends on the `known` variables alone."""
        varying: set[str] = set()
        for node in walk(formula):
            is_unknown = node.op == "variable" and node.value not in known
            if is_unknown or any(arg.key in varying for arg in node.args):
                varying.add(node.key)
                for arg in node.args:
                    if arg.key not in varying:
                        self(arg)

    def __call__(self, formula: Expr) -> Vector:
        code, values = self._code, self._values
        formula = lower(formula, code.dtype)
        for node in walk(formula):
            if node.key in values:
                continue
            if node.op == "constant":
                values[node.key] = code.constant(node.value)
            elif node.op in PRIMITIVES:
                values[node.key] = code.apply(node.op, *(values[arg.key] for arg in node.args))
            else:
                values[node.key] = self._read(node)
        return values[formula.key]
