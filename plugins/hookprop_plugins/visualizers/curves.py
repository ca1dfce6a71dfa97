"""Learning curves: the median seed, in bands that hold the others."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers.common import footnote

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Panels = Mapping[str, Mapping[str, str] | Sequence[str]]
MOST_POINTS, MOST_SINGLE_SEEDS = 400, 100
BANDS, SINGLE_SEEDS = "_bands", "_single seeds"  # The underscore keeps a label out of legends.
KEYS = {
    BANDS: "Line: the median seed. Bands: the middle 50% and 90% of seeds.",
    SINGLE_SEEDS: f"Thin lines: single seeds (at most {MOST_SINGLE_SEEDS}), "
    "once some have stopped.",
}


def draw_band(
    axes: Axes, curves: Any, label: str | None = None, x: Any = None, **line: Any
) -> None:
    """The median and bands of `curves`, (seeds, points), wherever every seed has a value.

    NaN is no value: the seeds that still have one are no fair sample, so each is drawn singly.
    An infinite value has its rank, and is not drawn.
    """
    x = np.arange(1, curves.shape[1] + 1) if x is None else np.asarray(x)
    is_measured = ~np.isnan(curves).all(axis=0)
    x, curves = x[is_measured], curves[:, is_measured]
    is_complete = ~np.isnan(curves).any(axis=0)

    def drawable(level: Any) -> Any:
        return np.where(is_complete & np.isfinite(level), level, np.nan)

    median = drawable(hookprop.Spread.median_of(curves))
    marker = "o" if np.isfinite(median).sum() == 1 else ""
    colour = axes.plot(x, median, label=label, marker=marker, **line)[0].get_color()
    if len(curves) == 1:
        return
    for percent in (90, 50):
        low, high = map(drawable, hookprop.Spread.bounds(curves, percent))
        axes.fill_between(x, low, high, color=colour, alpha=0.16, lw=0, label=BANDS)
    if np.isnan(median).any():
        start = max(np.isnan(median).argmax() - 1, 0)
        singles = curves[:MOST_SINGLE_SEEDS, start:].T
        axes.plot(x[start:], singles, color=colour, lw=0.5, alpha=0.5, label=SINGLE_SEEDS)


def explain_bands(figure: Figure, *more: str) -> None:
    """A footnote with the key to what `draw_band` has drawn in this figure, and any more lines."""
    drawn = {each.get_label() for axes in figure.axes for each in (*axes.lines, *axes.collections)}
    footnote(figure, *(key for label, key in KEYS.items() if label in drawn), *more)


def _epochs_to_draw(result: hookprop.Result, name: str, spacing: Callable[..., Any]) -> Any:
    """Some of those in which the metric was recorded, with the last one of each single seed."""
    recorded = np.flatnonzero(~np.isnan(result.history[name]).all(axis=0)) + 1
    if len(recorded) <= MOST_POINTS:
        return recorded
    spaced = recorded[spacing(1, len(recorded), MOST_POINTS).round().astype(int) - 1]
    return np.union1d(spaced, np.intersect1d(recorded, result.epochs_run[:MOST_SINGLE_SEEDS]))


def _curves(result: hookprop.Result, name: str, epochs: Any) -> Any:
    """From its end on, a diverged seed ranks last, in the metrics whose worse side is known."""
    values = result.history[name][:, epochs - 1]
    worst = {"loss": np.inf, "accuracy": -np.inf}.get(name.removeprefix("val_"), np.nan)
    has_ended = np.isnan(values) | (epochs > result.epochs_run[:, None])
    return np.where(result.diverged[:, None] & has_ended, worst, values)


def _labelled(metrics: Mapping[str, str] | Sequence[str]) -> Mapping[str, str]:
    names = [metrics] if isinstance(metrics, str) else metrics
    return names if isinstance(names, Mapping) else {name: name for name in names}


def _panels(
    history: Mapping[str, Any], asked: Panels | Sequence[str]
) -> dict[str, Mapping[str, str]]:
    """For each axis label, the metrics by their labels in the legend."""
    if not isinstance(asked, Mapping):
        asked = {
            name.replace("_", " "): {"training": name, "validation": f"val_{name}"}
            if f"val_{name}" in history
            else [name]
            for name in _labelled(asked)
        }
    panels = {label: _labelled(metrics) for label, metrics in asked.items()}
    for name in (n for named in panels.values() for n in named.values() if n not in history):
        raise hookprop.HookpropError(
            f"This run has no metric {name!r}. Choose from: {', '.join(history)}."
        )
    return panels


def learning_curves(
    figure: Figure,
    result: hookprop.Result,
    panels: Panels | Sequence[str] | None = None,
    unit: str = "epoch",
    title: str = "Learning curves",
) -> None:
    """Loss and metrics over training: the median seed, with bands for the others.

    `panels` lists metrics, or maps each axis label to its metrics or to {legend label: metric}.
    """
    history = result.history
    panels = _panels(history, panels or [n for n in history if not n.startswith("val_")][:4])
    count = history["loss"].shape[1]
    # Where most seeds stop early and a few go on and on, a linear axis would show only the few.
    has_long_tail = count > 5 * np.median(result.epochs_run)
    spacing = np.geomspace if has_long_tail else np.linspace
    figure.set_size_inches(min(4.6 * len(panels) + 0.4, 14), 3.8)
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (label, named) in zip(grid, panels.items(), strict=True):
        for legend, name in named.items():
            epochs = _epochs_to_draw(result, name, spacing)
            draw_band(axes, _curves(result, name, epochs), legend, epochs)
        axes.set(xlabel=unit, ylabel=label, xscale="log" if has_long_tail else "linear")
        if not has_long_tail:
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        low, high = axes.dataLim.intervaly
        if "loss" in named.values() and 0 < 30 * low < high:
            axes.set_yscale("log")
        if len(named) > 1:  # Above the panel, where it can hide no curve.
            axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, borderaxespad=0)
    diverged = result.diverged.sum()
    note = f"Diverged, and ranked last from then on: {diverged} of {len(result.seeds)}."
    explain_bands(figure, note if diverged else "")
    figure.suptitle(title)


def _has_curves(result: hookprop.Result) -> bool:
    """A single epoch at a rate of 0 only tries out the weights that were given."""
    epochs = result.epochs_run.max()
    return bool(epochs > 1 or (epochs == 1 and np.any(result.options["lr"])))


VISUALIZERS = [hookprop.Visualizer(learning_curves, fits=_has_curves)]
