"""Predicting from weights where they lie, without copying them into the engine's layout.

A kernel loads whole vectors, and so may read a little past an array's last number.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.array_utils import byte_bounds

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import CACHE_LINE, Layout

MOST_ROWS = 96  # Over more rows, the engine's aligned layout repays the copy.

Strides = tuple[tuple[int, ...], ...]  # Of each array, without the seed axis.


def padded_copy(array: Array, picked: Array | None = None) -> Array:
    """An ordinary array, with spare memory behind it. `picked` chooses along the first axis."""
    picked = np.arange(len(array)) if picked is None else picked
    size = len(picked) * array[0].size
    copy = np.zeros(size + CACHE_LINE, array.dtype)[:size].reshape(len(picked), *array.shape[1:])
    if array.flags.c_contiguous:
        return array.take(picked, axis=0, out=copy, mode="clip")
    is_all = np.array_equal(picked, np.arange(len(array)))  # Then no second copy is needed.
    copy[...] = array if is_all else array[picked]
    return copy


def _is_padded(array: Array) -> bool:
    owner = array.base
    if not isinstance(owner, np.ndarray):
        return False
    return byte_bounds(array)[1] + CACHE_LINE <= byte_bounds(owner)[1]


def strides_to_read(given: Mapping[str, Array], layout: Layout, rows: int) -> Strides | None:
    """None if they are to be copied. With a seed in each lane they are tiny, so it is cheap."""
    if rows > MOST_ROWS or layout.in_lanes == "seeds" or not all(map(_is_padded, given.values())):
        return None
    return tuple(tuple(n // each.itemsize for n in each.strides[1:]) for each in given.values())


def table_of(given: Mapping[str, Array]) -> Array:
    """For the kernels: each array's address, and the distance between its seeds."""
    pairs = [(each.ctypes.data, each.strides[0] // each.itemsize) for each in given.values()]
    return np.array(pairs, np.int64)
