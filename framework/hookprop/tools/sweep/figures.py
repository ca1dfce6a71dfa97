"""One result of a sweep: a curve for one setting, a heat map for two, and otherwise dots."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop import Array, Spread

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_LABELS, MOST_WRITTEN_CELLS = 16, 120


def result_over_settings(
    figure: Figure, name: str, settings: Mapping[str, Sequence[Any]], spreads: Sequence[Spread]
) -> None:
    varied = {key: values for key, values in settings.items() if len(set(values)) > 1} or settings
    levels = np.array([(each.low, each.median, each.high) for each in spreads]).T
    levels[~np.isfinite(levels)] = np.nan
    is_grid = math.prod(len(set(values)) for values in varied.values()) == len(spreads)
    figure.suptitle(f"{name}: the median seed" if spreads[0].count > 1 else name)
    if len(varied) == 2 and is_grid:
        _heat_map(figure, name, varied, levels[1])
        return
    columns = min(3, len(varied))
    rows = math.ceil(len(varied) / columns)
    figure.set_size_inches(max(6, 3.4 * columns), 3 * rows + 0.8)
    for index, (key, values) in enumerate(varied.items(), 1):
        axes = figure.add_subplot(rows, columns, index, xlabel=key, ylabel=name)
        _against(axes, values, levels, is_alone=len(varied) == 1, in_order=is_grid)
    notes = ["Bars: the middle 90% of seeds." if len(varied) == 1 else "Each dot is a cell."]
    notes += ["×: no median."] * bool(np.isnan(levels[1]).any())
    is_open = len(varied) == 1 and (np.isnan(levels[2]) & ~np.isnan(levels[1])).any()
    notes += ["▲: over 5% of seeds have no value."] * bool(is_open)
    figure.supxlabel(" ".join(notes), fontsize=8, color="0.35")


def _are_numbers(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def _spans_decades(values: Any) -> bool:
    known = np.array(values, float)
    known = known[np.isfinite(known)]
    return bool(len(known) and 0 < 20 * known.min() < known.max())


def _label(value: Any) -> str:
    text = f"{value:.3g}" if type(value) is float else hookprop.arguments.as_text(value)
    return textwrap.fill(text, 22)


def _categories(axis: Any, values: Sequence[Any], in_order: bool = True) -> list[int]:
    """Label an axis with the distinct values, and give the place of each.

    Text that comes `in_order` keeps it. A random sample has none to keep.
    """
    distinct = list(dict.fromkeys(values))
    if _are_numbers(values) or not in_order:
        distinct.sort(key=lambda value: (isinstance(value, str), value))
    step = math.ceil(len(distinct) / MOST_LABELS)
    labels = list(map(_label, distinct))
    is_crowded = axis.axis_name == "x" and sum(map(len, labels[::step])) > 30
    slant = {"rotation": 35, "ha": "right"} if is_crowded else {}
    axis.set_ticks(range(0, len(distinct), step), labels[::step], **slant)
    places = {value: place for place, value in enumerate(distinct)}
    return [places[value] for value in values]


def _against(
    axes: Axes, values: Sequence[Any], levels: Array, is_alone: bool, in_order: bool
) -> None:
    is_numeric = _are_numbers(values)
    x = np.array(values if is_numeric else _categories(axes.xaxis, values, in_order), float)
    x, (low, median, high) = np.sort(x), levels[:, x.argsort()]
    axes.plot(x, median, "o-" if is_alone and is_numeric else "o", markersize=4)
    if is_alone:
        axes.vlines(x, np.fmin(low, median), np.fmax(high, median), alpha=0.5)
        open_ended = np.isnan(high) & ~np.isnan(median)
        axes.plot(x[open_ended], median[open_ended], "^", color="C0", markersize=8)
    lacking, edge = x[np.isnan(median)], axes.get_xaxis_transform()
    axes.plot(lacking, np.full(len(lacking), 0.98), "x", color="C1", transform=edge)
    axes.margins(y=0.12 if len(lacking) else 0.05)
    if is_numeric and _spans_decades(x):
        axes.set_xscale("log")
    if _spans_decades(levels if is_alone else median):
        axes.set_yscale("log")


def _heat_map(
    figure: Figure, name: str, varied: Mapping[str, Sequence[Any]], medians: Array
) -> None:
    from matplotlib import ticker

    (across, xs), (down, ys) = varied.items()
    axes = figure.add_subplot(xlabel=across, ylabel=down, facecolor="0.88")
    columns, rows = _categories(axes.xaxis, xs), _categories(axes.yaxis, ys)
    grid = np.full((max(rows) + 1, max(columns) + 1), np.nan)
    grid[rows, columns] = medians
    norm = "log" if _spans_decades(medians) else "linear"
    image = axes.imshow(grid, origin="lower", aspect="auto", norm=norm)
    figure.colorbar(image, label=name, format=ticker.StrMethodFormatter("{x:g}"))
    if np.isnan(medians).any():
        figure.supxlabel("Grey: never reached, or failed.", fontsize=8, color="0.35")
    if grid.size <= MOST_WRITTEN_CELLS and grid.shape[1] <= 12:
        shades = np.asarray(image.norm(grid))
        for row, column in np.argwhere(~np.isnan(grid)):
            colour = "black" if shades[row, column] > 0.55 else "white"
            text = f"{grid[row, column]:.4g}"
            axes.text(column, row, text, color=colour, fontsize=8, ha="center", va="center")
