"""Into and out of pyarrow's arrays.

`pyarrow.array`, `to_numpy` and any Python value given to a compute function import pandas if it
is installed, which takes longer than reading most tables. These ways do not.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hookprop.arrays import Array

NO_TEXT = pa.nulls(1, pa.string())[0]


def from_texts(texts: Iterable[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers).cast(pa.string())


def from_indices(rows: Array) -> Any:
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows.astype(np.int64))])


def to_numbers(array: Any) -> Array:
    """As float64, with NaN for null."""
    array = array.cast(pa.float64())
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    tensor = pa.RecordBatch.from_arrays([array], ["values"]).to_tensor(null_to_nan=True)
    return np.asarray(tensor.to_numpy()[:, 0])


def to_flags(array: Any) -> Array:
    """Null is false."""
    return np.asarray(to_numbers(array) == 1)


def matching(texts: Any, pattern: str) -> Array:
    return to_flags(pc.match_substring_regex(texts, pattern))


def distinct(cells: Any) -> tuple[Any, Array]:
    """Each distinct text without its padding, and which of them each row holds."""
    encoded = cells.combine_chunks().dictionary_encode()
    texts = pc.utf8_trim(pc.utf8_trim_whitespace(encoded.dictionary), "\0")
    return texts, np.from_dlpack(encoded.indices)
