"""What a component does, found by calling it on a few numbers. Its name could mislead."""

import math
import re
import warnings
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation, Component, Loss, Optimizer

# Dense near 0, and none of them round, so that none falls on a kink.
SUMS = np.sinh(np.linspace(-3.1, 3.2, 56))[None]
_SHARES = np.abs(np.sin(7 * SUMS)) * 0.98 + 0.01
_MIXED = np.arange(SUMS.size) * 23 % SUMS.size  # So that even a few of them differ widely.


def _filling(numbers: Array, shape: tuple[int, ...]) -> Array:
    """With one number more before they repeat, so that no two rows are alike."""
    return np.resize(np.append(numbers, 0.37), shape)


def call(component: Component, *arrays: Array, **named: Array) -> Array:
    """On copies, as floats, and with no warning about the NaNs that a probe may meet."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        result = component(*(array.copy() for array in arrays), **named)
    if isinstance(result, tuple):
        result = result[0]
    return np.asarray(result, float)


def agree(a: Any, b: Any) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-6, 1e-9, equal_nan=True)


def fitting_shape(component: Activation | Loss, width: int = SUMS.size) -> tuple[int, ...]:
    """The shape of a small batch that it works on: one row of this width, if that will do.

    It may compare rows, or hold an array of another width, which NumPy's complaint then names.
    """
    shapes: list[tuple[int, ...]] = [(1, width), (4, width)]
    working = []
    errors: list[Exception] = []
    for shape in shapes:
        shares = _filling(_SHARES[0, _MIXED], shape)
        arrays = [shares, np.flip(shares)] if isinstance(component, Loss) else [shares]
        try:
            if np.isfinite(call(component, *arrays)).all():
                return shape
            working.append(shape)
        except (ValueError, IndexError) as error:
            if not errors:
                named = [n for n in map(int, re.findall(r"\d+", str(error))) if 1 < n < 10**6]
                shapes += [(rows, n) for n in (*named, 60, 1) for rows in (1, 4)]
                shapes += [(4, 2, width), *((n, width) for n in named)]
            errors.append(error)
    if not working:
        raise errors[0]
    return working[0]


def sums_for(component: Activation | Loss) -> Array:
    """All of `SUMS`, in a shape that it works on."""
    rows, *others = fitting_shape(component)
    return _filling(SUMS, (max(rows, math.ceil(SUMS.size / math.prod(others))), *others))


def sample_values(component: Activation | Loss | Optimizer) -> Array:
    """Numbers that tell its formula and its parameters from others."""
    if isinstance(component, Activation):
        return call(component, sums_for(component)).ravel()
    if isinstance(component, Loss):
        sums = sums_for(component)
        shares = _filling(_SHARES, sums.shape)
        pairs = [(outputs, np.flip(shares)) for outputs in (shares, sums)]
        return np.concatenate([call(component, *pair).ravel() for pair in pairs])
    inputs = {name: np.roll(_SHARES, place) for place, name in enumerate(component.inputs)}
    if "step" in inputs:
        inputs["step"] = np.arange(1.0, 1 + SUMS.size)[None]
    return call(component, **inputs).ravel()


def acts_like(activation: Activation, other: Activation) -> bool:
    """Whether the two are one function, however each is spelt or named."""
    if activation.function is other.function and not (activation.chosen or other.chosen):
        return True
    if activation.learn or other.learn:
        return False
    sums = sums_for(activation)
    return agree(call(activation, sums), call(other, sums))


def is_curve(activation: Activation) -> bool:
    """Whether each value follows from its own sum alone, wherever that stands."""
    sums = sums_for(activation)
    values = call(activation, sums)
    try:
        some = call(activation, sums[:1, 1::3])
    except (ValueError, IndexError):
        return False
    return values.shape == sums.shape and agree(values[:1, 1::3], some)


def is_symmetric(loss: Loss, row_shape: tuple[int, ...]) -> bool:
    """Whether outputs and targets can change places."""
    shape = max(4, SUMS.size // math.prod(row_shape)), *row_shape
    shares, sums = (_filling(each[0, _MIXED], shape) for each in (_SHARES, SUMS))
    pairs = [(shares, np.flip(shares)), (sums, np.flip(sums) / 2), (shares, 1.0 * (sums > 1))]
    try:
        return all(agree(call(loss, a, b), call(loss, b, a)) for a, b in pairs)
    except (ValueError, IndexError):  # It takes one of the two for labels.
        return False
