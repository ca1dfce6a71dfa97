"""Initializers that take no notice of the layer's size."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.checks import require_number


def constant(
    layer: hookprop.LayerInfo, random: hookprop.Random, value: float = 0.0, bias: float = 0.0
) -> Any:
    """Every weight is `value` and every bias is `bias`, so a layer's units all start alike."""
    require_number("constant's value", value)
    require_number("constant's bias", bias)
    return np.full(layer.shape, value, float), np.full(layer.outputs, bias, float)


def zeros(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Every weight and bias is 0, so nothing tells a layer's units apart."""
    return constant(layer, random)


def uniform(layer: hookprop.LayerInfo, random: hookprop.Random, limit: float = 0.8) -> Any:
    """Weights and biases uniform between -limit and limit."""
    require_number("uniform's limit", limit, at_least=0)
    return random.uniform(layer.shape, -limit, limit), random.uniform(layer.outputs, -limit, limit)


def normal(layer: hookprop.LayerInfo, random: hookprop.Random, std: float = 0.1) -> Any:
    """Normal, with mean 0 and standard deviation `std`."""
    require_number("normal's std", std, at_least=0)
    return random.normal(layer.shape, std=std)


def truncated_normal(layer: hookprop.LayerInfo, random: hookprop.Random, std: float = 0.1) -> Any:
    """A normal cut off at two deviations, then widened so that what is left has `std`."""
    from scipy.special import ndtr, ndtri

    require_number("truncated_normal's std", std, at_least=0)
    tail, density = ndtr(-2), math.exp(-2) / math.sqrt(2 * math.pi)
    shrinkage = math.sqrt(1 - 4 * density / (1 - 2 * tail))  # 0.88
    return ndtri(random.uniform(layer.shape, tail, 1 - tail)) * (std / shrinkage)


def given(
    layer: hookprop.LayerInfo, random: hookprop.Random, weights: Any = None, biases: Any = None
) -> Any:
    """Your own numbers: for each layer, weights (inputs, outputs) and perhaps biases (outputs).

    With a seed axis first, each seed has its own.
    """
    seeds = len(random.uniform())
    matrix = _of_layer("weights", weights, layer, layer.shape, seeds)
    if biases is None:
        return matrix
    return matrix, _of_layer("biases", biases, layer, (layer.outputs,), seeds)


def _of_layer(
    name: str, arrays: Any, layer: hookprop.LayerInfo, shape: tuple[int, ...], seeds: int
) -> Any:
    if not isinstance(arrays, list | tuple | np.ndarray) or len(arrays) != layer.depth:
        raise hookprop.HookpropError(
            f"given needs {name}=[...], with one array for each of the {layer.depth} layers."
        )
    where = f"given's {name}[{layer.index}]"
    try:
        array = np.asarray(arrays[layer.index], float)
    except (TypeError, ValueError):
        raise hookprop.HookpropError(f"{where} must be numbers in rows of equal length.") from None
    # Nothing is broadcast. Only axes of length one may be left out, which is never ambiguous.
    if array.shape in (shape, tuple(size for size in shape if size > 1)):
        return array.reshape(shape)
    if array.shape[1:] == shape and len(own := array[layer.population]) == seeds:
        return own
    raise hookprop.HookpropError(
        f"{where} must have the shape {shape}, or that for each seed, not {array.shape}."
    )


INITIALIZERS = [
    hookprop.Initializer(f) for f in (constant, zeros, given, uniform, normal, truncated_normal)
]
