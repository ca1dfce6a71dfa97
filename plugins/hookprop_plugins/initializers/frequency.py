"""How fast an activation rises and falls, measured from its values."""

from __future__ import annotations

from typing import Any

import numpy as np

import hookprop

REACHES = 2.0 ** np.arange(-12, 13)  # For frequencies from about 0.001 to a million.
GRID = np.linspace(-1, 1.01, 4000)  # Lopsided, so that no peak lies midway between two points.


def frequency(activation: hookprop.Activation) -> float | None:
    """The w for which sin(w * x) has peaks and troughs as close as those nearest to zero.

    It is None for a function that does not oscillate, or that mixes units.
    """
    if hookprop.formulas.trace(activation).mixes_units:
        return None
    for reach in REACHES:
        x = reach * GRID
        turns = _turning_points(x, np.asarray(activation(x[None].copy()), float).ravel())
        if len(turns) >= 3:
            half_period = np.diff(turns).mean()
            return float(f"{np.pi / half_period:.7g}")  # Further digits are the grid's error.
    return None


def _turning_points(x: Any, y: Any) -> Any:
    """Each peak and trough, as the vertex of a parabola through three points."""
    with np.errstate(all="ignore"):
        before, after = np.diff(y)[:-1], np.diff(y)[1:]
        rounding = 1e-10 * np.fmax.reduce(abs(y))
        turns = (np.sign(before) == -np.sign(after)) & (abs(before - after) > rounding)
        vertices = x[1:-1] + (x[1] - x[0]) / 2 * (before + after) / (before - after)
    return vertices[turns]
