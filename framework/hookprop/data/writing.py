"""Writing CSV in which the user's text stays text."""

import csv
import io
import re
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run "=..." as a formula. After an apostrophe, it shows it."""
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def as_csv(columns: dict[str, list[Any]]) -> str:
    """Named columns of equal length as CSV, in which no cell runs as a formula."""
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    # Where the semicolon separates, a spreadsheet would cut an unquoted "a;=1" in two.
    is_cut = any(isinstance(c, str) and re.search(r"[;\t\r]", c) for c in set().union(*rows))
    quoting: Any = csv.QUOTE_NONNUMERIC if is_cut else csv.QUOTE_MINIMAL
    writer = csv.writer(text := io.StringIO(), lineterminator="\n", quoting=quoting)
    writer.writerows(map(_as_text, row) for row in rows)
    return text.getvalue()
