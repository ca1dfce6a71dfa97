"""Columns that name a row and say nothing about it."""

import re

import numpy as np

from hookprop.data.spelling import name_words, names_quantity
from hookprop.data.table import Column

_ID_WORDS = {"id", "uuid", "guid", "identifier"}
_SERIAL_WORDS = {
    "no", "no.", "nr", "num", "number", "code", "key", "serial", "#", "pid", "parcel", "account",
    "phone", "ticket",
}  # fmt: skip
_LEAST_LONG_CODE = 10**8
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}"
    r"|[A-Za-z]{3,9}[- ](\d\d?, )?\d{4})([ T].*)?"
)
_ROW_LABELS = re.compile(r"index|idx|row|rowid|rownames?|unnamed: ?0")
_ENOUGH_ROWS = 10  # among fewer, values differ by chance


def holds_dates(column: Column) -> bool:
    return column.kind == "category" and all(map(_DATE.fullmatch, column.categories))


def identifier_reason(column: Column, *, first: bool) -> str | None:
    """Why a column looks like an identifier, or None. `first` says that it opens the table."""
    words = name_words(column.name) or [""]
    values = column.values
    if column.kind == "number":
        top = values[:_ENOUGH_ROWS]
        counts_up = len(top) == _ENOUGH_ROWS and bool(np.all(np.diff(top) == 1))
        named = words[-1] in _ID_WORDS | _SERIAL_WORDS or _ROW_LABELS.fullmatch("".join(words))
        is_long = bool(np.any(top >= _LEAST_LONG_CODE))
        if not (first or counts_up or named or is_long or words[0] in _ID_WORDS):
            return None  # most columns end here, unsorted
        if np.any(values % 1 > 0):
            return None
    values = values[~column.missing]
    distinct = len(np.unique(values))

    if _ID_WORDS & {words[0], words[-1]} and (distinct > 20 or 2 * distinct >= len(values)):
        return "named as an identifier"
    if len(values) < _ENOUGH_ROWS and not holds_dates(column):
        return None
    if column.kind == "category":
        mostly_unique = 2 * distinct > len(values) and distinct >= min(len(values), _ENOUGH_ROWS)
        return "text that seldom repeats" if mostly_unique else None
    if values[0] in (0, 1) and np.all(np.diff(values) == 1):
        return "it counts the rows"
    if distinct < 0.9 * len(values):
        return None
    if words[-1] in _SERIAL_WORDS or _ROW_LABELS.fullmatch("".join(words)):
        return "named as an identifier"
    if column.name == "column 1" and (np.median(values) >= 10_000 or np.ptp(values) < len(values)):
        return "a nameless first column of serial numbers"
    of_one_length = max(_LEAST_LONG_CODE, values.max() / 10) <= values.min()
    if distinct == len(values) and of_one_length and not names_quantity(column.name):
        return "long numbers that never repeat"
    return None
