"""What a step computes on its way: one copy a thread, or one a seed if it is to be paused."""

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import Layout, round_up
from hookprop.engine.codegen.places import Arena, Place, bytes_of
from hookprop.engine.graph.nests import Operand
from hookprop.engine.graph.views import for_rows, row_axis, with_rows
from hookprop.engine.runtime.memory import require_memory
from hookprop.engine.runtime.program import Program


class Workspace:
    def __init__(self, size: int, layout: Layout, seeds: int) -> None:
        self.size, self._layout, self._seeds = size, layout, seeds
        self.arenas: dict[int | None, Arena] = {}
        self._views: dict[tuple[Program, str, int], list[Array]] = {}
        self._copies: dict[tuple[Program, str, int], list[Array]] = {}

    def arena(self, teams: int | None = None) -> Arena:
        """A copy for each team of threads, or else for each group of seeds."""
        if teams not in self.arenas:
            copies = teams or -(-self._seeds // self._layout.group)
            needed = bytes_of(self.size, self._layout, copies)
            require_memory(needed, "The batches", "Use a smaller batch size or fewer seeds.")
            self.arenas[teams] = Arena(self.size, self._layout, copies, is_viewed=teams is None)
        return self.arenas[teams]

    def gradients(self, program: Program) -> dict[str, Array]:
        """They lie in the same places in all of an engine's programs."""
        places = {name: program.places[each.key] for name, each in program.step.gradients.items()}
        return {name: self.arena().view(place, self._seeds) for name, place in places.items()}

    def shown(self, program: Program, kind: str, rows: int) -> list[Array]:
        """Some arrays of a paused step, as (seeds, rows, ...). See `Step.shown` for the kinds.

        Where NumPy has no view for them, as with rows in the lanes, they are copies.
        """
        key = program, kind, rows
        if (known := self._views.get(key) or self._copies.get(key)) is not None:
            return known
        arrays = [self._array(program, operand, rows) for operand in program.step.shown[kind]]
        are_views = all(map(self.arena().holds, arrays))
        (self._views if are_views else self._copies)[key] = arrays
        return arrays

    def resume(self) -> None:
        """The step goes on: a copy of the batch is written back, and all copies are out of date."""
        while self._copies:
            (program, kind, rows), arrays = self._copies.popitem()
            for node, array in (
                zip(program.task.data, arrays, strict=True) if kind == "data" else ()
            ):
                blocks = self._blocks(program.places[node.key], rows)
                blocks[:, *np.divmod(np.arange(rows), self._layout.lanes)] = array

    def _array(self, program: Program, operand: Operand, rows: int) -> Array:
        place = program.places[operand.array.key]
        axis, shape = row_axis(place.shape), with_rows(place.shape, rows)
        if program.layout.in_lanes == "rows" and axis is not None:
            merged = with_rows(place.shape, round_up(rows, self._layout.lanes))
            padded = self._blocks(place, rows).reshape(self._seeds, *merged)
            array = padded.take(np.arange(rows), axis=1 + axis)
        else:
            array = self.arena().view(place._replace(shape=shape), self._seeds)
        return for_rows(operand.view, rows).of(array)

    def _blocks(self, place: Place, rows: int) -> Array:
        """With rows in the lanes: the row axis split into vectors and their lanes."""
        axis, lanes = row_axis(place.shape) or 0, self._layout.lanes
        shape, strides = list(place.shape), list(place.strides)
        shape[axis : axis + 1] = -(-rows // lanes), lanes
        strides[axis : axis + 1] = strides[axis] * lanes, 1
        split = place._replace(shape=tuple(shape), strides=tuple(strides))
        return self.arena().view(split, self._seeds)
