"""Weights that were trained on one scaling, changed to give the same answers on another."""

from collections.abc import Mapping

import numpy as np

from hookprop.arrays import Array
from hookprop.components.nonlinearity import IDENTITY
from hookprop.components.tracing import trace_activation
from hookprop.data.preprocessing import Preprocessing
from hookprop.data.scaling import Scaler
from hookprop.errors import HookpropError
from hookprop.kernel.networks import Networks


def rescaled(
    arrays: Mapping[str, Array], old: Preprocessing, new: Preprocessing, networks: Networks
) -> dict[str, Array]:
    """`arrays` for `networks`. A scaling is linear, so the layer next to it absorbs a change."""
    labels = [list(map(str, each.labels)) for each in (old, new)]
    if (
        old.categories != new.categories
        or _are_reordered(old.input_names, new.input_names)
        or _are_reordered(*labels)
    ):
        raise HookpropError(
            "The saved weights have their inputs or classes in another order than these networks, "
            "or other categories. Give the same ones in the same order, or train new weights."
        )
    changed = dict(arrays)
    if old.scaler != new.scaler:
        _require_dense_start(networks)
        changed |= _first_layer(arrays["0.weights"], arrays["0.biases"], old.scaler, new.scaler)
    if old.target_scaler != new.target_scaler:
        output = trace_activation(networks.activations[-1])
        is_linear = not output.in_python and output.value.key == IDENTITY.value.key
        weights, biases = networks.design.model.dense[-1][:2]
        if not (is_linear and biases and len(networks.shapes[-1]) == 1):
            raise HookpropError(
                "The saved weights were trained on targets of another scale, and only the output "
                "identity, with a bias for each target, can follow that. Use the same data, or "
                "train new weights."
            )
        slope, offset = _line(old.target_scaler, new.target_scaler)
        changed[weights] = changed[weights] * slope
        changed[biases] = changed[biases] * slope + offset
    return changed


def _require_dense_start(networks: Networks) -> None:
    is_dense = not networks.layers or isinstance(networks.layers[0], int)
    takes_all = len(networks.input_shape) == 1 or networks.shapes[1:] == [(networks.sizes[-1],)]
    if not (is_dense and takes_all and networks.design.model.bias):
        raise HookpropError(
            "The saved weights were trained on inputs of another scale, and only a first layer "
            "that is dense on all inputs, with biases, can follow that. Use the same data and "
            "scaling, or train new weights."
        )


def _are_reordered(names: list[str], others: list[str]) -> bool:
    return names != others and sorted(names) == sorted(others)


def _line(start: Scaler, end: Scaler) -> tuple[Array, Array]:
    """The slope and offset that take each column from one scale to the other."""
    return np.array(start.spread) / end.divisor, end.scale(start.mean)


def _first_layer(weights: Array, biases: Array, old: Scaler, new: Scaler) -> dict[str, Array]:
    slope, offset = _line(new, old)
    numbers = slice(len(slope))  # The one-hot inputs come after these, and are not scaled.
    stretched = weights.astype(float)
    stretched[:, numbers] *= slope[:, None]
    return {"0.weights": stretched, "0.biases": biases + offset @ weights[:, numbers]}
