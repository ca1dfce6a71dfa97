"""All that decides one kernel's machine code: a nest of loops, its strides and its vector axis.

Where the arrays lie is no part of it, nor are its constants. Those come with each call, so equal
layers share their code.
"""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

import attrs

from hookprop.engine.codegen.constants import Constants
from hookprop.engine.codegen.layout import Layout, round_up
from hookprop.engine.codegen.places import ArenaName, Place
from hookprop.engine.graph.expression import Expr, constant, substitute, variables
from hookprop.engine.graph.loops import Loop
from hookprop.engine.graph.nests import Combine, Nest, Operand
from hookprop.engine.graph.network import Key
from hookprop.engine.graph.views import Part, RowCount, Shape, View, inner_axis, row_axis

MOST_LANES = 16
# Along each loop, an array stays where it is, goes on to the next unit, or jumps.
STAYS, NEXT, JUMPS = range(3)
SHORTEST_GATHER = 4  # Along a shorter axis, single numbers beat collecting them into a vector.


class Access(NamedTuple):
    """How a kernel moves through an array. With `has_room`, it may store past the last unit.

    `per_skipped_row` moves an array back, so that each piece of a batch lies where the first did.
    """

    arena: ArenaName
    strides: tuple[int, ...]
    per_turn: int = 0
    has_room: bool = False
    per_skipped_row: int = 0


@attrs.frozen(eq=False, repr=False)
class Kernel(Key):
    """The terms are computed with `lane_axis` in the lanes, and the formulas with `result_axis`.

    The two differ if the lanes are summed over, which is called folding them.
    """

    sizes: Shape
    reads: tuple[Access, ...]
    writes: tuple[Access, ...]
    formulas: tuple[Expr, ...]
    combine: Combine | None
    terms: tuple[Expr, ...]
    lane_axis: int | None
    result_axis: int | None
    overlaps: bool
    skips_first_turn: bool

    @property
    def reduced(self) -> list[int]:
        return [axis for axis, stride in enumerate(self.writes[0].strides) if not stride]

    @property
    def kept(self) -> list[int]:
        """From the outermost in memory to the innermost."""
        strides = self.writes[0].strides
        axes = [axis for axis, stride in enumerate(strides) if stride]
        rows = row_axis(self.sizes)
        # With rows in the lanes, their stride is that of one row, and a step passes many.
        rows_a_step = {rows: MOST_LANES} if rows == self.lane_axis else {}
        return sorted(axes, key=lambda axis: -abs(strides[axis]) * rows_a_step.get(axis, 1))

    @property
    def folds(self) -> bool:
        return self.lane_axis in self.reduced

    @property
    def is_by_row(self) -> bool:
        """Whether each row of its result comes from that row alone."""
        return row_axis(self.sizes) in self.kept

    @property
    def shared_axis(self) -> int | None:
        """The axis that a team divides. Without one, its leader does all the work."""
        if self.is_by_row:
            return row_axis(self.sizes)
        axes = (axis for axis in self.kept if axis not in (self.lane_axis, self.result_axis))
        return None if self.overlaps else next(axes, None)


def describe(nest: Nest, places: Sequence[Place], layout: Layout) -> tuple[Kernel, list[int]]:
    """A nest's kernel, and its arguments: each operand's offset, and then each constant.

    `places` are those of its reads, then of its writes.
    """
    in_loop = nest.loop is not None
    pairs = list(zip((*nest.reads, *nest.writes), places, strict=True))
    sizes = layout.shape(nest.sizes[in_loop:])
    steps = [_unit_steps(*pair, in_loop) for pair in pairs]
    in_terms = [steps[int(name)] for name in sorted(variables(*nest.terms)) if name.isdigit()]
    if nest.combine == "lookup":
        by_term = [steps[int(term.value)] for term in nest.terms]
        lane_axis = result_axis = _lookup_axis([*by_term, steps[-1]])
    else:
        read_steps = in_terms if nest.combine else steps[: len(nest.reads)]
        lane_axis, result_axis = _vector_axes(nest.combine, sizes, read_steps, steps[-1], layout)
    accesses = [_access(*pair, nest.loop, result_axis, layout) for pair in pairs]
    offsets = [_first_offset(*pair, nest.loop) for pair in pairs]

    rows = {"rows": constant(layout.fixed_rows)} if layout.fixed_rows else {}
    constants = Constants(layout.dtype)
    formulas, terms = (
        tuple(constants.take_out(substitute(each, rows) if rows else each) for each in group)
        for group in (nest.formulas, nest.terms)
    )
    reads, writes = tuple(accesses[: len(nest.reads)]), tuple(accesses[len(nest.reads) :])
    overlaps = nest.writes[0].view.overlaps or nest.combine == "lookup"
    kernel = Kernel(
        sizes, reads, writes, formulas, nest.combine, terms, lane_axis, result_axis, overlaps,
        nest.skips_first_turn,
    )  # fmt: skip
    return kernel, offsets + constants.arguments


def _stride(part: Part, place: Place) -> int:
    return 0 if part.axis is None else part.step * place.strides[part.axis]


def _access(
    operand: Operand, place: Place, loop: Loop | None, result_axis: int | None, layout: Layout
) -> Access:
    parts, per_turn = operand.view.parts, 0
    if loop:
        per_turn = _stride(parts.pop(0), place) * (-1 if loop.is_backward else 1)
    has_room = result_axis is not None and _has_room(
        parts[result_axis], operand.view, place, layout
    )
    strides = tuple(_stride(part, place) for part in parts)
    is_piece = layout.is_in_pieces and place.arena == "work" and not place.is_whole
    return Access(place.arena, strides, per_turn, has_room, -place.row_stride * is_piece)


def _first_offset(operand: Operand, place: Place, loop: Loop | None) -> int:
    offset = place.offset + sum(map(operator.mul, operand.view.start, place.strides))
    if loop and loop.is_backward:
        offset += (loop.turns - 1) * _stride(operand.view.parts[0], place)
    return offset


def _unit_steps(operand: Operand, place: Place, in_loop: bool) -> list[int]:
    """Told from the view and not from the strides, so that all layouts get the same answer."""
    inner = inner_axis(place.shape)
    return [
        STAYS if part.axis is None else NEXT if (part.axis, part.step) == (inner, 1) else JUMPS
        for part in operand.view.parts[in_loop:]
    ]


def _vector_axes(
    combine: Combine | None, sizes: Shape, reads: list[list[int]], result: list[int], layout: Layout
) -> tuple[int | None, int | None]:
    """The axis to put in the lanes while reading, and the one while storing."""

    def longest(axes: list[int]) -> int | None:
        return max(axes, key=lambda axis: sizes[axis], default=None)

    axes, rows = range(len(sizes)), row_axis(sizes)
    units = longest([axis for axis in axes if result[axis] == NEXT])
    reduced = [axis for axis in axes if result[axis] == STAYS]
    if layout.in_lanes == "rows" and rows is not None:
        return rows, rows if rows not in reduced else units if combine == "product" else None
    if units is not None and all(read[units] != JUMPS for read in reads):
        return units, units
    if combine == "product":
        depth = longest([axis for axis in reduced if all(read[axis] == NEXT for read in reads)])
        if depth is not None and _prefers_dots(sizes, reads, result, units, depth, layout):
            return depth, units
        return units, units
    steps = {axis: {read[axis] for read in reads} for axis in reduced}
    along = longest([axis for axis in reduced if NEXT in steps[axis] and JUMPS not in steps[axis]])
    if along is not None:
        return along, None
    return (units, units) if units is not None and sizes[units] >= SHORTEST_GATHER else (None, None)


def _lookup_axis(operands: list[list[int]]) -> int | None:
    """The one along which the place stays the same, and both sides of the copy are neighbours."""
    by_axis = list(zip(*operands, strict=True))
    return by_axis.index(wanted) if (wanted := (STAYS, STAYS, NEXT, NEXT)) in by_axis else None


def _prefers_dots(
    sizes: Shape, reads: list[list[int]], result: list[int], units: int | None, depth: int,
    layout: Layout,
) -> bool:  # fmt: skip
    """Dot products spare transposing an operand, which only pays if many others reuse it."""
    across = next((read for read in reads if units is not None and read[units] == JUMPS), reads[-1])
    reusing = [
        size for size, own, out in zip(sizes, across, result, strict=True) if out and not own
    ]
    reuses = math.prod(layout.usual_rows if isinstance(n, RowCount) else n for n in reusing)
    return reuses * layout.lanes <= 2 * sizes[depth] and not layout.is_narrow


def _has_room(part: Part, view: View, place: Place, layout: Layout) -> bool:
    """Whether only padding follows the last element along a part."""
    if part.axis is None or part.axis != inner_axis(place.shape):
        return part.axis == row_axis(place.shape)
    first = view.start[part.axis]
    ends_axis = part.step == 1 and first + part.size == place.shape[part.axis]
    return ends_axis and first + round_up(part.size, layout.lanes) <= place.room
