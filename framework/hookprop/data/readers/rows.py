"""Lines as rows, and rows as columns. pyarrow splits every row of data."""

import csv
import itertools
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from hookprop.data import limits
from hookprop.data.readers.arrow import from_texts, matching
from hookprop.data.readers.dialect import Dialect
from hookprop.data.readers.grid import Cells, Record, ragged, text_cells
from hookprop.errors import HookpropError

_BLOCK_CHARACTERS = 2**22  # smaller cuts a wide table into slivers; larger falls out of cache
_NO_MARK = "\x01"  # a character that no text file holds


class Parsing(NamedTuple):
    """Which columns are parsed as they are split. Without a `decimal` mark, none may have one."""

    numeric: list[bool]
    decimal: str | None = None
    missing: frozenset[str] = frozenset()


def find_rows(lines: list[str], skip: int, dialect: Dialect) -> dict[int, str]:
    """The text of each row, by the number of the line on which it starts.

    pyarrow counts no lines, lets an open quote swallow rows, and takes a quote after padding for
    part of the cell. So a row with such a quote is put together here, and quoted plainly.
    """
    separator, quote = dialect
    quoted = [n for n, line in enumerate(lines, 1) if quote in line]
    end = rf"\x{ord(separator):02x}"
    in_quotes = f"{quote}(?:[^{quote}]|{quote}{quote})*{quote}[^{end}{quote}]*"
    cell = f"(?:{in_quotes}| *[^{end}{quote} ][^{end}]*| *)"
    is_plain = matching(from_texts(lines[n - 1] for n in quoted), f"^{cell}(?:{end}{cell})*$")
    loose = set(itertools.compress(quoted, ~is_plain))

    rows = {}
    numbered = enumerate(lines[skip:], skip + 1)
    for number, row in numbered:
        if number in loose:
            following = (line for _, line in numbered)
            row = dialect.row(record_at(number, itertools.chain([row], following), dialect).cells)
        rows[number] = row
    return rows


def record_at(number: int, lines: Iterable[str], dialect: Dialect) -> Record:
    """One row of any width, from as many of `lines` as it takes. The first has this `number`."""
    separator, quote = dialect
    ended = (line + "\n" for line in lines)
    reader = csv.reader(
        ended, delimiter=separator, quotechar=quote, skipinitialspace=True, strict=True
    )
    try:
        return Record(number, next(reader))
    except csv.Error as error:
        raise HookpropError(
            f"line {number} has a quote that is not closed where its cell ends, or a cell of over "
            f"{csv.field_size_limit():,} characters ({error}). Close the quote, and double any "
            "quote inside a cell."
        ) from None


def split_rows(rows: Mapping[int, str], dialect: Dialect, parsing: Parsing) -> list[Cells]:
    """The columns. The `numeric` ones are parsed, unless one of them holds other text."""
    width = len(parsing.numeric)
    limits.check_shape(len(rows), width)
    try:
        return _columns(list(rows.values()), dialect, parsing) if rows else []
    except pa.ArrowInvalid:
        if any(parsing.numeric):
            return split_rows(rows, dialect, Parsing([False] * width))
    records = (record_at(number, [row], dialect) for number, row in rows.items())
    raise ragged(next(record for record in records if len(record.cells) != width), width)


def column_text(rows: Mapping[int, str], dialect: Dialect, width: int, index: int) -> Cells:
    """One column as text. Each row is split from its nearer end, to spare splitting all of it."""
    separator, quote = dialect
    after = width - 1 - index

    def cell(row: str) -> str:
        if quote in row:
            return next(csv.reader([row], delimiter=separator, quotechar=quote))[index]
        if index <= after:
            return row.split(separator, index + 1)[index]
        return row.rsplit(separator, after + 1)[1]

    return text_cells([cell(row) for row in rows.values()])


def _columns(rows: list[str], dialect: Dialect, parsing: Parsing) -> list[Cells]:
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
        content = pa.py_buffer("\n".join(rows[first : first + step]).encode())
        read = pyarrow.csv.ReadOptions(
            column_names=list(types), block_size=len(content), use_threads=False
        )
        table = pyarrow.csv.read_csv(content, read, parse, convert).combine_chunks()
        if parsed:
            batch = table.select(parsed).to_batches()[0]
            tensor = batch.to_tensor(null_to_nan=True, row_major=False)
            values[:, first : first + step] = tensor.to_numpy().T
        return table.select(unparsed)

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        texts = iter(pa.concat_tables(pool.map(split, range(0, len(rows), step))).columns)
    numbers = iter(values)
    return [next(numbers if number else texts) for number in numeric]
