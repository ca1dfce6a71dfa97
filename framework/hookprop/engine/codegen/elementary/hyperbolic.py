"""The hyperbolic functions and their inverses."""

import math
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary.arithmetic import Format, fma, magnitude, polynomial
from hookprop.engine.codegen.elementary.exponential import LN2, decay, decay_parts, exp


def cosh(info: Format, x: Any) -> Any:
    half = exp(info, abs(x), halvings=1)
    return half + 0.25 / half


def sinh(info: Format, x: Any) -> Any:
    half = exp(info, abs(x), halvings=1)
    series = [1 / math.factorial(n) for n in range(3, 13 if info.bits == 32 else 21, 2)]
    near_zero = fma(x * (x * x), polynomial(series, x * x), x)
    return np.where(abs(x) < 1, near_zero, np.copysign(half - 0.25 / half, x))


def _tanh_and_slope(info: Format, x: Any) -> tuple[Any, Any]:
    """With e = exp(-2|x|), they are (1 - e) / (1 + e) and 4e / (1 + e)**2."""
    scale, growth = decay_parts(info, x + x)
    inverse = 1 / fma(scale, growth, scale + 1)
    value = np.copysign(fma(scale, growth, scale - 1) * inverse, x)
    return value, 4 * decay(info, x + x) * (inverse * inverse)


def tanh(info: Format, x: Any) -> Any:
    return _tanh_and_slope(info, x)[0]


def tanh_slope(info: Format, x: Any) -> Any:
    return _tanh_and_slope(info, x)[1]


def _tanh_softplus_and_slope(info: Format, x: Any) -> tuple[Any, Any]:
    """tanh(log(1 + w)) = w(w + 2) / (w(w + 2) + 2), with w = exp(x) = u / v and u, v <= 1."""
    u, v = np.where(x < 0, decay(info, x), 1), np.where(x < 0, 1, decay(info, x))
    above = u * fma(v, 2, u)
    inverse = 1 / fma(v + v, v, above)
    return above * inverse, u * (u + v) * np.square((v + v) * inverse)


def tanh_softplus(info: Format, x: Any) -> Any:
    return _tanh_softplus_and_slope(info, x)[0]


def tanh_softplus_slope(info: Format, x: Any) -> Any:
    return _tanh_softplus_and_slope(info, x)[1]


def _log_of_sum(info: Format, x: Any, excess: Any) -> Any:
    """`log1p(excess)`; or `log(2 * x)`, its equal, where squaring `x` might have overflowed."""
    is_huge = x > 1 / float(info.eps)
    return np.log1p(np.where(is_huge, x, excess)) + np.where(is_huge, LN2, 0)


def arcsinh(info: Format, x: Any) -> Any:
    size = magnitude(x)
    excess = fma(size, size / (1 + np.sqrt(fma(x, x, 1))), size)
    return np.copysign(_log_of_sum(info, size, excess), x)


def arccosh(info: Format, x: Any) -> Any:
    return np.where(x < 1, np.nan, _log_of_sum(info, x, (x - 1) + np.sqrt(fma(x, x, -1))))


def arctanh(info: Format, x: Any) -> Any:
    size = magnitude(x)
    return np.copysign(0.5 * np.log1p((size + size) / (1 - size)), x)
