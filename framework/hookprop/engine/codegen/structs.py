"""The records through which Python, the schedule and the kernels talk. Every field is an int64."""

import functools
from typing import Any

import numpy as np

# The parts of a step. The engine can pause between any two, for a listener.
LOAD, FORWARD, BACKWARD, UPDATE, FINISH = 1, 2, 4, 8, 16
WHOLE_STEP = LOAD | FORWARD | BACKWARD | UPDATE | FINISH
DELTAS = 32  # Those that the backward pass can do without, for a listener who wants them all.
FORWARD_ONLY = LOAD | FORWARD | FINISH


def chains_of(phases: int) -> list[str]:
    """If nobody looks between the gradients and the update, "learn" does both and stores none."""
    ending = {BACKWARD: "gradients", UPDATE: "update", BACKWARD | UPDATE: "learn"}
    names = {
        LOAD: ["load"],
        FORWARD: ["forward", "tally"],
        BACKWARD: ["backward"],
        DELTAS: ["deltas"],
    }
    chosen = [name for phase in names if phases & phase for name in names[phase]]
    return [name for name in CHAINS if name in (*chosen, ending.get(phases & (BACKWARD | UPDATE)))]


@functools.cache
def chain_bits(phases: int) -> int:
    return sum(1 << CHAINS.index(name) for name in chains_of(phases))


def _record(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names], align=True)


# fmt: off
# A pass over rows: its programs, its data, and where to keep each row's results (0: nowhere).
DATA, KEPT = ("x", "y", "weights"), ("outputs", "logits", "scores")
ROWS = _record(
    "count", "in_order", "batch_size", "program", "last_program",
    *(f"{name}{part}" for name in DATA for part in ("", "_seed_stride", "_row_stride")),
    *(f"kept_{name}" for name in KEPT),
)

# The first call of each chain, in the order in which they run.
CHAINS = ("load", "forward", "backward", "deltas", "gradients", "update", "learn", "tally")
PROGRAM = _record(*CHAINS, "rows_together", "is_random")

# One call of a kernel. It is the kernel's second argument, and the offsets of its arrays follow it.
# The last call of a loop has its `turns`, and leads `back` to the first.
CALL = _record("kernel", "next", "waits", "is_for_leader", "turns", "back")
CALL_FIELDS: tuple[str, ...] = CALL.names or ()
NUMBER_SHIFT = 32  # A random or a given array's offset has the array's number above these bits.

# What one call of the schedule is to do. Threads share it. `Engine.perform` writes the first six
# fields and "claimed" by position, so they must keep their places.
JOB = _record(
    "phases", "steps", "epoch", "position", "step", "chains",
    "training", "validation", "shuffle",
    "seed_count", "seeds", "active", "diverged", "epochs_run",
    "groups", "group_size", "teams", "claim_size",
    "parameters", "parameter_bytes", "state", "state_bytes",
    "work", "work_bytes", "work_per_group", "orders", "order_bytes", "order_per_group",
    "totals", "totals_bytes", "score_count", "history", "history_columns",
    "relax", "claimed", "cancelled",
)

# What one thread is working on. It is the first argument of every kernel.
FRAME = _record(
    "job", "team", "member", "members", "barrier", "barriers_passed", "scratch",
    "pitch", "work_pitch", "rates", "active", "given",
    "first_seed", "seeds", "parameters", "state", "work", "totals",
    "rows", "order", "order_pitch", "step", "noise", "turn",
    "claim", "shuffled", "epoch", "position",
    "row_count", "first_row", "last_row",
)
# fmt: on
