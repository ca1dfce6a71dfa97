"""Maxima, guarded products and polynomials: the pieces that the other families are built from."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from hookprop.engine.graph.expression import CONSTANT, Expr, apply, as_expr

Format: TypeAlias = "np.finfo[Any]"


def fma(a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once."""
    return apply("fma", a, b, c)


def at_least(x: Any, low: Any) -> Any:
    """One `max` instruction. A NaN in `x` fails the comparison, and so passes through."""
    return np.where(x < low, low, x)


def at_most(x: Any, high: Any) -> Any:
    return np.where(x > high, high, x)


def magnitude(x: Expr) -> Any:
    """`abs(x)`, spelled alike for `x`, `-x` and `abs(x)` so that they share what follows."""
    while x.op in ("negative", "absolute") or (x.op == "subtract" and x.args[0].is_constant(0)):
        x = x.args[-1]
    return abs(x)


def polynomial(terms: Sequence[Any], x: Any) -> Any:
    """`terms[0] + terms[1] * x + ...` by Horner's rule, which takes the fewest instructions."""
    total = as_expr(terms[-1])
    for term in reversed(terms[:-1]):
        total = fma(total, x, term)
    return total


def paired_polynomial(terms: Sequence[float], x: Any) -> Any:
    """The same in half as many dependent steps, for the price of `x * x`."""
    return polynomial([polynomial(terms[i : i + 2], x) for i in range(0, len(terms), 2)], x * x)


def _is_number(x: Expr) -> bool:
    if x.op == "variable":
        return bool(x.value.startswith(CONSTANT))
    return x.is_constant() and not np.isnan(x.value)


def maximum(info: Format, a: Expr, b: Expr) -> Any:
    a, b = (b, a) if _is_number(a) else (a, b)
    return at_least(a, b) if _is_number(b) else np.where(b != b, b, at_least(a, b))


def minimum(info: Format, a: Expr, b: Expr) -> Any:
    a, b = (b, a) if _is_number(a) else (a, b)
    return at_most(a, b) if _is_number(b) else np.where(b != b, b, at_most(a, b))


def gate(info: Format, a: Any, b: Any) -> Any:
    return np.where(a == 0, 0, a * b)


def chain(info: Format, a: Any, b: Any) -> Any:
    return np.where(b == 0, 0, gate(info, a, b))


def hypot(info: Format, a: Any, b: Any) -> Any:
    # Scaling by a power of two is exact, and keeps the squares from overflowing or vanishing.
    size, limit = abs(a) + abs(b), 2.0 ** (3 * info.maxexp // 8)
    up, down = limit**2, limit**-2
    scale = np.where(size > limit, down, np.where(size < 1 / limit, up, 1))
    unscale = np.where(size > limit, up, np.where(size < 1 / limit, down, 1))
    length = np.sqrt(fma(a * scale, a * scale, np.square(b * scale))) * unscale
    return np.where(np.logical_or(np.isinf(a), np.isinf(b)), np.inf, length)
