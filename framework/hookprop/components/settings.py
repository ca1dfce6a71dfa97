"""A scenario's settings: declared once, then validated, listed and read from text."""

import functools
import math
import numbers
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import attrs

from hookprop.components.choice import require_short, split_list
from hookprop.components.layers import read_hidden
from hookprop.components.records import Layer
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError, suggest

T = TypeVar("T")
_TRUTHS = {"true": True, "yes": True, "on": True, "1": True}
_TRUTHS |= {"false": False, "no": False, "off": False, "0": False}
_DESCRIPTIONS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def setting(
    default: T,
    meaning: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    choices: Sequence[Any] | None = None,
    names: type | None = None,
    kind: Any = None,
) -> T:
    """A field of a settings class. `names=hookprop.Activation` says that it names one of those.

    With `names=hookprop.Layer` and the type `tuple[int | str, ...]`, it is a list such as `hidden`.
    `kind` is its type, in a class that is made without annotations.
    """

    def check(instance: Any, field: Any, value: Any) -> None:
        for item in value if isinstance(value, tuple) else () if value is None else (value,):
            is_number = isinstance(item, numbers.Real)
            for is_broken, rule in (
                (is_number and at_least is not None and item < at_least, f"at least {at_least}"),
                (is_number and above is not None and item <= above, f"above {above}"),
                (is_number and at_most is not None and item > at_most, f"at most {at_most}"),
                (choices is not None and item not in choices, f"one of {choices}"),
            ):
                if is_broken:
                    raise HookpropError(f"The setting {field.name} must be {rule}, not {item!r}.")

    metadata: dict[str, Any] = {"meaning": meaning, "choices": choices, "names": names}
    if names is Layer:  # Such a list also holds numbers, so it is no choice among names.
        metadata |= {"names": None, "lists_layers": True}
    return attrs.field(default=default, validator=check, metadata=metadata, type=kind)


def describe_type(annotation: Any) -> str:
    if typing.get_origin(annotation) is tuple:
        return f"a list separated by commas, each {describe_type(typing.get_args(annotation)[0])}"
    if isinstance(annotation, types.UnionType):
        return " or ".join(describe_type(member) for member in typing.get_args(annotation))
    return _DESCRIPTIONS.get(annotation, "none" if annotation is type(None) else str(annotation))


def _number(value: Any, kind: type) -> Any:
    if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
        raise TypeError
    if not math.isfinite(number := float(value)) or kind(number) != number:
        raise ValueError
    is_whole = isinstance(value, numbers.Integral) or str(value).strip().lstrip("+-").isdecimal()
    return kind(value if is_whole else number)  # A float would round a long whole number.


def _text(value: Any, kind: type) -> Any:
    return value if callable(value) else str(value)  # From Python, a function can stand for a name.


def _number_or_text(value: Any, kind: type) -> Any:
    if callable(value):
        return value
    try:
        float(value)
    except ValueError:
        return str(value)
    return _number(value, int)


@functools.cache
def _converter() -> Any:
    import cattrs

    converter = cattrs.Converter(detailed_validation=False)
    converter.register_structure_hook(int, _number)
    converter.register_structure_hook(float, _number)
    converter.register_structure_hook(bool, lambda value, _: _TRUTHS[str(value).lower()])
    converter.register_structure_hook(str, _text)
    converter.register_structure_hook(int | str, _number_or_text)
    return converter


def _convert(value: Any, annotation: Any) -> Any:
    members = typing.get_args(annotation) if isinstance(annotation, types.UnionType) else ()
    if type(None) in members and str(value).lower() == "none":
        return None
    if any(typing.get_origin(member) is tuple for member in (annotation, *members)):
        if isinstance(value, str):
            value = split_list(value[1:-1] if value[:1] + value[-1:] in ("[]", "()") else value)
        elif not hasattr(value, "__iter__"):
            value = [value]
    elif type(None) in members and isinstance(value, str) and not value.strip():
        return None  # Only for a list is nothing a value of its own.
    return _converter().structure(value, annotation)


def read_settings(owner: str, declared: type[T], values: Mapping[str, Any]) -> T:
    """Settings from Python values or from the text of `--set`."""
    fields = attrs.fields_dict(attrs.resolve_types(declared))  # type: ignore[type-var,arg-type]
    for name, field in fields.items():
        if field.type in (None, tuple, list) or typing.get_origin(field.type) is list:
            raise HookpropError(
                f"{owner} must declare the type of its setting {name}: int, float, bool, str, or "
                "a tuple such as tuple[int, ...]."
            )
    converted = {}
    for given, value in values.items():
        if (name := given.replace("-", "_")) not in fields:
            raise HookpropError(f"{owner} has no setting {given!r}. {suggest(name, fields)}")
        if isinstance(value, str):
            require_short(value)
            default = fields[name].default
            if not isinstance(default, str) and value == as_text(default):
                continue  # As a resume gives it. Read, it could differ in type, or be refused.
        try:
            converted[name] = _convert(value, fields[name].type)
        except (TypeError, ValueError, KeyError, OverflowError):
            expected = describe_type(fields[name].type)
            problem = f"The setting {name} must be {expected}, not {value!r}."
            if name == "hidden" and not fields[name].metadata.get("lists_layers"):
                problem += f" {owner} works with dense layers alone."
            raise HookpropError(problem) from None
    return declared(**converted)


def check_names(registry: Registry, settings: Any) -> None:
    """Refuse a setting that names a component which the registry lacks."""
    for field in attrs.fields(type(settings)):
        value = getattr(settings, field.name)
        if field.metadata.get("lists_layers"):
            read_hidden(registry, value)
        elif (kind := field.metadata.get("names")) and value is not None:
            for choice in value if isinstance(value, tuple) else (value,):
                registry.find(kind, choice)


def as_text(value: Any) -> str:
    """A setting's value as `--set` reads it."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_text, value))
    if callable(value):
        return str(getattr(value, "label", None) or getattr(value, "__name__", value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
