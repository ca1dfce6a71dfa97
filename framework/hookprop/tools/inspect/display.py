"""The profiles of some activations side by side, as a table and as a figure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hookprop import Array, Table
from hookprop.tools.inspect.curve import offset_grid
from hookprop.tools.inspect.profile import INPUT_SIZES, Profile
from hookprop.tools.inspect.shape import Shape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOTTED_REACH, PLOTTED_POINTS, PLOTTED_DECADES, LISTED_PLACES = 5, 2001, 12, 3


def _number(value: float | None, digits: int = 4) -> str:
    return "none" if value is None else "undefined" if math.isnan(value) else f"{value:.{digits}g}"


def _places(places: Sequence[float]) -> str:
    if len(places) > LISTED_PLACES:
        return f"at {len(places)} places"
    return f"at {', '.join(map(_number, places))}" if places else "none"


def _saturation(shape: Shape) -> str:
    if shape.flat_share == 1:
        return "everywhere"
    sides = {"<": shape.flat_below, ">": shape.flat_above}
    return ", ".join(f"x {sign} {x:g}" for sign, x in sides.items() if x is not None) or "never"


def _column(profile: Profile) -> dict[str, str]:
    shape, layers = profile.shape, len(profile.signal[1]) - 1
    return {
        "range": f"{_number(shape.low)} to {_number(shape.high)}",
        "monotonic": "yes" if shape.monotonic else "no",
        "kinks": _places(shape.kinks),
        "jumps": _places(shape.jumps),
        "saturates": _saturation(shape),
        "N(0, 1) inputs on flat parts": f"{shape.flat_share:.1%}",
        "mean output": _number(profile.mean),
        "gain": _number(profile.gain, 5),
        **{
            f"edge of chaos, bias variance {bias:g}": _number(variance)
            for bias, variance in profile.edge_of_chaos.items()
        },
        "weight variance used below": _number(profile.weight_variance),
        **{
            f"signal of {size:g} after {layers} layers": _number(signal[-1], 3)
            for size, signal in profile.signal.items()
        },
        f"gradient of 1 back through {layers}": _number(profile.gradient[1][0], 3),
        "ns for a value and slope": f"{profile.nanoseconds:.2f}",
    }


def tabulate(profiles: Sequence[Profile]) -> Table:
    columns = list(map(_column, profiles))
    rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
    return Table(("", *(profile.name for profile in profiles)), rows)


def _curves(profile: Profile, x: Array) -> Array:
    with np.errstate(all="ignore"):
        return np.array([*profile.curve.defined(x), profile.curve.second_derivative(x)])


def _heights(profile: Profile) -> Array:
    """How far from zero f, f′ and f″ deserve to be seen. A pole would flatten all else."""
    coarse, fine = (
        np.nan_to_num(abs(_curves(profile, offset_grid(PLOTTED_REACH, points))), posinf=0)
        for points in (PLOTTED_POINTS, 10 * PLOTTED_POINTS)
    )
    has_pole = fine.max(axis=1) > 2 * coarse.max(axis=1)
    bulk: Array = np.quantile(coarse, 0.8, axis=1)
    return np.where(has_pole, 3 * bulk, 1.1 * fine.max(axis=1))


def draw(figure: Figure, profiles: Sequence[Profile]) -> None:
    figure.set_size_inches(11, 7)
    panels = figure.subplot_mosaic("aabbcc;dddeee")
    for index, profile in enumerate(profiles):
        # Curves often coincide, so each is thinner than the one beneath it.
        style: dict[str, Any] = {
            "color": f"C{index}",
            "linewidth": 2.6 - 1.5 * index / max(len(profiles) - 1, 1),
        }
        kinks = np.array([k for k in profile.shape.kinks if abs(k) < PLOTTED_REACH])
        breaks = [b for b in (*kinks, *profile.shape.jumps) if abs(b) < PLOTTED_REACH]
        x = np.union1d(offset_grid(PLOTTED_REACH, PLOTTED_POINTS), breaks)
        for name, y in zip("abc", _curves(profile, x), strict=True):
            gaps = profile.shape.jumps if name == "a" else breaks
            label = profile.name[:60] if name == "a" else None
            panels[name].plot(x, np.where(np.isin(x, gaps), np.nan, y), label=label, **style)
        if len(kinks):
            panels["a"].plot(kinks, profile.curve(kinks)[0], "o", markersize=5, **style)
        for name, paths in (("d", profile.signal), ("e", profile.gradient)):
            for size, path in paths.items():
                is_shown = (path > 10.0**-PLOTTED_DECADES) & (path < 10.0**PLOTTED_DECADES)
                line = style if size == 1 else style | {"linewidth": 1, "linestyle": "--"}
                panels[name].plot(np.where(is_shown, path, np.nan), **line)

    heights = np.max([_heights(profile) for profile in profiles], axis=0).clip(min=0.1)
    for name, title, height in zip("abc", ("f, with its kinks", "f′", "f″"), heights, strict=True):
        panels[name].set_ylim(*np.clip(panels[name].get_ylim(), -height, height))
        panels[name].set(title=title, xlabel="x")
        panels[name].axhline(0, color="0.85", linewidth=0.8, zorder=0)
        panels[name].axvline(0, color="0.85", linewidth=0.8, zorder=0)
    sizes = " and ".join(f"{size:g}" for size in INPUT_SIZES if size != 1)
    titles = (
        f"Signal, from inputs of size 1 (dashed: {sizes})",
        "Gradient, from the last layer back",
    )
    for name, title in zip("de", titles, strict=True):
        panels[name].set(title=title, xlabel="layer", ylabel="root mean square", yscale="log")
        low, high = panels[name].get_ylim()
        panels[name].set_ylim(min(low, 0.4), max(high, 2.5))
    figure.legend(loc="outside upper center", ncols=min(len(profiles), 4))
