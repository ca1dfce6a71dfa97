"""The records through which Python, the schedule and the kernels talk. Every field is an int64."""

from typing import Any

import numpy as np

# The parts of a step. The engine can pause between any two, for a listener.
LOAD, FORWARD, BACKWARD, UPDATE, FINISH = 1, 2, 4, 8, 16
WHOLE_STEP = LOAD | FORWARD | BACKWARD | UPDATE | FINISH
FORWARD_ONLY = LOAD | FORWARD | FINISH


def _record(*names: str) -> np.dtype[Any]:
    return np.dtype([(name, np.int64) for name in names], align=True)


# fmt: off
# Rows of inputs and targets, and where to keep what was computed for each (0: nowhere).
ROWS = _record(
    "count", "in_order",
    "x", "x_seed_stride", "x_row_stride",
    "y", "y_seed_stride", "y_row_stride",
    "kept_outputs", "kept_scores",
)

# A layer's kernels, and the offsets of its matrices.
LAYER = _record(
    "forward", "activate", "backward", "learn", "find_gradients", "apply_gradients",
    "parameters",
    "inputs", "sums", "outputs", "slopes", "upstream",
    "slopes_below", "upstream_below",
    "targets", "scores",
    "weights", "weights_per_seed", "weights_per_row", "biases", "biases_per_seed",  # If in place.
)

# What one call of the schedule is to do. Threads share it. `Engine.perform` writes the first five
# fields and "claimed" by position, so they must keep their places.
JOB = _record(
    "phases", "steps", "epoch", "position", "step",
    "training", "validation", "batch_size", "shuffle",
    "layers", "depth", "load", "head", "tally",
    "seed_count", "seeds", "active", "diverged", "epochs_run",
    "groups", "group_size", "teams", "claim_size",
    "parameters", "parameter_bytes", "gradients", "state", "state_bytes",
    "work", "work_bytes", "work_per_group", "orders", "order_bytes", "order_per_group",
    "totals", "totals_bytes", "score_count", "history", "history_columns",
    "relax", "claimed", "cancelled",
)

# What one thread is working on. It is the first argument of every kernel.
FRAME = _record(
    "job", "team", "member", "members", "barrier", "barriers_passed", "scratch",
    "pitch", "work_pitch", "state_size", "rates", "active",
    "first_seed", "seeds", "parameters", "gradients", "state", "work", "totals",
    "rows", "order", "order_pitch", "step", "row_count", "first_row", "last_row",
)
# fmt: on
