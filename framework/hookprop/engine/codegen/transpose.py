"""For a factor whose vectors run the wrong way: transposing it, or summing lanes afterwards."""

import math
from collections.abc import Iterator, Sequence

from hookprop.engine.codegen.cursors import Cursor
from hookprop.engine.codegen.kernel import Kernel
from hookprop.engine.codegen.layout import Layout, round_up
from hookprop.engine.codegen.llvm import Code
from hookprop.engine.codegen.values import Index, Int, Vector
from hookprop.engine.codegen.writer import KernelWriter
from hookprop.engine.graph.views import row_axis


def _halving(lanes: int) -> list[int]:
    return [lanes >> level for level in range(1, lanes.bit_length())]


def crosswise_factor(kernel: Kernel, layout: Layout) -> tuple[int, list[int]] | None:
    """A factor to transpose before use, and the axes of the part that is transposed at a time."""
    lane_axis, rows = kernel.lane_axis, row_axis(kernel.sizes)
    if kernel.combine != "product" or lane_axis in (None, rows) or layout.in_lanes == "seeds":
        return None
    factors = [int(term.value) for term in kernel.terms]
    for index, other in (factors, factors[::-1]):
        own, others = kernel.reads[index].strides, kernel.reads[other].strides
        axes = [
            a for a, stride in enumerate(own) if stride and (a in kernel.reduced or not others[a])
        ]
        is_stored = kernel.reads[index].arena != "random" and rows not in axes
        if is_stored and lane_axis in axes and own[lane_axis] != 1:
            return index, [*(axis for axis in axes if axis != lane_axis), lane_axis]
    return None


def scratch_size(kernel: Kernel, layout: Layout) -> int:
    """How many numbers a thread needs room for."""
    _, axes = crosswise_factor(kernel, layout) or (0, [])
    return math.prod(_padded_sizes(kernel, layout, axes)) if axes else 0


def _padded_sizes(kernel: Kernel, layout: Layout, axes: Sequence[int]) -> list[int]:
    *sizes, columns = (kernel.sizes[axis] for axis in axes)
    columns = round_up(columns, layout.lanes)
    return [*sizes, columns + layout.lanes * (columns * layout.dtype.itemsize % 512 == 0)]


def transposed(code: KernelWriter, source: Cursor, axes: Sequence[int]) -> Cursor:
    """Copy into the thread's scratch memory, with neighbours along the last axis together."""
    sizes, strides = _padded_sizes(code.kernel, code.layout, axes), [0] * len(source.strides)
    for place, axis in enumerate(axes):
        strides[axis] = math.prod(sizes[place + 1 :])
    target = Cursor(code.pointer(code.frame.scratch), tuple(strides))
    along = next((axis for axis in axes if source.strides[axis] == 1), None)
    _copy(code, target, source, [axis for axis in axes[:-1] if axis != along], axes[-1], along)
    return target


def _copy(
    code: KernelWriter,
    target: Cursor,
    source: Cursor,
    outer: list[int],
    down: int,
    along: int | None,
) -> None:
    """Square blocks are loaded `along` one axis, turned in registers, and stored along `down`."""
    sizes, lanes = code.kernel.sizes, code.lanes
    if outer:
        for i in code.range(0, sizes[outer[0]]):
            _copy(
                code, target.moved(outer[0], i), source.moved(outer[0], i), outer[1:], down, along
            )
    elif along is None:
        for i in code.range(0, sizes[down]):
            target.moved(down, i).address.store(source.moved(down, i).address.load_one())
    else:
        for top in block_starts(code, sizes[down]):
            for left in block_starts(code, sizes[along]):
                corner = source.moved(down, top).moved(along, left)
                rows = [
                    corner.moved(down, i).address.load() for i in range(min(lanes, sizes[down]))
                ]
                corner = target.moved(down, top).moved(along, left)
                for j, column in enumerate(turned(code, rows)[: sizes[along]]):
                    corner.moved(along, j).address.store(column)


def block_starts(code: Code, size: int) -> Iterator[Index]:
    """The last block steps back, to end with the axis."""
    for first in code.range(0, size, code.lanes):
        yield first.at_most(size - code.lanes) if isinstance(first, Int) else first


def turned(code: Code, rows: list[Vector]) -> list[Vector]:
    lanes = code.lanes
    block = rows + rows[-1:] * (lanes - len(rows))
    for gap in _halving(lanes):
        low = [j - gap + lanes if j & gap else j for j in range(lanes)]
        high = [j + lanes if j & gap else j + gap for j in range(lanes)]
        for i in (i for i in range(lanes) if not i & gap):
            a, b = block[i], block[i + gap]
            block[i], block[i + gap] = code.shuffle(a, b, low), code.shuffle(a, b, high)
    return block


def sum_each(code: KernelWriter, vectors: list[Vector]) -> Vector:
    """A vector whose lane i is the sum of the lanes of `vectors[i]`."""
    lanes = code.lanes
    vectors = vectors + vectors[-1:] * (lanes - len(vectors))
    for gap in _halving(lanes):
        stay = [j + lanes if j & gap else j for j in range(lanes)]
        cross = [j - gap + lanes if j & gap else j + gap for j in range(lanes)]
        vectors = [
            code.apply("add", code.shuffle(a, b, stay), code.shuffle(a, b, cross))
            for a, b in zip(vectors[:gap], vectors[gap:], strict=True)
        ]
    return vectors[0]
