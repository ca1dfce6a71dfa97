"""Logarithms: log(x) = k * ln(2) + log(1 + f), with k whole and 1 + f within sqrt(2) of 1."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary import tables
from hookprop.engine.codegen.elementary.arithmetic import Format, fma, paired_polynomial
from hookprop.engine.codegen.elementary.exponential import LN2, decay
from hookprop.engine.graph.expression import Expr, apply


def log_parts(info: Format, x: Any) -> tuple[Any, Any]:
    """The k and f of a positive, finite `x`. Both are exact."""
    is_subnormal = x < float(info.smallest_normal)
    x = np.where(is_subnormal, x * 2.0**info.nmant, x)
    bias = 2.0**info.nmant + info.maxexp - 1
    k = apply("shift_out_of_exponent", x) - np.where(is_subnormal, bias + info.nmant, bias)
    mantissa: Any = apply("mantissa", x)
    is_large = mantissa > math.sqrt(2)
    return np.where(is_large, k + 1, k), np.where(is_large, mantissa * 0.5, mantissa) - 1


def with_limits(x: Any, logarithm: Any) -> Any:
    """`logarithm` where `x` is positive and finite, and NumPy's answers elsewhere."""
    return np.where(x <= 0, np.where(x == 0, -np.inf, np.nan), np.where(x < np.inf, logarithm, x))


def _fitted_log1p(terms: Sequence[float], f: Any) -> Any:
    return fma(f * f, paired_polynomial(terms, f), f)


def _finite_log(info: Format, x: Any) -> Any:
    k, f = log_parts(info, x)
    return fma(k, LN2, _fitted_log1p(tables.LOG1P_NEAR_ZERO[info.bits], f))


def log(info: Format, x: Any) -> Any:
    return with_limits(x, _finite_log(info, x))


def log1p(info: Format, x: Any) -> Any:
    total = 1 + x
    lost = x - (total - 1)
    return with_limits(total, np.copysign(_finite_log(info, total) + lost / total, x))


def logaddexp(info: Format, a: Expr, b: Expr) -> Any:
    a, b = (b, a) if a.is_constant() else (a, b)
    excess = _fitted_log1p(tables.LOG1P_UP_TO_ONE[info.bits], decay(info, a - b))
    if not (b.is_constant() and abs(b.value) < float(info.max)):
        excess = np.where(a == b, LN2, excess)  # Between equal infinities, a - b is NaN.
    return np.maximum(a, b) + excess
