"""The records through which Python, the schedule and the kernels talk. Every field is an int64."""

from typing import Any

import numpy as np

from hookprop.engine.codegen.layout import APART, round_up

# The parts of a step. The engine can pause between any two, for a listener.
LOAD, FORWARD, BACKWARD, UPDATE, FINISH = 1, 2, 4, 8, 16
WHOLE_STEP = LOAD | FORWARD | BACKWARD | UPDATE | FINISH
DELTAS = 32  # Those that the backward pass can do without, for a listener who wants them all.
FORWARD_ONLY = LOAD | FORWARD | FINISH


def _record(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names], align=True)


# fmt: off
# A pass over rows: its data, and where to keep each row's results (0: nowhere).
DATA, KEPT = ("x", "y", "weights"), ("outputs", "logits", "scores")
ROWS = _record(
    "count", "in_order", "batch_size",
    *(f"{name}{part}" for name in DATA for part in ("", "_seed_stride", "_row_stride")),
    *(f"kept_{name}" for name in KEPT),
)

# One call of a kernel. It is the kernel's second argument. The offsets of its arrays follow it, and
# then its constants. Only if it `is_special` does the schedule read the fields after that one. The
# last call of a loop has its `turns`, and leads `back` to the first. So does one that `repeats`,
# for as long as the batch has further pieces.
CALL = _record(
    "kernel", "next", "is_special", "waits", "is_for_leader", "every", "turns", "repeats", "back",
)
CALL_FIELDS: tuple[str, ...] = CALL.names or ()
NUMBER_SHIFT = 32  # A random or a given array's offset has the array's number above these bits.

# What one call of the schedule is to do. Threads share it. `Engine.perform` writes the first seven
# fields and the last two by position, so they must keep their places.
JOB = _record(
    "phases", "steps", "epoch", "position", "step", "chain", "last_chain",
    "training", "validation", "validation_chain", "validation_last_chain", "shuffle",
    "seed_count", "active", "diverged", "epochs_run",
    "groups", "group_size", "teams", "frames_each", "claim_size",
    "parameters", "parameter_bytes", "state", "state_bytes", "remembered", "remembered_bytes",
    "work", "work_bytes", "work_per_group", "orders", "order_bytes", "order_per_group",
    "totals", "totals_bytes", "score_count", "history", "history_columns",
    "relax", "claimed", "cancelled",
)

# What one thread is working on. It is the first argument of every kernel.
FRAME = _record(
    "job", "team", "member", "members", "barrier", "barriers_passed", "scratch", "hook_work",
    "pitch", "work_pitch", "rates", "active", "seed_values", "given",
    "first_seed", "seeds", "parameters", "state", "remembered", "work", "totals",
    "rows", "order", "order_pitch", "step", "turn",
    "claim", "shuffled", "epoch", "position",
    "row_count", "piece_start", "piece_stop", "has_piece", "rows_skipped", "first_row", "last_row",
)
# fmt: on
FRAME_BYTES = round_up(FRAME.itemsize, APART)
