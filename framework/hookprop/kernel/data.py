"""Rows of inputs and targets, and the checks that they pass before any work."""

from typing import Any, Literal

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.errors import HookpropError
from hookprop.kernel.views import read_only

MOST_ROWS = 2**31 - 1
Targets = Literal["one-hot", "binary", "signs", "numbers"]
Widths = tuple[int | None, int | None]  # The columns that x and y must have, or None for any.


@attrs.frozen(eq=False)
class Data:
    """`x` (rows, inputs) and `y` (rows, outputs). With a seed axis first, each seed has its own.

    `added` marks the rows that a plugin has mixed in, such as noise. A data set may name its
    `features` and `classes`, and may come with `test` rows of its own.
    """

    x: Array
    y: Array
    added: Array | None = attrs.field(default=None, kw_only=True)
    features: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    classes: tuple[str, ...] = attrs.field(default=(), kw_only=True)
    test: "Data | None" = attrs.field(default=None, kw_only=True)

    @property
    def rows(self) -> int:
        return int(self.x.shape[-2])


def as_rows(name: str, values: Any, dtype: np.dtype[Any], seeds: int, width: int | None) -> Array:
    """`values` as (rows, columns) or (seeds, rows, columns), copied only if the dtype differs."""
    try:
        if np.iscomplexobj(values):
            raise TypeError
        if isinstance(values, np.ma.MaskedArray):  # A masked array's hidden numbers are no data.
            values = np.where(values.mask, np.nan, values)
        with np.errstate(over="ignore"):
            array = np.asarray(values, dtype)
    except (TypeError, ValueError):
        raise HookpropError(
            f"{name} must hold real numbers in rows of equal length. Make text one-hot, and a "
            "sparse matrix dense."
        ) from None
    if array.ndim == 1:  # A column. Left flat, it would broadcast against the outputs.
        array = array[:, None]
    if array.ndim not in (2, 3) or not array.size or array.shape[-2] > MOST_ROWS:
        raise HookpropError(
            f"{name} must have the shape (rows, columns), none of them empty, not {array.shape}."
        )
    if array.ndim == 3 and len(array) != seeds:
        raise HookpropError(
            f"{name} has the shape {array.shape}, which means a table for each of {len(array)} "
            f"seeds, but there are {seeds}. For one table of images, use reshape(len({name}), -1)."
        )
    if width is not None and array.shape[-1] != width:
        raise HookpropError(
            f"{name} has {array.shape[-1]} columns where the network has {width}. "
            f"Its shape should be (rows, {width})."
        )
    return read_only(array)


def as_data(
    x: Any, y: Any, dtype: np.dtype[Any], seeds: int, widths: Widths, prefix: str = ""
) -> Data:
    """`as_rows` of both. In messages they are called x and y, after the `prefix`."""
    data = Data(
        as_rows(f"{prefix}x", x, dtype, seeds, widths[0]),
        as_rows(f"{prefix}y", y, dtype, seeds, widths[1]),
    )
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


def read_data(x: Any, y: Any, widths: Widths = (None, None)) -> Data:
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
