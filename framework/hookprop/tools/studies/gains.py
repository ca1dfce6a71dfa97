"""Scaling activations to one gain, so that none wins by the size of its output."""

import functools
import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Array, LayerInfo, Random


def gain_factor(activation: Activation) -> float | None:
    """The constant that gives an activation ReLU's mean square, for standard normal input.

    It is None for one that mixes units, whose constant depends on how many there are.
    """
    return None if hookprop.formulas.trace(activation).mixes_units else factor_at(activation, 1)


def factor_at(activation: Activation, width: int) -> float:
    return hookprop.formulas.gain(activation, width) / _gain_of_relu()


@functools.cache
def _gain_of_relu() -> float:
    """Measured like any other, so that ReLU's own factor is just 1."""
    return hookprop.formulas.gain(Activation(lambda x: np.maximum(x, 0)))


def matched_weights(layer: LayerInfo, random: Random) -> Array:
    """He's weights, which suit ReLU's gain. Inputs that have passed no activation need less."""
    limit = math.sqrt(3 * (2 if layer.previous_activation else 1) / layer.inputs)
    return random.uniform(layer.shape, -limit, limit)


def _rescaled(activation: Activation, inner: float, outer: Callable[[int], float]) -> Activation:
    """outer(width) * activation(inner * x), with a given derivative to match."""

    def scaled(part: Activation, chain: float) -> Callable[..., Any]:
        def rescaled(x: Any, **values: Any) -> Any:
            # Unlike its bare function, the record also takes code that is written for one number.
            return chain * outer(x.shape[-1]) * part(inner * x, **values)

        rescaled.__signature__ = activation.signature  # type: ignore[attr-defined]
        return rescaled

    slope = activation.given_slope and scaled(activation.given_slope, inner)
    return attrs.evolve(activation, function=scaled(activation, 1), derivative=slope)


def with_input_scale(activation: Activation, scale: float) -> Activation:
    return activation if scale == 1 else _rescaled(activation, scale, lambda width: 1)


def with_matched_gain(activation: Activation) -> Activation:
    """The activation times its `gain_factor`. Smaller weights would leave its steps larger."""
    factor = gain_factor(activation)
    if factor is None:
        return _rescaled(activation, 1, functools.cache(functools.partial(factor_at, activation)))
    return activation if factor == 1 else _rescaled(activation, 1, lambda width: factor)
