"""`hookprop.formulas`: what a component computes, as the engine sees it.

`trace` turns a component into formulas, which the other functions take:

- An activation gives `value` and `slope`, formulas of the variable `x`, and says whether it
  `mixes_units`, what it has `learned`, and whether it runs `in_python` for want of a formula.
- A loss gives one formula, of `targets` and of `outputs` or `logits`.
- An optimizer gives the next `weight`, and in `state` the next value of each memory.
"""

import numpy as np

from hookprop.components.nonlinearity import values_and_slopes
from hookprop.components.probabilities import gives_distribution, remaining_activation
from hookprop.components.records import Activation
from hookprop.engine.codegen.portable import in_basic_operations, steps
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.kernel.formulas import trace

__all__ = [
    "evaluate", "gain", "gives_distribution", "in_basic_operations", "remaining_activation",
    "steps", "trace", "values_and_slopes",
]  # fmt: skip

_REACH, _POINTS = 10, 4000
_LARGEST_GAIN = 1e30  # Beyond this, or its inverse, float32 could not hold the weights.


def gain(activation: Activation) -> float:
    """1 / sqrt(E[f(z)**2]) for a standard normal z, or 1 if that is zero, infinite or undefined."""
    # Midpoints, so that no point lands on a jump or a pole at zero.
    z = (np.arange(_POINTS) + 0.5 - _POINTS / 2) * (2 * _REACH / _POINTS)
    density = np.exp(-z * z / 2)
    with np.errstate(all="ignore"):
        terms = density * np.square(activation(z[None].copy()), dtype=float).ravel()
        found = float(np.sqrt(density.sum() / terms.sum()))
    # An integrand that has not died away by the ends, as for exp(x**2), has no integral.
    converges = max(terms[0], terms[-1]) <= 1e-3 * terms.max()
    return found if converges and 1 / _LARGEST_GAIN < found < _LARGEST_GAIN else 1.0
