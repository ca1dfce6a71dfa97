"""Initializers that keep the size of the signal steady from layer to layer."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.checks import require_number
from hookprop_plugins.initializers.frequency import frequency


def _uniform(layer: hookprop.LayerInfo, random: hookprop.Random, variance: float) -> Any:
    limit = math.sqrt(3 * variance)
    return random.uniform(layer.shape, -limit, limit)


def lecun_uniform(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Uniform with variance 1 / inputs. LeCun, Bottou, Orr and Müller, 1998."""
    return _uniform(layer, random, 1 / layer.inputs)


def auto(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Uniform with variance gain**2 / inputs, where the gain suits the activation before it.

    If the sums of one layer have a mean square of 1, so do those of the next. This is the
    argument of He, Zhang, Ren and Sun, 2015, made for any function.
    """
    weights = lecun_uniform(layer, random)
    if layer.previous_activation:
        weights *= hookprop.formulas.gain(layer.previous_activation, layer.inputs)
    return weights


def lecun_normal(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Normal with variance 1 / inputs, for SELU. LeCun, Bottou, Orr and Müller, 1998."""
    return random.normal(layer.shape, std=math.sqrt(1 / layer.inputs))


def glorot_uniform(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Uniform with variance 2 / (inputs + outputs). Glorot and Bengio, 2010."""
    return _uniform(layer, random, 2 / (layer.inputs + layer.outputs))


def glorot_normal(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Normal with variance 2 / (inputs + outputs). Glorot and Bengio, 2010."""
    return random.normal(layer.shape, std=math.sqrt(2 / (layer.inputs + layer.outputs)))


def he_uniform(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Uniform with variance 2 / inputs, for ReLU. He, Zhang, Ren and Sun, 2015."""
    return _uniform(layer, random, 2 / layer.inputs)


def he_normal(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
    """Normal with variance 2 / inputs, for ReLU. He, Zhang, Ren and Sun, 2015."""
    return random.normal(layer.shape, std=math.sqrt(2 / layer.inputs))


def orthogonal(layer: hookprop.LayerInfo, random: hookprop.Random, gain: float = 1.0) -> Any:
    """Orthonormal rows or columns, times `gain`. Saxe, McClelland and Ganguli, 2013."""
    require_number("orthogonal's gain", gain, at_least=0)
    q, r = np.linalg.qr(random.normal((max(layer.shape), min(layer.shape))))
    # QR has a convention for signs. Undoing it makes every rotation equally likely.
    q *= np.copysign(gain, np.diagonal(r, axis1=1, axis2=2))[:, None]
    return q if layer.inputs >= layer.outputs else q.swapaxes(1, 2)


def siren(layer: hookprop.LayerInfo, random: hookprop.Random, omega: float = 30.0) -> Any:
    """For sine: uniform within 1 / inputs at first, then sqrt(6 / inputs) / omega.

    Biases are uniform within 1 / sqrt(inputs). That is for sin(omega * x). The activation's own
    frequency is measured, and the numbers are scaled to give the same function. Sitzmann and
    others, 2020.
    """
    require_number("siren's omega", omega, above=0)
    if measured := frequency(layer.activation):
        scale = omega / measured
    else:
        scale = 1 if layer.index == layer.depth - 1 else omega
    weight = scale * (math.sqrt(6 / layer.inputs) / omega if layer.index else 1 / layer.inputs)
    bias = scale / math.sqrt(layer.inputs)
    return random.uniform(layer.shape, -weight, weight), random.uniform(layer.outputs, -bias, bias)


INITIALIZERS = [
    hookprop.Initializer(f)
    for f in (
        auto, lecun_uniform, lecun_normal, glorot_uniform, glorot_normal, he_uniform, he_normal,
        orthogonal, siren,
    )
]  # fmt: skip
