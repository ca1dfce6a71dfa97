"""The kernel for every product: dense layers, convolutions, attention, and all their gradients.

It keeps a tile of sums in registers while it runs along the summed axes.
"""

import functools
import math
from collections.abc import Iterator

from hookprop.engine.codegen.cursors import Position
from hookprop.engine.codegen.layout import NEAR_CACHE
from hookprop.engine.codegen.tiles import Tiling, choose_tiling, varying
from hookprop.engine.codegen.transpose import (
    crosswise_factor,
    sum_each,
    transposed,
)
from hookprop.engine.codegen.values import Pointer, Vector
from hookprop.engine.codegen.writer import KernelWriter

WRITTEN_OUT = 128  # Multiply-adds of a single row that need no loop.

Cells = dict[tuple[int, int], Pointer]


def write_product(code: KernelWriter) -> None:
    kernel, tiling = code.kernel, choose_tiling(code)
    others = [axis for axis in kernel.kept if axis not in (tiling.down, tiling.across)]
    separate = [axis for axis in others if all(varying(code, axis))]  # Products of their own.
    crosswise = crosswise_factor(kernel, code.layout)
    for at in code.nest(code.origin, separate):
        if crosswise and not all(varying(code, tiling.down)):
            index, axes = crosswise
            at = at.with_cursor(index, transposed(code, at.cursors[index], axes))
        further = [axis for axis in others if axis not in separate]
        for corner, height, width in _tiles(code, at, tiling, further):
            _prefetch_result(code, corner, tiling, height, width)
            sums = _multiply_tile(code, corner, tiling, height, width)
            (_finish_folded if kernel.folds else _finish)(code, corner, tiling, sums, width)


def _tiles(
    code: KernelWriter, at: Position, tiling: Tiling, others: list[int]
) -> Iterator[tuple[Position, int, int]]:
    """The smaller factor is read again and again, since it is the likelier to stay in the cache."""
    down, across = tiling.down, tiling.across
    beside = [axis for axis in others if varying(code, axis) == varying(code, across)]
    below = [axis for axis in others if axis not in beside]

    def strips(at: Position) -> Iterator[tuple[Position, int]]:
        for outer in code.nest(at, below):
            yield from code.strips(outer, down, tiling.height)

    def panels(at: Position) -> Iterator[tuple[Position, int]]:
        for outer in code.nest(at, beside):
            yield from code.strips(outer, across, tiling.width)

    def extent(axes: list[int | None]) -> int:
        return math.prod(code.steps(axis) * code.span(axis) for axis in axes)

    if extent([down, *below]) > extent([across, *beside]):
        for strip, height in strips(at):
            yield from ((corner, height, width) for corner, width in panels(strip))
    else:
        for panel, width in panels(at):
            yield from ((corner, height, width) for corner, height in strips(panel))


def _cell(code: KernelWriter, corner: Position, tiling: Tiling, i: int, j: int) -> Position:
    down, across = tiling.down, tiling.across
    return corner.moved({down: i * code.span(down)}).moved({across: j * code.span(across)})


def _prefetch_result(
    code: KernelWriter, corner: Position, tiling: Tiling, height: int, width: int
) -> None:
    """A large layer's weights and the optimizer's state arrive while the tile is multiplied."""
    kernel = code.kernel
    if code.rows not in kernel.reduced or kernel.folds or tiling.down is None:
        return
    if math.prod(kernel.sizes[axis] for axis in kernel.kept) * code.dtype.itemsize > NEAR_CACHE:
        for i in code.range(0, height):
            row = corner.moved({tiling.down: i})
            for j in range(width):
                for cursor in _cell(code, row, tiling, 0, j).cursors[len(kernel.reads) :]:
                    cursor.address.prefetch()


def _multiply_tile(
    code: KernelWriter, corner: Position, tiling: Tiling, height: int, width: int
) -> dict[tuple[int, int], Vector]:
    """One tile's sums, by their places in it."""
    kernel = code.kernel
    places = [(i, j) for i in range(height) for j in range(width)]
    sets = [{place: code.local() for place in places} for _ in range(tiling.sets)]
    for cells in sets:
        for cell in cells.values():
            cell.store(code.constant(-0.0))  # The one number that changes no sum.
    changes = list(zip(varying(code, tiling.down), varying(code, tiling.across), strict=True))

    def accumulate(at: Position, cells: Cells) -> None:
        @functools.cache
        def factor(which: int, i: int, j: int) -> Vector:
            loaded = code.load(_cell(code, at, tiling, i, j), int(kernel.terms[which].value))
            return code.first_lanes(at.used, loaded, code.constant(0)) if kernel.folds else loaded

        # Hold the shorter side in registers and stream the longer one past it.
        for i, j in places if height >= width else sorted(places, key=lambda place: place[1]):
            a, b = (
                factor(which, i * down, j * across) for which, (down, across) in enumerate(changes)
            )
            cells[i, j].store(code.accumulate(a, b, cells[i, j].load()))

    is_online = code.layout.fixed_rows == 1
    unroll = WRITTEN_OUT // (tiling.sets * width * code.layout.registers) if is_online else 2
    axes = kernel.reduced
    if tiling.sets == 1:
        for at in code.nest(corner, axes, unroll):
            accumulate(at, sets[0])
    else:  # The sets take turns along the last axis.
        last, depth = axes[-1], kernel.sizes[axes[-1]]
        for at in code.nest(corner, axes[:-1]):
            for k in code.range(0, depth - depth % tiling.sets, tiling.sets, unroll):
                first = at.moved({last: k})
                for turn, cells in enumerate(sets):
                    accumulate(first.moved({last: turn}), cells)
            for k in range(depth - depth % tiling.sets, depth):
                accumulate(at.moved({last: k}), sets[k % tiling.sets])
    code.fence()
    add = functools.partial(code.apply, "add")
    return {place: functools.reduce(add, (s[place].load() for s in sets)) for place in places}


def _finish(
    code: KernelWriter,
    corner: Position,
    tiling: Tiling,
    sums: dict[tuple[int, int], Vector],
    width: int,
) -> None:
    items, together = list(sums.items()), 1 if code.kernel.overlaps else code.in_flight
    for first in range(0, len(items), together):
        for (i, j), total in code.weave(items[first : first + together]):
            code.store_results(_cell(code, corner, tiling, i, j), total)


def _finish_folded(
    code: KernelWriter,
    corner: Position,
    tiling: Tiling,
    sums: dict[tuple[int, int], Vector],
    width: int,
) -> None:
    """Each sum is still spread over its lanes. Several rows of the tile are folded at once."""
    vectors, lanes = list(sums.values()), code.lanes
    at_once = lanes // width * width
    corner = corner._replace(axis=tiling.across, used=width)
    for first in range(0, len(vectors), at_once):
        some = vectors[first : first + at_once]
        folded = sum_each(code, some)
        for start in range(0, len(some), width):
            row = code.shuffle(folded, folded, [(start + lane) % lanes for lane in range(lanes)])
            code.store_results(_cell(code, corner, tiling, (first + start) // width, 0), row)
