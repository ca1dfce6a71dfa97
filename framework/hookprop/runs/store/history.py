"""A run's history as a tidy table: a row for each seed and epoch, and a column for each metric."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.kernel.frames import history_columns
from hookprop.kernel.result import Result
from hookprop.runs.store import files

CSV, PARQUET = "history.csv", "history.parquet"
MOST_CSV_ROWS = 250_000  # Text takes twice the room of Parquet, and many times as long.
ROWS_AT_ONCE = 2**19


def _parts(result: Result) -> Iterator[Any]:
    """A few seeds at a time, so that a long history is never in memory twice."""
    import pyarrow as pa

    def column(values: Array) -> Any:  # pa.array would import pandas.
        kind = pa.from_numpy_dtype(values.dtype)
        return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])

    longest = int(result.epochs_run.max())
    count = max(1, ROWS_AT_ONCE // max(1, longest))
    for start in range(0, len(result.seeds), count):
        some = slice(start, start + count)
        history = {name: values[some] for name, values in result.history.items()}
        columns = history_columns(result.seeds[some], result.epochs_run[some], history, longest)
        names, arrays = zip(*columns, strict=True)
        yield pa.RecordBatch.from_arrays(list(map(column, arrays)), list(names))


def _writer(file: Any, schema: Any, name: str) -> Any:
    if name == CSV:
        from pyarrow.csv import CSVWriter

        return CSVWriter(file, schema)
    from pyarrow.parquet import ParquetWriter

    options = {"use_dictionary": ["seed", "epoch"], "write_statistics": False}
    return ParquetWriter(file, schema, write_page_checksum=True, **options)


def write_history(folder: Path, result: Result) -> None:
    name, parts = CSV if result.epochs_run.sum() <= MOST_CSV_ROWS else PARQUET, _parts(result)
    first = next(parts)
    with files.replacing(folder / name) as file, _writer(file, first.schema, name) as writer:
        writer.write(first)
        for part in parts:
            writer.write(part)


def _table(path: Path) -> Any:
    from pyarrow import OSFile

    with OSFile(str(path)) as file:  # Arrow would close it later, and Windows lock it until then.
        if path.name == CSV:
            from pyarrow.csv import ConvertOptions, read_csv

            if file.read_at(1, file.size() - 1) != b"\n":  # Its last number may lack digits.
                raise ValueError("its last line has no end")
            file.seek(0)
            return read_csv(file, convert_options=ConvertOptions(null_values=[]))
        from pyarrow.parquet import ParquetFile

        return ParquetFile(file, page_checksum_verification=True).read()


def _numbers(column: Any, kind: str) -> Array:
    return np.from_dlpack(column.cast(kind).combine_chunks()) if len(column) else np.zeros(0)


def read_history(folder: Path, seeds: Array, epochs_run: Array) -> dict[str, Array]:
    """Each metric as (seeds, epochs), with NaN after a seed stopped."""
    path = folder / (PARQUET if (folder / PARQUET).exists() else CSV)
    with files.reading(path):
        table, history = _table(path), {}
        if len(table) != epochs_run.sum():
            raise ValueError(f"it has {len(table):,} rows of {epochs_run.sum():,}")
        ran = np.arange(epochs_run.max()) < epochs_run[:, None]
        for place, (name, wanted) in enumerate(
            history_columns(seeds, epochs_run, {}, ran.shape[1])
        ):
            if not np.array_equal(_numbers(table.column(place), "int64"), wanted):
                raise ValueError(f"its rows are not in the order of their {name}s")
        for name, column in zip(table.column_names[2:], table.columns[2:], strict=True):
            history[name] = np.full(ran.shape, np.nan)
            history[name][ran] = _numbers(column, "float64")
    return history
