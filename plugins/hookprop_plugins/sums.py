"""Sums in which a seed's result does not depend on the other seeds."""

from collections.abc import Collection
from typing import Any

import numpy as np


def by_seed(array: Any, dtype: Any = float) -> Any:
    """A copy with one contiguous row a seed.

    NumPy adds in memory order, and the engine's memory order changes with the number of seeds.
    """
    return np.array(array, dtype, order="C").reshape(len(array), -1)


def scaled_length(arrays: Collection[Any], dtype: Any) -> tuple[Any, Any]:
    """A scale for each seed, and the length of all its numbers times that scale.

    The scale keeps the squares from overflowing or vanishing. Outside a compiled hook, where the
    engine sets the order of the sums, give it arrays from `by_seed`.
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


def root_mean_squares(rows: Any) -> Any:
    """Of each row, as a float64."""
    with np.errstate(all="ignore"):
        scale, length = scaled_length([np.asarray(rows, float)], float)
        return length / np.sqrt(rows.shape[1]) / scale
