"""A classifier of pictures at work: its answers, and the signal on its way to them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers import classes as rules
from hookprop_plugins.visualizers import images, structure
from hookprop_plugins.visualizers.common import (
    SIGNED,
    Seed,
    evenly,
    largest,
    name_ticks,
    part_of,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ACROSS, SCORES_SHOWN = 6, 3
MOST_ROWS, MOST_EXAMPLES, MOST_UNITS, MOST_LAYERS = 10_000, 10, 36, 5


def _write_scores(
    axes: Axes, corner: tuple[float, float], scores: Any, names: Sequence[str], truth: int
) -> None:
    """The highest scores. The true class is in bold, and takes the last line if it has none."""
    listed = np.argsort(-scores)[:SCORES_SHOWN]
    if truth not in listed:
        listed[-1] = truth
    for line, each in enumerate(listed):
        text, weight = f"{names[each]}: {scores[each]:.2f}", "bold" if each == truth else "normal"
        level = corner[1] + 0.15 * line
        axes.text(corner[0], level, text, fontsize=9, weight=weight, in_layout=False)


def answers(
    figure: Figure,
    result: hookprop.Result,
    x: Any = None,
    y: Any = None,
    classes: Sequence[str] = (),
    seed: int | None = None,
    title: str = "Right and wrong answers",
) -> None:
    """Pictures with their highest scores: a line of right answers, and a line of wrong ones."""
    rules.require_classes(result)
    figure.set_size_inches(8, 4.9)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y, which = shown.judged_on(x, y)
    x, y = (rows[evenly(len(rows), MOST_ROWS)] for rows in (x, y))
    outputs, truth = shown.outputs(x), rules.true_classes(y)
    scores = rules.class_scores(result, outputs)
    is_right = rules.chosen_classes(result, outputs) == truth
    names = shown.class_names(classes, 10)
    pictures, axes = images.as_pictures(x, images.picture_shape(result)), figure.subplots()
    height, width = np.divide(pictures.shape[1:3], max(pictures.shape[1:3]))
    greys, low, high = images.greys_for(x), x.min(), x.max()
    for top, kind, mask in ((0, "right", is_right), (1.85, "wrong", ~is_right)):
        axes.text(0, top - 0.08, f"{mask.sum():,} {kind}", weight="bold")
        rows = np.flatnonzero(mask)[rules.in_turns(truth[mask], ACROSS)]
        for left, row in zip(1.12 * np.arange(len(rows)), rows, strict=True):
            frame = (left, left + width, top + 1, top + 1 - height)
            images.show(axes, pictures[row], greys, low, high, extent=frame)
            images.outline(axes, left, top + 1 - height, width, height)
            _write_scores(axes, (left, top + 1.16), scores[row], names, truth[row])
    axes.set(xlim=(0, 1.12 * ACROSS - 0.12), ylim=(3.4, -0.25))
    axes.set_axis_off()
    shown.footnote(
        f"Of {len(x):,} {which}. Below each: the highest scores, and the true class in bold."
    )


def _changing_layers(signals: Sequence[Any]) -> Any:
    """Some of the layers, but none that only hands on the values before it, as `flatten` does."""
    layers = [
        place
        for place, values in enumerate(signals)
        if place in (0, len(signals) - 1) or not np.array_equal(values, signals[place - 1])
    ]
    return np.array(layers)[evenly(len(layers), MOST_LAYERS)]


def signal_flow(
    figure: Figure,
    result: hookprop.Result,
    x: Any = None,
    y: Any = None,
    classes: Sequence[str] = (),
    seed: int | None = None,
    title: str = "From a picture to its answer, layer by layer",
) -> None:
    """A picture of each class, and the activations that it causes in one layer after another."""
    rules.require_classes(result)
    figure.set_size_inches(9, 4.4)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y, _ = shown.judged_on(x, y)
    rows = rules.in_turns(rules.true_classes(y), MOST_EXAMPLES)
    x, truth = x[rows], rules.true_classes(y[rows])
    layers = _changing_layers(signals := shown.signals(x)[1])
    units = [evenly(result.sizes[layer + 1], MOST_UNITS) for layer in layers]
    widths = [max(len(each), 12) for each in units]
    figure.set_size_inches(inches := min(3 + 0.15 * sum(widths), 14), 4.8)
    first, *others = figure.subplots(
        1, len(widths) + 1, width_ratios=[0.45 / inches * sum(widths), *widths]
    )
    tiles = images.Tiles(images.as_pictures(x, images.picture_shape(result)), 1)
    tiles.draw(first, images.greys_for(x), x.min(), x.max())
    first.set_axis_on()
    first.set_title("input", fontsize=10)
    for axes, layer, each in zip(others, layers, units, strict=True):
        values = signals[layer][:, each]
        limit = largest(values)
        axes.imshow(values, SIGNED, vmin=-limit, vmax=limit, aspect="auto")
        axes.hlines(np.arange(len(x) - 1) + 0.5, -0.5, len(each) - 0.5, "white", lw=2)
        axes.set_title(f"→ {structure.layer_heading(result, layer)}", fontsize=10)
        count = part_of(result.sizes[layer + 1], MOST_UNITS, "units")
        axes.set_xlabel(f"{count}\ndarkest: {limit:.3g}", fontsize=9)
    for axes in figure.axes:
        axes.set(xticks=[], yticks=[], frame_on=False)
        axes.tick_params(length=0)
    names = shown.class_names(classes)
    middles = (np.arange(len(x)) + 0.5) * tiles.height / len(x)
    name_ticks(first.yaxis, middles, [names[each] for each in truth])
    first.set_ylabel("true class")
    outputs = names[-result.sizes[-1] :]
    name_ticks(others[-1].xaxis, range(len(units[-1])), [outputs[u] for u in units[-1]], widths[-1])
    shown.footnote(
        "Each line follows one picture. Blue is positive, white is zero, red is negative."
    )


def classifies_pictures(result: hookprop.Result) -> bool:
    has_one_answer = not structure.answers_tokens(result)
    return images.takes_pictures(result) and has_one_answer and rules.classifies(result)


VISUALIZERS = [
    hookprop.Visualizer(answers, fits=classifies_pictures),
    hookprop.Visualizer(signal_flow, fits=classifies_pictures),
]
