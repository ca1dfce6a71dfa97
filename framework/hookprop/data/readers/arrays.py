"""NPZ files. Nothing in them is ever unpickled."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np

from hookprop.arrays import Array
from hookprop.data import limits
from hookprop.data.options import ReadOptions
from hookprop.data.readers.grid import Cells, Grid, text_cells
from hookprop.data.spelling import listed, quoted
from hookprop.data.targets import is_one_hot
from hookprop.errors import HookpropError

_LABEL_NAMES = ("y", "label", "labels", "target", "targets")


def read(path: Path, options: ReadOptions) -> Grid:
    """An array with one value a row is a column; a wider `x` gives `x_1`, `x_2` and so on."""
    arrays = {name: array for name, array in _load(path).items() if array.ndim}
    lengths = {len(array) for array in arrays.values()}
    if len(lengths) > 1:
        shapes = listed([f"{quoted(name)} {array.shape}" for name, array in arrays.items()])
        raise HookpropError(
            f"Its arrays differ in length: {shapes}. Save arrays with one row an example, as in "
            "numpy.savez(file, x=x, y=y)."
        )
    rows = max(lengths, default=0)
    limits.check_shape(rows, sum(math.prod(array.shape[1:]) for array in arrays.values()))
    columns = [column for item in arrays.items() if rows for column in _columns(*item)]
    return Grid(
        [name for name, _ in columns],
        [_cells(array) for _, array in columns],
        range(1, rows + 1),
        long_integers=frozenset(i for i, (_, a) in enumerate(columns) if _is_long(a)),
    )


def _load(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_unpacked_size(archive)
        with np.load(path, allow_pickle=False) as file:
            return {name: np.asarray(file[name]) for name in file.files}
    except HookpropError:
        raise
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise HookpropError(
            f"It is not an NPZ file of numbers and text ({error}). Save it with numpy.savez, "
            "with text as `labels.astype(str)`: pickled objects are never loaded."
        ) from None


def _columns(name: str, array: Array) -> list[tuple[str, Array]]:
    flat = array.reshape(len(array), -1)
    if array.dtype.names:
        return [column for field in array.dtype.names for column in _columns(field, array[field])]
    if array.dtype.kind not in "biufUSM":
        raise HookpropError(f"Array {quoted(name)} holds {array.dtype}. Use real numbers or text.")
    if flat.shape[1] == 1:
        return [(name, flat[:, 0])]
    if name.lower() in _LABEL_NAMES and is_one_hot(flat):
        return [(name, flat.argmax(axis=1))]
    return [(f"{name}_{n}", cells) for n, cells in enumerate(flat.T.copy(), 1)]


def _is_long(array: Array) -> bool:
    most = limits.MAX_EXACT_INTEGER
    return array.dtype.kind in "iu" and bool(array.max() >= most or array.min() <= -most)


def _cells(array: Array) -> Cells:
    if array.dtype.kind in "iuf" and not _is_long(array):
        return array.astype(np.float64)
    if array.dtype.kind == "S":
        array = np.strings.decode(array, "utf-8", "backslashreplace")
    return text_cells(array.astype(str).tolist())
