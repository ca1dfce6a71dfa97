"""What a component does, found by calling it on a few numbers. Its name could mislead."""

from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation, Component, Loss, Optimizer

# Dense near 0, and none of them round, so that none falls on a kink.
SUMS = np.sinh(np.linspace(-3.1, 3.2, 56))[None]
_SHARES = np.abs(np.sin(7 * SUMS)) * 0.98 + 0.01
_MIXED = np.arange(SUMS.size) * 23 % SUMS.size  # So that even a few of them differ widely.


def call(component: Component, *arrays: Array, **named: Array) -> Array:
    """On copies, as floats, and with no warning about the NaNs that a probe may meet."""
    with np.errstate(all="ignore"):
        result = component(*(array.copy() for array in arrays), **named)
    if isinstance(result, tuple):
        result = result[0]
    return np.asarray(result, float)


def agree(a: Any, b: Any) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-6, 1e-9, equal_nan=True)


def sample_values(component: Activation | Loss | Optimizer) -> Array:
    """Numbers that tell its formula and its parameters from others."""
    if isinstance(component, Activation):
        return call(component, SUMS).ravel()
    if isinstance(component, Loss):
        pairs = [(outputs, _SHARES[:, ::-1]) for outputs in (_SHARES, SUMS)]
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
    return agree(sample_values(activation), sample_values(other))


def is_symmetric(loss: Loss, shape: tuple[int, ...]) -> bool:
    """Whether outputs and targets of this shape can change places."""
    shares, sums = (np.resize(each[0, _MIXED], shape) for each in (_SHARES, SUMS))
    pairs = [(shares, np.flip(shares)), (sums, np.flip(sums) / 2), (shares, 1.0 * (sums > 1))]
    return all(agree(call(loss, a, b), call(loss, b, a)) for a, b in pairs)
