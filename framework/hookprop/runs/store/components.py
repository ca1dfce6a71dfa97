"""Layers and activations as plain data: a label to find each again, and an activation's formula.

Where no plugin offers one, a substitute takes its place. That of an activation computes the saved
formula. That of a layer only has its label, since the network's graph does its work.
"""

import contextlib
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation, Component, Layer
from hookprop.components.registry import Registry
from hookprop.components.tracing import trace_activation
from hookprop.errors import HookpropError
from hookprop.runs.store.formulas import SavedFormula, write_formula

C = TypeVar("C", bound=Component)
Saved = Mapping[str, Any]


def _find(kind: type[C], label: str, registry: Registry | None) -> C | None:
    """A label shows a NumPy number as `np.float64(0.2)`, which is read here as 0.2."""
    text = re.sub(r"np\.(?:float|u?int)\d+\((.*?)\)", r"\1", label)
    with contextlib.suppress(HookpropError):
        return (registry or Registry()).find(kind, text)
    return None


def find_registered(kind: type[C], saved: Saved, registry: Registry) -> C | None:
    """A function of the user's own is never taken for a registered one of the same name."""
    return _find(kind, saved["label"], registry) if saved["is_registered"] else None


def missing(kind: type[Component], saved: Saved, origin: Path) -> HookpropError:
    needs = f"{origin} needs the {kind.kind} {saved['label']!r}, whose plugin is missing."
    if saved["is_registered"]:
        return HookpropError(
            f"{needs} Pass it again with --plugin (in Python, plugins=), or install it."
        )
    return HookpropError(
        f"{needs} It was given as a function. Register it in a plugin, train by its name, and pass "
        "that with --plugin (in Python, plugins=)."
    )


def describe_layer(layer: int | Layer) -> dict[str, Any]:
    if isinstance(layer, int):
        return {"units": layer}
    named = _find(Layer, layer.label, layer.registry)
    is_registered = (
        named is not None
        and named.function is layer.function
        and all(_is_same(value, named.chosen[name]) for name, value in layer.chosen.items())
    )
    return {"label": layer.label, "is_registered": is_registered}


def _is_same(setting: Any, as_read: Any) -> bool:
    """A label's tuple is read as a list."""
    if isinstance(setting, tuple | list) and isinstance(as_read, list):
        return len(setting) == len(as_read) and all(map(_is_same, setting, as_read))
    return bool(np.all(np.equal(setting, as_read, dtype=object)))


def substitute_layer(saved: Saved, origin: Path) -> Layer:
    refusal = functools.partial(_refuse, str(missing(Layer, saved, origin)))
    return Layer(refusal, name=str(saved["label"]))


def _refuse(message: str, x: Any, net: Any) -> NoReturn:
    raise HookpropError(message)


def describe_activation(
    activation: Activation, constants: dict[str, Array], width: int | None = None
) -> dict[str, Any]:
    """`width` is the number of units that it was given, which matters if it mixes them."""
    traced = trace_activation(activation)
    named = _find(Activation, activation.label, activation.registry)
    is_registered = False
    with contextlib.suppress(HookpropError):
        is_registered = named is not None and _identity(named) == _identity(activation)
    formula = None if traced.in_python else write_formula(activation, traced, constants, width)
    return {"label": activation.label, "is_registered": is_registered, "formula": formula}


def _identity(activation: Activation) -> Any:
    traced = trace_activation(activation)
    if traced.in_python:
        return activation.function, activation.derivative
    return traced.value.key, traced.learned


def substitute_activation(
    saved: Saved, constants: Mapping[str, Array], registry: Registry, origin: Path
) -> Activation:
    if (formula := saved["formula"]) is None:
        raise missing(Activation, saved, origin)
    value = SavedFormula(formula, constants)
    has_slope = len(formula["graph"]["roots"]) > 1
    return Activation(
        value,
        name=str(saved["label"]),
        learn=tuple(formula["learn"]),
        per=formula["per"],
        derivative=SavedFormula(formula, constants, root=1) if has_slope else None,
        surrogate=has_slope,  # It was checked when it was trained.
        registry=registry,
    )
