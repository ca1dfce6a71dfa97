"""What is to be exported: a component as it stands, or with what a run or a study found for it."""

import contextlib
import inspect
import re
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Activation, HookpropError, Layer, Networks, Registry
from hookprop.tools.export.source.modules import refusal

MOST_UNITS = 1_000_000
Learned = Mapping[str, float | list[float]]  # A list has a value for each unit.


@attrs.frozen
class Subject:
    """It stands for `gain * component(input_scale * x)`. A gain of None depends on the width.

    `learned` takes the place of first values, and `layers` has those of each layer by its place.
    `origin` says, for a docstring, where these numbers are from. A layer may have been trained
    with an `activation`, which is its text or its function.
    """

    component: Activation | Layer
    title: str = ""
    row_shape: tuple[int, ...] | None = None
    gain: float | None = 1.0
    input_scale: float = 1.0
    learned: Mapping[str, float] = attrs.Factory(dict)
    layers: Mapping[int, Learned] = attrs.Factory(dict)
    origin: str = ""
    activation: Any = None


def read_shape(given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    sizes = list(given) if isinstance(given, Iterable) else [given]
    if not sizes:
        raise HookpropError("The input shape needs a size for each axis of a row, as in 28,28,1.")
    read = hookprop.arguments.whole_number
    return tuple(read("Each size of the input shape", size, 1, MOST_UNITS) for size in sizes)


def find_component(registry: Registry, choice: Any) -> Activation | Layer:
    """A name that is both an activation's and a layer's means the activation."""
    if isinstance(choice, str):
        return _find_by_text(registry, choice)
    if not callable(choice) or (
        isinstance(choice, hookprop.Component) and not isinstance(choice, Activation | Layer)
    ):
        raise HookpropError(
            f"Cannot export {choice!r}. Give an activation, a layer, a run or a study."
        )
    if isinstance(choice, Activation):
        return registry.find(Activation, choice)
    takes_net = isinstance(choice, Layer) or _required_arguments(choice) > 1
    return registry.find(Layer, choice) if takes_net else registry.find(Activation, choice)


def _find_by_text(registry: Registry, text: str) -> Activation | Layer:
    activations, layers = registry.names(Activation), registry.names(Layer)
    name = plain_name(text)
    if name in layers and name not in activations:
        return registry.find(Layer, text)
    if name and name not in activations and not re.search(r"(?<![A-Za-z_])x\b", name):
        hint = hookprop.arguments.suggest(name, [*activations, *layers])
        problem = f"There is no activation, layer, run or study {name!r}. {hint}"
        advice = "A plugin's component needs --plugin (in Python, plugins=)."
        raise HookpropError("\n".join([f"{problem} {advice}", *registry.failures]))
    return registry.find(Activation, text)


def plain_name(text: str) -> str:
    """The name in a text such as `conv(size=5)`, or "" if it has another form."""
    with contextlib.suppress(HookpropError):
        return hookprop.arguments.parse_choice(text)[0]
    return ""


def _required_arguments(function: Any) -> int:
    variable = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    declared = Activation(function).signature.parameters.values()
    return sum(each.default is each.empty and each.kind not in variable for each in declared)


def of_networks(networks: Networks, place: int, seed: int) -> list[Subject]:
    """Each activation of the hidden layers, as the network at this place has it."""
    found: dict[Any, tuple[Subject, dict[int, Learned]]] = {}
    for layer, activation in enumerate(networks.activations[:-1]):
        arrays = {name: values[place] for name, values in networks.learned[layer].items()}
        if activation.learn and not arrays:
            continue  # The layer does not call it.
        if arrays.keys() != set(activation.learn):
            cause = f"Layer {layer} learned values for several widths. Export it by its name."
            raise refusal(activation, cause)
        mixes_units = hookprop.formulas.trace(activation).mixes_units
        shape = _activated_shape(networks, layer) if mixes_units else None
        key = id(activation.function), activation.label, shape
        _, layers = found.setdefault(key, (Subject(activation, row_shape=shape), {}))
        layers[layer] = {name: _numbers(activation, values) for name, values in arrays.items()}
    if not found:
        raise HookpropError(
            "No hidden layer of this run has an activation. Export one by its name, or the whole "
            "network with --to onnx."
        )
    origin = f"The defaults are the medians of what seed {seed} learned."
    subjects = []
    for subject, layers in found.values():
        learned = {
            name: float(f"{np.median(np.hstack([each[name] for each in layers.values()])):.7g}")
            for name in getattr(subject.component, "learn", ())
        }
        if learned or len(found) > 1:
            note = origin if learned else ""
            subject = attrs.evolve(subject, learned=learned, layers=layers, origin=note)
        subjects.append(subject)
    return subjects


def _activated_shape(networks: Networks, layer: int) -> tuple[int, ...]:
    before = hookprop.formulas.graph(networks).signals[layer].before
    units = networks.layers[layer]
    if isinstance(units, int):
        return *networks.shapes[layer][:-1], units
    return tuple((before.shape or ())[1:])


def _numbers(activation: Activation, values: hookprop.Array) -> float | list[float]:
    numbers = [float(str(value)) for value in values]  # As few digits as its precision needs.
    return numbers if activation.per == "unit" else numbers[0]
