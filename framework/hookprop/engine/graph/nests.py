"""A nest of loops that computes some arrays from others. Each becomes one compiled kernel.

    for each place along the kept axes:
        total = the terms, combined along the other axes (if there is something to combine)
        writes[0], writes[1], ... = formulas of the total and the reads

The formulas name each read by its position, as the variables "0", "1" and so on.
"""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import attrs

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import Expr, variable
from hookprop.engine.graph.loops import Loop
from hookprop.engine.graph.views import Part, RowCount, View

TOTAL = variable("total")
# A product's two terms are multiplied, then added. A lookup's three are described in `lookups`.
Combine = Literal["add", "maximum", "product", "lookup"]


class Operand(NamedTuple):
    """A stored array. In a finished nest, its view has one part for each loop."""

    array: Expr
    view: View


@attrs.frozen(eq=False)
class Nest:
    """In a `loop`, the first axis is its turns, and the schedule takes them one at a time."""

    reads: tuple[Operand, ...]
    writes: tuple[Operand, ...]
    formulas: tuple[Expr, ...]
    combine: Combine | None = None
    terms: tuple[Expr, ...] = ()
    loop: Loop | None = None
    skips_first_turn: bool = False
    in_python: Any = None  # A function to call in place of the formula.

    @property
    def sizes(self) -> views.Shape:
        return self.writes[0].view.shape


class NestBuilder:
    """Collects a nest's reads, and cuts its axes into loops that all their views can follow.

    Where a view has merged several parts into an axis, each part gets a loop. That is how a
    convolution reads its patches without copying them.
    """

    def __init__(self, target: View, loop: Loop | None = None) -> None:
        self.target, self._loop = target, loop
        self._reads: dict[tuple[str, View], Operand] = {}
        self._cuts = [_cuts(parts) for parts in target.axes]

    def in_term(self, node: Expr) -> Expr:
        """The variable for an array that has the shape of the loops."""
        return self._stand_in(node, views.identity(shape_of(node)))

    def in_result(self, node: Expr) -> Expr:
        """The variable for an array that has the shape of the result."""
        return self._stand_in(node, self.target)

    def _stand_in(self, node: Expr, view: View) -> Expr:
        """A `read` is looked through. If the loops cannot follow it, it has to be stored first."""
        direct = views.compose(view, node.value) if node.op == "read" else None
        if direct is not None and self._can_follow(direct):
            node, view = node.args[0], direct
        self._reads.setdefault((node.key, view), Operand(node, view))
        return variable(str(list(self._reads).index((node.key, view))))

    def _can_follow(self, view: View) -> bool:
        cuts = [own | _cuts(parts) for own, parts in zip(self._cuts, view.axes, strict=True)]
        pairs = (pair for each in cuts for pair in itertools.pairwise(sorted(each)))
        if any(large % small for small, large in pairs) or (self._loop and len(cuts[0]) > 2):
            return False
        self._cuts = cuts
        return True

    def build(self, arrays: Sequence[Expr], formulas: Sequence[Expr], **fields: Any) -> Nest:
        reads = tuple(Operand(array, self._by_loop(view)) for array, view in self._reads.values())
        writes = tuple(Operand(array, self._by_loop(self.target)) for array in arrays)
        return Nest(reads, writes, tuple(formulas), loop=self._loop, **fields)

    def _by_loop(self, view: View) -> View:
        loops: list[Part] = [Part(1)] if self._loop and self._loop.turns == 1 else []
        for parts, cuts, size in zip(view.axes, self._cuts, self.target.shape, strict=True):
            if isinstance(size, RowCount) and len(cuts) <= 2:  # Even one row keeps its loop.
                loops.append(_piece(parts, size, 1) if parts else Part(size))
                continue
            for above, below in itertools.pairwise(sorted(cuts, reverse=True)):
                loops.append(_piece(parts, above // below, below))
        return view._replace(axes=tuple((part,) for part in loops))


def _cuts(parts: Sequence[Part]) -> set[int]:
    """How many elements of the axis one step of each part passes, and how many there are in all."""
    return set(itertools.accumulate((p.size for p in reversed(parts)), operator.mul, initial=1))


def _piece(parts: Sequence[Part], size: int, unit: int) -> Part:
    """The loop of `size` steps that each pass `unit` elements of a merged axis."""
    for place, part in enumerate(parts):
        if (own_unit := math.prod(later.size for later in parts[place + 1 :])) <= unit:
            return Part(size, part.axis, part.step * (unit // own_unit))
    raise AssertionError("The loops do not fit this view.")
