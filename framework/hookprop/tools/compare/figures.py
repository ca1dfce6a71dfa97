"""The figures of a comparison. A candidate has the same colour and marker in all of them."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hookprop import Spread
from hookprop.tools.compare.analysis import OVERALL, Analysis
from hookprop.tools.compare.search import FIRST, RATES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from hookprop.tools.compare.tasks import Task

MARKERS = "osD^vP*"


def _look(analysis: Analysis, candidate: str) -> dict[str, Any]:
    index = analysis.candidates.index(candidate)
    return {"color": f"C{index}", "marker": MARKERS[index % len(MARKERS)], "markersize": 4.5}


def _legend(figure: Figure, analysis: Analysis, names: Sequence[str], prefix: str = "") -> None:
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], **_look(analysis, name)) for name in names]
    labels = [textwrap.fill(f" {prefix}{name}", 24) for name in names]
    figure.legend(handles, labels, loc="outside right center")


def _rows(figure: Figure, analysis: Analysis, names: Sequence[str]) -> tuple[Axes, Any]:
    """Axes with a row for each task, and the height of each (task, candidate) on them."""
    scopes = list(analysis.scopes)[len(analysis.tasks) == 1 :]
    figure.set_size_inches(7.5, 1.5 + len(scopes) * (0.15 + 0.12 * len(names)))
    axes = figure.subplots()
    axes.set_yticks(range(len(scopes)), [textwrap.fill(scope, 24) for scope in scopes])
    axes.set_ylim(len(scopes) - 0.5, -0.5)
    if scopes[0] == OVERALL:
        axes.axhspan(-0.5, 0.5, color="0.94", zorder=0)
    offsets = (np.arange(len(names)) - (len(names) - 1) / 2) * 0.75 / len(names)
    heights = {
        (scope, name): row + offset
        for row, scope in enumerate(scopes)
        for name, offset in zip(names, offsets, strict=True)
    }
    return axes, heights


def differences(figure: Figure, analysis: Analysis) -> None:
    first, *others = analysis.candidates
    axes, heights = _rows(figure, analysis, others)
    axes.axvline(0, color="0.4", linewidth=0.8)
    for each in analysis.contrasts:
        if (found := each.difference) and (each.task, each.baseline) in heights:
            y, look = heights[each.task, each.baseline], _look(analysis, each.baseline)
            axes.plot([found.low, found.high], [y, y], color=look["color"])
            fill = "white" if found.verdict == "undecided" else look["color"]
            axes.plot(found.mean, y, markerfacecolor=fill, **look)
    axes.set_title(textwrap.fill(f"Right of the line, {first} is better", 60))
    axes.set_xlabel(
        "difference in mean skill (points); hollow: undecided\n95% intervals, corrected"
    )
    _legend(figure, analysis, others, "against ")


def _panels(figure: Figure, analysis: Analysis, title: str) -> Iterator[tuple[Axes, Task, str]]:
    """A panel for each task, given once for each candidate that finished on it."""
    columns = min(3, len(analysis.tasks))
    rows = math.ceil(len(analysis.tasks) / columns)
    figure.set_size_inches(max(7, 2.8 * columns + 1.4), max(3.5, 2.3 * rows + 0.4))
    figure.suptitle(title)
    _legend(figure, analysis, analysis.candidates)
    for index, task in enumerate(analysis.tasks, 1):
        axes = figure.add_subplot(rows, columns, index, title=textwrap.fill(task.name, 30))
        for candidate in analysis.candidates:
            if analysis.is_complete([task], candidate):
                yield axes, task, candidate


def skill(figure: Figure, analysis: Analysis) -> None:
    """Each task has a scale of its own, since tasks differ far more than candidates do."""
    scores = {(each.task, each.candidate): each for each in analysis.scores}
    title = "Skill on the test rows: the interquartile mean and its 95% interval"
    for axes, task, candidate in _panels(figure, analysis, title):
        score, look = scores[task.name, candidate], _look(analysis, candidate)
        x = analysis.candidates.index(candidate)
        axes.plot([x, x], [score.skill_low, score.skill_high], color=look["color"])
        axes.plot(x, score.skill, **look)
        axes.set(xticks=[], xlim=(-0.6, len(analysis.candidates) - 0.4), ylabel="skill")
        axes.grid(axis="y", color="0.9")


def learning_curves(figure: Figure, analysis: Analysis) -> None:
    """A curve ends when a plugin first stops a seed. Diverged seeds rank last."""
    title = "Validation error of the final runs: the median and the middle half of seeds"
    for axes, task, candidate in _panels(figure, analysis, title):
        errors = analysis.runs[task.name, candidate]["curve"]
        levels = np.array([Spread.median_of(errors), *Spread.bounds(errors, percent=50)])
        is_measured = np.isfinite(levels) & ~np.isnan(errors).any(axis=0)
        median, low, high = np.where(is_measured, levels, np.nan)
        epochs, look = np.arange(1, task.epochs + 1), _look(analysis, candidate)
        axes.plot(epochs, median, markevery=np.flatnonzero(is_measured[0])[-1:].tolist(), **look)
        axes.fill_between(epochs, low, high, color=look["color"], alpha=0.15, linewidth=0)
        axes.set(xlabel="epoch", ylabel=task.metric)
        axes.locator_params(axis="x", integer=True, nbins=5)
        least, most = axes.dataLim.intervaly
        axes.set_yscale("log" if 0 < 8 * least < most else "linear")


def learning_rates(figure: Figure, analysis: Analysis) -> None:
    title = "Mean validation skill at the rates that every search tried"
    for axes, task, candidate in _panels(figure, analysis, title):
        means = analysis.skill_by_rate(task, candidate).mean(axis=0)
        axes.plot(RATES[FIRST], means, **_look(analysis, candidate))
        axes.set(xlabel="learning rate", ylabel="skill", xscale="log")
