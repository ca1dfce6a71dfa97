"""Cells as a reader finds them, before any column has a kind."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
import pyarrow as pa

from hookprop.arrays import Array
from hookprop.data.missing import ERRORS
from hookprop.data.readers.arrow import distinct, from_indices, from_texts
from hookprop.data.spelling import counted, listed, number_text, quoted
from hookprop.errors import HookpropError

# Text in a pyarrow.ChunkedArray, or float64 in a NumPy array if the source stores numbers.
Cells = Any


class Record(NamedTuple):
    """A row, and the line on which it starts."""

    line: int
    cells: list[str]


@attrs.frozen(eq=False)
class Grid:
    """Columns of cells. A name is empty where the source gives none."""

    names: list[str]
    columns: list[Cells]
    lines: Sequence[int]
    line_word: str = "row"
    settings: dict[str, Any] = attrs.field(factory=dict)
    categorical: frozenset[int] = frozenset()  # columns that the source itself calls categories
    notes: tuple[str, ...] = ()
    long_integers: frozenset[int] = frozenset()  # integers kept as text: float64 would round them
    text_of: Callable[[int], Cells] | None = None  # for a column that was parsed as it was split

    def __attrs_post_init__(self) -> None:
        if not self.columns or not self.lines:
            raise HookpropError("It has no rows of data.")

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def texts(self, index: int, decimal: str) -> tuple[list[str], Array]:
        """The distinct texts of any column, and which of them each row holds."""
        cells = self.columns[index]
        if isinstance(cells, np.ndarray):
            if self.text_of is None:
                values, codes = np.unique(cells, return_inverse=True)
                return [cell_text(value, decimal) for value in values.tolist()], codes
            cells = self.text_of(index)
        texts, codes = distinct(cells)
        return texts.to_pylist(), codes

    def trimmed(self) -> "Grid":
        """Without the nameless, empty columns that a separator at the end of each line leaves."""
        width = len(self.columns)
        while width > 1 and not self.names[width - 1] and _is_empty(self.columns[width - 1]):
            width -= 1
        return attrs.evolve(self, names=self.names[:width], columns=self.columns[:width])

    def take(self, rows: Array) -> "Grid":
        indices, text_of = from_indices(rows), self.text_of
        return attrs.evolve(
            self,
            columns=[
                c[rows] if isinstance(c, np.ndarray) else c.take(indices) for c in self.columns
            ],
            lines=[self.lines[row] for row in rows.tolist()],
            text_of=text_of and (lambda index: text_of(index).take(indices)),
        )

    def full_names(self) -> list[str]:
        names = [
            unicodedata.normalize("NFC", " ".join(name.split())) or f"column {number}"
            for number, name in enumerate(self.names, 1)
        ]
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise HookpropError(
                f"{count} columns are named {quoted(name)}. Give each its own name or, if that "
                "row is not the header, set `header` or `skip`."
            )
        return names


def _is_empty(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray) and not "".join(cells.unique().to_pylist()).strip()


def cell_text(value: object, decimal: str = ".") -> str:
    """A cell of a sheet or a frame, as a text file would hold it."""
    if isinstance(value, float):
        return "" if math.isnan(value) else number_text(value).replace(".", decimal)
    return "" if value is None else str(value)


def text_cells(texts: Sequence[str]) -> Cells:
    return pa.chunked_array([from_texts(texts)])


def ragged(record: Record, width: int) -> HookpropError:
    cells = record.cells
    culprit = (
        f"cell {width + 1} is {quoted(cells[width])}"
        if len(cells) > width
        else f"it ends at {quoted(cells[-1])}"
    )
    return HookpropError(
        f"line {record.line} has {counted(len(cells), 'cell')} where other rows have "
        f"{width}: {culprit}. Give every row {width} cells, with quotes around any that holds the "
        "separator, or set `separator` or `skip`."
    )


def note_on_errors(marks: Collection[str]) -> list[str]:
    """A spreadsheet's failed formulas are read as missing, but not in silence."""
    errors = [quoted(error) for error in sorted(ERRORS.intersection(marks))]
    return [f"read {listed(errors)} as missing"] if errors else []
