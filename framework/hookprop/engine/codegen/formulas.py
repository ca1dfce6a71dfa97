"""The kernel for all but products: elementwise formulas, and their sums and maxima."""

import functools
import itertools
from collections.abc import Iterator

from hookprop.engine.codegen.cursors import Position
from hookprop.engine.codegen.emit import Evaluator
from hookprop.engine.codegen.values import Vector
from hookprop.engine.codegen.writer import IN_FLIGHT, KernelWriter
from hookprop.engine.graph.expression import apply, variable

Steps = dict[int | None, int]

_NEUTRAL = {"add": -0.0, "maximum": float("-inf")}


def write_formulas(code: KernelWriter) -> None:
    kernel = code.kernel
    is_by_hand = kernel.folds and code.layout.in_lanes == "seeds"
    for corner, group in _groups(code, 1 if is_by_hand or kernel.overlaps else code.in_flight):
        if not kernel.combine:
            totals = [None] * len(group)
        else:
            totals = [_fold_by_hand(code, corner)] if is_by_hand else _totals(code, corner, group)
        corner = corner._replace(axis=None) if kernel.folds else corner
        for steps, total in code.weave(list(zip(group, totals, strict=True))):
            code.store_results(corner.moved(steps), total)


def _groups(code: KernelWriter, most: int) -> Iterator[tuple[Position, list[Steps]]]:
    """Loop over the result, a few vectors at a time: a corner, and the steps from it to each."""
    kept: list[int | None] = [*code.kernel.kept]
    *_, down, across = None, None, *kept
    for outer in code.nest(code.origin, code.kernel.kept[:-2]):
        for strip, height in code.strips(outer, down, max(1, most // code.steps(across))):
            for corner, width in code.strips(strip, across, most):
                yield (
                    corner,
                    [
                        {down: i * code.span(down), across: j * code.span(across)}
                        for i in range(height)
                        for j in range(width)
                    ],
                )


def _combine(code: KernelWriter, a: Vector, b: Vector) -> Vector:
    formula = apply(str(code.kernel.combine), variable("a"), variable("b"))
    return Evaluator(code, lambda node: a if node.value == "a" else b)(formula)


def _gaps(code: KernelWriter) -> list[int]:
    """Lanes are folded in half, again and again. These are the distances between partners."""
    axis, lanes = code.kernel.lane_axis, code.layout.register_lanes
    used = lanes if axis is None or axis == code.rows else min(code.kernel.sizes[axis], lanes)
    return [1 << level for level in reversed(range((used - 1).bit_length()))]


def _along(
    code: KernelWriter, corner: Position, axes: list[int], turns: int
) -> Iterator[tuple[Position, int]]:
    """Loop over the axes, taking up to so many `turns` along the first at once."""
    if turns == 1:
        yield from ((at, 1) for at in code.nest(corner, axes, unroll=2))
        return
    for strip, count in code.strips(corner, axes[0], turns):
        yield from ((at, count) for at in code.nest(strip, axes[1:], unroll=2))


def _totals(code: KernelWriter, corner: Position, group: list[Steps]) -> list[Vector]:
    kernel = code.kernel
    if not kernel.reduced:
        return [code.evaluator(corner.moved(steps))(kernel.terms[0]) for steps in code.weave(group)]
    # Units in the lanes are innermost in memory, and so are looped over last.
    axes = sorted(kernel.reduced, key=lambda axis: axis == kernel.lane_axis != code.rows)
    # A lone total would wait on itself, so several sets of cells take turns along the first axis.
    turns = 1 if kernel.kept or code.layout.is_narrow else min(IN_FLIGHT, code.steps(axes[0]))
    neutral = code.constant(_NEUTRAL[str(kernel.combine)])
    sets = [[code.local() for _ in group] for _ in range(turns)]
    for cell in itertools.chain(*sets):
        cell.store(neutral)
    for at, count in _along(code, corner, axes, turns):
        work = [
            (at.moved({axes[0]: turn * code.span(axes[0])}).moved(steps), cell)
            for turn in range(count)
            for steps, cell in zip(group, sets[turn], strict=True)
        ]
        for place, cell in code.weave(work):
            term = code.evaluator(place)(kernel.terms[0])
            term = code.first_lanes(at.used, term, neutral) if kernel.folds else term
            cell.store(_combine(code, cell.load(), term))
    totals = []
    for cells in code.weave(list(zip(*sets, strict=True))):
        total = functools.reduce(functools.partial(_combine, code), (c.load() for c in cells))
        for gap in _gaps(code) if kernel.folds else ():
            partners = code.shuffle(total, total, [lane ^ gap for lane in range(code.lanes)])
            total = _combine(code, total, partners)
        totals.append(total)
    return totals


def _fold_by_hand(code: KernelWriter, corner: Position) -> Vector:
    """With seeds in the lanes: the pairs of `_totals` in its order, with a vector for each lane."""
    kernel, lanes = code.kernel, code.layout.register_lanes
    (axis,) = (axis for axis in kernel.reduced if axis == kernel.lane_axis)
    cells = [code.local() for _ in range(min(kernel.sizes[axis], lanes))]
    for cell in cells:
        cell.store(code.constant(_NEUTRAL[str(kernel.combine)]))
    combine = functools.partial(_combine, code)
    others = [other for other in kernel.reduced if other != axis]
    for at in code.nest(corner, others):
        for unit in range(kernel.sizes[axis]):
            term = code.evaluator(at.moved({axis: unit}))(kernel.terms[0])
            cells[unit % lanes].store(combine(cells[unit % lanes].load(), term))
    parts = [cell.load() for cell in cells]
    for gap in _gaps(code):
        pairs = itertools.zip_longest(parts[:gap], parts[gap:])
        parts = [a if b is None else combine(a, b) for a, b in pairs]
    return parts[0]
