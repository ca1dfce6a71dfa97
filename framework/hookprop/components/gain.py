"""By how much weights must be scaled to make up for an activation."""

import math

import numpy as np

from hookprop.components.probing import OBJECTIONS, call, fitting_shape, is_curve
from hookprop.components.records import Activation
from hookprop.errors import HookpropError

_REACH, _POINTS = 10, 4000
_LARGEST_GAIN = 1e30  # Beyond this, or its inverse, float32 could not hold the weights.


def gain(activation: Activation, width: int = 56) -> float:
    """1 / sqrt(E[f(z)**2]) for a standard normal z, or 1 if that is zero, infinite or undefined.

    The layer's `width` matters only to an activation that mixes units.
    """
    try:
        with np.errstate(all="ignore"):
            found = _integrated(activation) if is_curve(activation) else _sampled(activation, width)
    except HookpropError:  # Its parameters are refused.
        raise
    except OBJECTIONS:  # It checks its data, and does not take every number.
        return 1.0
    return found if 1 / _LARGEST_GAIN < found < _LARGEST_GAIN else 1.0


def _integrated(activation: Activation) -> float:
    # Midpoints, so that no point lands on a jump or a pole at zero.
    z = (np.arange(_POINTS) + 0.5 - _POINTS / 2) * (2 * _REACH / _POINTS)
    density = np.exp(-z * z / 2)
    terms = density * np.square(call(activation, z[None])).ravel()
    # An integrand that has not died away by the ends, as for exp(x**2), has no integral.
    converges = max(terms[0], terms[-1]) <= 1e-3 * terms.max()
    return float(np.sqrt(density.sum() / terms.sum())) if converges else math.nan


def _sampled(activation: Activation, width: int) -> float:
    _, *row = fitting_shape(activation, width)
    z = np.random.default_rng(0).standard_normal((4 + 4 * _POINTS // math.prod(row), *row))
    return float(np.mean(np.square(call(activation, z))) ** -0.5)
