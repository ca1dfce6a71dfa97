"""Activations as plain data: by name if a plugin offers them, and otherwise by their formula.

Reading a formula executes nothing: its steps can only name operations of the vocabulary.
"""

import functools
import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from hookprop.components.nonlinearity import Nonlinearity
from hookprop.components.records import Activation
from hookprop.components.registry import Registry
from hookprop.components.tracing import trace_activation
from hookprop.engine.codegen.portable import steps
from hookprop.engine.graph.expression import Expr, apply, variable
from hookprop.engine.trace.vocabulary import OPERATIONS
from hookprop.errors import HookpropError

# The operations that are no function of NumPy or SciPy under the same name.
_ON_ARRAYS: dict[str, Callable[..., Any]] = {
    "where": np.where,
    "sinc": np.sinc,
    "sum": functools.partial(np.sum, axis=-1, keepdims=True),
    "max": functools.partial(np.max, axis=-1, keepdims=True),
    "fma": lambda a, b, c: a * b + c,
    "gate": lambda a, b: np.where(a == 0, 0, a * b),
    "spread": lambda value, like: value + np.zeros_like(like),
    "stop_gradient": lambda x: x,
    "tanh_softplus": lambda x: np.tanh(np.logaddexp(0, x)),
}


def find_by_label(registry: Registry, label: str) -> Activation:
    """A label shows a NumPy number as `np.float64(0.2)`, which is read here as 0.2."""
    return registry.find(Activation, re.sub(r"np\.(?:float|u?int)\d+\((.*?)\)", r"\1", label))


def _identity(traced: Nonlinearity) -> Any:
    return traced.value.key, traced.learned, traced.in_python is None


def formula_of(activation: Activation) -> dict[str, Any] | None:
    """What to save beside an activation's label: nothing, if the label finds it again."""
    traced = trace_activation(activation)
    try:
        named = find_by_label(activation.registry or Registry(), activation.label)
        if _identity(trace_activation(named)) == _identity(traced):
            return None
    except HookpropError:
        pass
    if traced.in_python:
        return {"in_python": True}
    return {
        "value": steps(traced.value),
        "slope": activation.derivative and steps(traced.slope),
        "learn": {each.name: each.initial for each in traced.learned},
        "per": activation.per,
    }


def activation_of(label: str, formula: Mapping[str, Any] | None, registry: Registry) -> Activation:
    if formula is None or formula.get("in_python"):
        found = find_by_label(registry, label)
        if formula and not found.derivative:
            raise HookpropError(f"It ran in Python, unlike the {found.name!r} that is offered now.")
        return found
    learn = dict(formula["learn"])
    activation = Activation(
        _Formula(formula["value"], learn),
        name=label,
        learn=tuple(learn),
        per=formula["per"],
        derivative=formula["slope"] and _Formula(formula["slope"], learn),
    )
    return registry.find(Activation, activation)


class _Formula:
    """A function of `x` and of its learned parameters that follows saved steps."""

    def __init__(self, saved: list[list[Any]], defaults: dict[str, float]) -> None:
        self._steps, self._defaults = saved, defaults
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        learned = (inspect.Parameter(name, kind, default=v) for name, v in defaults.items())
        self.__signature__ = inspect.Signature([inspect.Parameter("x", kind), *learned])
        self(np.ones((1, 2)))  # Steps that are damaged fail here, while their file is being read.

    def __call__(self, x: Any, **learned: Any) -> Any:
        is_traced = isinstance(x, Expr)
        variables = {f"learned {name}": v for name, v in (self._defaults | learned).items()}
        variables |= {"x": x, "width": variable("width") if is_traced else np.shape(x)[-1:]}
        values: list[Any] = []
        for operation, *operands in self._steps:
            if operation == "constant":
                values.append(np.float64(operands[0]))
            elif operation == "variable":
                values.append(variables[operands[0]])
            else:
                step = apply if is_traced else _on_arrays
                values.append(step(operation, *(values[place] for place in operands)))
        return values[-1]


def _on_arrays(operation: str, *operands: Any) -> Any:
    if operation not in OPERATIONS:
        function = _ON_ARRAYS[operation]
    elif hasattr(np, operation):
        function = getattr(np, operation)
    else:
        import scipy.special

        function = getattr(scipy.special, operation)
    with np.errstate(all="ignore"):
        return np.asarray(function(*operands), float)
