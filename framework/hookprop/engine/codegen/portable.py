"""Formulas for other programs to compute, in operations that all of them have.

Runtimes such as ONNX's lack some operations, and get others right only to within about 1e-7.
Such an error is all of a small value, as a later logarithm or division shows. The expansions here
keep the relative error small. `apply` keeps the tracer from recognising the original again.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary import tables
from hookprop.engine.graph.expression import Expr, apply, as_expr, rewrite


def _log1p(x: Any) -> Any:
    # Dividing by the sum as it was rounded undoes the rounding (Goldberg, 1991).
    u = 1 + x
    return np.where(u == 1, x, apply("log", u) * np.where(u == x, 1, x / (u - 1)))


def _expm1(x: Any) -> Any:
    series = np.polyval([1 / math.factorial(n) for n in range(9, 0, -1)], x)
    return np.where(abs(x) < 0.5, x * series, np.exp(x) - 1)


def _expit(x: Any) -> Any:
    decay = np.exp(-abs(x))
    return apply("divide", np.where(x < 0, decay, 1), 1 + decay)


def _tanh(x: Any) -> Any:
    fall = np.expm1(-2 * abs(x))
    return np.copysign(fall / (2 + fall), x)


def _logaddexp(a: Any, b: Any) -> Any:
    gap = np.where(a == b, 0, abs(a - b))  # Two infinities have no difference.
    return np.maximum(a, b) + apply("log1p", np.exp(-gap))


def _tail(x: Any, rate: float, terms: Sequence[float]) -> Any:
    """A bell curve times the ratio of two polynomials, as in the engine."""
    distance, middle = np.minimum(abs(x), 20), len(terms) // 2
    above, below = (np.polyval(part[::-1], distance) for part in (terms[:middle], terms[middle:]))
    return np.exp(-rate * distance * distance) * (above / below)


def _erfc(x: Any) -> Any:
    tail = _tail(x, 1, tables.ERFC_TAIL[32])
    return np.where(x < 0, 2 - tail, tail)


def _ndtr(x: Any) -> Any:
    tail = _tail(x, 0.5, tables.NDTR_TAIL[32])
    return np.where(x > 0, 1 - tail, tail)


def _erf(x: Any) -> Any:
    near_zero = 2 / math.sqrt(math.pi) * x * np.polyval([*tables.ERF[32][::-1], 1], x * x)
    return np.where(abs(x) < 1, near_zero, np.copysign(1 - apply("erfc", abs(x)), x))


def _hypot(a: Any, b: Any) -> Any:
    """Without the squares, which overflow or vanish long before the result does."""
    small, large = np.minimum(abs(a), abs(b)), np.maximum(abs(a), abs(b))
    return large * np.sqrt(1 + np.square(np.where(small == large, 1, small / large)))


def _arctan2(a: Any, b: Any) -> Any:
    angle = np.where(a == 0, 0, np.arctan(a / b))
    return np.where(np.copysign(1, b) < 0, angle + np.copysign(math.pi, a), angle)


def _sinc(x: Any) -> Any:
    # Taking off the whole turns first is exact, and keeps the zeros where they belong.
    whole = np.rint(x)
    sign = np.where(np.floor(whole / 2) * 2 == whole, 1, -1)
    return np.where(x == 0, 1, sign * np.sin(math.pi * (x - whole)) / (math.pi * x))


_EXPANSIONS: dict[str, Callable[..., Any]] = {
    "not_equal": lambda a, b: np.where(a == b, 0, 1),
    "copysign": lambda a, b: np.where(np.minimum(b, 1 / b) < 0, -1, 1) * abs(a),
    "gate": lambda a, b: np.where(a == 0, 0, a * b),
    "hypot": _hypot,
    "cbrt": lambda x: np.copysign(abs(x) ** (1 / 3), x),
    "expm1": _expm1,
    "expit": _expit,
    "tanh": _tanh,
    "log1p": _log1p,
    "log2": lambda x: apply("log", x) / math.log(2),
    "log10": lambda x: apply("log", x) / math.log(10),
    "logaddexp": _logaddexp,
    "tanh_softplus": lambda x: apply("tanh", apply("logaddexp", 0, x)),
    "erf": _erf,
    "erfc": _erfc,
    "ndtr": _ndtr,
    "sinc": _sinc,
    "arctan2": _arctan2,
}


def in_basic_operations(formula: Expr) -> Expr:
    """The same formula, to float32's precision, without special functions such as erf or expit."""

    def expand(node: Expr) -> Expr:
        if node.op not in _EXPANSIONS:
            return node
        return in_basic_operations(as_expr(_EXPANSIONS[node.op](*node.args)))

    return rewrite(formula, expand)
