"""Views: which element of a source each element of another array stands for.

Transposes, slices, broadcasts, windows and reshapes are all of this one form, and a view of a view
is usually one view again. Views know nothing of memory, so they serve every layout.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from hookprop.arrays import Array

Shape = tuple[int, ...]


class RowCount(int):
    """The size of an axis that runs over the rows of a batch.

    It is shown without its value, so graphs that differ in nothing else have one key.
    """

    def __repr__(self) -> str:
        return "rows"


def row_axis(shape: Shape) -> int | None:
    for axis, size in enumerate(shape):
        if isinstance(size, RowCount):
            return axis
    return None


def inner_axis(shape: Shape) -> int | None:
    """The axis along which neighbours lie together, if units are in the lanes."""
    return max((axis for axis in range(len(shape)) if axis != row_axis(shape)), default=None)


def is_same(a: Shape, b: Shape) -> bool:
    """Whether they have the same sizes, and the rows on the same axes."""
    return a is b or (
        a == b and [type(n) is RowCount for n in a] == [type(n) is RowCount for n in b]
    )


def merge_shapes(shapes: Iterable[Shape | None]) -> Shape | None:
    """The one shape that they all have, with a row axis wherever any of them has one."""
    known = [shape for shape in shapes if shape is not None]
    if len(known) < 2 or all(is_same(shape, known[0]) for shape in known):
        return known[0] if known else None
    if any(shape != known[0] for shape in known):
        raise AssertionError(f"Operands were not broadcast to one shape: {known}.")
    return tuple(sizes[row_axis(sizes) or 0] for sizes in zip(*known, strict=True))


class Part(NamedTuple):
    """`size` steps along an `axis` of the source. Without an axis, it repeats one element."""

    size: int
    axis: int | None = None
    step: int = 0


class View(NamedTuple):
    """Each axis is a list of parts, the slowest first: several if a reshape has merged them."""

    source: Shape
    axes: tuple[tuple[Part, ...], ...]
    start: tuple[int, ...]

    @property
    def shape(self) -> Shape:
        return tuple(
            parts[0].size if len(parts) == 1 else math.prod(part.size for part in parts)
            for parts in self.axes
        )

    @property
    def parts(self) -> list[Part]:
        return list(itertools.chain(*self.axes))

    @property
    def is_identity(self) -> bool:
        return is_same(self.shape, self.source) and self == identity(self.source)

    def visits(self, axis: int) -> Array:
        """The places along an axis of the source that it reaches, as often as windows overlap."""
        places = np.array([self.start[axis]])
        for part in self.parts:
            if part.axis == axis:
                places = np.add.outer(places, part.step * np.arange(part.size)).ravel()
        return places

    @property
    def overlaps(self) -> bool:
        """Whether it reaches an element twice, other than by broadcasting."""
        used = [part.axis for part in self.parts if part.axis is not None]
        visits = [self.visits(axis) for axis in set(used) if used.count(axis) > 1]
        return any(len(set(places.tolist())) < len(places) for places in visits)

    @property
    def reached(self) -> int:
        """How many elements of the source it reaches, if it does not overlap."""
        return math.prod(part.size for part in self.parts if part.axis is not None)

    @property
    def is_one_to_one(self) -> bool:
        """Whether, broadcasting aside, it reaches each element of the source exactly once."""
        return self.reached == math.prod(self.source) and not self.overlaps

    def of(self, array: Array) -> Array:
        """The view of a NumPy array, whose last axes are the source's. It may have to copy."""
        lead = array.ndim - len(self.source)
        index: Any = (..., *(slice(first, None) for first in self.start))
        corner = array[index]
        strides = [
            0 if p.axis is None else p.step * array.strides[lead + p.axis] for p in self.parts
        ]
        sizes = (*array.shape[:lead], *(part.size for part in self.parts))
        strided = np.lib.stride_tricks.as_strided(corner, sizes, (*array.strides[:lead], *strides))
        return strided.reshape((*array.shape[:lead], *self.shape))


def view(source: Shape, axes: Iterable[Iterable[Part]], start: Sequence[int] = ()) -> View:
    """A view in its simplest form, so that equal views have equal keys."""
    return View(source, tuple(map(_simplified, axes)), tuple(start) or (0,) * len(source))


def _simplified(parts: Iterable[Part]) -> tuple[Part, ...]:
    kept: list[Part] = []
    for part in parts:
        if part.size == 1 and not isinstance(part.size, RowCount):
            continue
        if kept and kept[-1].axis == part.axis and kept[-1].step == part.size * part.step:
            part = part._replace(size=kept.pop().size * part.size)
        kept.append(part)
    return tuple(kept)


def _whole(shape: Shape) -> list[list[Part]]:
    return [[Part(size, axis, 1)] for axis, size in enumerate(shape)]


def identity(shape: Shape) -> View:
    return view(shape, _whole(shape))


def transposed(shape: Shape, order: Sequence[int]) -> View:
    return view(shape, ([Part(shape[axis], axis, 1)] for axis in order))


def indexed(shape: Shape, index: Sequence[int | range | None]) -> View:
    """For each axis a place or a range of places, and None wherever an axis is to be added."""
    axes: list[list[Part]] = []
    start: list[int] = []
    for item in index:
        axis = len(start)
        if item is None:
            axes.append([])
        elif isinstance(item, range):
            size = shape[axis] if item == range(shape[axis]) else len(item)
            axes.append([Part(size, axis, item.step if size > 1 else 1)])
            start.append(item.start)
        else:
            start.append(item)
    return view(shape, axes, start)


def spread(shape: Shape, onto: Shape, axes: Sequence[int]) -> View:
    """Each axis becomes the one of `onto` that `axes` names. It repeats along all the others."""
    parts = [[Part(size)] for size in onto]
    for axis, (size, place) in enumerate(zip(shape, axes, strict=True)):
        is_repeated = size == 1 and not isinstance(size, RowCount)
        if size == onto[place] and not is_repeated:
            parts[place] = [Part(onto[place], axis, 1)]
    return view(shape, parts)


def broadcast(shape: Shape, onto: Shape) -> View:
    return spread(shape, onto, range(len(onto) - len(shape), len(onto)))


def windows(shape: Shape, axis: int, size: int) -> View:
    """Every run of `size` neighbours along an axis, as a new last axis."""
    axes = _whole(shape)
    axes[axis] = [Part(shape[axis] - size + 1, axis, 1)]
    return view(shape, [*axes, [Part(size, axis, 1)]])


def reshaping(shape: Shape, new: Shape) -> tuple[View, View]:
    """A reshape is two views: one merges the axes that change, and one splits them anew."""
    same = 0
    while same < min(len(shape), len(new)) and shape[same] == new[same]:
        same += 1
    axes = _whole(shape)
    merge = view(shape, [*axes[:same], itertools.chain(*axes[same:])])
    pieces = [[Part(new[i], same, math.prod(new[i + 1 :]))] for i in range(same, len(new))]
    return merge, view(merge.shape, [*axes[:same], *pieces])


def with_rows(shape: Shape, rows: int) -> Shape:
    return tuple(rows if isinstance(size, RowCount) else size for size in shape)


def for_rows(general: View, rows: int) -> View:
    """The same view of a batch with so many rows."""
    axes = [[p._replace(size=with_rows((p.size,), rows)[0]) for p in ps] for ps in general.axes]
    return view(with_rows(general.source, rows), axes, general.start)


def with_first_axis(inner: View, size: int) -> View:
    """The same view of each of `size` sources, which are stacked along a new first axis."""
    axes = [
        [part if part.axis is None else part._replace(axis=part.axis + 1) for part in parts]
        for parts in inner.axes
    ]
    return view((size, *inner.source), [[Part(size, 0, 1)], *axes], (0, *inner.start))


def compose(outer: View, inner: View) -> View | None:
    """`outer` of `inner` as one view, or None if it cuts across the axes that `inner` merged."""
    # An index along a merged axis is a number with one digit for each part. Steps that never carry
    # from one digit into the next are steps of those parts.
    start, axes = list(inner.start), []
    reach: dict[tuple[int, int], tuple[int, int]] = {}
    for axis, index in enumerate(outer.start):
        for place, digit in reversed(list(enumerate(inner.axes[axis]))):
            index, at = divmod(index, digit.size)
            reach[axis, place] = at, at
            if digit.axis is not None:
                start[digit.axis] += at * digit.step
    for parts in outer.axes:
        pieces: list[Part] = []
        for part in parts:
            if (in_digits := _in_digits(part, inner, reach)) is None:
                return None
            pieces += in_digits
        axes.append(pieces)
    return view(inner.source, axes, start)


def _in_digits(
    part: Part, inner: View, reach: dict[tuple[int, int], tuple[int, int]]
) -> list[Part] | None:
    """One part of an outer view, as parts of the source. `reach` is each digit's range so far."""
    if part.axis is None or not inner.axes[part.axis]:
        return [Part(part.size)]
    pieces: list[Part] = []
    size, step = part.size, part.step
    for place, digit in reversed(list(enumerate(inner.axes[part.axis]))):
        if place and step % digit.size == 0:
            step //= digit.size
            continue
        count = size if abs(step) * (size - 1) < digit.size else digit.size // abs(step)
        low, high = reach[part.axis, place]
        low, high = low + min(0, step * (count - 1)), high + max(0, step * (count - 1))
        reach[part.axis, place] = low, high
        carries = count < size and (digit.size % step or size % count)
        if carries or low < 0 or high >= digit.size:
            return None
        is_all_rows = isinstance(digit.size, RowCount) and (count, step) == (digit.size, 1)
        pieces.insert(0, Part(digit.size if is_all_rows else count, digit.axis, step * digit.step))
        if count == size:
            return pieces
        size, step = size // count, step * count // digit.size
    return None
