"""CSV, TSV and space-aligned text."""

import functools
from pathlib import Path

import numpy as np

from hookprop.data.missing import MISSING_NUMBER, missing_marks
from hookprop.data.options import ReadOptions
from hookprop.data.readers.dialect import Dialect, collapse_alignment, guess_dialect, read_lines
from hookprop.data.readers.grid import Grid, Record
from hookprop.data.readers.layout import SAMPLE_ROWS, find_layout, with_footer
from hookprop.data.readers.numerals import guess_decimal, is_amount, looks_like_code, looks_numeric
from hookprop.data.readers.rows import Parsing, column_text, find_rows, record_at, split_rows
from hookprop.data.readers.units import is_measure
from hookprop.data.spelling import name_key
from hookprop.errors import HookpropError


def read(path: Path, options: ReadOptions) -> Grid:
    lines, encoding = read_lines(path, options.get("encoding"))
    skip = options.get("skip") or 0
    dialect = guess_dialect(lines[skip:], options.get("separator"))
    settings: dict[str, object] = {"encoding": encoding, "separator": dialect.separator}
    if dialect.separator == " ":
        lines, separator = collapse_alignment(lines)
        dialect = dialect._replace(separator=separator)

    rows = find_rows(lines, skip, dialect)
    blank = f"{dialect.separator}{dialect.quote} \t\n\u00a0"
    filled = [number for number, row in rows.items() if row.strip(blank)]
    sample = [record_at(number, [rows[number]], dialect) for number in filled[:SAMPLE_ROWS]]
    layout = find_layout(sample, options)
    width = len(layout.names)
    last = (record_at(n, [rows[n]], dialect) for n in reversed(filled) if n >= layout.data_line)
    layout = with_footer(layout, last)
    data = {number: rows[number] for number in filled if layout.holds(number)}
    if options.get("every_row"):
        others = {n: row for n, row in rows.items() if layout.holds(n) and n not in data}
        empty_row = dialect.row([""] * width)
        data |= dict.fromkeys(_empty_rows(others, list(data), dialect, width), empty_row)
        data = dict(sorted(data.items()))

    below = [record for record in sample if layout.holds(record.line)]
    parsing = _plan_parsing(below, layout.names, dialect.separator, options)
    columns = split_rows(data, dialect, parsing)
    if parsing.decimal and any(isinstance(cells, np.ndarray) for cells in columns):
        settings["decimal"] = parsing.decimal
    settings |= {"header": layout.header, "skip": layout.skip}
    text_of = functools.partial(column_text, data, dialect, width)
    return Grid(
        layout.names, columns, list(data), "line", settings, notes=layout.notes, text_of=text_of
    )


def _empty_rows(
    others: dict[int, str], filled: list[int], dialect: Dialect, width: int
) -> list[int]:
    """The lines such as `,,` or `""`. A blank line is a row only amid those of a single column."""
    marked = [n for n, row in others.items() if any(mark in row for mark in dialect)]
    is_double_spaced = len(filled) > 2 and all(n + 1 in others for n in filled[:-1])
    if width > 1 or is_double_spaced:
        return marked
    last = max([*filled[-1:], *marked], default=0)
    return [n for n in others if n <= last]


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
        and not any(looks_like_code(cell) or is_amount(cell) for cell in cells)
        for cells, is_category in zip(columns, _may_be_categories(names, options), strict=True)
    ]
    if decimal := options.get("decimal"):
        return Parsing(numeric, decimal, missing)
    cells = [
        (str(index), cell.strip())
        for index, column in enumerate(columns)
        if numeric[index] or _has_units(column)
        for cell in column
    ]
    if separator == ";" and not any("." in cell or "," in cell for _, cell in cells):
        return Parsing(numeric, None, missing)  # A point further down may group thousands.
    try:
        return Parsing(numeric, guess_decimal(cells, separator), missing)
    except HookpropError:
        return undecided


def _has_units(cells: set[str]) -> bool:
    are_amounts = all(map(looks_numeric, cells)) and any(map(is_amount, cells))
    return are_amounts or all(map(is_measure, cells))


def _may_be_categories(names: list[str], options: ReadOptions) -> list[bool]:
    """The columns that `kinds` could mean. They need their text, since 007 is not 7."""
    kinds = options.get("kinds") or {}
    keys = {name_key(str(column)) for column, kind in kinds.items() if kind == "category"}
    return [
        bool(keys) and (not name or name_key(name) in keys or str(number) in keys)
        for number, name in enumerate(names, 1)
    ]
