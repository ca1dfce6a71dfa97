"""The records through which Python, the schedule and the kernels talk. Every field is an int64."""

from typing import Any

import numpy as np

# The parts of a step. The engine can pause between any two, for a listener.
LOAD, FORWARD, BACKWARD, UPDATE, FINISH = 1, 2, 4, 8, 16
WHOLE_STEP = LOAD | FORWARD | BACKWARD | UPDATE | FINISH
DELTAS = 32  # Those that the backward pass can do without, for a listener who wants them all.
FORWARD_ONLY = LOAD | FORWARD | FINISH


def _record(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names], align=True)


# fmt: off
# One pass over some rows: its programs, its data, and where to keep each row's results (0: nowhere).
DATA, KEPT = ("x", "y", "weights"), ("outputs", "logits", "scores")
ROWS = _record(
    "count", "in_order", "batch_size", "program", "last_program",
    *(f"{name}{part}" for name in DATA for part in ("", "_seed_stride", "_row_stride")),
    *(f"kept_{name}" for name in KEPT),
)

# The first call of each chain. "learn" does what "gradients" and "update" do, storing no gradient.
CHAINS = ("load", "forward", "backward", "deltas", "gradients", "update", "learn", "tally")
PROGRAM = _record(*CHAINS, "rows_together", "is_random")

# One call of a kernel. It is the kernel's second argument, and the offsets of its arrays follow it.
# The last call of a loop has its `turns`, and leads `back` to the first.
CALL = _record("kernel", "next", "waits", "is_for_leader", "turns", "back")
NUMBER_SHIFT = 32  # The offset of a random or a given array has the array's number above these bits.

# What one call of the schedule is to do. Threads share it. `Engine.perform` writes the first five
# fields and "claimed" by position, so they must keep their places.
JOB = _record(
    "phases", "steps", "epoch", "position", "step",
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
    "row_count", "first_row", "last_row",
)
# fmt: on
