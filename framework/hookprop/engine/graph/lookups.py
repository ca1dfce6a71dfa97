"""Finding the products that only pick from a table, as `table[tokens]` and its gradient do.

In the graph, an index is compared with every place, and the one-hot result multiplies the table.
That needs no rule of its own. For a long table it is slow, so there the loops jump to the place.
"""

import itertools
from typing import NamedTuple

import numpy as np

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import read, shape_of
from hookprop.engine.graph.expression import Expr

FEWEST_PLACES = 64  # A shorter table is multiplied, which leaves the choice of layout open.


class Lookup(NamedTuple):
    """The product `(places == chosen) * other`, where `places` counts from 0 along one axis."""

    places: Expr
    chosen: Expr
    other: Expr

    @property
    def size(self) -> int:
        return shape_of(self.places.args[0])[0]


def as_lookup(term: Expr) -> Lookup | None:
    for factor, other in itertools.permutations(term.args) if term.op == "product" else ():
        is_view = factor.op == "read"
        comparison = factor.args[0] if is_view else factor
        if comparison.op == "where" and _are_one_and_zero(*comparison.args[1:]):  # An `astype`.
            comparison = comparison.args[0]
        if comparison.op != "equal":
            continue
        view = factor.value if is_view else views.identity(shape_of(factor))
        for places, index in itertools.permutations(read(each, view) for each in comparison.args):
            axis = _counting_axis(places)
            if axis is not None and index.op == "read" and not _moves(index.value.axes[axis]):
                return Lookup(places, index, other)
    return None


def _are_one_and_zero(a: Expr, b: Expr) -> bool:
    return a.is_constant(1) and b.is_constant(0)


def _moves(parts: tuple[views.Part, ...]) -> bool:
    return any(part.axis is not None for part in parts)


def _counting_axis(node: Expr) -> int | None:
    """If it is a long `np.arange` that is broadcast, the axis that it lies along."""
    if node.op != "read" or node.args[0].op != "array":
        return None
    values, axes = node.args[0].value.values, node.value.axes
    if values.size < FEWEST_PLACES or not np.array_equal(values, np.arange(values.size)):
        return None
    moving = [parts for parts in axes if _moves(parts)]
    is_whole = moving == [(views.Part(values.size, 0, 1),)]
    return axes.index(moving[0]) if is_whole else None
