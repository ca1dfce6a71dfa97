"""SciPy's `gammaln` and `digamma`, which likelihoods of counts need, by Stirling's series."""

import math
from typing import Any

import numpy as np

_BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)  # B(2), B(4), ...
_SHIFT = 10  # From here up, the series is as exact as float64.


def _series(z: Any, terms: list[float]) -> Any:
    """terms[0] + terms[1] / z**2 + terms[2] / z**4 and so on."""
    total: Any = terms[-1]
    for term in reversed(terms[:-1]):
        total = total / z / z + term
    return total


def _mirrored(x: Any) -> Any:
    """x or 1 - x, whichever is positive. The reflection formula relates the two."""
    return np.where(x > 0, x, 1 - x)


def _angle(x: Any) -> Any:
    """pi times x, less whole half turns, so that the poles are exact."""
    return math.pi * (x - np.rint(x))


def gammaln(x: Any) -> Any:
    y = _mirrored(x)
    z = np.where(y < _SHIFT, y + _SHIFT, y)
    terms = [each / (2 * n * (2 * n - 1)) for n, each in enumerate(_BERNOULLI, 1)]
    at_z = (z - 0.5) * np.log(z) - z + math.log(2 * math.pi) / 2 + _series(z, terms) / z
    rising = math.prod(y + n for n in range(_SHIFT))
    at_y = np.where(y < _SHIFT, at_z - np.log(rising), at_z)
    reflected = np.log(math.pi / abs(np.sin(_angle(x)))) - at_y
    return np.where(x == np.inf, x, np.where(x > 0, at_y, reflected))


def digamma(x: Any) -> Any:
    y = _mirrored(x)
    z = np.where(y < _SHIFT, y + _SHIFT, y)
    terms = [each / (2 * n) for n, each in enumerate(_BERNOULLI, 1)]
    at_z = np.log(z) - 0.5 / z - _series(z, terms) / z / z
    at_y = np.where(y < _SHIFT, at_z - sum(1 / (y + n) for n in range(_SHIFT)), at_z)
    reflected = np.where((x < 0) & (x == np.rint(x)), np.nan, at_y - math.pi / np.tan(_angle(x)))
    return np.where(x > 0, at_y, reflected)


SERIES = {"gammaln": gammaln, "psi": digamma}  # By the names of the ufuncs.
