"""Deciding whether each column holds numbers or categories, and refusing a mixture."""

import functools
import itertools
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hookprop.data.limits import MAX_CATEGORIES, MAX_MAGNITUDE
from hookprop.data.missing import ERRORS, MISSING_NUMBER, marks_in_text, missing_marks
from hookprop.data.options import ReadOptions
from hookprop.data.readers import categories, numerals, units
from hookprop.data.readers.arrow import NO_TEXT, from_texts, to_flags
from hookprop.data.readers.categories import NA
from hookprop.data.readers.grid import Cells, Grid, cell_text
from hookprop.data.readers.layout import SAMPLE_ROWS
from hookprop.data.spelling import counted, listed, number_text, quoted
from hookprop.data.table import Column, Table, find_column
from hookprop.errors import HookpropError

_DECIMAL_SAMPLE_CELLS = 20_000
_COLUMNS_SEARCHED_FOR_NA = 20


def typed_table(
    source: str, grid: Grid, options: ReadOptions, known: Collection[str] | None = None
) -> Table:
    """`known` holds the categories of a training table, none of which is a mark for missing."""
    names = grid.full_names()
    kinds: dict[int, str] = dict.fromkeys(grid.categorical, "category")
    stated = {find_column(names, c): kind for c, kind in (options.get("kinds") or {}).items()}
    kinds |= stated | {find_column(names, c): "ignored" for c in options.get("ignore") or ()}
    kept = {*stated, *(find_column(names, column) for column in options.get("keep") or ())}

    open_to_numbers = [i for i in range(len(names)) if kinds.get(i, "number") == "number"]
    reader = _ColumnReader(grid, names, options, open_to_numbers, [NA] if known is None else known)
    decimal = reader.decimal
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # pyarrow works without the GIL
        indices = range(len(names))
        typed = [
            attrs.evolve(column, kept=i in kept, long_integers=i in grid.long_integers)
            for i, column in enumerate(pool.map(reader.column, indices, map(kinds.get, indices)))
        ]
    spelling = _Spelling(reader, typed, guesses_na=known is None and options.get("missing") != [])
    settings = grid.settings | {"decimal": decimal}
    if "missing" in options:
        settings["missing"] = options["missing"]
    notes = [f"In column {quoted(name)}, {note}." for name in names for note in reader.notes[name]]
    columns = spelling.inputs()
    return Table(source, len(grid.lines), columns, settings, (*grid.notes, *notes), spelling.target)


def _as_numbers(marks: Sequence[str], decimal: str) -> list[float]:
    """The marks for missing that are numbers, so that -999 also stands for -999.0."""
    parsed = (numerals.parse_numbers(from_texts([m]), decimal, may_group=False)[0] for m in marks)
    return [number for (number,) in parsed if not np.isnan(number)]


def _distinct(cells: Cells) -> tuple[Any, NDArray[Any]]:
    """Each distinct text without its padding, and which of them each row holds."""
    encoded = cells.combine_chunks().dictionary_encode()
    texts = pc.utf8_trim(pc.utf8_trim_whitespace(encoded.dictionary), "\0")
    return texts, np.from_dlpack(encoded.indices)


class _ColumnReader:
    """Reads each column of a grid. The texts in `known` are categories, not marks for missing."""

    def __init__(
        self,
        grid: Grid,
        names: list[str],
        options: ReadOptions,
        open_to_numbers: list[int],
        known: Collection[str],
    ) -> None:
        self.grid, self.names, self.options = grid, names, options
        self.open_to_numbers = open_to_numbers
        self.decimal: str = (
            options.get("decimal")
            or grid.settings.get("decimal")
            or numerals.guess_decimal(self._sample(), grid.settings.get("separator"))
        )
        added = options.get("missing")
        self.missing_numbers = _as_numbers(added or (), self.decimal)
        self.number_marks = missing_marks(added, MISSING_NUMBER | ERRORS)
        self.text_marks = marks_in_text(added, known)
        self.notes: dict[str, list[str]] = {name: [] for name in names}

    def _sample(self) -> Iterator[tuple[str, str]]:
        """Cells with a point or a comma, from rows spread over the whole table."""
        grid, indices = self.grid, self.open_to_numbers
        count = min(len(grid.lines), _DECIMAL_SAMPLE_CELLS // max(1, len(indices)) + 2)
        rows = np.linspace(0, len(grid.lines) - 1, count).astype(int).tolist()
        for index in indices:
            if not isinstance(cells := grid.columns[index], np.ndarray):
                texts = (cells[row].as_py() for row in rows)
                yield from ((self.names[index], t.strip()) for t in texts if "." in t or "," in t)

    @functools.cached_property
    def _shows_decimal(self) -> bool:
        """Whether some number, such as 39.1, proves the decimal mark."""
        parsed = (c for c in self.grid.columns if isinstance(c, np.ndarray) and self.grid.text_of)
        if any(np.any(values % 1 > 0) for values in parsed):
            return True
        return any(numerals.possible_marks(cell) == [self.decimal] for _, cell in self._sample())

    def column(self, index: int, kind: str | None) -> Column:
        name, cells = self.names[index], self.grid.columns[index]
        if kind == "ignored":
            return Column(name, "ignored", np.broadcast_to(np.nan, len(cells)))
        if kind is None and _has_codes_of_one_value(cells):
            kind = "category"
        if kind != "category":
            is_parsed = isinstance(cells, np.ndarray)
            values = cells if is_parsed else numerals.cast_numbers(cells, self.decimal)
            if values is not None:
                return self._numbers(name, values)
            texts, codes = _distinct(cells)
            if column := self._parse(name, texts, codes, stated=kind == "number"):
                return column
            return self._categories(name, texts.to_pylist(), codes)
        return self._categories(name, *self.texts(index))

    def texts(self, index: int) -> tuple[list[str], NDArray[Any]]:
        """The distinct texts of any column, and which of them each row holds."""
        cells = self.grid.columns[index]
        if isinstance(cells, np.ndarray):
            if self.grid.text_of is None:
                values, codes = np.unique(cells, return_inverse=True)
                return [cell_text(value, self.decimal) for value in values.tolist()], codes
            cells = self.grid.text_of(index)[: len(cells)]
        texts, codes = _distinct(cells)
        return texts.to_pylist(), codes

    def _parse(self, name: str, texts: Any, codes: NDArray[Any], *, stated: bool) -> Column | None:
        """None if this is no column of numbers."""
        is_mark = pc.is_in(texts, from_texts(self.number_marks))
        marks, texts = texts.filter(is_mark).to_pylist(), pc.if_else(is_mark, NO_TEXT, texts)
        is_graded = len(texts) <= units.MOST_NUMBERED_CATEGORIES and {"none", "None"} & {*marks}
        # In "none, 5 mg, 10 mg", none is a category.
        unit = None if is_graded and not stated else units.shared_unit(texts, stated=stated)
        digits = units.without_unit(texts, unit) if unit else texts
        values, stray = numerals.parse_numbers(
            digits, self.decimal, may_group=self._may_group(digits)
        )
        if stray.any():
            if not stated and _is_text(texts, codes, stray):
                return None
            rows = np.flatnonzero(stray[codes])
            raise self._not_a_number(name, texts[int(codes[rows[0]])].as_py(), rows)
        self._note_errors(name, marks)
        if unit:
            self.notes[name].append(f"read the numbers without their unit, {quoted(unit)}")
        return attrs.evolve(self._numbers(name, values[codes]), unit=unit or "")

    def _may_group(self, texts: Any) -> bool:
        """Whether the other mark groups thousands, as in 1,250.5 or in 3,750 beside a column of
        39.1. One 1,250 among 1.249 and 1.251 would be read a thousand times too large."""
        other = numerals.OTHER_MARK[self.decimal]
        if "decimal" in self.options or numerals.matching(texts, f"[{other}].*[.,]").any():
            return True
        has = {mark: to_flags(pc.match_substring(texts, mark)).any() for mark in ".,"}
        return bool(has[other] and not has[self.decimal]) and self._shows_decimal

    def _not_a_number(self, name: str, cell: str, rows: NDArray[Any]) -> HookpropError:
        others = f" (nor are {counted(len(rows) - 1, 'other cell')})" if len(rows) > 2 else ""
        fix = "Correct or empty the cell"
        if numerals.looks_numeric(cell) and numerals.OTHER_MARK[self.decimal] in cell:
            fix = f"The decimal mark was taken to be {self.decimal!r}. Set `decimal`, correct it"
        elif rows[0] == 0 and "header" in self.grid.settings:
            fix = "If the data starts further down, set `header` or `skip`. If not, correct it"
        return HookpropError(
            f"{self.grid.place(rows[0])}, column {quoted(name)}: {quoted(cell)} is not a "
            f"number{others}. {fix}, list it in `missing`, `ignore` the column, or set its kind "
            "to category."
        )

    def _numbers(self, name: str, values: NDArray[Any]) -> Column:
        if self.missing_numbers and (is_coded := np.isin(values, self.missing_numbers)).any():
            values = np.where(is_coded, np.nan, values)
        if np.fmax.reduce(values) > MAX_MAGNITUDE or np.fmin.reduce(values) < -MAX_MAGNITUDE:
            row = int(np.argmax(np.abs(values) > MAX_MAGNITUDE))
            raise HookpropError(
                f"{self.grid.place(row)}, column {quoted(name)}: {number_text(values[row])} is too "
                f"large to learn from (the limit is {MAX_MAGNITUDE:g}). Correct or empty the cell."
            )
        return Column(name, "number", values)

    def _categories(self, name: str, texts: list[str], codes: NDArray[Any]) -> Column:
        merge = self.options.get("merge_spellings", True)
        column, merged = categories.as_categories(
            name, texts, codes, self.text_marks, merge=bool(merge)
        )
        self._note_errors(name, self.text_marks.intersection(texts))
        if merged:
            pairs = [f"{quoted(text)} as {quoted(other)}" for text, other in merged.items()]
            self.notes[name].append(f"read {listed(pairs, 5)}")
        return column

    def _note_errors(self, name: str, marks: Collection[str]) -> None:
        if errors := sorted(ERRORS.intersection(marks)):
            self.notes[name].append(f"read {listed([quoted(e) for e in errors])} as missing")


def _is_text(texts: Any, codes: NDArray[Any], stray: NDArray[np.bool_]) -> bool:
    """Whether the texts that are no numbers are what the column holds, and not mistakes in it."""
    numeric = numerals.matching(texts, numerals.NUMBER_LIKE)
    # Tickets and part numbers: many such as "PC 17599", among others that are digits alone.
    lettered = numerals.matching(texts, r"^[A-Z].*[0-9]").sum()
    all_digits = numerals.matching(texts, "^[0-9]+$").sum() == numeric.sum()
    if all_digits and lettered >= max(2, 0.05 * len(texts)):
        return True
    with_unit = numerals.matching(texts, numerals.WITH_UNIT)
    if with_unit.sum() > units.MOST_NUMBERED_CATEGORIES:  # "39.1 mm", where "1st" is a category
        numeric = numeric | with_unit
    words = stray & ~numeric
    return bool(words.sum() > numeric.sum() and words[codes].sum() > numeric[codes].sum())


def _has_codes_of_one_value(cells: Cells) -> bool:
    """Whether reading digits as numbers would merge two codes, such as 007 and 7."""
    if isinstance(cells, np.ndarray):
        return False
    if not any(map(numerals.looks_like_code, cells[:SAMPLE_ROWS].to_pylist())):
        return False
    if len(distinct := cells.unique()) > MAX_CATEGORIES:
        return False
    texts = {text.strip() for text in distinct.to_pylist()} - MISSING_NUMBER
    return all(map(str.isdecimal, texts)) and len(set(map(float, texts))) < len(texts)


@attrs.frozen
class _Spelling:
    """What depends on a column's use: a target needs its text, and may have a class called NA."""

    reader: _ColumnReader
    columns: list[Column]
    guesses_na: bool

    def inputs(self) -> tuple[Column, ...]:
        """NA is a category in all columns of text or in none, so that new rows are read alike."""
        if not self.guesses_na or any(map(self._is_na_a_code, range(len(self.columns)))):
            return tuple(self.columns)
        return tuple(map(categories.with_na_missing, self.columns))

    def target(self, index: int) -> Column:
        column = self.columns[index]
        if column.kind == "number":
            texts, codes = self.reader.texts(index)
            return Column(column.name, "category", codes, tuple(texts))
        if not self.guesses_na or NA not in column.categories or self._is_na_a_code(index):
            return column
        if categories.has_na_as_often_as_a_class(column) and not self._has_na_elsewhere(index):
            return column
        return categories.with_na_missing(column)

    def _is_na_a_code(self, index: int) -> bool:
        column, is_declared = self.columns[index], index in self.reader.grid.categorical
        return categories.has_na_among_codes(column) or (is_declared and NA in column.categories)

    def _has_na_elsewhere(self, index: int) -> bool:
        others = {i: column for i, column in enumerate(self.columns) if i != index}
        if any(NA in column.categories for column in others.values()):
            return True
        gapped = (i for i, c in others.items() if c.kind == "number" and c.missing.any())
        searched = itertools.islice(gapped, _COLUMNS_SEARCHED_FOR_NA)
        return any(NA in self.reader.texts(i)[0] for i in searched)
