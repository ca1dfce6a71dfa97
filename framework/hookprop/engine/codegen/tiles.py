"""The shape of a product's tile: the block of its result that is summed up in registers."""

import functools
import math
from typing import NamedTuple

from hookprop.engine.codegen import machine
from hookprop.engine.codegen.layout import NEAR_CACHE
from hookprop.engine.codegen.writer import KernelWriter, even_parts

SUMS_IN_FLIGHT = 8  # Two multiply-add units, each with a latency of four cycles.
TALLEST_TILE = 12
LONG_ENOUGH = 4  # Steps that make an axis as good a side for a tile as the rows are.


class Tiling(NamedTuple):
    """A tile has up to `height` vectors along the axis `down`, and `width` along `across`.

    A small tile would wait on its own sums, so it keeps several interleaved `sets` of them. Their
    number is the same for all tiles, since a row's sums must not depend on which thread gets it.
    """

    down: int | None
    across: int | None
    height: int
    width: int
    sets: int


def varying(code: KernelWriter, axis: int | None) -> tuple[bool, ...]:
    """Which of the two factors change along an axis."""
    factors = (code.kernel.reads[int(term.value)] for term in code.kernel.terms)
    return tuple(axis is not None and factor.strides[axis] != 0 for factor in factors)


def _sides(code: KernelWriter) -> tuple[int | None, int | None]:
    """Best are two axes along each of which one factor stays, so that a load serves many sums."""
    kernel = code.kernel

    def merit(axis: int) -> tuple[bool, bool, int]:
        steps = code.steps(axis)
        is_plain = axis != code.rows and steps >= LONG_ENOUGH
        return not all(varying(code, axis)), is_plain, steps

    across = kernel.result_axis
    if across is None or across == code.rows:
        by_second = [axis for axis in kernel.kept[::-1] if not varying(code, axis)[0]]
        across = max(by_second, key=merit, default=None) if not kernel.folds else None
    others = [axis for axis in kernel.kept[::-1] if axis != across]
    crossing = [axis for axis in others if varying(code, axis) != varying(code, across)]
    return max(crossing or others, key=merit, default=None), across


def choose_tiling(code: KernelWriter) -> Tiling:
    kernel, layout = code.kernel, code.layout
    down, across = _sides(code)
    if kernel.folds and kernel.lane_axis != code.rows:  # So few rows that each is taken alone.
        return Tiling(down, across, 1, code.lanes, 1)
    depth = math.prod(code.steps(axis) for axis in kernel.reduced)
    columns = 1 if across is None or across == code.rows else kernel.sizes[across]
    outgrows_cache = depth * columns * code.dtype.itemsize > 2 * NEAR_CACHE
    room, in_flight = (
        n // layout.registers for n in (machine.vector_registers()[0], SUMS_IN_FLIGHT)
    )
    vectors = min(code.steps(across), code.lanes) if kernel.folds else code.steps(across)
    height, width = tile_shape(
        code.steps(down), vectors, room, in_flight, 2 if outgrows_cache else 0.4
    )
    is_plain = code.rows not in kernel.reduced and not (kernel.folds or layout.is_narrow)
    can_split = (
        is_plain and bool(kernel.reduced) and code.steps(kernel.reduced[-1]) >= SUMS_IN_FLIGHT
    )
    sets = min(4, max(1, SUMS_IN_FLIGHT // (height * width))) if can_split else 1
    return Tiling(down, across, height, width, sets)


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
