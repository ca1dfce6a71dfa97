"""Chains of calls, as the schedule reads them."""

from collections.abc import Sequence

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.structs import CALL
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


def _depends_on(call: Call, earlier: Call) -> bool:
    """Whether a member of a team could need what another is still working on."""
    if call.is_by_row and earlier.is_by_row:
        return False
    return bool(earlier.writes & (call.reads | call.writes) or earlier.reads & call.writes)


def _waits(calls: Sequence[Call], follows_rows: bool) -> list[bool]:
    """Before which calls a team has to meet. `follows_rows` if each has done only its own so far."""
    mixed_loops = {call.loop for call in calls if call.loop and not call.is_by_row}
    waits: list[bool] = []
    since_meeting: list[Call] = []
    has_met = False
    for call in calls:
        is_first_exchange = not has_met and not (call.is_by_row and follows_rows)
        must_wait = is_first_exchange or any(_depends_on(call, each) for each in since_meeting)
        waits.append(must_wait or call.loop in mixed_loops)
        since_meeting = [call] if waits[-1] else [*since_meeting, call]
        has_met = has_met or waits[-1]
    return waits


def chain(calls: Sequence[Call], is_shared: bool, follows_rows: bool) -> Array:
    """The records one after another, each with its offsets behind it."""
    starts = np.cumsum([0, *(len(CALL) + len(call.offsets) for call in calls)]).tolist()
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
        record = [fields[name] for name in CALL.names or ()]
        memory[starts[index] : starts[index + 1]] = [*record, *call.offsets]
    return memory
