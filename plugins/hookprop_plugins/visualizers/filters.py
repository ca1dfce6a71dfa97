"""What the units of a layer look for in a picture or a sequence, and where they find it."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers import images, structure
from hookprop_plugins.visualizers.common import SIGNED, Seed, evenly, finite, largest, part_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_FIELDS, MOST_PROBED_INPUTS, PROBES_AT_ONCE = 64, 20_000, 64
MOST_MAPS, MOST_LAYERS = 8, 6


def _field_shape(networks: hookprop.Networks) -> tuple[int, ...] | None:
    is_sequence = len(networks.input_shape) == 2 and not structure.takes_tokens(networks)
    return networks.input_shape if is_sequence else images.picture_shape(networks)


def _first_with_weights(networks: hookprop.Networks) -> int:
    layers = structure.by_layer(networks, structure.matrices(networks))
    return next(place for place, weights in enumerate(layers) if weights)


def _responses(network: hookprop.Networks, place: int, inputs: Any, values: Any) -> Any:
    """How each channel's middle unit moves, (probes, channels), when blank inputs are set.

    Each probe sets a line of `inputs` to the `values`.
    """
    middle = tuple(size // 2 for size in network.shapes[place + 1][:-1])
    responses = []
    for start in range(0, len(inputs), PROBES_AT_ONCE):
        some = inputs[start : start + PROBES_AT_ONCE]
        probes = np.zeros((PROBES_AT_ONCE + 1, network.sizes[0]))  # The last stays blank.
        np.put_along_axis(probes[: len(some)], some, values, axis=1)
        sums = finite(network.signals(probes)[0][place][0][:, *middle])
        responses.append(sums[: len(some)] - sums[-1])
    return np.concatenate(responses)


def measured_fields(network: hookprop.Networks, place: int, shape: tuple[int, ...]) -> Any:
    """(channels, *window): the response to each input, in the part of `shape` that causes any.

    Measuring needs no knowledge of the layer, and gives a convolution's filters exactly.
    """
    positions = np.arange(math.prod(shape)).reshape(shape)
    window = []
    for axis in (0, 1):
        lines = np.moveaxis(positions, axis, 0).reshape(shape[axis], -1)
        # With equal values, the weights of an edge detector would cancel.
        values = np.random.default_rng(0).uniform(0.5, 1, lines.shape[1])
        reached = np.flatnonzero(_responses(network, place, lines, values).any(axis=1))
        window.append(slice(reached[0], reached[-1] + 1) if len(reached) else slice(None))
    inputs = positions[*window]
    return _responses(network, place, inputs.reshape(-1, 1), 1).T.reshape(-1, *inputs.shape)


def receptive_fields(
    figure: Figure, result: hookprop.Networks, seed: int | None = None, title: str = ""
) -> None:
    """What each unit of the first layer looks for: its weights, laid out as the picture is."""
    place, shape = _first_with_weights(result), _field_shape(result)
    if shape is None:
        raise hookprop.HookpropError("This figure needs pictures or sequences. Give input_shape.")
    count = result.shapes[place + 1][-1]
    units = evenly(count, MOST_FIELDS)
    across = min(len(units), 8)
    figure.set_size_inches(7.2, 1.1 + min(5.9 / across, 2.2) * math.ceil(len(units) / across))
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    if result.is_dense:
        fields = shown.network.weights[0][0].T[units].astype(float).reshape(-1, *shape)
        label, note = "weight", f"The first layer: {part_of(count, MOST_FIELDS, 'units')}."
    else:
        fields, label = measured_fields(shown.network, place, shape)[units], "response"
        which = "the middle unit of " * (len(result.shapes[place + 1]) > 1)
        note = (
            f"Layer {place}, {structure.layer_names(result)[place]}: "
            f"{which}{part_of(count, MOST_FIELDS, 'channels' if which else 'units')}, each over "
            f"{structure.shape_text(fields.shape[1:])} inputs.\n"
            "How it moves when one input of a blank row is 1. For a sum, that is the weight."
        )
        if len(result.input_shape) == 2:
            note += "\nSteps run down, and channels across."
    # A few large weights would leave all the others pale.
    limit = float(np.quantile(np.nan_to_num(np.abs(fields)), 0.995)) or largest(fields)
    axes = figure.subplots()
    picture = images.mosaic(images.as_pictures(fields, fields.shape[1:]), across)
    image = images.show(axes, picture, SIGNED, -limit, limit, interpolation="nearest")
    axes.set_axis_off()
    if picture.ndim == 2:
        figure.colorbar(image, label=label, extend="both", fraction=0.05, pad=0.02)
    else:
        note += f"\nRed, green and blue each run from {-limit:.2g} to {limit:.2g}. Grey is zero."
    shown.footnote(note)


def _has_fields(networks: hookprop.Networks) -> bool:
    is_quick = networks.is_dense or networks.sizes[0] <= MOST_PROBED_INPUTS
    return is_quick and _field_shape(networks) is not None


def _mapped_layers(networks: hookprop.Networks) -> list[int]:
    """Those whose output is (steps, channels) or (height, width, channels)."""
    return [place for place, shape in enumerate(networks.shapes[1:]) if len(shape) in (2, 3)]


def _maps(axes: Axes, name: str, values: Any) -> None:
    import matplotlib

    limit, colours = largest(values), matplotlib.colormaps[SIGNED].with_extremes(bad="0.8")
    if values.ndim == 3:
        maps = np.moveaxis(values, -1, 0)[evenly(values.shape[-1], MOST_MAPS)]
        picture = images.mosaic(maps, len(maps))
        images.show(axes, picture, colours, -limit, limit, interpolation="nearest")
        # A line that is not full keeps its length, so that all maps have one size.
        axes.set_xlim(-0.5, MOST_MAPS * (values.shape[1] + 1) - 1.5)
        part = part_of(values.shape[-1], MOST_MAPS, "channels")
    else:
        images.show(axes, values.T, colours, -limit, limit, interpolation="nearest", aspect="auto")
        part = "steps across, channels down"
    shape = structure.shape_text(values.shape)
    axes.set_title(f"{name}: {shape}, up to {limit:.3g} ({part})", fontsize=9, loc="left")
    axes.set_axis_off()


def feature_maps(
    figure: Figure,
    result: hookprop.Networks,
    x: Any = None,
    seed: int | None = None,
    title: str = "",
) -> None:
    """One row's way through the layers whose outputs are pictures or sequences."""
    if not (places := _mapped_layers(result)):
        raise hookprop.HookpropError("No layer of this network gives a picture or a sequence.")
    places = [places[each] for each in evenly(len(places), MOST_LAYERS)]
    has_input = len(result.input_shape) in (2, 3)
    figure.set_size_inches(8, 0.5 + 1.25 * (len(places) + has_input))
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    row, names = shown.one_row(x), structure.layer_names(result)
    outputs = shown.signals(row)[1]
    panels = {"input": row.reshape(result.input_shape)} if has_input else {}
    for place in places:
        panels[f"layer {place}, {names[place]}"] = outputs[place].reshape(result.shapes[place + 1])
    grid = figure.subplots(len(panels), squeeze=False)[:, 0]
    for axes, (name, values) in zip(grid, panels.items(), strict=True):
        _maps(axes, name, values)
    shown.footnote("Each layer's output for one row. Blue is positive, white zero, red negative.")


VISUALIZERS = [
    hookprop.Visualizer(receptive_fields, fits=_has_fields),
    hookprop.Visualizer(feature_maps, fits=lambda result: bool(_mapped_layers(result))),
]
