"""The overrides for what reading would otherwise guess."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from hookprop.data.table import ColumnRef
from hookprop.errors import HookpropError, suggest

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


class ReadOptions(TypedDict, total=False):
    """Leave an option out, or give None, to have it guessed."""

    header: bool | None  # whether the first row holds names
    skip: int | None  # lines above the table
    separator: str | None  # one character, or comma, semicolon, tab, space
    decimal: str | None  # "." or ","
    encoding: str | None
    sheet: str | int | None  # a name, or a number from 1
    missing: Sequence[str] | None  # more marks for a missing cell; [] for none but empty cells
    merge_spellings: bool | None  # whether "Male" and "male" are one category
    kinds: Mapping[Any, str] | None  # column -> "number" or "category"
    ignore: Sequence[ColumnRef] | None  # columns that are not read
    keep: Sequence[ColumnRef] | None  # columns that are not identifiers, whatever they look like
    every_row: bool | None  # whether empty rows and a row of totals are rows too


def checked(options: ReadOptions) -> ReadOptions:
    """The options that were given, each in its one form."""
    given: Any = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - ReadOptions.__annotations__.keys():
        raise HookpropError(
            f"There is no reading option {name!r}. {suggest(name, ReadOptions.__annotations__)}"
        )
    for name in given.keys() & {"missing", "ignore", "keep"}:
        given[name] = [given[name]] if isinstance(given[name], str | int) else list(given[name])
    if "missing" in given:
        given["missing"] = [str(mark) for mark in given["missing"]]
    if "separator" in given:
        separator = _SEPARATOR_NAMES.get(given["separator"], str(given["separator"]))
        given["separator"] = separator
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
            raise HookpropError(
                f"The separator {separator!r} must be one character, or comma, semicolon, tab "
                "or space."
            )
    if given.get("decimal", ".") not in (".", ","):
        raise HookpropError(f"The decimal mark must be '.' or ',', not {given['decimal']!r}.")
    if not isinstance(given.get("header", True), bool):
        raise HookpropError("`header` is true or false. To start further down, set `skip`.")
    if not isinstance(skip := given.get("skip", 0), int) or skip < 0:
        raise HookpropError(f"`skip` is a number of lines, 0 or more, not {skip!r}.")
    for kind in given.get("kinds", {}).values():
        if kind not in ("number", "category"):
            raise HookpropError(f"A column's kind is 'number' or 'category', not {kind!r}.")
    result: ReadOptions = given
    return result
