"""Answers against the truth, for classes and for numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers import classes as rules
from hookprop_plugins.visualizers.common import Seed, evenly, has_several_rows, name_ticks, strided
from hookprop_plugins.visualizers.structure import answers_tokens

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_CLASSES, MOST_NAMED, MOST_COUNTED, MOST_POINTS = 1000, 36, 16, 3000


def confusions(result: hookprop.Result, outputs: Any, y: Any) -> Any:
    """Counts by true class and answer. A last column, if there is one, holds the undecided."""
    count = rules.class_count(result)
    outputs, y = rules.by_answer(result, outputs), rules.by_answer(result, y)
    counts = np.zeros((count, count + 1), int)
    np.add.at(counts, (rules.true_classes(y), rules.chosen_classes(result, outputs)), 1)
    return counts if counts[:, rules.UNDECIDED].any() else counts[:, :-1]


def confusion_matrix(
    figure: Figure,
    result: hookprop.Result,
    x: Any = None,
    y: Any = None,
    classes: Sequence[str] = (),
    seed: int | None = None,
    title: str = "Which class is taken for which",
) -> None:
    """How often each class is taken for each other, on the validation rows if there are any."""
    rules.require_classes(result)
    figure.set_size_inches(5.8, 5)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y, which = shown.judged_on(x, y)
    counts = confusions(result, shown.outputs(x), y)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes = figure.subplots()
    image = axes.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    figure.colorbar(image, label="share of the true class", ticks=[0, 0.5, 1])
    names = [*shown.class_names(classes), "tie"]
    rows, columns = (strided(n, n if n <= MOST_NAMED + 1 else 10) for n in counts.shape)
    name_ticks(axes.xaxis, columns, [names[column] for column in columns])
    name_ticks(axes.yaxis, rows, [names[row] for row in rows])
    axes.set(xlabel="the network's answer", ylabel="true class")
    for row, column in np.argwhere(counts) if len(counts) <= MOST_COUNTED else ():
        colour = "white" if shares[row, column] > 0.55 else "black"
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 9, "in_layout": False}
        axes.text(column, row, f"{counts[row, column]}", color=colour, **style)
    right, total = np.trace(counts), counts.sum()
    if answers_tokens(result):
        which = f"tokens in {len(x):,} {which}"
    shown.footnote(f"Right on {right:,} of {total:,} {which} ({right / total:.1%}).")


def _outputs_by_target(axes: Axes, outputs: Any, targets: Any) -> None:
    """With two values of the target, dots would lie on top of each other."""
    levels = np.unique(targets)
    edges = np.histogram_bin_edges(np.r_[outputs[~np.isnan(outputs)], levels], 40)
    for level, colour in zip(levels, ("C0", "C1"), strict=True):
        counts = np.histogram(outputs[targets == level], edges)[0]
        axes.stairs(counts, edges, fill=True, color=colour, alpha=0.6, label=f"target {level:g}")
        axes.axvline(level, color=colour, lw=1, ls="--")
    axes.set(xlabel="output", ylabel="number of outputs")
    axes.legend(loc="upper center")


def predictions(
    figure: Figure,
    result: hookprop.Result,
    x: Any = None,
    y: Any = None,
    seed: int | None = None,
    title: str = "Outputs against their targets",
) -> None:
    """Outputs against their targets, on the validation rows if there are any."""
    figure.set_size_inches(5, 4.8)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y, which = shown.judged_on(x, y)
    rows = evenly(len(x), max(MOST_POINTS // y.shape[1], 1))
    axes, outputs, targets = figure.subplots(), shown.outputs(x[rows]).ravel(), y[rows].ravel()
    if len(np.unique(targets)) == 2:
        _outputs_by_target(axes, outputs, targets)
    else:
        axes.plot(targets, outputs, "o", ms=4, alpha=0.6, mew=0)
        axes.axline((float(y.min()),) * 2, slope=1, color="0.4", lw=1, ls="--")
        axes.set(xlabel="target", ylabel="output")
    shown.footnote(f"{len(rows):,} {which}. A perfect answer lies on a dashed line.")


def _has_confusions(result: hookprop.Result) -> bool:
    has_answers = has_several_rows(result) or answers_tokens(result)
    return has_answers and rules.class_count(result) <= MOST_CLASSES and rules.classifies(result)


VISUALIZERS = [
    hookprop.Visualizer(confusion_matrix, fits=_has_confusions),
    hookprop.Visualizer(predictions, fits=lambda result: not rules.classifies(result)),
]
