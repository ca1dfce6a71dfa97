"""Calls of kernels: from a nest to its call, and from calls to a chain for the schedule."""

import contextlib
import ctypes
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen import batches, pieces
from hookprop.engine.codegen.formulas import write_formulas
from hookprop.engine.codegen.kernel import Kernel, describe
from hookprop.engine.codegen.layout import Layout
from hookprop.engine.codegen.lookup import write_lookup
from hookprop.engine.codegen.product import write_product
from hookprop.engine.codegen.structs import CALL_FIELDS
from hookprop.engine.codegen.transpose import scratch_size
from hookprop.engine.codegen.writer import CallWriter, KernelWriter
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.loops import Loop
from hookprop.engine.graph.nests import Nest
from hookprop.engine.runtime import cache
from hookprop.engine.runtime.callbacks import python_kernel
from hookprop.engine.runtime.memory import Places

Spot = tuple[str, int]  # An arena, and where an array begins in it.
_WRITERS: dict[str | None, Callable[[KernelWriter], None]] = {
    "product": write_product,
    "lookup": write_lookup,
}


@attrs.frozen
class Call:
    """A kernel, the `arguments` that follow its record, and the arrays that it touches."""

    kernel: cache.Compiled
    arguments: Sequence[int]
    reads: frozenset[Spot]
    writes: frozenset[Spot]
    is_by_row: bool
    is_for_leader: bool
    scratch_bytes: int = 0
    loop: Loop | None = None
    is_hook: bool = False
    piece: pieces.Piece | None = None  # If the call only says which rows come next.
    every: int = 1  # It is made in the steps whose number is a multiple of this.


@attrs.frozen
class CallMaker:
    places: Places
    layout: Layout

    def describe(self, nest: Nest) -> tuple[Kernel, list[int]]:
        places = [self.places[each.array.key] for each in (*nest.reads, *nest.writes)]
        kernel, arguments = describe(nest, places, self.layout)
        for index, place in enumerate(places):
            if place.arena == "constants":  # Unlike the other arenas, this one is the program's.
                number_bytes = self.layout.group * self.layout.dtype.itemsize
                arguments[index] = self.places.constants + arguments[index] * number_bytes
        return kernel, arguments

    def of_nest(self, nest: Nest) -> Call:
        (kernel, arguments), layout = self.describe(nest), self.layout
        if nest.in_python:
            shape = shape_of(nest.writes[0].array)[nest.loop is not None :]
            callback = python_kernel(nest.in_python, kernel, arguments, shape, layout.dtype)
            compiled = cache.Compiled(ctypes.cast(callback, ctypes.c_void_p).value or 0, callback)
        else:
            # Only products depend much on the size of a batch, so other kernels serve all sizes.
            layout = layout if kernel.combine == "product" else _for_any_batch(layout)
            compiled = _compiled(_write_nest, layout, kernel)
        return Call(
            compiled,
            arguments,
            self._spots([each.array for each in nest.reads]),
            self._spots([each.array for each in nest.writes]),
            kernel.is_by_row,
            kernel.shared_axis is None,
            scratch_size(kernel, layout) * layout.dtype.itemsize,
            nest.loop,
        )

    def of_batch(self, write: Callable[..., CallWriter], arrays: Sequence[Expr]) -> Call:
        """One of the kernels in `batches`. That which loads the arrays is the only one to write."""
        places = [self.places[array.key] for array in arrays]
        shapes = tuple(batches.Batched(place.shape[1:], place.strides) for place in places)
        compiled = _compiled(write, _for_any_batch(self.layout), shapes)
        spots, loads = self._spots(arrays), write is batches.load
        is_by_row = loads and not self.layout.fixed_rows
        offsets = [place.offset for place in places]
        return Call(
            compiled, offsets, spots, spots if loads else frozenset(), is_by_row, not is_by_row
        )

    def of_piece(self, piece: pieces.Piece) -> Call:
        arguments = [*piece, self.layout.rows_together]
        compiled = cache.compiled("piece", lambda: pieces.write_choice().finish())
        return Call(compiled, arguments, frozenset(), frozenset(), True, False, piece=piece)

    def _spots(self, arrays: Sequence[Expr]) -> frozenset[Spot]:
        places = (self.places[array.key] for array in arrays)
        return frozenset((place.arena, place.offset) for place in places)


def _for_any_batch(layout: Layout) -> Layout:
    return attrs.evolve(layout, usual_rows=4 * layout.lanes)


def _write_nest(layout: Layout, kernel: Kernel) -> CallWriter:
    code = KernelWriter(layout, kernel)
    turn = (
        code.when(code.frame.turn, ">", 0) if kernel.skips_first_turn else contextlib.nullcontext()
    )
    with turn:
        _WRITERS.get(kernel.combine, write_formulas)(code)
    return code


def _compiled(write: Callable[..., CallWriter], layout: Layout, facts: Any) -> cache.Compiled:
    """The kernel that `write(layout, facts)` writes."""
    description = repr((write.__name__, layout, facts))
    return cache.compiled(description, lambda: write(layout, facts).finish())


def _waits(calls: Sequence[Call]) -> list[bool]:
    """Before which calls a team has to meet, lest a member need what another is working on."""
    mixed_loops = {call.loop for call in calls if call.loop and not call.is_by_row}
    touched: dict[tuple[str, bool], set[Spot]] = defaultdict(set)  # Since the last meeting.
    waits: list[bool] = []
    for before, call in zip([*calls[:1], *calls], calls, strict=False):
        kinds = [False] if call.is_by_row else [False, True]  # Whether those were by row.
        clashes = (
            touched["written", kind] & (call.reads | call.writes)
            or touched["read", kind] & call.writes
            for kind in kinds
        )
        is_border = call.is_hook != before.is_hook or (call.piece is not None and bool(waits))
        waits.append(is_border or call.loop in mixed_loops or any(clashes))
        if waits[-1]:
            touched.clear()
        touched["written", call.is_by_row] |= call.writes
        touched["read", call.is_by_row] |= call.reads
    return waits


class Chain:
    """The records of some calls, one after another, each with its arguments behind it."""

    def __init__(self, calls: Sequence[Call], layout: Layout) -> None:
        self._calls = calls  # They keep their machine code loaded.
        self.scratch_bytes = max((call.scratch_bytes for call in calls), default=0)
        starts = np.cumsum([0, *(len(CALL_FIELDS) + len(c.arguments) for c in calls)]).tolist()
        self._memory: Array = np.zeros(starts[-1], np.int64)
        first = self._memory.ctypes.data
        addresses = [first + 8 * start for start in starts[:-1]] + [0]
        self.address: int = addresses[0]
        numbers: list[int] = []
        piece_start = 0
        waits = _waits(calls) if layout.is_shared else [False] * len(calls)
        first_of = {call.loop: index for index, call in reversed(list(enumerate(calls)))}
        last_of = {call.loop: index for index, call in enumerate(calls)}
        for index, call in enumerate(calls):
            turns = call.loop.turns if call.loop and last_of[call.loop] == index else 0
            repeats = call.piece is not None and call.piece.is_next
            piece_start = index + 1 if call.piece and not repeats else piece_start
            fields = {
                "kernel": call.kernel.address,
                "next": addresses[index + 1],
                "is_special": layout.is_shared or turns > 0 or repeats or call.every > 1,
                "waits": waits[index],
                "is_for_leader": call.is_for_leader,
                "every": call.every,
                "turns": turns,
                "repeats": repeats,
                "back": addresses[piece_start if repeats else first_of[call.loop]],
            }
            numbers += [*(fields[name] for name in CALL_FIELDS), *call.arguments]
        self._memory[:] = numbers
