"""The figures of a comparison. Candidates are named on an axis, so that any number is legible."""

from __future__ import annotations

import itertools
import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hookprop import Array, Spread
from hookprop.tools.compare.analysis import Analysis
from hookprop.tools.compare.rates import FIRST, RATES
from hookprop.tools.compare.tasks import OVERALL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = "osD^vP*"  # One for each curve that is named. Any further curves are grey.
LONGEST_NAME, MOST_COLUMNS = 44, 6
VERDICT_LOOKS = {
    "better": {"color": "C0", "marker": ">"},
    "worse": {"color": "C1", "marker": "<"},
    "undecided": {"color": "0.35", "marker": "o", "markerfacecolor": "white"},
}


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _scopes(analysis: Analysis) -> list[str]:
    return list(analysis.scopes)[len(analysis.tasks) == 1 :]


def _panels(figure: Figure, scopes: Sequence[str], names: Sequence[str]) -> dict[str, Axes]:
    """A panel for each scope, with a row for each name."""
    rows = math.ceil(len(scopes) / MOST_COLUMNS)
    columns, margin = math.ceil(len(scopes) / rows), 0.4 + 0.075 * max(map(len, names))
    size = max(6.5, margin + 1.55 * columns), 1 + rows * (0.8 + 0.19 * len(names))
    figure.set_size_inches(*size)
    panels = {}
    for index, scope in enumerate(scopes):
        axes = panels[scope] = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(textwrap.fill(scope, 20), fontsize=10)
        labels = [] if index % columns else names  # Ticks are slow to make, even without labels.
        axes.set_yticks(range(len(labels)), labels)
        axes.set_ylim(len(names) - 0.5, -0.5)
        axes.tick_params(labelsize=9, axis="both")
        axes.tick_params(axis="y", length=0)
    return panels


def _dot_panels(figure: Figure, analysis: Analysis, names: Sequence[str]) -> dict[str, Axes]:
    panels = _panels(figure, _scopes(analysis), names)
    for scope, axes in panels.items():
        axes.set_facecolor("0.96" if scope == OVERALL else "white")
        across = axes.get_yaxis_transform()
        axes.hlines(range(len(names)), 0, 1, color="0.9", linewidth=0.8, transform=across, zorder=0)
        axes.locator_params(axis="x", nbins=3)
    return panels


def _dots(axes: Axes, dots: Array, is_shown: Array, **look: Any) -> None:
    """Each row of `dots` is a value and the two ends of its interval."""
    rows = np.flatnonzero(is_shown)
    values, lows, highs = dots[rows].T
    axes.hlines(rows, lows, highs, color=look["color"])
    axes.plot(values, rows, linestyle="none", markersize=4.5, **look)


def _zoom(axes: Axes, dots: Array, focus: float) -> None:
    """Among many, leave out the far-flung few, and write their values at the edge.

    The `focus` stays in view.
    """
    values = dots[:, 0]
    if np.isfinite(values).sum() <= len(MARKERS):
        return
    distances = abs(values - focus)
    lower, upper = np.nanpercentile(distances, [25, 75])
    is_near = distances <= upper + (upper - lower)
    if is_near.all() or lower == upper:
        return
    left, right = min(focus, np.nanmin(dots[is_near])), max(focus, np.nanmax(dots[is_near]))
    left, right = axes.set_xlim(left - 0.05 * (right - left), right + 0.05 * (right - left))
    look: dict[str, Any] = {"fontsize": 7.5, "color": "0.35", "va": "center"}
    look["bbox"] = {"facecolor": axes.get_facecolor(), "edgecolor": "none", "pad": 0.5}
    look["transform"] = axes.get_yaxis_transform()
    for row, value in enumerate(values):
        if value < left:
            axes.text(0.01, row, f"← {value:.1f}", ha="left", **look)
        elif value > right:
            axes.text(0.99, row, f"{value:.1f} →", ha="right", **look)


def differences(figure: Figure, analysis: Analysis) -> None:
    proposals, rank = analysis.plan.proposals, analysis.ranking.index
    pairs = sorted(
        {(each.candidate, each.baseline) for each in analysis.contrasts},
        key=lambda pair: (rank(pair[0]), rank(pair[1])),
    )
    is_one = len(proposals) == 1
    names = [_short(b) if is_one else f"{_short(a)} − {_short(b)}" for a, b in pairs]
    found = {(each.task, each.candidate, each.baseline): each for each in analysis.contrasts}
    for scope, axes in _dot_panels(figure, analysis, names).items():
        axes.axvline(0, color="0.4", linewidth=0.8)
        dots = np.full((len(pairs), 3), np.nan)
        for row, pair in enumerate(pairs):
            if each := found[scope, *pair].difference:
                dots[row] = each.difference, each.low, each.high
        verdicts = np.array([found[scope, *pair].verdict for pair in pairs])
        for verdict, look in VERDICT_LOOKS.items():
            _dots(axes, dots, verdicts == verdict, **look)
        _zoom(axes, dots, focus=0)
    who = _short(proposals[0].name) if is_one else "the first of the pair"
    figure.suptitle(f"Right of the line, {who} is better")
    figure.supxlabel(
        "difference in typical skill (points), with corrected 95% intervals; hollow: undecided",
        fontsize=10,
    )


def skill(figure: Figure, analysis: Analysis) -> None:
    """Each task has a scale of its own, since tasks differ far more than candidates do."""
    names = analysis.ranking
    is_proposal = np.isin(names, [each.name for each in analysis.plan.proposals])
    for scope, axes in _dot_panels(figure, analysis, list(map(_short, names))).items():
        dots = np.full((len(names), 3), np.nan)
        for row, name in enumerate(names):
            if score := analysis.scores.get((scope, name)):
                dots[row] = score.skill, score.skill_low, score.skill_high
        _dots(axes, dots, is_proposal, color="C0", marker="o")
        _dots(axes, dots, ~is_proposal, color="0.25", marker="o")
        _zoom(axes, dots, focus=np.fmax.reduce(dots[:, 0]))
    figure.suptitle("Typical skill on the test rows, and its 95% interval")
    figure.supxlabel("skill (100: no error; 0: the trivial answer)", fontsize=10)


def learning_rates(figure: Figure, analysis: Analysis) -> None:
    names, rates = analysis.ranking, RATES[FIRST]
    panels = _panels(figure, [task.name for task in analysis.tasks], list(map(_short, names)))
    for task in analysis.tasks:
        axes, skills = panels[task.name], np.full((len(names), len(rates)), np.nan)
        for name in analysis.complete([task]):
            skills[names.index(name)] = analysis.skill_by_rate(task, name)
        best = max(1, np.nan_to_num(skills).max())
        axes.imshow(skills, cmap="Blues", vmin=0.6 * best, vmax=1.1 * best, aspect="auto")
        axes.set_xticks(range(len(rates)), [f"{rate:.1g}"[1:] for rate in rates], fontsize=7.5)
        for row, column in np.argwhere(np.isfinite(skills)).tolist():
            value = skills[row, column]
            text, colour = f"{value:z.0f}", "white" if value > 0.88 * best else "black"
            number = axes.text(column, row, text, ha="center", va="center", color=colour, size=7.5)
            number.set_in_layout(False)  # It lies inside, and measuring it takes time.
    figure.suptitle("Mean validation skill at the rates that every search tried")
    figure.supxlabel("learning rate", fontsize=10)


def _curve_looks(analysis: Analysis) -> dict[str, dict[str, Any]]:
    """For the best proposals and the best baselines in turn, as far as the markers go."""
    proposals = {each.name for each in analysis.plan.proposals}
    sides = [[n for n in analysis.ranking if (n in proposals) == side] for side in (True, False)]
    named = filter(None, itertools.chain(*itertools.zip_longest(*sides)))
    return {
        name: {"color": f"C{index}", "marker": marker, "markersize": 4.5}
        for index, (name, marker) in enumerate(zip(named, MARKERS, strict=False))
    }


def _curve(axes: Axes, errors: Any, look: dict[str, Any] | None) -> None:
    """It ends when a plugin first stops a seed. Diverged seeds rank last."""
    levels = np.array([Spread.median_of(errors), *Spread.bounds(errors, percent=50)])
    is_measured = np.isfinite(levels) & ~np.isnan(errors).any(axis=0)
    median, low, high = np.where(is_measured, levels, np.nan)
    epochs = np.arange(1, len(median) + 1)
    if look is None:
        axes.plot(epochs, median, color="0.8", linewidth=0.7, zorder=0)
    else:
        axes.plot(epochs, median, markevery=np.flatnonzero(is_measured[0])[-1:].tolist(), **look)
        axes.fill_between(epochs, low, high, color=look["color"], alpha=0.15, linewidth=0)


def learning_curves(figure: Figure, analysis: Analysis) -> None:
    from matplotlib.lines import Line2D

    columns, looks = min(3, len(analysis.tasks)), _curve_looks(analysis)
    rows = math.ceil(len(analysis.tasks) / columns)
    figure.set_size_inches(max(7, 2.8 * columns + 1.4), max(3.5, 2.3 * rows + 0.4))
    figure.suptitle("Validation error of the final runs: the median and the middle half of seeds")
    for index, task in enumerate(analysis.tasks, 1):
        axes = figure.add_subplot(rows, columns, index, title=textwrap.fill(task.name, 30))
        for name in analysis.complete([task]):
            _curve(axes, analysis.runs[task.name, name]["curve"], looks.get(name))
        axes.set(xlabel="epoch", ylabel=task.metric)
        axes.locator_params(axis="x", integer=True, nbins=5)
        least, most = axes.dataLim.intervaly
        axes.set_yscale("log" if 0 < 8 * least < most else "linear")
    # Matplotlib hides a label that starts with an underscore, so each starts with a space.
    legend = {textwrap.fill(f" {name}", 24): look for name, look in looks.items()}
    if others := len(analysis.candidates) - len(looks):
        legend[f" {others} more"] = {"color": "0.8"}
    handles = [Line2D([], [], **look) for look in legend.values()]
    figure.legend(handles, list(legend), loc="outside right center")
