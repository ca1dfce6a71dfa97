"""Chains of calls, as the schedule reads them."""

from collections import defaultdict
from collections.abc import Sequence

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.structs import CALL_FIELDS
from hookprop.engine.graph.loops import Loop


@attrs.frozen
class Call:
    """A kernel's address and the offsets of its arrays, with the keys of those that it touches."""

    kernel: int
    offsets: Sequence[int]
    reads: frozenset[str]
    writes: frozenset[str]
    is_by_row: bool
    is_for_leader: bool
    loop: Loop | None = None


def _waits(calls: Sequence[Call], follows_rows: bool) -> list[bool]:
    """Before which calls a team has to meet, lest a member need what another is still working on.

    It `follows_rows` if each member has so far worked on its own rows alone.
    """
    mixed_loops = {call.loop for call in calls if call.loop and not call.is_by_row}
    touched: dict[tuple[str, bool], set[str]] = defaultdict(set)  # Since the last meeting.
    waits, has_met = [], False
    for call in calls:
        kinds = [False] if call.is_by_row else [False, True]  # Whether those were by row.
        clashes = (
            touched["written", kind] & (call.reads | call.writes)
            or touched["read", kind] & call.writes
            for kind in kinds
        )
        is_first_exchange = not has_met and not (call.is_by_row and follows_rows)
        waits.append(is_first_exchange or call.loop in mixed_loops or any(clashes))
        if waits[-1]:
            has_met = True
            touched.clear()
        touched["written", call.is_by_row] |= call.writes
        touched["read", call.is_by_row] |= call.reads
    return waits


def chain(calls: Sequence[Call], is_shared: bool, follows_rows: bool) -> Array:
    """The records one after another, each with its offsets behind it."""
    starts = np.cumsum([0, *(len(CALL_FIELDS) + len(call.offsets) for call in calls)]).tolist()
    memory = np.zeros(starts[-1], np.int64)
    addresses = [memory.ctypes.data + 8 * start for start in starts[:-1]] + [0]
    waits = _waits(calls, follows_rows) if is_shared else [False] * len(calls)
    first_of = {call.loop: index for index, call in reversed(list(enumerate(calls)))}
    last_of = {call.loop: index for index, call in enumerate(calls)}
    for index, call in enumerate(calls):
        fields = {
            "kernel": call.kernel,
            "next": addresses[index + 1],
            "waits": waits[index],
            "is_for_leader": call.is_for_leader,
            "turns": call.loop.turns if call.loop and last_of[call.loop] == index else 0,
            "back": addresses[first_of[call.loop]],
        }
        record = [fields[name] for name in CALL_FIELDS]
        memory[starts[index] : starts[index + 1]] = [*record, *call.offsets]
    return memory
