"""Formulas that look along a row, such as softmax and the losses."""

import functools
from collections.abc import Callable, Iterator
from itertools import zip_longest

from hookprop.engine.codegen.emit import Evaluator, lower
from hookprop.engine.codegen.layout import NARROW_UNITS
from hookprop.engine.codegen.llvm import Index, Vector
from hookprop.engine.codegen.writer import KernelWriter
from hookprop.engine.graph.expression import REDUCTIONS, Expr, apply, variable, walk

_NEUTRAL = {"sum": -0.0, "max": float("-inf")}
_COMBINE = {
    "sum": apply("add", variable("a"), variable("b")),
    "max": apply("maximum", variable("a"), variable("b")),
}


def _combine(code: KernelWriter, op: str, a: Vector, b: Vector) -> Vector:
    return Evaluator(code, lambda node: a if node.value == "a" else b)(_COMBINE[op])


def _unrolled(code: KernelWriter) -> int:
    return max(4, NARROW_UNITS // code.layout.span)


def reduce_row(
    code: KernelWriter, op: str, width: int, vector_at: Callable[[Index], Vector]
) -> Vector:
    """A row's sum or maximum: first lane by lane, then by folding the lanes in half."""
    combine, lanes = functools.partial(_combine, code, op), code.layout.register_lanes
    gaps = [1 << level for level in reversed(range((min(width, lanes) - 1).bit_length()))]
    if code.layout.seeds_in_lanes:
        # The same pairs in the same order as below, with a column in the place of each lane.
        units = [vector_at(column) for column in range(width)]
        parts = [functools.reduce(combine, units[i::lanes]) for i in range(min(width, lanes))]
        for gap in gaps:
            pairs = zip_longest(parts[:gap], parts[gap:])
            parts = [a if b is None else combine(a, b) for a, b in pairs]
        return parts[0]

    last, neutral, running = (width - 1) // lanes * lanes, code.constant(_NEUTRAL[op]), code.local()
    running.store(neutral)
    for column in code.columns(last, _unrolled(code) - 1):
        running.store(combine(running.load(), vector_at(column)))
    total = code.first_lanes(width - last, vector_at(last), neutral)
    total = combine(running.load(), total) if last else total
    for gap in gaps:
        total = combine(total, code.shuffle(total, total, [j ^ gap for j in range(lanes)]))
    return total


class Row:
    """Evaluates formulas on one row. `read` gives a variable's vector at a column."""

    def __init__(
        self, code: KernelWriter, width: int, read: Callable[[str, Index], Vector], *formulas: Expr
    ) -> None:
        self._code, self._width, self._read = code, width, read
        self._evaluators: dict[int, Evaluator] = {}
        self._reduced: dict[str, Vector] = {}
        for node in walk(*(lower(formula, code.dtype) for formula in formulas)):
            if node.op in REDUCTIONS:
                units = functools.partial(self.value, node.args[0])
                self._reduced[node.key] = reduce_row(code, node.op, width, units)

    def columns(self) -> Iterator[Index]:
        return self._code.columns(self._width, _unrolled(self._code))

    def value(self, formula: Expr, column: Index = 0) -> Vector:
        def read(node: Expr) -> Vector:
            if node.op in REDUCTIONS:
                return self._reduced[node.key]
            if node.value == "width":
                return self._code.constant(self._width)
            return self._read(node.value, column)

        # What was computed inside a loop is gone after it; what was written out can be reused.
        evaluator = Evaluator(self._code, read)
        if isinstance(column, int):
            evaluator = self._evaluators.setdefault(column, evaluator)
        return evaluator(formula)
