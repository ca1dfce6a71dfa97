"""Rows of inputs and targets, and the checks that they pass before any work."""

import math
from typing import Any, Literal

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.errors import HookpropError
from hookprop.kernel.views import read_only

MOST_ROWS = 2**31 - 1
Targets = Literal["one-hot", "binary", "signs", "numbers"]
RowShape = tuple[int, ...] | int | None  # What one row must be like, or None for any columns.


@attrs.frozen(eq=False)
class Data:
    """`x` (rows, inputs) and `y` (rows, outputs). With a seed axis first, each seed has its own.

    `added` marks the rows that a plugin has mixed in, such as noise. A data set may name its
    `features` and `classes`, and may come with `test` rows of its own. The rows of `x` are always
    flat; `input_shape` says if they stand for more, such as pictures. Each row may have `weights`.
    """

    x: Array
    y: Array
    added: Array | None = attrs.field(default=None, kw_only=True)
    features: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    classes: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    input_shape: tuple[int, ...] | None = attrs.field(default=None, kw_only=True)
    weights: Array | None = attrs.field(default=None, kw_only=True)
    test: "Data | None" = attrs.field(default=None, kw_only=True)

    @property
    def rows(self) -> int:
        return int(self.x.shape[-2])


def real_numbers(name: str, values: Any, dtype: np.dtype[Any]) -> Array:
    try:
        if np.iscomplexobj(values):
            raise TypeError
        if isinstance(values, np.ma.MaskedArray):  # A masked array's hidden numbers are no data.
            values = np.where(values.mask, np.nan, values)
        with np.errstate(over="ignore"):
            return np.asarray(values, dtype)
    except (TypeError, ValueError, RuntimeError):
        raise HookpropError(
            f"{name} must hold real numbers in rows of equal length. Make text one-hot or number "
            "its classes, make a sparse matrix dense, and detach a tensor."
        ) from None


def as_rows(
    name: str, values: Any, dtype: np.dtype[Any], seeds: int, shape: RowShape, or_width: int = 0
) -> Array:
    """`values` as (rows, columns) or (seeds, rows, columns), copied only if the dtype differs.

    Rows that must have a `shape` may come in it, or flat, or else with `or_width` columns.
    """
    array = real_numbers(name, values, dtype)
    shape = (shape,) if isinstance(shape, int) else shape
    if shape and len(shape) > 1:
        array = flattened(name, array, shape, or_width)
    if array.ndim == 1:  # A column. Left flat, it would broadcast against the outputs.
        array = array[:, None]
    if array.ndim not in (2, 3) or not array.size or array.shape[-2] > MOST_ROWS:
        raise HookpropError(
            f"{name} must have the shape (rows, columns), none of them empty, not {array.shape}."
            + (f" For pictures, give input_shape={array.shape[1:]}." if array.ndim > 3 else "")
        )
    if array.ndim == 3 and len(array) != seeds:
        raise HookpropError(
            f"{name} has the shape {array.shape}, which means a table for each of {len(array)} "
            f"seeds, but there are {seeds}. For one table of pictures or sequences, give "
            f"input_shape={array.shape[1:]}, or use reshape(len({name}), -1)."
        )
    if shape and array.shape[-1] not in (width := math.prod(shape), or_width):
        raise HookpropError(
            f"{name} has {array.shape[-1]} columns where the network has {width}. "
            f"Its shape should be (rows, {width})."
            + (f" For one row, give [{name}]." if array.shape == (width, 1) else "")
        )
    return read_only(array)


def flattened(name: str, array: Array, shape: tuple[int, ...], or_width: int = 0) -> Array:
    """A single channel need not have an axis."""
    for ending in (shape, shape[:-1]) if shape[-1] == 1 else (shape,):
        if array.shape[-len(ending) :] == ending and array.ndim - len(ending) in (1, 2):
            return array.reshape(*array.shape[: -len(ending)], math.prod(shape))
    if array.ndim not in (2, 3) or array.shape[-1] not in (math.prod(shape), or_width):
        raise HookpropError(
            f"{name} has the shape {array.shape}, but each row must have the shape {shape}, or be "
            f"those {math.prod(shape):,} numbers in a line. Channels come last."
        )
    return array


def as_data(
    x: Any, y: Any, dtype: np.dtype[Any], seeds: int, shapes: tuple[RowShape, RowShape]
) -> Data:
    x, y = as_rows("x", x, dtype, seeds, shapes[0]), as_rows("y", y, dtype, seeds, shapes[1])
    return paired(x, y, shapes[0] if isinstance(shapes[0], tuple) else ())


def paired(x: Array, y: Array, input_shape: tuple[int, ...], prefix: str = "") -> Data:
    data = Data(x, y, input_shape=input_shape if len(input_shape) > 1 else None)
    if data.y.shape[-2] != data.rows:
        raise HookpropError(
            f"{prefix}x has {data.rows} rows and {prefix}y has {data.y.shape[-2]}. "
            "Give one row of targets for each row of inputs."
        )
    return data


def as_pair(name: str, given: Any) -> tuple[Any, Any]:
    """The x and y of a `Data`, a tuple or a list."""
    if isinstance(given, Data):
        return given.x, given.y
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise HookpropError(f"{name} must be a pair of arrays, (x, y).")
    return given[0], given[1]


def finite(data: Data, prefix: str = "") -> Data:
    require_finite(f"{prefix}x", data.x)
    require_finite(f"{prefix}y", data.y)
    return data


def read_data(x: Any, y: Any, widths: tuple[RowShape, RowShape] = (None, None)) -> Data:
    """One table of finite float32 rows, or the error that `train` would give."""
    return finite(as_data(x, y, np.dtype("float32"), 1, widths))


def require_finite(name: str, array: Array) -> None:
    # The extremes show any NaN or infinity, without a second array of the data's size.
    if not (np.isfinite(array.min()) and np.isfinite(array.max())):
        place = tuple(int(index) for index in np.argwhere(~np.isfinite(array))[0])
        raise HookpropError(
            f"{name}{list(place)} is {array[place]} in {array.dtype}. "
            "Fill in or remove missing values, and scale huge ones."
        )


def kind_of_targets(y: Array) -> Targets:
    is_one = y == 1
    if (is_one | (y == 0)).all():
        return "one-hot" if y.shape[-1] > 1 and (is_one.sum(axis=-1) == 1).all() else "binary"
    return "signs" if (is_one | (y == -1)).all() else "numbers"
