"""The error functions. Each tail is a bell curve, shared with the slope, times a fitted ratio."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary import tables
from hookprop.engine.codegen.elementary.arithmetic import (
    Format,
    at_most,
    fma,
    magnitude,
    polynomial,
)
from hookprop.engine.codegen.elementary.exponential import exp_parts, underflow
from hookprop.engine.graph.expression import Expr, constant


def _distance(info: Format, x: Expr, rate: float) -> Any:
    """`abs(x)`, but no further out than where the bell curve reaches zero."""
    return at_most(magnitude(x), math.sqrt(underflow(info) / rate))


def bell(info: Format, x: Expr, rate: Expr) -> Any:
    """`exp(-rate * x * x)` for a constant power of two `rate`, without rounding the square."""
    distance = _distance(info, x, rate.value)
    scale, growth = exp_parts(info, distance, times=distance * -rate.value)
    return fma(scale, growth, scale)


def _tail(info: Format, x: Expr, rate: float, terms: Sequence[float]) -> Any:
    distance, middle = _distance(info, x, rate), len(terms) // 2
    ratio = polynomial(terms[:middle], distance) / polynomial(terms[middle:], distance)
    return bell(info, x, constant(rate)) * ratio


def ndtr(info: Format, x: Expr) -> Any:
    tail = _tail(info, x, 0.5, tables.NDTR_TAIL[info.bits])
    return np.where(x > 0, 1 - tail, tail)


def erfc(info: Format, x: Expr) -> Any:
    tail = _tail(info, x, 1, tables.ERFC_TAIL[info.bits])
    return np.where(x < 0, 2 - tail, tail)


def erf(info: Format, x: Expr) -> Any:
    slope = 2 / math.sqrt(math.pi)
    series = [slope - 1, *(slope * term for term in tables.ERF[info.bits])]
    size = magnitude(x)
    near_zero = fma(size, polynomial(series, x * x), size)
    return np.copysign(np.where(size < 1, near_zero, 1 - erfc(info, size)), x)
