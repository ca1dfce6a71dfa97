"""The weights themselves, as squares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers.common import (
    NEGATIVE,
    POSITIVE,
    Seed,
    evenly,
    largest,
    part_of,
    shortened,
)
from hookprop_plugins.visualizers.structure import biases_of, matrices

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_UNITS, ACROSS = 36, 4
CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) / 2


def _squares(axes: Axes, values: Any, heights: Any) -> None:
    """One path for all squares of a sign draws many times faster than a patch for each."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    centres = np.stack(np.meshgrid(np.arange(values.shape[1]), heights), axis=-1)
    sides = 0.92 * np.sqrt(np.abs(values) / largest(values))
    squares = centres[..., None, :] + sides[..., None, None] * CORNERS
    for colour, which in ((POSITIVE, values > 0), (NEGATIVE, values < 0)):
        path = Path.make_compound_path_from_polys(squares[which])
        axes.add_artist(PathPatch(path, fc=colour, lw=0, snap=False)).set_in_layout(False)


def _panel(axes: Axes, name: str, weights: Any, biases: Any, sides: Sequence[str]) -> None:
    """`sides` says what the rows and the columns are. The biases, if any, are a last row."""
    inputs, units = (evenly(size, MOST_UNITS) for size in weights.shape)
    values, heights = weights[np.ix_(inputs, units)], [*np.arange(len(inputs), dtype=float)]
    axes.set_yticks([])
    if biases is not None:
        values, heights = np.vstack([values, biases[0, units]]), [*heights, len(inputs) + 0.3]
        axes.axhline(heights[-1] - 0.65, color="0.7", lw=0.6)
        axes.set_yticks(heights[-1:], ["bias"], fontsize=8)
    _squares(axes, values, heights)
    axes.set(xlim=(-0.6, len(units) - 0.4), ylim=(heights[-1] + 0.6, -0.6), aspect="equal")
    axes.set(xticks=[], facecolor="0.96", xlabel=part_of(weights.shape[1], MOST_UNITS, sides[1]))
    clears_bias = biases is not None and len(inputs) > len(units) / 2 + 1
    axes.set_ylabel(part_of(len(weights), MOST_UNITS, sides[0]), labelpad=-16 * clears_bias)
    axes.set_title(f"{name}, largest {np.abs(values).max():.2g}", fontsize=10, y=1)
    axes.spines[:].set_visible(False)


def hinton(
    figure: Figure,
    result: hookprop.Networks,
    seed: int | None = None,
    title: str = "",
    parameters: Sequence[str] = (),
) -> None:
    """Each weight as a square: its area is the size, and its colour the sign."""
    names, by_layer = list(matrices(result)), result.is_dense and not parameters
    chosen = [parameters] if isinstance(parameters, str) else list(parameters)
    for name in (name for name in chosen if name not in result.parameters):
        known = ", ".join(result.parameters)
        raise hookprop.HookpropError(f"There is no parameter {name!r}. Choose from {known}.")
    chosen = chosen or [names[i] for i in evenly(len(names), ACROSS if by_layer else 2 * ACROSS)]
    lines = math.ceil(len(chosen) / ACROSS)
    across = math.ceil(len(chosen) / lines)
    figure.set_size_inches(max(3.1 * across, 5.6), 1.4 + 3 * lines)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    for place, name in enumerate(chosen):
        array = shown.network.parameters[name]
        is_product = any(array is each for each in shown.network.weights)
        _panel(
            figure.add_subplot(lines, across, place + 1),
            f"layer {names.index(name) + 1}" if by_layer else shortened(name, 26),
            array[0].reshape(-1, *array.shape[1:][-1:] or (1,)),
            biases_of(shown.network, array),
            ("inputs", "units") if is_product else ("rows", "columns"),
        )
    leaves_some_out = not (by_layer or parameters) and len(chosen) < len(names)
    some = f"{len(chosen)} of {len(names)} matrices. " * leaves_some_out
    shown.footnote(
        f"{some}Area: a weight's size within its {'layer' if by_layer else 'panel'}. "
        "Blue is positive and red is negative."
    )


VISUALIZERS = [hookprop.Visualizer(hinton)]
