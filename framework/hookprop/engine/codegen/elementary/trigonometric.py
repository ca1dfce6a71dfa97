"""Sine, cosine, tangent and their inverses.

An angle is a whole number of quarter turns and a small rest. That split keeps full accuracy up to
|x| = 1e6 in float32 and 1e14 in float64. Further out, sine and cosine only stay within [-1, 1].
"""

import math
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary import tables
from hookprop.engine.codegen.elementary.arithmetic import Format, at_least, at_most, fma, polynomial


def _sine_and_cosine(info: Format, quarters: Any, rest: Any) -> tuple[Any, Any]:
    series = [(-1) ** (n // 2) / math.factorial(n) for n in range(11 if info.bits == 32 else 19)]
    square = rest * rest
    sine = fma(rest * square, polynomial(series[3::2], square), rest)
    cosine = polynomial(series[::2], square)
    quadrant = fma(np.floor(quarters * 0.25), -4, quarters)
    is_odd = abs(quadrant - 2) == 1
    sine, cosine = np.where(is_odd, cosine, sine), np.where(is_odd, -sine, cosine)
    return np.where(quadrant > 1, -sine, sine), np.where(quadrant > 1, -cosine, cosine)


def _of_radians(info: Format, x: Any) -> tuple[Any, Any]:
    quarters, rest = np.rint(abs(x) * (2 / math.pi)), abs(x)
    for part in tables.HALF_PI[info.bits]:
        rest = fma(quarters, -part, rest)
    sine, cosine = _sine_and_cosine(info, quarters, at_most(at_least(rest, -1), 1))
    return sine * np.copysign(1, x), cosine


def sin(info: Format, x: Any) -> Any:
    return _of_radians(info, x)[0]


def cos(info: Format, x: Any) -> Any:
    return _of_radians(info, x)[1]


def tan(info: Format, x: Any) -> Any:
    return sin(info, x) / cos(info, x)


def sinc(info: Format, x: Any) -> Any:
    half_turns = fma(np.rint(x * 0.5), -2, x)
    quarters = np.rint(2 * half_turns)
    sine, _ = _sine_and_cosine(info, quarters, fma(quarters, -0.5, half_turns) * math.pi)
    return np.where(abs(x) < float(info.eps), 1, sine / (x * math.pi))


def arctan2(info: Format, y: Any, x: Any) -> Any:
    small, large = np.minimum(abs(y), abs(x)), np.maximum(abs(y), abs(x))
    t = np.where(small == large, at_most(np.ceil(large), 1), small / large)  # 0 / 0 and inf / inf
    angle = fma(t * (t * t), polynomial(tables.ARCTAN[info.bits], t * t), t)
    angle = np.where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    return np.copysign(np.where(np.copysign(1, x) < 0, math.pi - angle, angle), y)


def arctan(info: Format, x: Any) -> Any:
    return np.arctan2(x, 1)


def arcsin(info: Format, x: Any) -> Any:
    return np.arctan2(x, np.sqrt(fma(-x, x, 1)))


def arccos(info: Format, x: Any) -> Any:
    return np.arctan2(np.sqrt(fma(-x, x, 1)), x)
