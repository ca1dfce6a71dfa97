"""Signal and gradient in a deep network at its first step, in the limit of wide layers.

There a layer's sums are normal, and their variance q decides everything:

    next q = weight_variance * E[f(z)**2] + bias_variance,  with z ~ N(0, q)

while each layer multiplies the gradient's mean square by weight_variance * E[f'(z)**2].
Poole et al., 2016; Schoenholz et al., 2017.
"""

import bisect
import math
from collections.abc import Sequence

import numpy as np

from hookprop import Array
from hookprop.tools.inspect.curve import Curve

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(12)
_DEVIATIONS = np.linspace(-12, 12, 193)
_NEAR_ZERO = np.linspace(-20, 20, 81)  # Where a curve has its detail, however wide the input.


class WideNetwork:
    def __init__(self, curve: Curve, breaks: Sequence[float]) -> None:
        self._curve, self._edges = curve, np.concatenate([_NEAR_ZERO, breaks])
        # Beside a point where f' grows like 1/sqrt(distance) or faster, E[f'**2] is infinite.
        near, nearer = (
            curve(np.add.outer([0, *breaks], [-gap, gap]))[1] ** 2 * gap for gap in (1e-4, 1e-6)
        )
        self._is_too_steep = bool((nearer > np.maximum(near / 2, 1e-3)).any())

    def moments(self, variance: float) -> Array:
        """E[f], E[f**2] and E[f'**2], by Gauss-Legendre panels that end at each kink."""
        deviation = math.sqrt(max(variance, 1e-300))
        inside = self._edges[abs(self._edges) < _DEVIATIONS[-1] * deviation]
        edges = np.union1d(_DEVIATIONS, inside / deviation)[:, None]
        half = np.diff(edges, axis=0) / 2
        z = edges[:-1] + half * (1 + _NODES)
        weights = half * _WEIGHTS * np.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        values, slopes = self._curve(z * deviation)
        slope_square = math.inf if self._is_too_steep else np.sum(weights * slopes**2)
        return np.array([np.sum(weights * values), np.sum(weights * values**2), slope_square])

    def propagate(
        self, size: float, layers: int, weight_variance: float, bias_variance: float
    ) -> tuple[Array, Array]:
        """Root mean squares, (layers + 1): of the sums, from `size` on, and of their gradient.

        The gradient is 1 at the last layer, and travels toward the first.
        """
        variances, factors = [size**2], []
        for _ in range(layers):
            _, square, slope_square = self.moments(variances[-1])
            following = weight_variance * square + bias_variance
            if math.isinf(variances[-1]):
                following = math.inf
            # Rounding alone must not push the variance off a fixed point that is unstable.
            is_fixed = math.isclose(following, variances[-1], rel_tol=1e-12)
            variances.append(variances[-1] if is_fixed else following)
            factors.append(weight_variance * slope_square)
        return np.sqrt(variances), np.cumprod(np.sqrt([1, *factors[::-1]]))[::-1]

    def edge_of_chaos(self, bias_variance: float) -> float | None:
        """The weight variance at which q has a fixed point and the gradient keeps its size."""

        def is_reached(variance: float) -> bool:
            _, square, slope_square = self.moments(variance)
            return bool(square / slope_square + bias_variance <= variance * (1 + 1e-9))

        coarse = np.geomspace(max(bias_variance, 1e-12), 1e4, 80)
        index = next((i for i, variance in enumerate(coarse) if is_reached(variance)), None)
        if index is None:
            return None
        low, high, steps = coarse[max(index - 1, 0)], coarse[index], 2**30
        part = (high - low) / steps
        first = bisect.bisect_left(range(steps), True, key=lambda i: is_reached(low + i * part))
        _, square, slope_square = self.moments(variance := low + first * part)
        is_fixed = math.isclose(square / slope_square + bias_variance, variance, rel_tol=1e-4)
        return float(1 / slope_square) if is_fixed and slope_square < math.inf else None
