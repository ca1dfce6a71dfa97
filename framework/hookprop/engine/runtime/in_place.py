"""Predicting from weights where they lie, without copying them into the engine's layout.

A kernel loads whole vectors, and so may read a little past an array's last number.
"""

from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import CACHE_LINE, Layout
from hookprop.engine.runtime.memory import ParameterViews

MOST_ROWS = 96  # Over more rows, the engine's aligned layout repays the copy.


def padded_copy(array: Array, picked: Array | None = None) -> Array:
    """An ordinary array, with spare memory behind it. `picked` chooses along the first axis."""
    picked = np.arange(len(array)) if picked is None else picked
    size = len(picked) * array[0].size
    copy = np.zeros(size + CACHE_LINE, array.dtype)[:size].reshape(len(picked), *array.shape[1:])
    if array.flags.c_contiguous:
        return array.take(picked, axis=0, out=copy, mode="clip")
    copy[...] = array[picked]
    return copy


def _is_padded(array: Array) -> bool:
    owner = array.base
    if not isinstance(owner, np.ndarray) or array.strides[-1] != array.itemsize:
        return False
    return byte_bounds(array)[1] + CACHE_LINE <= byte_bounds(owner)[1]


def can_read(given: ParameterViews, layout: Layout, rows: int) -> bool:
    """Networks with a seed in each lane are tiny, and cost little to copy."""
    is_worth_it = rows <= MOST_ROWS and not layout.seeds_in_lanes
    return is_worth_it and all(map(_is_padded, [*given.weights, *given.biases]))


def describe(given: ParameterViews, layers: Any) -> None:
    """Tell each layer's record where its weights and biases are."""
    for record, weights, biases in zip(layers, given.weights, given.biases, strict=True):
        record["weights"], record["biases"] = weights.ctypes.data, biases.ctypes.data
        record["weights_per_seed"] = weights.strides[0] // weights.itemsize
        record["weights_per_row"] = weights.strides[1] // weights.itemsize
        record["biases_per_seed"] = biases.strides[0] // biases.itemsize
