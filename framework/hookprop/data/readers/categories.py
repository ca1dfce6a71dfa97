"""Columns of text as categories, and whether `NA` is one of them."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.data.readers.grid import Grid, note_on_errors
from hookprop.data.spelling import category_key, listed, merging_key, quoted, two_sides
from hookprop.data.table import Column

NA = "NA"
_CODE_LIKE_NA = re.compile(r"(?!NA|NO|OK)[A-Z]{2}")
_COLUMNS_SEARCHED_FOR_NA = 20


def as_categories(
    name: str, texts: list[str], codes: Array, missing: Collection[str], merge: bool
) -> tuple[Column, list[str]]:
    """The column, and notes on it. To `merge` reads each spelling as its commonest form."""
    notes = note_on_errors({*texts}.intersection(missing))
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if text not in missing:
            counts[text] += count
    sides = two_sides(counts)

    def key(text: str) -> str | int:
        if not merge:
            return text
        return sides[category_key(text)] if sides else merging_key(text)

    commonest: dict[str | int, str] = {}
    spelling = {text: commonest.setdefault(key(text), text) for text, _ in counts.most_common()}
    categories = tuple(sorted(commonest.values()))
    position = {category: index for index, category in enumerate(categories)}
    recode = np.array([position[spelling[t]] if t in spelling else -1 for t in texts])
    if merged := [f"{quoted(a)} as {quoted(b)}" for a, b in spelling.items() if a != b]:
        notes.append(f"read {listed(merged, 5)}")
    return Column(name, "category", recode[codes], categories), notes


@attrs.frozen
class NaRules:
    """Whether `NA` is a category or a missing cell, which differs for inputs and for a target."""

    grid: Grid
    decimal: str
    columns: list[Column]  # in which NA is still a category
    may_be_missing: bool

    def inputs(self) -> tuple[Column, ...]:
        """NA is a category in all columns of text or in none, so that new rows are read alike."""
        if not self.may_be_missing or any(map(self._is_a_code, range(len(self.columns)))):
            return tuple(self.columns)
        return tuple(map(_with_na_missing, self.columns))

    def target(self, index: int) -> Column:
        """Any column as categories, spelt as in the source."""
        column = self.columns[index]
        if column.kind == "number":
            texts, codes = self.grid.texts(index, self.decimal)
            return Column(column.name, "category", codes, tuple(texts))
        if not self.may_be_missing or NA not in column.categories or self._is_a_code(index):
            return column
        counts = np.bincount(column.values[~column.missing]).tolist()
        of_na = counts.pop(column.categories.index(NA))
        is_a_class = counts and 2 * of_na >= min(counts) and not self._is_elsewhere(index)
        return column if is_a_class else _with_na_missing(column)

    def _is_a_code(self, index: int) -> bool:
        """Beside EU or ZA, NA is North America or Namibia. A source may also declare it."""
        texts, is_declared = self.columns[index].categories, index in self.grid.categorical
        return NA in texts and (is_declared or any(map(_CODE_LIKE_NA.fullmatch, texts)))

    def _is_elsewhere(self, index: int) -> bool:
        """Whether another column has NA too, which suggests that it marks missing cells."""
        others = {i: column for i, column in enumerate(self.columns) if i != index}
        if any(NA in column.categories for column in others.values()):
            return True
        gapped = (i for i, c in others.items() if c.kind == "number" and c.missing.any())
        searched = itertools.islice(gapped, _COLUMNS_SEARCHED_FOR_NA)
        return any(NA in self.grid.texts(i, self.decimal)[0] for i in searched)


def _with_na_missing(column: Column) -> Column:
    if NA not in column.categories:
        return column
    index, codes = column.categories.index(NA), column.values
    return attrs.evolve(
        column,
        values=np.where(codes == index, -1, codes - (codes > index)),
        categories=tuple(text for text in column.categories if text != NA),
    )
