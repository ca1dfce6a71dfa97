"""The exponential and the sigmoid: e**x = 2**k * e**r, with k whole and |r| <= ln(2) / 2."""

import math
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary import tables
from hookprop.engine.codegen.elementary.arithmetic import (
    Format,
    at_least,
    at_most,
    fma,
    magnitude,
    paired_polynomial,
)
from hookprop.engine.graph.expression import apply

LN2 = math.log(2)


def exp_parts(
    info: Format, x: Any, *, times: Any = None, plus: Any = None, halvings: int = 0
) -> tuple[Any, Any]:
    """`2**(k - halvings)` and `e**r - 1` for the exponent `x * times + plus`, never rounded.

    The caller keeps k in range. One step below the range, the power of two is zero.
    """
    # Adding this rounds to a whole number, and leaves the biased exponent in the lowest bits.
    rounder = 1.5 * 2.0**info.nmant + info.maxexp - 1 - halvings
    rounded = fma(x if times is None else x * times, 1 / LN2, rounder)
    k = rounded - rounder
    high, low = tables.LN2[info.bits]  # `high` is so short that k * high is exact.
    r = fma(k, -high, x) if times is None else fma(x, times, k * -high)
    r = fma(k, -low, r) if plus is None else r + fma(k, -low, plus)
    growth = fma(r * r, paired_polynomial(tables.EXPM1[info.bits], r), r)
    return apply("shift_into_exponent", rounded), growth


def underflow(info: Format) -> float:
    """The size of the negative exponent at which `exp_parts` gives a power of zero."""
    return (info.maxexp - 1) * LN2


def exp(info: Format, x: Any, *, plus: Any = None, halvings: int = 0) -> Any:
    """`e**(x + plus) / 2**halvings`, where `plus` is tiny."""
    # The largest results need 2**maxexp, which overflows, so one factor of two is held back.
    low, high = (2 - info.maxexp + halvings) * LN2, (info.maxexp + halvings + 0.25) * LN2
    x = at_most(at_least(x, low), high)
    half, growth = exp_parts(info, x, plus=plus, halvings=halvings + 1)
    return fma(growth, 2, 2) * half


def expm1(info: Format, x: Any) -> Any:
    # The limits are those of `exp`, so that the slope shares all but the last steps.
    limited = at_most(at_least(x, (2 - info.maxexp) * LN2), (info.maxexp + 0.25) * LN2)
    half, growth = exp_parts(info, limited, halvings=1)
    return np.copysign(2 * fma(half, growth, half - 0.5), x)


def decay_parts(info: Format, x: Any) -> tuple[Any, Any]:
    """`exp_parts` of `-abs(x)`, which cannot overflow."""
    return exp_parts(info, -at_most(magnitude(x), underflow(info)))


def decay(info: Format, x: Any) -> Any:
    """`exp(-abs(x))`, which sigmoid, softplus and their slopes all share."""
    scale, growth = decay_parts(info, x)
    return fma(scale, growth, scale)


def _upper_expit(info: Format, x: Any) -> Any:
    scale, growth = decay_parts(info, x)
    return 1 / fma(scale, growth, scale + 1)


def expit(info: Format, x: Any) -> Any:
    upper = _upper_expit(info, x)
    return np.where(x < 0, decay(info, x) * upper, upper)


def expit_slope(info: Format, x: Any) -> Any:
    upper = _upper_expit(info, x)
    return decay(info, x) * upper * upper
