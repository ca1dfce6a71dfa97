"""Weka's ARFF files. SciPy's reader would refuse string columns and any accented category."""

import re
from collections.abc import Iterator
from pathlib import Path

from hookprop.data.options import ReadOptions
from hookprop.data.readers.dialect import Dialect, read_lines
from hookprop.data.readers.grid import Grid, Record
from hookprop.data.readers.rows import Parsing, split_rows
from hookprop.errors import HookpropError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S+)", re.IGNORECASE)
_CELL_OR_COMMENT = re.compile(rf"{_QUOTED}|%.*|[^,\s%]+")


def read(path: Path, options: ReadOptions) -> Grid:
    lines, encoding = read_lines(path, options.get("encoding"))
    numbered = enumerate((line.strip() for line in lines), 1)
    names: list[str] = []
    nominal: set[int] = set()
    for _, line in numbered:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            if attribute[2].startswith("{"):
                nominal.add(len(names))
            names.append(_unquoted(attribute[1]))
    if not names:
        raise HookpropError("It has no @attribute lines. If it is CSV, end its name with .csv.")
    dialect = Dialect(",")
    rows = {number: dialect.row(cells) for number, cells in _records(numbered)}
    columns = split_rows(rows, dialect, Parsing([False] * len(names)))
    settings = {"encoding": encoding, "decimal": "."}
    return Grid(names, columns, list(rows), "line", settings, frozenset(nominal))


def _records(numbered: Iterator[tuple[int, str]]) -> Iterator[Record]:
    for number, line in numbered:
        if line.startswith("{"):
            raise HookpropError(
                f"line {number} is a sparse row. Save the file with every value, or as CSV."
            )
        if cells := [_unquoted(c) for c in _CELL_OR_COMMENT.findall(line) if c[0] != "%"]:
            yield Record(number, cells)


def _unquoted(text: str) -> str:
    is_quoted = text[0] in "'\"" and text[-1] == text[0]
    return re.sub(r"\\([\\'\"%])", r"\1", text[1:-1]) if is_quoted else text
