"""The overrides for what reading would otherwise guess."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypedDict

import attrs

from hookprop.components.choice import split_list
from hookprop.components.settings import read_settings, setting
from hookprop.errors import HookpropError, suggest

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}
_Columns = Sequence[str | int]
_Texts = tuple[str, ...]


class ReadOptions(TypedDict, total=False):
    """Each option's type in Python, its type as a setting, and its meaning. None means a guess."""

    header: Annotated[bool | None, bool, "Whether the first row holds names."]
    skip: Annotated[int | None, int, "Lines above the table."]
    separator: Annotated[str | None, str, "A character, or comma, semicolon, tab, space."]
    decimal: Annotated[str | None, str, "The decimal mark."]
    encoding: Annotated[str | None, str, "Such as utf-8."]
    sheet: Annotated[str | int | None, str, "A name, or a number from 1."]
    missing: Annotated[Sequence[str] | None, _Texts, "More marks for a missing cell."]
    merge_spellings: Annotated[bool | None, bool, "Whether Male and male are one category."]
    kinds: Annotated[Mapping[Any, str] | None, _Texts, "Such as zip:category,age:number."]
    ignore: Annotated[_Columns | None, _Texts, "Columns to leave out."]
    keep: Annotated[_Columns | None, _Texts, "Columns that only look like identifiers."]
    every_row: Annotated[bool | None, bool, "Whether totals and empty rows are rows too."]


def _settings() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, annotation in ReadOptions.__annotations__.items():
        kind, meaning = annotation.__metadata__
        settings[name] = setting(None, meaning, kind=kind | None)
    return settings


Reading: Any = attrs.make_class("Reading", _settings(), frozen=True)
Reading.__doc__ = "The options of `read_table` as a settings class, for `--set` and `--help`."


def reading_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """Keywords for `read_table`. Text is read as `--set` has it, and other values pass on."""
    typed = {name.replace("-", "_"): v for name, v in values.items() if isinstance(v, str)}
    parsed = read_settings("Reading a table", Reading, typed)
    options = {name: v for name, v in values.items() if not isinstance(v, str)}
    options |= {name: getattr(parsed, name) for name in typed}
    if typed.get("missing", "none") != "none":
        options["missing"] = _marks(typed["missing"])
    if parsed.kinds is not None:
        pairs = (text.rpartition(":") for text in parsed.kinds)
        options["kinds"] = {column.strip(): kind.strip() for column, _, kind in pairs}
        if "" in options["kinds"]:
            raise HookpropError("Write kinds as COLUMN:KIND, such as kinds=zip:category.")
    return options


def _marks(text: str) -> list[str]:
    """Brackets around one mark are part of it, as in the (X) and [x] of official statistics."""
    marks = split_list(text)
    if len(marks) == 1 and text[0] + text[-1] in ("[]", "()"):
        inner = split_list(text[1:-1])
        if len(inner) != 1:
            return inner
        return marks + inner if text[0] == "[" else marks  # [x] may also be a list of one.
    return marks


def checked(options: ReadOptions) -> ReadOptions:
    """The options that were given, each in its one form."""
    given: Any = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() - ReadOptions.__annotations__.keys():
        raise HookpropError(
            f"There is no reading option {name!r}. {suggest(name, ReadOptions.__annotations__)}"
        )
    for name in given.keys() & {"missing", "ignore", "keep"}:
        is_several = isinstance(given[name], Iterable) and not isinstance(given[name], str)
        given[name] = list(given[name]) if is_several else [given[name]]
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
    if not isinstance(kinds := given.get("kinds", {}), Mapping):
        raise HookpropError("`kinds` maps columns to their kinds, as in {'zip': 'category'}.")
    for kind in kinds.values():
        if kind not in ("number", "category"):
            raise HookpropError(f"A column's kind is 'number' or 'category', not {kind!r}.")
    result: ReadOptions = given
    return result
