"""A small table of findings."""

from collections.abc import Callable, Iterable, Mapping
from html import escape
from typing import Any

import attrs

from hookprop.errors import HookpropError
from hookprop.runs.display.notebook import for_notebook


def _texts(cells: Iterable[Any]) -> tuple[str, ...]:
    if isinstance(cells, str | Mapping) or not isinstance(cells, Iterable):
        raise HookpropError(
            f"A table's header and each of its rows is a list of cells, not {type(cells).__name__}."
            ' Write it as Table(["units", "loss"], [(2, 0.5), (8, 0.1)]).'
        )
    return tuple(map(str, cells))


def _rows(rows: Iterable[Iterable[Any]]) -> tuple[tuple[str, ...], ...]:
    return tuple(map(_texts, rows))


def _places(places: Iterable[Any]) -> tuple[tuple[int, int], ...]:
    return tuple((int(row), int(column)) for row, column in places)


@attrs.frozen
class Table:
    """Stands among a report's findings. Format the numbers first: every cell becomes text.

    `bold` lists cells as (row, column), from 0. `label` is the table's name in LaTeX.
    """

    header: tuple[str, ...] = attrs.field(converter=_texts)
    rows: tuple[tuple[str, ...], ...] = attrs.field(converter=_rows)
    caption: str = ""
    bold: tuple[tuple[int, int], ...] = attrs.field(default=(), converter=_places, kw_only=True)
    label: str = attrs.field(default="", kw_only=True)

    def __attrs_post_init__(self) -> None:
        for row in (row for row in self.rows if len(row) != len(self.header)):
            raise HookpropError(
                f"Each row of a table needs as many cells as its header, {len(self.header)}. "
                f"This one has {len(row)}: {row}."
            )

    def written(self, plain: Callable[[str], str], bold: str) -> list[list[str]]:
        """The header and the rows in some markup. `bold` is a pattern such as "**{}**"."""
        return [
            [
                bold.format(plain(cell)) if (row, column) in self.bold else plain(cell)
                for column, cell in enumerate(cells)
            ]
            for row, cells in enumerate([self.header, *self.rows], -1)
        ]

    def html(self) -> str:
        header, *others = self.written(escape, "<b>{}</b>")
        rows = [("th", header), *(("td", row) for row in others)]
        cells = ("".join(f"<{tag}>{cell}</{tag}>" for cell in row) for tag, row in rows)
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        return f"<table><caption>{escape(self.caption)}</caption>{body}</table>"

    def _repr_html_(self) -> str:
        return for_notebook(self.html())

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        rule = tuple("-" * width for width in widths)
        lines = ["  ".join(map(str.ljust, row, widths)) for row in (self.header, rule, *self.rows)]
        return "\n".join(line.rstrip() for line in [self.caption, *lines] if line)


def table_of_layers(networks: Any) -> list[Table]:
    """What printing the networks shows. For a dense stack nothing, since its sizes say it all."""
    header, *rows = networks.design.model.table_rows()
    return [] if networks.is_dense else [Table(header, rows, "Layers")]
