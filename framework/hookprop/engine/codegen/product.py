"""The matrix product that serves the forward pass, the backward pass and the gradients."""

import functools
from collections.abc import Callable

from hookprop.engine.codegen import machine
from hookprop.engine.codegen.layout import NEAR_CACHE
from hookprop.engine.codegen.llvm import Index, Pointer, Vector
from hookprop.engine.codegen.writer import KernelWriter, Matrix, even_parts

# Receives each vector of the result, with its row and column, while it is still at hand.
Finish = Callable[[Index, Index, Vector], None]

SUMS_IN_FLIGHT = 8  # Two multiply-add units, each with a latency of four cycles.
TALLEST_TILE = 12
WRITTEN_OUT = 128  # Multiply-adds of a single row that need no loop.


@functools.cache
def tile_shape(rows: int, vectors: int, room: int, in_flight: int, fetch: float) -> tuple[int, int]:
    """The rows and vectors of sums to keep in registers, for the fewest cycles in all.

    The registers have `room` for so many vectors, and `in_flight` sums keep the processor busy.
    `fetch` is what it costs to load a vector of the right operand.
    """

    def cost_of_turn(height: int, width: int) -> float:
        # The slowest of multiplying, loading and waiting on the sums, plus the loop's overheads.
        return max(height * width, height + width, in_flight) + 0.4 * height + fetch * width + 1

    def cycles(shape: tuple[int, int]) -> float:
        heights = {shape[0]: rows // shape[0], rows % shape[0]: rows % shape[0] > 0}
        return sum(
            down * across * cost_of_turn(height, width)
            for height, down in heights.items()
            for width, across in even_parts(vectors, shape[1]).items()
        )

    shapes = [
        (height, width)
        for width in range(1, min(vectors, SUMS_IN_FLIGHT) + 1)
        for height in range(1, min(rows, TALLEST_TILE) + 1)
        if height * width + min(height, width) + (min(height, width) > 1) <= room
    ]
    return min(shapes, key=cycles)


def _multiply_tile(
    code: KernelWriter,
    left: Matrix,
    right: Matrix,
    depth: Index,
    height: int,
    width: int,
    sets: int,
) -> dict[tuple[int, int], Vector]:
    """One tile's sums, by row and column. The `sets` of partial sums take turns along the depth."""
    places = [(i, j * code.layout.span) for i in range(height) for j in range(width)]
    sums = [{place: code.local() for place in places} for _ in range(sets)]
    for cells in sums:
        for cell in cells.values():
            cell.store(code.constant(-0.0))  # The one number that changes no sum.

    def accumulate(k: Index, cells: dict[tuple[int, int], Pointer]) -> None:
        numbers, vectors = left.corner(0, k), right.corner(k, 0)
        number = functools.cache(lambda i: numbers.number(i, 0))
        vector = functools.cache(lambda j: vectors[0, j])
        # Hold the shorter side in registers and stream the longer one past it.
        for i, j in places if height >= width else sorted(places, key=lambda place: place[1]):
            cells[i, j].store(code.accumulate(number(i), vector(j), cells[i, j].load()))

    whole_sets = depth // sets * sets
    unroll = WRITTEN_OUT // (sets * width * code.layout.registers) if code.layout.is_online else 2
    for k in code.range(0, whole_sets, sets, unroll):
        for index, cells in enumerate(sums):
            accumulate(k + index, cells)
    if isinstance(depth, int):
        for k in range(depth - depth % sets, depth):
            accumulate(k, sums[k % sets])
    add = functools.partial(code.apply, "add")
    return {place: functools.reduce(add, (s[place].load() for s in sums)) for place in places}


def product(
    code: KernelWriter,
    left: Matrix,
    right: Matrix,
    finish: Finish,
    *,
    rows: tuple[Index, Index],
    usual_rows: int,
    depth: Index,
    columns: int,
    soon_needed: tuple[Matrix, ...] = (),
) -> None:
    """Compute `left @ right` for a range of rows, a tile at a time.

    `soon_needed` are matrices that `finish` will read, fetched while the tile is multiplied.
    """
    layout, span = code.layout, code.layout.span
    vectors = -(-columns // span)
    usual_depth = depth if isinstance(depth, int) else layout.usual_rows
    outgrows_cache = usual_depth * columns * code.dtype.itemsize > 2 * NEAR_CACHE
    room, in_flight = (
        n // layout.registers for n in (machine.vector_registers()[0], SUMS_IN_FLIGHT)
    )
    fetch = 2 if outgrows_cache else 0.4
    tallest, widest = tile_shape(usual_rows, vectors, room, in_flight, fetch)
    heights = {tallest, usual_rows % tallest}
    # A small tile would wait on its own sums, so it keeps several interleaved sets of them. Their
    # number is the same for all, since a row's sums must not depend on which thread gets it.
    can_split = isinstance(depth, int) and depth >= SUMS_IN_FLIGHT and not layout.is_narrow
    sets = min(4, max(1, SUMS_IN_FLIGHT // (tallest * widest))) if can_split else 1

    def tile(top: Index, height: int, column: Index, width: int) -> None:
        for i in code.range(0, height if soon_needed else 0):
            for matrix in soon_needed:
                for j in range(width):
                    matrix.at(top + i, column + j * span).prefetch()
        operands = left.corner(top, 0), right.corner(0, column)
        sums = list(_multiply_tile(code, *operands, depth, height, width, sets).items())
        code.fence()
        for first in range(0, len(sums), code.in_flight):
            for (i, j), total in code.weave(sums[first : first + code.in_flight]):
                finish(top + i, column + j, total)

    # The smaller operand is read again and again, since it is the likelier to stay in the cache.
    if usual_rows > columns:
        for strip in code.strips(rows, heights):
            for panel in code.panels(columns, widest):
                tile(*strip, *panel)
    else:
        for panel in code.panels(columns, widest):
            for strip in code.strips(rows, heights):
                tile(*strip, *panel)


def outer_product(
    code: KernelWriter, left: Matrix, right: Matrix, finish: Finish, *, rows: int, columns: int
) -> None:
    """Compute `left @ right` for a column and a row, which stays in registers."""
    span = code.layout.span
    for first, width in code.panels(columns, code.in_flight):
        factors = {j: right[0, first + j] for j in range(0, width * span, span)}
        for row in code.range(0, rows, unroll=4):
            number = left.number(row, 0)
            for j, factor in code.weave(list(factors.items())):
                finish(row, first + j, code.apply("multiply", number, factor))
