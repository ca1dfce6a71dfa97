"""A small picture of each hidden unit: over a plane of inputs, of its weights, or for one row."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers import attention, filters, images, structure
from hookprop_plugins.visualizers.common import evenly, finite, largest, part_of
from hookprop_plugins.watch import scenes
from hookprop_plugins.watch.stage import Stage, first_seed

MOST_LAYERS, MOST_TILES, LONGEST_SIDE, PLANE_SIDE = 8, 32, 64, 24
GAP = -128  # In a picture's bytes, where it has no value.
Group = dict[str, Any]


def capture(stage: Stage, own_row: Any) -> tuple[Callable[[], list[Group]], str]:
    """Work that another thread can do on a copy, and which row it is about, if any."""
    networks, x = stage.networks.copy(0), first_seed(stage.networks.data.x)
    is_own = own_row is not None and own_row.shape == x[0].shape
    # Not the example on screen, which changes too often for a map to be seen learning.
    row, which = (own_row, "your own input") if is_own else (x[0].copy(), "the first training row")
    if networks.is_dense or scenes.has_plane(networks):
        which = ""
    return functools.partial(groups, networks, x, row), which


def groups(networks: hookprop.Networks, x: Any, row: Any) -> list[Group]:
    """Of one network, whose training rows are `x`. With no hidden layer, its outputs are shown."""
    places = evenly(max(1, len(networks.layers)), MOST_LAYERS)
    if scenes.has_plane(networks):
        return list(_over_the_plane(networks, places, x))
    values = [row.reshape(1, 1, *networks.input_shape), *networks.signals(row[None])[1]]
    return [group for place in places for group in _of_layer(networks, place, values)]


def _over_the_plane(networks: hookprop.Networks, places: Any, x: Any) -> Iterator[Group]:
    side = scenes.affordable_side(networks, 12, PLANE_SIDE)
    values = networks.signals(scenes.grid(*scenes.plane_of(x), side))[1]
    for place in places:
        maps = values[place].reshape(side, side, -1).transpose(2, 0, 1)
        yield _group(networks, place, maps, "units", "the value at each point of the plane")


def _of_layer(networks: hookprop.Networks, place: int, values: Sequence[Any]) -> Iterator[Group]:
    """`values` are one row's inputs, and then each layer's outputs."""
    outputs = values[place + 1][0, 0]
    things = "channels" if outputs.ndim > 1 else "units"
    if (weights := _weights(networks, place)) is not None:
        yield _group(networks, place, weights[0], things, weights[1])
    if place < len(networks.layers) and attention.has_attention(networks.layers[place]):
        shares = attention.shares_of_attention(networks, place, values[place])[0, 0]
        meaning = "attention in this row, from each place (down) to each place (across)"
        yield _group(networks, place, shares, "heads", meaning)
    if outputs.ndim == 3:
        yield _group(
            networks, place, np.moveaxis(outputs, -1, 0), things, "feature maps of this row"
        )
    elif outputs.ndim == 2:
        meaning = "its output for this row, with steps down and channels across"
        yield _group(networks, place, outputs[None], "", meaning)
    elif weights is None:
        meaning = "its output for this row, in reading order"
        yield _group(networks, place, images.as_pictures(outputs.reshape(1, -1)), "", meaning)


def _weights(networks: hookprop.Networks, place: int) -> tuple[Any, str] | None:
    """A picture for each unit or channel, and what it means."""
    shape = filters.field_shape(networks) if place == filters.first_with_weights(networks) else None
    if (matrix := scenes.dense_weights(networks, place)) is not None:
        rows = matrix[0].T
        if shape and math.prod(shape) == rows.shape[1]:
            return _side_by_side(rows.reshape(-1, *shape)), "weights, laid out as the input is"
        return images.as_pictures(rows), "weights from the layer before, in reading order"
    is_convolution = structure.layer_names(networks)[place] == "conv"
    if shape and is_convolution and filters.has_fields(networks):
        return _side_by_side(filters.measured_fields(networks, place, shape)), "filters"
    return None


def _side_by_side(pictures: Any) -> Any:
    """Channels lie beside each other, since colour is kept for the sign."""
    if pictures.ndim == 3:
        return pictures
    return pictures.swapaxes(2, 3).reshape(*pictures.shape[:2], -1)


def _group(networks: hookprop.Networks, place: int, maps: Any, things: str, meaning: str) -> Group:
    """Each picture has its own scale, or a quiet unit would be blank beside a loud one."""
    count, height, width = maps.shape
    units = evenly(count, MOST_TILES)
    shown = finite(maps[np.ix_(units, evenly(height, LONGEST_SIDE), evenly(width, LONGEST_SIDE))])
    limits = np.array([largest(each) for each in shown])
    levels = np.nan_to_num(np.round(127 * shown / limits[:, None, None]), nan=GAP)
    title = f"{structure.layer_heading(networks, place)}: {meaning}"
    notes = [part_of(count, MOST_TILES, things)] if things else []
    if max(height, width) > LONGEST_SIDE:
        notes.append(f"sampled from {height} × {width}")
    return {
        "title": title,
        "note": ", ".join(notes),
        "names": [f"{things.removesuffix('s')} {unit}" if things else "output" for unit in units],
        "limits": scenes.plain(np.where(np.nan_to_num(shown).any(axis=(1, 2)), limits, 0)),
        "shape": shown.shape[1:],
        "levels": scenes.packed(levels, "i1"),
    }
