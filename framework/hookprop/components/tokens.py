"""Which columns of a network's input are tokens: whole numbers that pick rows of a table."""

import math
from collections.abc import Iterable

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.graph.arrays import is_elementwise, shape_of
from hookprop.engine.graph.expression import Expr, walk
from hookprop.engine.graph.interpret import interpret


def column_limits(inputs: Expr, lookups: Iterable[tuple[Expr, int]]) -> Array | None:
    """For each number in a row, the size of the table that it indexes as it is, or infinity."""
    rows, *row_shape = shape_of(inputs)
    limits = np.full(math.prod(row_shape), np.inf)
    # Numbering the columns, forward and then backward, shows which of them an index passes on.
    forward = np.arange(len(limits), dtype=float)
    for index, size in lookups:
        if not all(_only_passes_on(node, inputs) for node in walk(index)):
            continue
        probes = (
            np.broadcast_to(p.reshape(row_shape), shape_of(inputs))
            for p in (forward, 3 * forward[::-1])
        )
        columns, others = (interpret([index], {inputs.value: p, "rows": rows})[0] for p in probes)
        if np.isin(columns, forward).all() and (others == 3 * (len(limits) - 1 - columns)).all():
            np.minimum.at(limits, columns.astype(int).ravel(), size)
    return limits if np.isfinite(limits).any() else None


def _only_passes_on(node: Expr, inputs: Expr) -> bool:
    return node.key == inputs.key or node.op in ("read", "constant") or is_elementwise(node)
