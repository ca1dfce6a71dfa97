"""The type of a NumPy array, whatever it holds."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def checksum(*arrays: Array) -> int:
    """The CRC-32 of some arrays' shapes and values."""
    total = zlib.crc32(repr([array.shape for array in arrays]).encode())
    for array in arrays:
        once = tuple(slice(None if stride else 1) for stride in array.strides)  # If broadcast.
        total = zlib.crc32(np.ascontiguousarray(array[once]).data, total)
    return total
