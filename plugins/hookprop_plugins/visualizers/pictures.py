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
    part_of,
    short_names,
    shortened,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ACROSS, SCORES_SHOWN = 6, 3
MOST_ROWS, MOST_EXAMPLES, MOST_UNITS, MOST_LAYERS = 10_000, 10, 32, 5


def _in_turns(labels: Any, most: int) -> Any:
    """Positions that take one row of each class, then a second of each, and so on."""
    order = np.argsort(labels, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(turn, kind="stable")][:most]


def answers(
    figure: Figure,
    result: hookprop.Result,
    x: Any = None,
    y: Any = None,
    classes: Sequence[str] = (),
    seed: int | None = None,
    title: str = "",
) -> None:
    """Pictures with their highest scores: a line of right answers, and a line of wrong ones."""
    figure.set_size_inches(8, 4.9)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y, which = shown.judged_on(x, y)
    x, y = (rows[evenly(len(rows), MOST_ROWS)] for rows in (x, y))
    outputs, truth = shown.outputs(x), rules.true_classes(y)
    scores, is_right = (
        rules.class_scores(result, outputs),
        rules.chosen_classes(result, outputs) == truth,
    )
    classes = shown.names("classes", classes)
    names = [name[:11] for name in short_names(classes, rules.class_count(result))]
    pictures, axes = images.as_pictures(x, images.picture_shape(result)), figure.subplots()
    height, width = np.divide(pictures.shape[1:3], max(pictures.shape[1:3]))
    for top, kind, mask in ((0, "right", is_right), (1.85, "wrong", ~is_right)):
        axes.text(0, top - 0.08, f"{mask.sum():,} {kind}", weight="bold")
        rows = np.flatnonzero(mask)[_in_turns(truth[mask], ACROSS)]
        for left, row in zip(1.12 * np.arange(len(rows)), rows, strict=True):
            frame = (left, left + width, top + 1, top + 1 - height)
            images.show(axes, pictures[row], "gray", x.min(), x.max(), extent=frame)
            for line, each in enumerate(np.argsort(-scores[row])[:SCORES_SHOWN]):
                style: dict[str, Any] = {"fontsize": 9, "in_layout": False}
                style["weight"] = "bold" if each == truth[row] else "normal"
                level = top + 1.16 + 0.15 * line
                axes.text(left, level, names[each], **style)
                axes.text(left + 1, level, f"{scores[row, each]:.2f}", ha="right", **style)
    axes.set(xlim=(0, 1.12 * ACROSS - 0.12), ylim=(3.4, -0.25))
    axes.set_axis_off()
    shown.footnote(
        f"Of {len(x):,} {which}. The true class is in bold, if among the highest scores."
    )


def _heading(networks: hookprop.Networks, layer: int) -> str:
    if networks.is_dense:
        return f"layer {layer + 1}, {networks.activations[layer].name}"
    return f"{layer}, {shortened(structure.layer_names(networks)[layer], 14)}"


def signal_flow(
    figure: Figure,
    result: hookprop.Result,
    x: Any = None,
    y: Any = None,
    classes: Sequence[str] = (),
    seed: int | None = None,
    title: str = "",
) -> None:
    """A picture of each class, and the activations that it causes in one layer after another."""
    figure.set_size_inches(9, 4.4)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y, _ = shown.judged_on(x, y)
    x = x[_in_turns(rules.true_classes(y), MOST_EXAMPLES)]
    signals, layers = shown.signals(x)[1], evenly(len(result.activations), MOST_LAYERS)
    units = [evenly(result.sizes[layer + 1], MOST_UNITS) for layer in layers]
    widths = [1, *(max(len(each), 6) for each in units)]
    figure.set_figwidth(min(1.5 + 0.19 * sum(widths), 13) + 1)
    first, *others = figure.subplots(
        1, len(widths), width_ratios=[0.045 * sum(widths), *widths[1:]]
    )
    column = images.mosaic(images.as_pictures(x, images.picture_shape(result)), 1)
    images.show(first, column, "gray", x.min(), x.max())
    first.set_title("input", fontsize=10, y=1)
    for axes, layer, each in zip(others, layers, units, strict=True):
        values = signals[layer][:, each]
        limit = largest(values)
        axes.imshow(values, SIGNED, vmin=-limit, vmax=limit, aspect="auto")
        axes.hlines(np.arange(len(x) - 1) + 0.5, -0.5, len(each) - 0.5, "white", lw=2)
        axes.set_title(f"→ {_heading(result, layer)}", fontsize=10, y=1)
        count = part_of(result.sizes[layer + 1], MOST_UNITS, "units")
        axes.set_xlabel(f"{count}, up to {limit:.3g}", fontsize=9)
    for axes in figure.axes:
        axes.set(xticks=[], yticks=[], frame_on=False)
    if 1 < result.sizes[-1] <= MOST_EXAMPLES:
        names = short_names(shown.names("classes", classes), result.sizes[-1])
        others[-1].set_xticks(units[-1], names, rotation=90 * (max(map(len, names)) > 2))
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
