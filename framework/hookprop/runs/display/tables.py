"""A small table of findings."""

from collections.abc import Iterable
from typing import Any

import attrs


def _texts(cells: Iterable[Any]) -> tuple[str, ...]:
    return tuple(map(str, cells))


def _rows(rows: Iterable[Iterable[Any]]) -> tuple[tuple[str, ...], ...]:
    return tuple(map(_texts, rows))


@attrs.frozen
class Table:
    """Stands among a report's findings. Format the numbers first: every cell becomes text."""

    header: tuple[str, ...] = attrs.field(converter=_texts)
    rows: tuple[tuple[str, ...], ...] = attrs.field(converter=_rows)
    caption: str = ""

    def __str__(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        rule = tuple("-" * width for width in widths)
        lines = ["  ".join(map(str.ljust, row, widths)) for row in (self.header, rule, *self.rows)]
        return "\n".join(line.rstrip() for line in [self.caption, *lines] if line)


def table_of_layers(networks: Any) -> list[Table]:
    """What printing the networks shows. For a dense stack nothing, since its sizes say it all."""
    header, *rows = networks.design.model.table_rows()
    return [] if networks.is_dense else [Table(header, rows, "Layers")]
