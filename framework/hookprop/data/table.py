"""A table whose columns have been given their kinds."""

import difflib
from collections.abc import Callable, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.data.spelling import listed, name_key, quoted
from hookprop.errors import HookpropError

Kind = Literal["number", "category", "ignored"]
ColumnRef = str | int


@attrs.frozen(eq=False)
class Column:
    """Numbers are float64, NaN if missing. Categories are indices into `categories`, -1 if missing.

    A `kept` column is learned from even if it looks like an identifier. `long_integers` says
    that the source stores it as integers, some of which are too long for float64.
    """

    name: str
    kind: Kind
    values: Array = attrs.field(repr=False)
    categories: tuple[str, ...] = attrs.field(default=(), repr=False)
    kept: bool = False
    long_integers: bool = False
    unit: str = ""  # that stood with its numbers; under "%" they are fractions

    @property
    def missing(self) -> Array:
        absent: Array = self.values < 0 if self.kind == "category" else np.isnan(self.values)
        return absent

    def take(self, rows: Array) -> "Column":
        return attrs.evolve(self, values=self.values[rows])


@attrs.frozen(eq=False)
class Table:
    """Every column of a source, in its order.

    `settings` holds the options of `read_table` that were given or guessed, and `notes` says in
    words what else was done on the way. `as_spelt` gives the column at an index as a target needs
    it: as categories, spelt as in the source.
    """

    source: str
    rows: int
    columns: tuple[Column, ...] = attrs.field(repr=lambda columns: f"<{len(columns)}>")
    settings: dict[str, Any] = attrs.field(factory=dict)
    notes: tuple[str, ...] = ()
    as_spelt: Callable[[int], Column] | None = attrs.field(default=None, repr=False)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __getitem__(self, column: ColumnRef) -> Column:
        """A column by its name, or by its number counted from 1."""
        return self.columns[find_column(self.names, column)]


def find_name(names: Sequence[str], name: str) -> int | None:
    """The index of a name, spelt exactly or else in another letter case or spacing."""
    if name in names:
        return names.index(name)
    key = name_key(name)
    alike = [index for index, other in enumerate(names) if name_key(other) == key]
    return alike[0] if len(alike) == 1 else None


def find_column(names: Sequence[str], column: ColumnRef) -> int:
    """The index of a column given by name or 1-based number. Digits are a name first."""
    if isinstance(column, str):
        if (index := find_name(names, column)) is not None:
            return index
        if not column.strip().removeprefix("-").isdecimal():
            raise HookpropError(f"There is no column {quoted(column)}. {offer(column, names)}")
    if not 1 <= int(column) <= len(names):
        raise HookpropError(f"There is no column {column}: they count from 1 to {len(names)}.")
    return int(column) - 1


def offer(name: str, names: Sequence[str]) -> str:
    """Like `suggest`, for names that come in any letter case and by the thousand."""
    by_key = {name_key(other): other for other in names}
    if nearest := difflib.get_close_matches(name_key(name), by_key, n=1):
        return f"Did you mean {quoted(by_key[nearest[0]])}?"
    return f"The columns are {listed([quoted(other) for other in names])}."
