"""What a curve looks like: its range, its corners, and where it is flat."""

from collections.abc import Callable

import attrs
import numpy as np

from hookprop import Array
from hookprop.tools.inspect.curve import Curve, offset_grid

REACH = 20  # Kinks, jumps and saturation are sought this far from zero.
FLAT = 0.01  # A slope below this share of the steepest one within ±4 counts as flat.
GRID = offset_grid(REACH, 40_001)
_NEAR, _FAR = 1e6, 1e12


@attrs.frozen
class Shape:
    """`flat_below` and `flat_above` are where the curve has levelled off for good, if it does.

    `undefined_at` is an input at which the value is NaN or has a pole, if there is one.
    """

    low: float
    high: float
    monotonic: bool
    kinks: tuple[float, ...]
    jumps: tuple[float, ...]
    flat_below: float | None
    flat_above: float | None
    flat_share: float  # Of standard normal inputs.
    undefined_at: float | None


def _breaks(function: Callable[[Array], Array]) -> Array:
    """Where a function jumps: halve each cell that stands out, and see if the rise remains."""
    rises = np.diff(function(GRID))
    trend = (rises[:-2] + rises[2:]) / 2
    excess = abs(rises[1:-1] - trend)
    stands_out = (excess > 1e-7) & (excess >= np.roll(excess, 1)) & (excess >= np.roll(excess, -1))
    if not stands_out.any():
        return np.empty(0)
    left, right = GRID[1:-2][stands_out], GRID[2:-1][stands_out]
    rate = trend[stands_out] / (right - left)
    for _ in range(70):
        points = np.array([left, (left + right) / 2, right])
        first, second = abs(np.diff(function(points), axis=0) - rate * np.diff(points, axis=0))
        left, right = np.where(first > second, points[:2], points[1:])
    before, after = function(np.array([left, right]))
    remains = ~(abs(after - before) <= 1e-6 * (1 + np.minimum(abs(before), abs(after))))
    return np.asarray(left[remains])


def _range(curve: Curve, breaks: Array) -> tuple[float, float]:
    """An extreme that still moves far out, or very near a break, is taken for infinite."""

    def extremes(reach: float) -> Array:
        tail = np.geomspace(REACH, reach, 200)
        x = np.concatenate([GRID, [0], tail, -tail, breaks - 1 / reach, breaks + 1 / reach])
        values = curve(x)[0]
        return np.array([np.fmin.reduce(values), np.fmax.reduce(values)])

    near, far = extremes(_NEAR), extremes(_FAR)
    is_moving = abs(far - near) > 1e-2 * (1 + abs(near))
    low, high = np.where(is_moving, [-np.inf, np.inf], far.round(9) + 0.0)
    return float(low), float(high)


def _places(x: Array) -> tuple[float, ...]:
    return tuple(np.unique(x.round(7) + 0.0).tolist())  # Adding zero turns -0.0 into 0.0.


def find_shape(curve: Curve) -> Shape:
    values, slopes = curve.defined(GRID)
    jumps, corners = _breaks(lambda x: curve(x)[0]), _breaks(lambda x: curve(x)[1])
    breaks = np.concatenate([jumps, corners])
    is_pole = abs(curve(np.append(breaks, 0))[0][:-1]) > _FAR
    undefined = np.concatenate([GRID[np.isnan(values)], breaks[is_pole]])

    # A quantile, because the very steepest slope may be infinite.
    steepest = np.quantile(np.nan_to_num(abs(slopes[abs(GRID) <= 4])), 0.99)
    is_flat = (abs(slopes) < FLAT * steepest) | (slopes == 0)
    steep = GRID[~is_flat] if not is_flat.all() else np.zeros(1)
    first, last = steep[[0, -1]].round(2) + 0.0
    rises, noise = np.diff(values), 1e-12 * (1 + abs(values[1:]))
    low, high = _range(curve, breaks)
    return Shape(
        low,
        high,
        monotonic=bool((rises >= -noise).all() or (rises <= noise).all()),
        kinks=tuple(x for x in _places(corners) if x not in _places(jumps)),
        jumps=_places(jumps),
        flat_below=float(first) if first > 1 - REACH else None,
        flat_above=float(last) if last < REACH - 1 else None,
        flat_share=float(np.average(is_flat, weights=np.exp(-GRID * GRID / 2))),
        undefined_at=_places(undefined[[abs(undefined).argmin()]])[0] if len(undefined) else None,
    )
