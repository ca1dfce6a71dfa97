"""Where each array lies in memory.

An array's axes keep their order, but the rows are never last. With units in the lanes, the last
axis is padded to whole vectors. With rows in the lanes, a vector's worth of rows lies together.
What is in the padding never reaches a real element.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import APART, CACHE_LINE, Layout, round_up
from hookprop.engine.graph.views import Shape, inner_axis, row_axis

# A "given" array is read where its owner keeps it, and a "random" one is computed when it is read.
# Compiled hooks have two arenas: what they remember for each seed, and each thread's room to work.
ArenaName = Literal[
    "work", "parameters", "state", "constants", "given", "random", "remembered", "hook_work"
]


class Place(NamedTuple):
    """Offsets and strides count the numbers of one seed. `room` is the padded last axis."""

    arena: ArenaName
    offset: int
    shape: Shape
    strides: tuple[int, ...]
    room: int = 0
    size: int = 0
    is_whole: bool = False  # Whether it holds all rows, even where the others hold one piece.

    @property
    def row_stride(self) -> int:
        rows = row_axis(self.shape)
        return 0 if rows is None else self.strides[rows]


def dense_strides(
    sizes: Sequence[int], order: Sequence[int], unit: int = 1
) -> tuple[list[int], int]:
    """The strides of axes that lie in this order, the outermost first, and the size of all."""
    strides, size = [0] * len(sizes), unit
    for axis in reversed(order):
        strides[axis], size = size, size * sizes[axis]
    return strides, size


class Plan:
    """Hands out the places in an arena, for batches of at most `rows`."""

    def __init__(self, arena: ArenaName, layout: Layout, rows: int = 0) -> None:
        self.arena, self.layout, self._rows, self.size = arena, layout, rows, 0
        self._free: defaultdict[tuple[int, int], list[int]] = defaultdict(list)

    def add(self, shape: Shape) -> Place:
        place = self._laid_out(self.layout.shape(shape))
        if free := self._free[place.size, place.row_stride]:
            return place._replace(offset=free.pop())
        self.size += place.size
        return place

    def _laid_out(self, shape: Shape) -> Place:
        """At the arena's end."""
        layout, rows, inner = self.layout, row_axis(shape), inner_axis(shape)
        holds_rows = rows is not None and layout.in_lanes == "rows"
        sizes, last = (
            [*shape, 1],
            len(shape) if inner is None else inner,
        )
        if not holds_rows:
            sizes[last] = self._padded(sizes[last], is_repeated=len(shape) > 1)
        # The axes before the rows, such as a loop's turns, stay outside them.
        outer = [axis for axis in range(rows or 0) if axis != last]
        within = [axis for axis in range(last + 1) if axis != rows and axis not in outer]
        strides, size = dense_strides(sizes, within, layout.lanes if holds_rows else 1)
        if rows is not None:
            strides[rows] = size // layout.lanes | 1 if holds_rows else self._uncrowded(size)
            size = strides[rows] * round_up(self._rows, layout.lanes if holds_rows else 1)
        for axis in reversed(outer):
            strides[axis], size = size, size * sizes[axis]
        return Place(self.arena, self.size, shape, tuple(strides[:-1]), sizes[last], size)

    def release(self, place: Place) -> None:
        """A later array may take it, while it is still in the cache, if each row lies as before.

        One without rows stays, since the next piece of the batch may need it.
        """
        if place.row_stride:
            self._free[place.size, place.row_stride].append(place.offset)

    def _padded(self, width: int, is_repeated: bool) -> int:
        room = round_up(width, self.layout.lanes // self.layout.group)
        return self._uncrowded(room) if is_repeated else room

    def _uncrowded(self, stride: int) -> int:
        """Rows a power of two apart would compete for the same few lines of the cache."""
        itemsize = self.layout.dtype.itemsize
        is_crowded = self.layout.in_lanes != "seeds" and stride * itemsize % 512 == 0
        return stride + CACHE_LINE // itemsize * is_crowded


def aligned_zeros(count: int, dtype: Any) -> Array:
    itemsize = np.dtype(dtype).itemsize
    memory = np.zeros(count + CACHE_LINE // itemsize, dtype)
    return memory[-memory.ctypes.data % CACHE_LINE // itemsize :][:count]


def bytes_of(size: int, layout: Layout, groups: int) -> int:
    return math.prod((size, groups, layout.group, layout.dtype.itemsize))


class Arena:
    """Memory for a plan of this `size`, once for each group of seeds."""

    def __init__(self, size: int, layout: Layout, groups: int, is_viewed: bool = True) -> None:
        """`pitch` is the distance between two neighbouring numbers of one seed."""
        if layout.in_lanes == "seeds" and is_viewed:
            # A NumPy view needs equal steps between all seeds, so the groups alternate. With an
            # odd number of them, a seed's numbers spread over the whole cache.
            self.pitch, step, self._per_seed = (groups | 1) * layout.lanes, layout.lanes, 1
            count = size * self.pitch
        else:
            self.pitch = layout.group
            step = self._per_seed = round_up(size * layout.group, APART // layout.dtype.itemsize)
            count = groups * step
        # A vector that starts at the last number is loaded whole.
        self._memory = aligned_zeros(count + layout.lanes, layout.dtype)
        self.size, self.address = size, int(self._memory.ctypes.data)
        self.group_bytes = step * layout.dtype.itemsize

    def holds(self, array: Array) -> bool:
        return np.may_share_memory(array, self._memory)

    def view(self, place: Place, seeds: int) -> Array:
        """A writable array, with the seed axis first."""
        dtype = self._memory.dtype
        number = self.pitch * dtype.itemsize
        strides = (self._per_seed * dtype.itemsize, *(each * number for each in place.strides))
        return np.ndarray(
            (seeds, *place.shape), dtype, self._memory, place.offset * number, strides
        )
