"""A view, taken apart by the axes of its source. Every format needs that to spell one."""

import itertools
import math
from typing import Self

import hookprop


class Track:
    """Where a view goes along one axis of its source.

    `members` are the view's parts that move along it, by their places among all its parts, the one
    with the longest step first. `run` is the places that they visit, if those are evenly spaced.
    """

    def __init__(self, view: hookprop.formulas.View, axis: int) -> None:
        self.axis, self.start, self.length = axis, view.start[axis], view.source[axis]
        along = [(place, part) for place, part in enumerate(view.parts) if part.axis == axis]
        along.sort(key=lambda pair: -abs(pair[1].step))
        self.members, self.parts = [place for place, _ in along], [part for _, part in along]
        is_even = all(a.step == b.size * b.step for a, b in itertools.pairwise(self.parts))
        step = self.parts[-1].step if self.parts else 1
        stop = self.start + step * math.prod(part.size for part in self.parts)
        self.run = range(self.start, stop, step) if is_even else None
        self.is_whole = self.run == range(self.length)

    @classmethod
    def all_of(cls, view: hookprop.formulas.View) -> list[Self]:
        return [cls(view, axis) for axis in range(len(view.source))]
