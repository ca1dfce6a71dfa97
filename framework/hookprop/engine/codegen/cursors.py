"""Where a kernel stands in each of its arrays."""

from collections.abc import Mapping
from typing import NamedTuple

from hookprop.engine.codegen.values import Index, Pointer


class Cursor(NamedTuple):
    """A place in an array. Steps that are known when compiling add up in `shift`, at no cost."""

    start: Pointer
    strides: tuple[int, ...]
    pitch: Index = 1
    shift: int = 0

    def moved(self, axis: int, steps: Index) -> "Cursor":
        stride = self.strides[axis]
        if isinstance(steps, int):
            return self._replace(shift=self.shift + steps * stride)
        return self._replace(start=self.start + steps * (stride * self.pitch)) if stride else self

    @property
    def address(self) -> Pointer:
        return self.start + self.shift * self.pitch if self.shift else self.start


class Position(NamedTuple):
    """A cursor for each read, then for each write. The first `used` lanes run along `axis`."""

    cursors: tuple[Cursor, ...]
    axis: int | None
    used: Index

    def moved(self, steps: Mapping[int | None, Index]) -> "Position":
        cursors = self.cursors
        for axis, count in steps.items():
            if axis is not None and count != 0:
                cursors = tuple(cursor.moved(axis, count) for cursor in cursors)
        return Position(cursors, self.axis, self.used)

    def with_cursor(self, index: int, cursor: Cursor) -> "Position":
        return self._replace(cursors=(*self.cursors[:index], cursor, *self.cursors[index + 1 :]))
