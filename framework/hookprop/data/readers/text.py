"""CSV, TSV and space-aligned text."""

import csv
import functools
import itertools
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from hookprop.data.missing import MISSING_NUMBER, missing_marks
from hookprop.data.options import ReadOptions
from hookprop.data.readers.blocks import Parsing, column_text, split_blocks
from hookprop.data.readers.dialect import Dialect, guess_dialect, read_lines, unaligned
from hookprop.data.readers.grid import Grid, Record, gather
from hookprop.data.readers.layout import SAMPLE_ROWS, find_layout
from hookprop.data.readers.numerals import guess_decimal, looks_like_code, looks_numeric
from hookprop.data.readers.units import is_measure
from hookprop.data.spelling import name_key
from hookprop.errors import HookpropError


def read_text(path: Path, options: ReadOptions) -> Grid:
    lines, encoding = read_lines(path, options.get("encoding"))
    skip = options.get("skip") or 0
    dialect = guess_dialect(lines[skip:], options.get("separator"))
    settings = {"encoding": encoding, "separator": dialect.separator}
    if dialect.separator == " ":
        lines, separator = unaligned(lines)
        dialect = dialect._replace(separator=separator)

    sample = list(itertools.islice(_records(lines, skip, dialect), SAMPLE_ROWS))
    layout = find_layout(sample, options)
    width, start = len(layout.names), layout.data_line - 1
    parsing = _plan_parsing(sample[layout.first_data :], layout.names, dialect.separator, options)
    blank = f"{dialect.separator}{dialect.quote} \t\u00a0"
    numbers = [n for n, line in enumerate(lines[start:], start + 1) if line.strip(blank)]
    empty: set[int] = set()
    if options.get("every_row"):
        empty = _empty_rows(lines, start, numbers, dialect, width)
        numbers = sorted([*numbers, *empty])
    rows = [lines[number - 1] for number in numbers]
    if (columns := split_blocks(rows, dialect, parsing)) is None:
        columns, numbers = gather(_records(lines, start, dialect, empty, width), width, "line")
    if parsing.decimal and any(isinstance(cells, np.ndarray) for cells in columns):
        settings["decimal"] = parsing.decimal
    found = {"header": layout.header, "skip": layout.skip}
    text_of = functools.partial(column_text, rows, dialect, width)
    return Grid(
        layout.names,
        columns,
        numbers,
        "line",
        settings | found,
        notes=layout.notes,
        text_of=text_of,
    )


def _empty_rows(
    lines: list[str], start: int, filled: list[int], dialect: Dialect, width: int
) -> set[int]:
    """The lines such as `,,` or `""`. A blank line is a row only amid those of a single column."""
    others = set(range(start + 1, len(lines) + 1)).difference(filled)
    marked = {n for n in others if any(mark in lines[n - 1] for mark in dialect)}
    is_double_spaced = len(filled) > 2 and bool(np.all(np.diff(filled) > 1))
    if width > 1 or is_double_spaced:
        return marked
    last = max([*filled[-1:], *marked], default=0)
    return {n for n in others if n <= last}


def _records(
    lines: list[str], start: int, dialect: Dialect, empty: Collection[int] = (), width: int = 0
) -> Iterator[Record]:
    """Rows that hold something, and one of `width` empty cells for each line in `empty`."""
    reader = csv.reader(
        (line + "\n" for line in itertools.islice(lines, start, None)),
        delimiter=dialect.separator,
        quotechar=dialect.quote,
        skipinitialspace=True,
        strict=True,
    )
    line = start + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Record(line, cells)
            elif line in empty:
                yield Record(line, [""] * width)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise HookpropError(
            f"line {line} has a quote that is not closed where its cell ends, or a cell of over "
            f"{csv.field_size_limit():,} characters ({error}). Close the quote, and double any "
            "quote inside a cell."
        ) from None


def _plan_parsing(
    sample: list[Record], names: list[str], separator: str, options: ReadOptions
) -> Parsing:
    """What the first rows show to be numbers. Nothing, if they leave the decimal mark in doubt."""
    undecided = Parsing([False] * len(names))
    rows = [record.cells for record in sample[:20] if len(record.cells) == len(names)]
    if not rows:
        return undecided
    missing = missing_marks(options.get("missing"), MISSING_NUMBER)
    columns = [{*column} - missing for column in zip(*rows, strict=True)]
    numeric = [
        bool(cells)
        and not is_category
        and all(map(looks_numeric, cells))
        and not any(map(looks_like_code, cells))
        for cells, is_category in zip(columns, _may_be_categories(names, options), strict=True)
    ]
    if decimal := options.get("decimal"):
        return Parsing(numeric, decimal, missing)
    measures = (column for column in columns if all(map(is_measure, column)))
    voting = [*itertools.compress(columns, numeric), *measures]
    cells = [cell.strip() for column in voting for cell in column]
    if separator == ";" and not any("." in cell or "," in cell for cell in cells):
        return Parsing(numeric, None, missing)  # A point further down may group thousands.
    try:
        return Parsing(numeric, guess_decimal((("", cell) for cell in cells), separator), missing)
    except HookpropError:
        return undecided


def _may_be_categories(names: list[str], options: ReadOptions) -> list[bool]:
    """The columns that `kinds` could mean. They need their text, since 007 is not 7."""
    kinds = options.get("kinds") or {}
    keys = {name_key(str(column)) for column, kind in kinds.items() if kind == "category"}
    return [
        bool(keys) and (not name or name_key(name) in keys or str(number) in keys)
        for number, name in enumerate(names, 1)
    ]
