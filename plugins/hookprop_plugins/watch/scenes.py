"""The numbers from which the browser draws the first seed's network, curves and boundary."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers import structure
from hookprop_plugins.visualizers.boundary import has_few_inputs, outputs_at
from hookprop_plugins.visualizers.classes import classifies
from hookprop_plugins.visualizers.common import evenly
from hookprop_plugins.watch.stage import first_seed

MOST_UNITS, MOST_LINKS, MOST_POINTS, MOST_DOTS = 36, 3200, 200, 400
MOST_CURVES = 100
FEWEST_PIXELS, MOST_BOXES = 9, 32  # Of the user's own row.
MOST_PRODUCTS = 8e6  # For one pass over the plane.


def plain(values: Any) -> Any:
    """Lists for JSON, which has no NaN or infinity."""
    array = np.asarray(values, float)
    if (finite := np.isfinite(array)).all():
        return array.tolist()
    return np.where(finite, array, None).tolist()  # type: ignore[call-overload]


def packed(values: Any, dtype: str) -> str:
    """The bytes of a typed array: many times quicker to write and read than JSON's numbers."""
    with np.errstate(all="ignore"):
        return base64.b64encode(np.asarray(values, dtype).tobytes()).decode()


def shown_units(networks: hookprop.Networks) -> list[Any]:
    most = max(2, min(MOST_UNITS, math.isqrt(MOST_LINKS // len(networks.activations))))
    return [evenly(size, most) for size in networks.sizes]


def dense_weights(networks: hookprop.Networks, place: int) -> Any:
    """The layer's weights if they are one matrix from all units to all units, or else None."""
    matrix = networks.parameters.get(f"{place}.weights", np.empty(0))
    is_number = place == len(networks.layers) or isinstance(networks.layers[place], int)
    is_whole = matrix.shape[1:] == tuple(networks.sizes[place : place + 2])
    return matrix if is_number and is_whole else None


def network(networks: hookprop.Networks) -> list[dict[str, Any]]:
    """The inputs, then each layer.

    A dense one has its weights, as rows by the unit that they come from. Any other is a `block`.
    """
    units, sizes = shown_units(networks), networks.sizes
    layers = [
        {"size": size, "shape": shape, "units": shown.tolist()}
        for size, shape, shown in zip(sizes, networks.shapes, units, strict=True)
    ]
    names, labels = structure.layer_names(networks), structure.layer_labels(networks)
    for place, parameters in enumerate(structure.by_layer(networks, networks.parameters)):
        layer = layers[place + 1]
        if (matrix := dense_weights(networks, place)) is not None:
            biases = structure.biases_of(networks, matrix)
            layer["weights"] = packed(matrix[0][np.ix_(units[place], units[place + 1])], "<f4")
            layer["biases"] = None if biases is None else plain(biases[0, units[place + 1]])
            layer["activation"] = networks.activations[place].label
        else:
            shapes = [(name.partition(".")[2], each.shape[1:]) for name, each in parameters.items()]
            layer["block"] = {"name": names[place], "label": labels[place], "parameters": shapes}
    return layers


def forms(networks: hookprop.Networks, data: hookprop.Data) -> dict[str, Any]:
    """How to show a row of inputs, and one of targets or outputs."""
    shape = data.input_shape or networks.input_shape  # Dense layers take a picture flat.
    count, are_tokens = networks.sizes[0], structure.takes_tokens(networks)
    are_columns = len(shape) == 1 and data.features and count <= MOST_BOXES
    is_picture = count >= FEWEST_PIXELS and not (are_tokens or are_columns)
    x = {"shape": shape, "are_tokens": are_tokens, "is_picture": is_picture}
    y = {"shape": networks.shapes[-1], "are_token_scores": structure.answers_tokens(networks)}
    if networks.shapes[-1] == (networks.sizes[0],) and not data.classes:  # As an autoencoder's are.
        y["shape"] = shape
    return {"x": x, "y": y}


def signal(networks: hookprop.Networks, x: Any) -> dict[str, Any]:
    """One input's way through the units on screen, and the whole of its answer."""
    sums, values = ([layer.ravel() for layer in each] for each in networks.signals(x[None]))
    units = shown_units(networks)
    return {
        "x": plain(x),
        "outputs": plain(values[-1]),
        "sums": [plain(v[shown]) for v, shown in zip([x, *sums], units, strict=True)],
        "values": [plain(v[shown]) for v, shown in zip([x, *values], units, strict=True)],
    }


def curves(history: dict[str, Any]) -> dict[str, Any]:
    count = history["loss"].shape[1]
    early = np.geomspace(1, max(count, 1), MOST_POINTS // 2).astype(int) - 1
    cycles = np.union1d(evenly(count, MOST_POINTS), early[:count])
    return {
        "cycles": (cycles + 1).tolist(),
        "metrics": {name: plain(values[0, cycles]) for name, values in history.items()},
        "other_losses": [packed(each[cycles], "<f4") for each in history["loss"][1:MOST_CURVES]],
    }


def has_plane(networks: hookprop.Networks) -> bool:
    return networks.sizes[0] == 2 and has_few_inputs(networks)


def plane_of(x: Any) -> tuple[Any, Any]:
    """The lower left and upper right corners of a plane around these rows."""
    margin = 0.12 * np.where(np.ptp(x, axis=0) > 0, np.ptp(x, axis=0), 8)
    return x.min(axis=0) - margin, x.max(axis=0) + margin


def affordable_side(networks: hookprop.Networks, least: int, most: int) -> int:
    """In pixels, of a picture of the plane. A larger network gets a coarser one."""
    return int(np.clip(math.sqrt(MOST_PRODUCTS / networks.parameter_count), least, most))


def grid(low: Any, high: Any, side: int) -> Any:
    """The middles of a picture's pixels, in reading order."""
    across, up = (low + (np.arange(side)[:, None] + 0.5) / side * (high - low)).T
    return np.stack(np.meshgrid(across, up[::-1]), -1).reshape(-1, 2)


def boundary(result: hookprop.Result, data: hookprop.Data) -> dict[str, Any]:
    """The winning class and its lead over a grid of two inputs, and some rows of this cycle.

    Where the targets are not classes, the two sides are where the first output is low and high.
    """
    networks, has_classes = result.copy(0), classifies(result)
    x, y = first_seed(data.x), first_seed(data.y)
    low, high = plane_of(x)
    side = affordable_side(networks, 24, 112)
    outputs = outputs_at(networks, grid(low, high, side), x)
    if not has_classes:
        outputs, y = outputs[:, :1], y[:, :1]
    rows = evenly(len(x), MOST_DOTS)
    winners, leads = _winners(outputs, y)
    return {
        "low": plain(low),
        "high": plain(high),
        "side": side,
        "winners": packed(winners, "u1"),
        "leads": packed(255 * leads, "u1"),
        "dots": packed(x[rows], "<f4"),
        "classes": packed(_winners(y[rows], y)[0], "u1"),
        "legend": _legend(result.data.classes, networks.sizes[-1], has_classes),
    }


def _legend(names: Sequence[str], outputs: int, has_classes: bool) -> Sequence[str]:
    if has_classes or len(names) > outputs:
        return [f"not {names[0]}", names[0]] if len(names) == 1 else names
    name = names[0] if names else "output" if outputs == 1 else "first output"
    return [f"{name} low", f"{name} high"]


def _winners(outputs: Any, targets: Any) -> tuple[Any, Any]:
    """A single output is read as two classes, which meet in the middle of the targets' range."""
    low, high = targets.min(), targets.max()
    low, high = (low, high) if low < high else (0, 1)
    with np.errstate(all="ignore"):
        if outputs.shape[1] == 1:
            lead = (2 * outputs[:, 0] - low - high) / (high - low)
            return lead >= 0, np.nan_to_num(abs(lead)).clip(0, 1)
        second, best = np.sort(outputs, axis=1)[:, -2:].T
        return outputs.argmax(axis=1), np.nan_to_num((best - second) / (high - low)).clip(0, 1)
