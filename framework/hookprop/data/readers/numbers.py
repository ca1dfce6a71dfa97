"""Reading a column as numbers, and refusing one that mixes them with other text."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc

from hookprop.arrays import Array
from hookprop.data.limits import MAX_MAGNITUDE
from hookprop.data.missing import ERRORS, MISSING_NUMBER, missing_marks
from hookprop.data.options import ReadOptions
from hookprop.data.readers import amounts, numerals, units
from hookprop.data.readers.arrow import (
    NO_TEXT,
    distinct,
    from_indices,
    from_texts,
    matching,
    to_flags,
)
from hookprop.data.readers.grid import Grid, note_on_errors
from hookprop.data.spelling import counted, is_currency, number_text, quoted
from hookprop.data.table import Column
from hookprop.errors import HookpropError

_DECIMAL_SAMPLE_CELLS = 20_000


class NumberReader:
    """Reads the columns of a grid with one decimal mark, guessed from the `candidates`."""

    def __init__(self, grid: Grid, options: ReadOptions, candidates: list[int]) -> None:
        self._grid, self._candidates = grid, candidates
        self._is_decimal_given = "decimal" in options
        self.decimal: str = (
            options.get("decimal")
            or grid.settings.get("decimal")
            or numerals.guess_decimal(self._sample(), grid.settings.get("separator"))
        )
        added = options.get("missing")
        self._marks = from_texts(missing_marks(added, MISSING_NUMBER | ERRORS))
        # As numbers, so that -999 also stands for -999.0.
        parsed = (numerals.parse_numbers(from_texts([m]), self.decimal) for m in added or ())
        self._missing_numbers = [number for (number,), _ in parsed if not np.isnan(number)]

    def read(self, index: int, *, stated: bool) -> tuple[Column, list[str]] | None:
        """The column and notes on it, or None for text that is not `stated` to be numbers."""
        name, cells = self._grid.names[index], self._grid.columns[index]
        is_parsed = isinstance(cells, np.ndarray)
        values = cells if is_parsed else numerals.cast_numbers(cells, self.decimal)
        if values is not None:
            return self._column(name, values), []

        texts, codes = distinct(cells)
        is_mark = pc.is_in(texts, self._marks)
        marks, texts = texts.filter(is_mark).to_pylist(), pc.if_else(is_mark, NO_TEXT, texts)
        is_few = len(texts) <= units.MOST_NUMBERED_CATEGORIES
        if is_few and not stated and _are_words(texts.drop_null().to_pylist()):
            return None  # Each search below compiles a pattern, which a wide table would feel.
        symbols, has_minus = amounts.symbols(texts), amounts.has_accountants_minus(texts)
        if symbols or has_minus:
            repeat = is_few and len(codes) >= 2 * len(texts)
            if repeat and not stated and amounts.look_like_codes(texts):
                return None
            unit = max(symbols, key=lambda symbol: symbols[symbol][codes].sum(), default="")
            digits = amounts.plain(texts)
        else:
            is_graded = is_few and {"none", "None"} & {*marks}  # as in "none, 5 mg, 10 mg"
            unit = "" if is_graded and not stated else units.shared_unit(texts, stated=stated)
            digits = units.without_unit(texts, unit) if unit else texts
        values, stray = numerals.parse_numbers(
            digits, self.decimal, may_group=self._may_group(digits, unit)
        )
        if stray.any():
            if not stated and _is_text(texts, codes, stray):
                return None
            rows = np.flatnonzero(stray[codes])
            raise self._not_a_number(name, texts[int(codes[rows[0]])].as_py(), rows)
        if symbols:
            self._require_one_form(name, texts, codes, _forms(symbols, values))
        if is_currency(unit):
            self._require_clear_mark(name, texts, digits, values)
        notes = note_on_errors(marks) + ["read numbers such as (5) or 5- as negative"] * has_minus
        if unit == "%":
            values = values / 100
            notes.append("read the percentages as fractions, so that 5% is 0.05")
        elif unit:
            notes.append(f"read the numbers without their unit, {quoted(unit)}")
        return self._column(name, values[codes], unit), notes

    def _require_one_form(self, name: str, texts: Any, codes: Array, forms: list[Array]) -> None:
        if len(forms) > 1:
            by_count = sorted((form[codes] for form in forms), key=np.sum)
            rows = [int(by_count[place].argmax()) for place in (0, -1)]
            odd, usual = (quoted(texts[int(codes[row])].as_py()) for row in rows)
            raise HookpropError(
                f"{self._grid.place(rows[0])}, column {quoted(name)}: {odd} is not in the unit "
                f"of other cells, such as {usual}. Convert it, or `ignore` the column."
            )

    def _require_clear_mark(self, name: str, texts: Any, digits: Any, values: Array) -> None:
        """Beside 950 €, 1.200 € is hardly a euro and a bit, whatever mark other columns use."""
        doubtful = amounts.with_three_decimals(digits, self.decimal)
        others = values[~doubtful & ~np.isnan(values)]
        is_whole = others.any() and not np.any(others % 1)
        if doubtful.any() and is_whole and not self._is_decimal_given:
            raise numerals.doubtful_mark(name, texts[int(doubtful.argmax())].as_py())

    def _sample(self) -> Iterator[tuple[str, str]]:
        """Cells, each with its column's name, from rows spread over the whole table."""
        grid, indices = self._grid, self._candidates
        count = min(len(grid.lines), _DECIMAL_SAMPLE_CELLS // max(1, len(indices)) + 2)
        rows = from_indices(np.linspace(0, len(grid.lines) - 1, count).astype(int))
        for index in indices:
            if not isinstance(cells := grid.columns[index], np.ndarray):
                texts = pc.utf8_trim_whitespace(cells.take(rows)).to_pylist()
                yield from ((grid.names[index], text) for text in texts)

    @functools.cached_property
    def _is_decimal_proven(self) -> bool:
        """Whether some number, such as 39.1, proves the decimal mark."""
        parsed = (c for c in self._grid.columns if isinstance(c, np.ndarray) and self._grid.text_of)
        if any(np.any(values % 1 > 0) for values in parsed):
            return True
        return any(numerals.possible_marks(cell) == [self.decimal] for _, cell in self._sample())

    def _may_group(self, texts: Any, unit: str) -> bool:
        """Whether the other mark groups thousands, as in 1,250.5 or in 3,750 beside a column of
        39.1. One 1,250 among 1.249 and 1.251 would be read a thousand times too large."""
        other = numerals.OTHER_MARK[self.decimal]
        if self._is_decimal_given or matching(texts, f"[{other}].*[.,]").any():
            return True
        if is_currency(unit):  # Cents have two digits, so $1,200 may stand beside $12.50.
            return not amounts.with_three_decimals(texts, self.decimal).any()
        has = {mark: to_flags(pc.match_substring(texts, mark)).any() for mark in ".,"}
        return bool(has[other] and not has[self.decimal]) and self._is_decimal_proven

    def _not_a_number(self, name: str, cell: str, rows: Array) -> HookpropError:
        others = f" (nor are {counted(len(rows) - 1, 'other cell')})" if len(rows) > 2 else ""
        fix = "Correct or empty the cell"
        if numerals.looks_numeric(cell) and numerals.OTHER_MARK[self.decimal] in cell:
            fix = f"The decimal mark was taken to be {self.decimal!r}. Set `decimal`, correct it"
        elif rows[0] == 0 and "header" in self._grid.settings:
            fix = "If the data starts further down, set `header` or `skip`. If not, correct it"
        return HookpropError(
            f"{self._grid.place(rows[0])}, column {quoted(name)}: {quoted(cell)} is not a "
            f"number{others}. {fix}, list it in `missing`, `ignore` the column, or set its kind "
            "to category."
        )

    def _column(self, name: str, values: Array, unit: str = "") -> Column:
        if self._missing_numbers and (is_coded := np.isin(values, self._missing_numbers)).any():
            values = np.where(is_coded, np.nan, values)
        if np.fmax.reduce(values) > MAX_MAGNITUDE or np.fmin.reduce(values) < -MAX_MAGNITUDE:
            row = int(np.argmax(np.abs(values) > MAX_MAGNITUDE))
            raise HookpropError(
                f"{self._grid.place(row)}, column {quoted(name)}: {number_text(values[row])} is "
                f"too large to learn from (the limit is {MAX_MAGNITUDE:g}). Correct or empty "
                "the cell."
            )
        return Column(name, "number", values, unit=unit)


def _forms(symbols: dict[str, Array], values: Array) -> list[Array]:
    """Which texts have each symbol. Money may lack its own, but 5 could be 5% or 500%."""
    bare = (np.abs(values) > 0) & ~np.any(list(symbols.values()), axis=0)
    return [*symbols.values(), *([bare] if "%" in symbols and bare.any() else [])]


def _are_words(texts: list[str]) -> bool:
    return bool(texts) and all(t[:1].isalpha() and not numerals.looks_numeric(t) for t in texts)


def _is_text(texts: Any, codes: Array, stray: Array) -> bool:
    """Whether the texts that are no numbers are what the column holds, and not mistakes in it."""
    numeric = matching(texts, numerals.NUMBER_LIKE)
    # Tickets and part numbers: many such as "PC 17599", among others that are digits alone.
    lettered = matching(texts, r"^[A-Z].*[0-9]").sum()
    all_digits = matching(texts, "^[0-9]+$").sum() == numeric.sum()
    if all_digits and lettered >= max(2, 0.05 * len(texts)):
        return True
    with_unit = matching(texts, numerals.WITH_UNIT)
    if with_unit.sum() > units.MOST_NUMBERED_CATEGORIES:  # "39.1 mm", where "1st" is a category
        numeric = numeric | with_unit
    words = stray & ~numeric
    return bool(words.sum() > numeric.sum() and words[codes].sum() > numeric[codes].sum())
