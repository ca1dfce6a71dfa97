"""Powers, and logarithms to other bases.

In exp(b * log(a)), an error in the logarithm grows by the size of the exponent. So the logarithm
is carried as a pair: a rounded number, and the small amount that its rounding lost.
"""

from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary import tables
from hookprop.engine.codegen.elementary.arithmetic import Format, fma, polynomial
from hookprop.engine.codegen.elementary.exponential import exp
from hookprop.engine.codegen.elementary.logarithm import log_parts, with_limits

Pair = tuple[Any, ...]


def _add(large: Pair, small: Pair) -> Pair:
    total = large[0] + small[0]
    return total, (large[0] - total + small[0]) + (large[1] + small[1])


def _multiply(a: Pair, b: Pair) -> Pair:
    product = a[0] * b[0]
    return product, fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -product)))


def _precise_log(info: Format, x: Any) -> Pair:
    """log(1 + f) = 2s + 2s**3 / 3 + 2s**5 / 5 + ..., where s = f / (2 + f)."""
    k, f = log_parts(info, x)
    inverse = 1 / (2 + f)
    rough = f * inverse
    s = rough, fma(-rough, f, fma(rough, -2, f)) * inverse
    square = _multiply(s, s)
    later_terms = [2 / n for n in range(5, 15 if info.bits == 32 else 27, 2)]
    rest = _multiply(square, (polynomial(later_terms, square[0]), 0))
    # Rounding the constant here keeps the pair exact, wherever constants are folded.
    two_thirds = tuple(float(info.dtype.type(part)) for part in tables.TWO_THIRDS[info.bits])
    series = _multiply(s, _add((2, 0), _multiply(square, _add(two_thirds, rest))))
    high, low = tables.LN2[info.bits]
    total, lost = _add((k * high, k * low), series)
    return _add((total, 0), (lost, 0))


def log2(info: Format, x: Any) -> Any:
    return with_limits(x, np.add(*_multiply(_precise_log(info, x), tables.LOG2_E[info.bits])))


def log10(info: Format, x: Any) -> Any:
    return with_limits(x, np.add(*_multiply(_precise_log(info, x), tables.LOG10_E[info.bits])))


def power(info: Format, a: Any, b: Any) -> Any:
    high, low = _precise_log(info, abs(a))
    exponent, lost = _multiply((with_limits(abs(a), high), low), (b, 0))
    size = exp(info, exponent, plus=np.where(abs(exponent) < info.maxexp, lost, 0))
    size = np.where(abs(a) == 1, 1, size)
    is_odd = abs(fma(np.rint(b * 0.5), -2, b)) == 1
    negative_base = np.where(np.floor(b) == b, size, np.where(a == -np.inf, size, np.nan))
    signed = np.where(is_odd, np.copysign(size, a), np.where(a < 0, negative_base, size))
    return np.where(b == 0, 1, signed)


def cbrt(info: Format, x: Any) -> Any:
    guess = np.copysign(np.exp(np.log(abs(x)) * (1 / 3)), x)
    root = fma(x / (guess * guess) - guess, 1 / 3, guess)  # One step of Newton's method.
    return np.where(np.logical_or(x == 0, np.isinf(x)), x, root)
