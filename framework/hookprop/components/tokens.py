"""Which columns of a network's input are tokens: whole numbers that pick rows of a table."""

import math
from collections.abc import Iterable

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import Expr, walk
from hookprop.engine.graph.interpret import interpret

FAR = 1_000_003


def column_limits(inputs: Expr, lookups: Iterable[tuple[Expr, int]]) -> Array | None:
    """For each number in a row, the size of the table that it indexes as it is, or infinity."""
    limits = np.full(math.prod(shape_of(inputs)[1:]), np.inf)
    for index, size in lookups:
        if (columns := _columns_in(index, inputs)) is not None:
            np.minimum.at(limits, columns.astype(int).ravel(), size)
    return limits if np.isfinite(limits).any() else None


def computed_tables(inputs: Expr, lookups: Iterable[tuple[Expr, int]]) -> list[int]:
    """The sizes of the tables whose indices are computed, and so cannot be checked beforehand."""
    return [size for index, size in lookups if _columns_in(index, inputs) is None]


def _columns_in(index: Expr, inputs: Expr) -> Array | None:
    """The column that each element of an index is a copy of. None if it is computed."""
    others = ("variable", "random", "carry", "call")
    if any(node.op in others and node.key != inputs.key for node in walk(index)):
        return None
    shape = shape_of(inputs)
    numbered = np.broadcast_to(np.arange(math.prod(shape[1:])).reshape(shape[1:]), shape)
    # A copy follows its column however far that is moved.
    columns, *moved = (
        interpret([index], {inputs.value: numbered + shift})[0] - shift for shift in (0, FAR, -FAR)
    )
    is_copy = np.isin(columns, numbered[0]).all() and all((m == columns).all() for m in moved)
    return columns if is_copy else None
