"""Networks whose inputs are small pictures."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers import images
from hookprop_plugins.visualizers.common import SIGNED, Seed, finite, largest
from hookprop_plugins.visualizers.structure import answers_tokens, takes_tokens

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PATTERNS_A_ROW = 12
MOST_SENSITIVE_INPUTS = 256


def pattern_grid(
    figure: Figure,
    result: hookprop.Result,
    x: Any = None,
    y: Any = None,
    captions: Sequence[str] = (),
    seed: int | None = None,
    title: str = "",
) -> None:
    """Inputs, targets and outputs, as pictures."""
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x = shown.own(result.data.x)[: 2 * PATTERNS_A_ROW] if x is None else shown.inputs(x, len(x))
    y = shown.own(result.data.y)[: len(x)] if y is None else shown.own(result.read_targets(y))
    outputs = shown.outputs(x)
    starts = range(0, len(x), PATTERNS_A_ROW)
    figure.set_size_inches(8, 2.15 * len(starts) + 0.5)
    for start, block in zip(
        starts, figure.subfigures(len(starts), squeeze=False)[:, 0], strict=True
    ):
        rows = {"input": (x, x), "target": (y, y), "output": (outputs, y)}
        for axes, (name, (values, scale)) in zip(block.subplots(3), rows.items(), strict=True):
            shape = images.picture_shape(result) if values.shape[1] == x.shape[1] else None
            pictures = images.as_pictures(values[start : start + PATTERNS_A_ROW], shape)
            picture = images.mosaic(pictures, PATTERNS_A_ROW)
            images.show(axes, picture, _greys_with_tinted_gaps(), scale.min(), scale.max())
            axes.set(xticks=[], yticks=[], frame_on=False)
            axes.set_ylabel(name, rotation=0, ha="right", va="center")
        if start // PATTERNS_A_ROW < len(captions):
            block.suptitle(captions[start // PATTERNS_A_ROW], fontsize=10)


def _greys_with_tinted_gaps() -> Any:
    import matplotlib

    return matplotlib.colormaps["Greys"].with_extremes(bad="#cfe3f0")


def sensitivities(networks: hookprop.Networks, x: Any) -> Any:
    """How far each output moves when one input goes from its lowest to its highest value.

    The mean over the rows of `x`, as (seeds, inputs, outputs).
    """
    matrix = np.empty((len(networks.biases[0]), networks.sizes[0], networks.sizes[-1]))
    for pixel in range(x.shape[1]):
        pair = np.stack([x, x])
        pair[0, :, pixel], pair[1, :, pixel] = x[:, pixel].min(), x[:, pixel].max()
        low, high = np.split(networks.predict(pair.reshape(-1, x.shape[1])), 2, axis=1)
        matrix[:, pixel] = (high - low).mean(axis=1).reshape(len(matrix), -1)
    return matrix


def sensitivity(
    figure: Figure, result: hookprop.Result, x: Any = None, seed: int | None = None, title: str = ""
) -> None:
    """How much each input moves each output. A diagonal means copying."""
    figure.set_size_inches(5.6, 4.8)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x = shown.inputs(x, 200 if x is None else len(x))
    with np.errstate(all="ignore"):  # Weights on their way to diverging overflow the outputs.
        matrix = finite(sensitivities(shown.network, x)[0])
    axes, limit = figure.subplots(), max(1.0, largest(matrix))
    image = axes.imshow(matrix, SIGNED, vmin=-limit, vmax=limit, aspect="auto")
    axes.set(xlabel="output", ylabel="input")
    axes.locator_params(integer=True)
    figure.colorbar(image, label="change in the output from the input's least to its most")


def _has_patterns(networks: hookprop.Networks) -> bool:
    is_flat = len(networks.input_shape) == 1 and not takes_tokens(networks)
    has_pixels = (is_flat and networks.sizes[0] >= 9) or images.takes_pictures(networks)
    return has_pixels and not answers_tokens(networks)


VISUALIZERS = [
    hookprop.Visualizer(pattern_grid, fits=_has_patterns),
    hookprop.Visualizer(
        sensitivity, fits=lambda r: r.sizes[0] <= MOST_SENSITIVE_INPUTS and not takes_tokens(r)
    ),
]
