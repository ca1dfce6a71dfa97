"""The kernel for every product: dense layers, convolutions, attention, and all their gradients.

It keeps a tile of sums in registers while it runs along the summed axes.
"""

import functools
import math
from collections.abc import Iterator

import numpy as np

from hookprop.engine.codegen.cursors import Position
from hookprop.engine.codegen.kernel import Kernel
from hookprop.engine.codegen.layout import NEAR_CACHE, Layout, round_up
from hookprop.engine.codegen.tiles import Tiling, block_length, choose_tiling, varying
from hookprop.engine.codegen.transpose import (
    crosswise_factor,
    sum_each,
    transposed,
    transposed_size,
)
from hookprop.engine.codegen.values import Index, Pointer, Vector
from hookprop.engine.codegen.writer import KernelWriter

WRITTEN_OUT = 128  # Multiply-adds of a single row that need no loop.

Cells = dict[tuple[int, int], Pointer]


def scratch_size(kernel: Kernel, layout: Layout) -> int:
    """How many numbers a thread needs room for."""
    if not block_length(kernel, layout):
        return transposed_size(kernel, layout)
    spans = (layout.lanes if axis == kernel.lane_axis else 1 for axis in kernel.kept)
    return math.prod(map(round_up, (kernel.sizes[axis] for axis in kernel.kept), spans))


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
        if length := block_length(kernel, code.layout):
            _write_in_blocks(code, at, tiling, further, length)
            continue
        for corner, height, width in _tiles(code, at, tiling, further):
            _prefetch_finish(code, corner, tiling, height, width)
            sums = _multiply_tile(code, corner, tiling, height, width)
            (_finish_folded if kernel.folds else _finish)(code, corner, tiling, sums, width)


def _write_in_blocks(
    code: KernelWriter, at: Position, tiling: Tiling, others: list[int], length: int
) -> None:
    """Every tile takes one block of a long sum while that is in the cache, and then the next.

    In between, the sums wait in the scratch memory. Their order stays as it is.
    """
    waiting = code.local(np.int64)
    for start, is_last in code.blocks(code.kernel.reduced[0], length):
        waiting.store_int(code.frame.scratch)
        for corner, height, width in _tiles(code, at, tiling, others):
            own = code.pointer(waiting.load_int())
            waiting.store_int(waiting.load_int() + height * width * code.vector_bytes)
            with code.when(is_last):
                _prefetch_finish(code, corner, tiling, height, width)
            sums = _multiply_tile(code, corner, tiling, height, width, (own, start))
            with code.when(is_last, "==", 0):
                for place, total in enumerate(sums.values()):
                    (own + place * code.lanes).store(total)
            with code.when(is_last):
                _finish(code, corner, tiling, sums, width)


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


def _prefetch_finish(
    code: KernelWriter, corner: Position, tiling: Tiling, height: int, width: int
) -> None:
    """What a large result is finished with, such as Adam's state, arrives during the product."""
    kernel, down, across = code.kernel, tiling.down, tiling.across
    size = math.prod(code.steps(axis) * code.span(axis) for axis in kernel.kept)
    is_update = code.rows in kernel.reduced
    if kernel.folds or down is None or across is None:
        return
    if size * code.dtype.itemsize <= (NEAR_CACHE if is_update else 4 * NEAR_CACHE):
        return
    factors = {int(term.value) for term in kernel.terms}
    arrays = [
        index
        for index, access in enumerate((*kernel.reads, *kernel.writes))
        if index not in factors and access.arena != "random"
        if access.strides[down] and access.strides[across]
        if not is_update or index >= len(kernel.reads)
    ]
    for i in code.range(0, height):
        row = corner.moved({down: i * code.span(down)})
        for j in range(width):
            for index in arrays:
                _cell(code, row, tiling, 0, j).cursors[index].address.prefetch()


def _prefetch_next_block(code: KernelWriter, at: Position, tiling: Tiling) -> None:
    """One factor is read down its columns, which the processor does not see coming."""
    kernel = code.kernel
    ahead = at.moved({kernel.reduced[0]: block_length(kernel, code.layout) or 0})
    for term, is_across in zip(kernel.terms, varying(code, tiling.across), strict=True):
        if not is_across:
            ahead.cursors[int(term.value)].address.prefetch()


def _multiply_tile(
    code: KernelWriter,
    corner: Position,
    tiling: Tiling,
    height: int,
    width: int,
    earlier: tuple[Pointer, Index] | None = None,
) -> dict[tuple[int, int], Vector]:
    """One tile's sums, by their places in it. `earlier` is where any wait, and whether they do."""
    kernel = code.kernel
    places = [(i, j) for i in range(height) for j in range(width)]
    sets = [{place: code.local() for place in places} for _ in range(tiling.sets)]
    for cells in sets:
        for cell in cells.values():
            cell.store(code.constant(-0.0))  # The one number that changes no sum.
    if earlier:
        with code.when(earlier[1]):
            for place, cell in enumerate(sets[0].values()):
                cell.store((earlier[0] + place * code.lanes).load())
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
            if earlier:
                _prefetch_next_block(code, at, tiling)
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
