"""Sums in which a seed's result does not depend on the other seeds."""

from typing import Any

import numpy as np

SMALLEST_SAFE_LENGTH = 1e-12  # Above it, squares too small for float32 add nothing that counts.


def by_seed(array: Any, dtype: Any = float) -> Any:
    """A copy with one contiguous row a seed.

    NumPy adds in memory order, and the engine's memory order changes with the number of seeds.
    """
    return np.array(array, dtype, order="C").reshape(len(array), -1)


def sum_by_seed(array: Any) -> Any:
    """For a compiled hook, where the engine sets the order of the sum."""
    return array.sum(axis=tuple(range(1, array.ndim)))


def along_seeds(values: Any, array: Any) -> Any:
    """Values for the first axes of an array, shaped to broadcast against it."""
    return np.expand_dims(values, tuple(range(values.ndim, array.ndim)))


def lengths(rows: Any) -> Any:
    """Each row's Euclidean length as a float64, even where its squares overflow or underflow."""
    with np.errstate(all="ignore"):
        found = np.sqrt(np.add.reduce(rows * rows, axis=1), dtype=float)
        if (is_doubtful := (found < SMALLEST_SAFE_LENGTH) | (found == np.inf)).any():
            # hypot squares nothing, but is many times slower.
            found[is_doubtful] = np.hypot.reduce(rows[is_doubtful], axis=1, dtype=float, initial=0)
    return found


def root_mean_squares(rows: Any) -> Any:
    return lengths(rows) / np.sqrt(rows.shape[1])
