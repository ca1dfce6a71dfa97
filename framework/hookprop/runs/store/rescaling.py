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
        changed |= _first_layer(arrays["0.weights"], arrays["0.biases"], old.scaler, new.scaler)
    if old.target_scaler != new.target_scaler:
        output = trace_activation(networks.activations[-1])
        if output.in_python or output.value.key != IDENTITY.value.key:
            raise HookpropError(
                "The saved weights were trained on targets of another scale, and only the output "
                "identity can follow that. Use the same data, or train new weights."
            )
        weights, biases = f"{len(layers) - 1}.weights", f"{len(layers) - 1}.biases"
        slope, offset = _line(old.target_scaler, new.target_scaler)
        changed[weights] = changed[weights] * slope
        changed[biases] = changed[biases] * slope + offset
    return changed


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
