"""Splitting well-formed lines with pyarrow, several times sooner than the csv module can."""

import csv
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hookprop.data import limits
from hookprop.data.readers.dialect import Dialect
from hookprop.data.readers.grid import Cells, text_cells

_BLOCK_CHARACTERS = 2**22  # smaller cuts a wide table into slivers; larger falls out of cache
_NO_MARK = "\x01"  # a character that no text file holds


class Parsing(NamedTuple):
    """Which columns are parsed as they are split. Without a `decimal` mark, none may have one."""

    numeric: list[bool]
    decimal: str | None = None
    missing: frozenset[str] = frozenset()


def split_blocks(rows: list[str], dialect: Dialect, parsing: Parsing) -> list[Cells] | None:
    """The columns, if each line is one well-formed row.

    Otherwise None: pyarrow knows no line numbers and lets an open quote swallow rows. Columns
    marked `numeric` are parsed on the way, unless one of them turns out to hold other text.
    """
    numeric = parsing.numeric
    limits.check_shape(len(rows), len(numeric))
    if not rows or not all(rows):
        return None
    if any(_has_loose_quotes(row, dialect) for row in rows if dialect.quote in row):
        return None
    columns = _columns(rows, dialect, parsing)
    if columns is None and any(numeric):
        columns = _columns(rows, dialect, Parsing([False] * len(numeric)))
    return columns


def column_text(rows: list[str], dialect: Dialect, width: int, index: int) -> Cells:
    """One column of rows that `split_blocks` took. Each is split from its nearer end."""
    separator, quote = dialect
    after = width - 1 - index

    def cell(row: str) -> str:
        if quote in row:
            return next(csv.reader([row], delimiter=separator, quotechar=quote))[index]
        if index <= after:
            return row.split(separator, index + 1)[index]
        return row.rsplit(separator, after + 1)[1]

    return text_cells([cell(row) for row in rows])


def _has_loose_quotes(row: str, dialect: Dialect) -> bool:
    """A quote left open, or one after padding, which pyarrow would take as part of the cell."""
    separator, quote = dialect
    padded = separator != " " and (f"{separator} {quote}" in row or f"  {quote}" in row)
    return padded or row[0] == " " or row.count(quote) % 2 == 1


def _columns(rows: list[str], dialect: Dialect, parsing: Parsing) -> list[Cells] | None:
    numeric, decimal, missing = parsing
    types = {str(i): pa.float64() if number else pa.string() for i, number in enumerate(numeric)}
    parse = pyarrow.csv.ParseOptions(delimiter=dialect.separator, quote_char=dialect.quote)
    convert = pyarrow.csv.ConvertOptions(
        column_types=types, null_values=missing, decimal_point=decimal or _NO_MARK, check_utf8=False
    )
    parsed = np.flatnonzero(numeric).tolist()
    unparsed = np.flatnonzero(np.logical_not(numeric)).tolist()
    # Numbers go straight to their place, so that the next block can reuse this one's memory.
    values = np.empty((len(parsed), len(rows)))
    step = _BLOCK_CHARACTERS * len(rows) // sum(map(len, rows)) + 1

    def split(first: int) -> Any:
        block = rows[first : first + step]
        content = pa.py_buffer("\n".join(block).encode())
        read = pyarrow.csv.ReadOptions(
            column_names=list(types), block_size=len(content), use_threads=False
        )
        table = pyarrow.csv.read_csv(content, read, parse, convert).combine_chunks()
        if table.num_rows != len(block):
            raise pa.ArrowInvalid("a quote joins two lines")
        if parsed:
            batch = table.select(parsed).to_batches()[0]
            tensor = batch.to_tensor(null_to_nan=True, row_major=False)
            values[:, first : first + step] = tensor.to_numpy().T
        return table.select(unparsed)

    try:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            texts = iter(pa.concat_tables(pool.map(split, range(0, len(rows), step))).columns)
    except pa.ArrowInvalid:
        return None
    numbers = iter(values)
    return [next(numbers if number else texts) for number in numeric]
