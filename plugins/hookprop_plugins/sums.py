"""Sums in which a seed's result does not depend on the other seeds."""

from collections.abc import Collection
from typing import Any

import numpy as np

SMALLEST_SAFE_LENGTH = 1e-12  # Above it, squares too small for float32 add nothing that counts.


def by_seed(array: Any, dtype: Any = float) -> Any:
    """A copy with one contiguous row a seed.

    NumPy adds in memory order, and the engine's memory order changes with the number of seeds.
    """
    return np.array(array, dtype, order="C").reshape(len(array), -1)


def scaled_length(arrays: Collection[Any], dtype: Any) -> tuple[Any, Any]:
    """A scale for each seed, and the length of all its numbers times that scale.

    The scale keeps the squares from overflowing or vanishing. This is for a compiled hook, where
    the engine sets the order of the sums.
    """

    def own_axes(array: Any) -> tuple[int, ...]:
        return tuple(range(1, array.ndim))

    size = sum(abs(each).sum(own_axes(each)) for each in arrays)
    most = float(np.finfo(dtype).max) ** 0.75
    scale = 1 / np.clip(size, 1 / most, most)
    squares = (((each * along_seeds(scale, each)) ** 2).sum(own_axes(each)) for each in arrays)
    return scale, np.sqrt(sum(squares))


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
