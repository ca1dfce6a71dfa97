"""A stream's rows for a whole population, epoch by epoch."""

import math
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.runtime.memory import require_memory
from hookprop.errors import HookpropError
from hookprop.kernel.data import Data
from hookprop.kernel.design import Design
from hookprop.kernel.recycling import Recycler
from hookprop.kernel.stream import (
    Draw,
    Stream,
    are_equal,
    copied_rows,
    drawn_rows,
    drawn_together,
    repeatable_rows,
    require_fresh_rows,
)

PREVIEW_ROWS = 1000


def preview(stream: Stream, seed: int) -> Data:
    """Rows from which to choose the outputs and the loss.

    Their random numbers are the same for any seeds, since a seed must get the same network alone
    as among others. The `seed` is only for a function that asks for one.
    """
    count = math.ceil(PREVIEW_ROWS / stream.rows)
    draws = [Draw("preview", number, stream.rows, seed, 1) for number in range(count)]
    parts = [repeatable_rows(stream, draws[0]), *(copied_rows(stream, each) for each in draws[1:])]
    for part in parts:
        _require_same_shape(stream, parts[0], part)
    require_fresh_rows(stream, draws[0])
    x, y = np.concatenate([part.x for part in parts]), np.concatenate([part.y for part in parts])
    return attrs.evolve(parts[0], x=x, y=y)


def _row_shapes(data: Data) -> tuple[Any, Any]:
    return data.input_shape or data.x.shape[1:], data.y.shape[1:]


def _require_same_shape(stream: Stream, first: Data, other: Data) -> None:
    if (before := _row_shapes(first)) != (now := _row_shapes(other)):
        raise HookpropError(
            f"The rows of the stream {stream.name!r} changed shape: x from {before[0]} to "
            f"{now[0]}, and y from {before[1]} to {now[1]}. Keep one shape: pad sequences to one "
            "length, and give a column to every class, or give labels and classes=."
        )


class FreshRows:
    """`first` is the first epoch's rows, (seeds, rows, columns). `example` is the `preview`."""

    def __init__(self, stream: Stream, example: Data, design: Design, seeds: Array) -> None:
        self.stream, self._example, self._design, self._seeds = stream, example, design, seeds
        dtype = np.dtype(design.model.dtype)
        shapes = [(len(seeds), stream.rows, each.shape[1]) for each in (example.x, example.y)]
        # Those of the first epoch, of the last and of the next are held at once.
        needed = 3 * dtype.itemsize * sum(map(math.prod, shapes))
        require_memory(needed, "The stream's rows", "Use fewer seeds, or fewer rows an epoch.")
        x, y = (np.empty(shape, dtype) for shape in shapes)
        self._fill(x, y, 1, np.arange(len(seeds)))
        self._rooms, first = (Recycler(x), Recycler(y)), self._checked(x, y, 1)
        self.first = attrs.evolve(first, features=stream.features, classes=stream.classes)

    def of_epoch(self, epoch: int, active: Array) -> Data:
        """A seed that has stopped costs no draw, and has the rows of its first epoch."""
        x, y = (each.take(active) for each in self._rooms)
        self._fill(x, y, epoch, np.flatnonzero(active))
        return self._checked(x, y, epoch)

    def _draw(self, seed: int, epoch: int) -> Draw:
        return Draw(f"epoch {epoch}", seed, self.stream.rows, seed, epoch)

    def _fill(self, x: Array, y: Array, epoch: int, places: Array) -> None:
        """Write the rows of the seeds at these places."""
        stream, seeds = self.stream, self._seeds[places]
        last = self._draw(int(seeds[-1]), epoch)
        if together := drawn_together(stream, last, seeds, x.dtype):
            _require_same_shape(stream, self._example, together)
            by_seed = len(places), stream.rows, -1
            x[places], y[places] = together.x.reshape(by_seed), together.y.reshape(by_seed)
        else:
            self._fill_one_by_one(x, y, epoch, places)
        # A stream may go wrong only later. Checks come ever further apart, to cost next to nothing.
        if epoch.bit_count() == 1:
            for place in {places[0], places[-1]}:
                self._require_own_rows(x[place], y[place], int(self._seeds[place]), epoch)

    def _fill_one_by_one(self, x: Array, y: Array, epoch: int, places: Array) -> None:
        drawn_at: dict[int, int] = {}  # A seed may repeat, with other rates.
        for place, seed in zip(places.tolist(), self._seeds[places].tolist(), strict=True):
            if (earlier := drawn_at.setdefault(seed, place)) != place:
                x[place], y[place] = x[earlier], y[earlier]
                continue
            data = drawn_rows(self.stream, self._draw(seed, epoch), x.dtype)
            _require_same_shape(self.stream, self._example, data)
            x[place], y[place] = data.x, data.y

    def _require_own_rows(self, x: Array, y: Array, seed: int, epoch: int) -> None:
        alone = repeatable_rows(self.stream, self._draw(seed, epoch), x.dtype)
        if not are_equal(Data(x, y), Data(alone.x.astype(x.dtype), alone.y.astype(y.dtype))):
            raise HookpropError(
                f"In the stream {self.stream.name!r}, seed {seed} gets other rows alone than among "
                "the other seeds. Keep nothing between calls, and with all_seeds, take no sum or "
                "index along the first axis."
            )

    def _checked(self, x: Array, y: Array, epoch: int) -> Data:
        design, prefix = self._design, f"In epoch {epoch:,}, the stream's "
        classes = design.model.output_shape[-1]
        if design.takes_labels and y.max() >= classes:
            raise HookpropError(
                f"{prefix}y holds the label {y.max():g}, but the network was made for {classes:,} "
                "classes. Say how many there are, as in Stream(draw, classes=10)."
            )
        data = design.data(x, y, len(self._seeds), prefix)
        design.scores.check_targets(data.y, f"the stream's y in epoch {epoch:,}")
        return data
