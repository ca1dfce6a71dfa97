"""Finding where a table starts and ends, and whether it has a header."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hookprop.data import limits
from hookprop.data.missing import ERRORS, MISSING_NUMBER
from hookprop.data.options import ReadOptions
from hookprop.data.readers.grid import Record, ragged
from hookprop.data.readers.numerals import looks_numeric
from hookprop.data.readers.units import is_measure, looks_like_unit
from hookprop.data.spelling import counted, listed, quoted
from hookprop.errors import HookpropError

SAMPLE_ROWS = 100
_SAMPLE_COLUMNS = 64
_REMARK = re.compile(r"\s*([*#†]+ ?[^\W\d]+ |[^\W\d][\w ]{2,30}: |(Source|Note)s?\b)")
_DASHES = re.compile(r"\s*[-–—=][-–—=\s]*")


class Layout(NamedTuple):
    names: list[str]
    header: bool
    skip: int  # lines above the table
    data_line: int  # where the rows begin, which may be with empty ones
    notes: tuple[str, ...]
    last_line: float = math.inf  # of the rows, if remarks follow them

    def holds(self, line: int) -> bool:
        return self.data_line <= line <= self.last_line


def find_layout(records: list[Record], options: ReadOptions) -> Layout:
    if not records:
        raise HookpropError("It is empty.")
    body = _DataRows(records, MISSING_NUMBER.union(ERRORS, options.get("missing") or ()))
    limits.check_shape(len(records), body.width)
    start = 0 if "skip" in options else _first_row(records, body)
    first = records[start]
    if (header := options.get("header")) is None:
        header = body.is_header(first)
    names = [cell.strip() for cell in first.cells] if header else []
    if header and (len(names) < body.used_width or any(names[body.width :])):
        raise ragged(first, body.width)
    names = (names + [""] * body.width)[: body.width]
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
    first_data, notes = start + header, []
    # A rule, or a row of units that has none. In a table of text alone, it could be data.
    for below in records[first_data:][:1] if header and body.numeric else ():
        if _DASHES.fullmatch("".join(below.cells)):
            first_data += 1
            notes.append("Left out the row of dashes below the header.")
        elif units := body.units_in(below):
            first_data += 1
            notes.append(f"Left out the row of units below the header: {listed(units, 5)}.")
    if first_data > start:
        data_line = _line_after(records[first_data - 1])
    else:
        data_line = first.line if start else (options.get("skip") or 0) + 1
    return Layout(names, header, first.line - 1, data_line, tuple(notes))


def with_footer(layout: Layout, from_the_end: Iterable[Record]) -> Layout:
    """Ending above remarks such as `Source: ...`. Each has a row to itself, and the first either
    follows an empty line or opens as remarks do: a name alone could be a row with missing cells."""
    width, ending = len(layout.names), []
    for record in from_the_end:
        ending.append(record)
        filled = [cell for cell in record.cells if cell.strip()] or [""]
        is_cut = len(record.cells) < width and _REMARK.match(filled[0])  # by a comma in its text
        if width == 1 or looks_numeric(filled[0]) or not (len(filled) == 1 or is_cut):
            break
    else:
        return layout
    for count in range(len(ending) - 1, 0, -1):
        first, above = ending[count - 1], ending[count]
        text = "".join(first.cells).strip()
        if first.line > _line_after(above) or _REMARK.match(text):
            note = f"Left out {counted(count, 'line')} below the table, from {quoted(text)}."
            return layout._replace(notes=(*layout.notes, note), last_line=above.line)
    return layout


def _line_after(record: Record) -> int:
    return record.line + "".join(record.cells).count("\n") + 1


class _DataRows:
    """What the rows of data look like, judged from the lower half of the sample."""

    def __init__(self, records: list[Record], missing: frozenset[str]) -> None:
        self.records, self.missing = records, missing
        lower = [record.cells for record in records[len(records) // 2 :]]
        votes = Counter(len(record.cells) for record in records if len(record.cells) > 1)
        if 2 * sum(len(cells) == 1 for cells in lower) > len(lower) + (len(records) < 4):
            votes.clear()
        self.width = votes.most_common(1)[0][0] if votes else 1
        self.rows = [cells for cells in lower if len(cells) == self.width]
        self.used = [i for i in range(self.width) if any(row[i].strip() for row in self.rows)]
        self.used_width = max(self.used, default=0) + 1
        half = _SAMPLE_COLUMNS // 2
        self.numeric: list[int] = []
        self.textual: list[int] = []
        for index in sorted({*self.used[:half], *self.used[-half:]}):
            if cells := self._present([row[index] for row in self.rows]):
                mostly_numbers = 2 * sum(map(looks_numeric, cells)) >= len(cells)
                (self.numeric if mostly_numbers else self.textual).append(index)

    def spans_table(self, cells: list[str]) -> bool:
        """Whether a row spans the table. A nameless first column, of row labels, is usual."""
        if len(cells) < self.used_width or any(cell.strip() for cell in cells[self.width :]):
            return False
        return all(cells[index].strip() for index in self.used if index > 0)

    def has_names_over_numbers(self, cells: list[str]) -> bool:
        above = self._present([cells[index] for index in self.numeric if index < len(cells)])
        return 2 * sum(map(looks_numeric, above)) < len(above)

    def units_in(self, record: Record) -> list[str]:
        """A row's units, if it has such words over the numbers and nothing that data has."""
        cells = record.cells + [""] * self.width
        words = self._present([cells[index] for index in self.numeric])
        below = [r.cells for r in self.records if r.line > record.line]
        recurs = any(
            row[index : index + 1] == [cells[index]]
            for index in self.textual
            if self._present([cells[index]])
            for row in below
        )
        if recurs or any(map(looks_numeric, words)):
            return []
        filled = self._present(cells)
        are_units = 2 * sum(map(looks_like_unit, filled)) > len(filled)
        return list(map(quoted, words)) if are_units else []

    def is_header(self, record: Record) -> bool:
        cells = record.cells + [""] * self.width
        below = [r.cells for r in self.records if r.line > record.line]
        below = [row for row in below if len(row) == self.width]
        if not below:
            return not any(map(looks_numeric, cells))
        values = [[row[index].strip() for row in below] for index in self.textual]
        recurs = [
            cells[i].strip() in seen or (is_measure(cells[i].strip()) and is_measure(seen[-1]))
            for i, seen in zip(self.textual, values, strict=True)
        ]
        if not self.numeric:
            return 2 * sum(recurs) < len(recurs)
        if self.has_names_over_numbers(cells):
            # One word over numbers, in a row that is otherwise like the rest, is a stray cell.
            return len(self.numeric) > 1 or not recurs or not all(recurs)
        if self._counts_up(cells) and not any(map(self._counts_up, self.rows)):
            return True
        few_values = any(10 * len(set(seen)) <= len(seen) for seen in values)
        if few_values and not any(recurs) and self._present([cells[i] for i in self.textual]):
            raise HookpropError(
                f"line {record.line} could be a header or data: it has numbers, but its text "
                "is not found in the rows below. Set `header` to true or false."
            )
        return False

    def _counts_up(self, cells: list[str]) -> bool:
        """Names such as 0, 1, 2 (a frame's default) or 2019, 2020, 2021."""
        names = [cells[i].strip() for i in self.numeric if i < _SAMPLE_COLUMNS // 2]
        numbers = [int(name) for name in names if name.isdecimal() and len(name) <= 4]
        if len(numbers) < max(3, len(names) - 1) or 0 < numbers[0] < 1000:
            return False
        return bool(np.all(np.diff(numbers) == 1))

    def _present(self, cells: list[str]) -> list[str]:
        return [text for cell in cells if (text := cell.strip()) not in self.missing]


def _first_row(records: list[Record], body: _DataRows) -> int:
    """The header, or else the first row of data. Nothing that could be data is passed over."""
    start = next((i for i, record in enumerate(records) if body.spans_table(record.cells)), 0)
    while start + 2 < len(records) and _is_above_header(records[start], records[start + 1], body):
        start += 1
    if body.has_names_over_numbers(records[start].cells):
        return start
    if not body.numeric and records[start].line > records[start - 1].line + 1:
        return start
    while start > 0 and not _is_title(records[start - 1].cells, body):
        start -= 1
    return start


def _is_above_header(record: Record, following: Record, body: _DataRows) -> bool:
    """Whether a row of words is a comment, group names or a title that happens to fit."""
    if not all(body.has_names_over_numbers(row.cells) for row in (record, following)):
        return False
    names = [cell.strip() for cell in record.cells if cell.strip()]
    repeats = len(set(names)) < len(names)
    return names[0].startswith("#") or repeats or following.line > record.line + 1


def _is_title(cells: list[str], body: _DataRows) -> bool:
    first = cells[0].strip()
    if first.startswith(("#", "sep=")):
        return True
    alone = not any(cell.strip() for cell in cells[1:])
    recurs = sum(record.cells[0].strip() == first for record in body.records) > 1
    return alone and not recurs and not looks_numeric(first)
