"""Choosing the inputs: not the empty columns, nor identifiers, which only name a row."""

import re

import numpy as np

from hookprop.data.description import reasons
from hookprop.data.spelling import name_words, names_quantity
from hookprop.data.table import Column, Table
from hookprop.errors import HookpropError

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
_NAMED_AS_DATE = re.compile(r"(?i)(?:date|datum|day|dob|fecha)(?![a-z])")
_ROW_LABELS = re.compile(r"index|idx|row|rowid|rownames?|unnamed: ?0")
_ENOUGH_ROWS = 10  # among fewer, values differ by chance
_DATES = "dates that seldom repeat"


def choose_inputs(
    table: Table, target: Column, reserved: dict[str, str]
) -> tuple[list[Column], dict[str, str]]:
    """The columns to learn from, and the reason for each that is left out or `reserved`."""
    left_out = dict(reserved)
    others = [column for column in table.columns if column is not target]
    for column in others:
        if column.kind == "ignored":
            left_out[column.name] = "ignored on request"
        elif column.missing.all():
            left_out[column.name] = "it is empty"
    usable = [column for column in others if column.name not in left_out]
    # Alone, a column of numbers such as 1, 2, 3 is the x of a curve.
    if len(usable) > 1 or any(column.kind == "category" for column in usable):
        for column in usable:
            sign = _sign_of_identifier(column, first=column is table.columns[0])
            if sign and not column.kept:
                left_out[column.name] = _DATES if _holds_dates(column) else f"an identifier: {sign}"
    inputs = [column for column in usable if column.name not in left_out]
    if not inputs:
        fix = "Check `separator`, or `keep` a column that was left out."
        if _DATES in left_out.values():
            fix = (
                "To predict a series, add columns of numbers to learn from, such as the month, the "
                "weekday or the values of the rows before."
            )
        raise HookpropError(f"No column is left to learn from. {reasons(left_out)}{fix}")
    return inputs, left_out


def holds_day_numbers(column: Column) -> bool:
    """Whether it is named as a date and holds days since 1900, as a spreadsheet stores them."""
    if column.kind != "number" or not _NAMED_AS_DATE.search(column.name):
        return False
    return bool(np.nanmin(column.values) > 10_000 and np.nanmax(column.values) < 60_000)


def _holds_dates(column: Column) -> bool:
    return column.kind == "category" and all(map(_DATE.fullmatch, column.categories))


def _sign_of_identifier(column: Column, *, first: bool) -> str | None:
    """Why a column looks like an identifier, or None. `first` says that it opens the table."""
    if column.unit:
        return None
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
    if len(values) < _ENOUGH_ROWS and not _holds_dates(column):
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
