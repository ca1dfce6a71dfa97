"""Data frames of pandas, polars and any other library that narwhals knows."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from hookprop.data import limits
from hookprop.data.options import ReadOptions
from hookprop.data.readers.grid import Cells, Grid, cell_text, text_cells
from hookprop.errors import HookpropError


def read(source: Any, options: ReadOptions) -> Grid:
    try:
        frame = nw.from_native(source, eager_only=True)
    except DuplicateError:
        raise HookpropError("Two columns have the same name. Give each its own.") from None
    except TypeError:
        raise HookpropError(
            f"A path or a data frame is needed, not {type(source).__name__}. Collect a lazy "
            "frame first; give arrays to Problem.from_arrays."
        ) from None
    limits.check_shape(*frame.shape)
    series = list(frame.iter_columns())
    return Grid(
        [str(name) for name in frame.columns],
        [_cells(column, options.get("decimal") or ".") for column in series],
        range(1, len(frame) + 1),
        categorical=frozenset(
            i for i, column in enumerate(series) if column.dtype in (nw.Categorical, nw.Enum)
        ),
        long_integers=frozenset(i for i, column in enumerate(series) if _is_long(column)),
    )


def _is_long(series: nw.Series[Any]) -> bool:
    if not series.dtype.is_integer():
        return False
    return bool((series.cast(nw.Float64).abs() >= limits.MAX_EXACT_INTEGER).any())


def _cells(series: nw.Series[Any], decimal: str) -> Cells:
    if series.dtype.is_numeric() and not _is_long(series):
        return np.array(series.cast(nw.Float64).to_numpy(), np.float64)
    cells = zip(series.to_list(), series.is_null().to_list(), strict=True)
    return text_cells(["" if absent else cell_text(value, decimal) for value, absent in cells])
