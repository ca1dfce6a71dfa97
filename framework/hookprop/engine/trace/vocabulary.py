"""The elementwise functions of NumPy and SciPy, and the operations that they stand for."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from hookprop.engine.graph.expression import (
    COMPARISONS,
    Expr,
    Untraceable,
    apply,
    as_expr,
    constant,
)
from hookprop.engine.trace import gamma

# Each of these is an operation of its own, with a slope in `differentiate`.
OPERATIONS = frozenset({
    "add", "subtract", "multiply", "divide", "negative", "absolute", "sqrt", "cbrt", "power",
    "floor", "rint", "copysign", "maximum", "minimum", "less", "less_equal", "equal", "not_equal",
    "exp", "expm1", "log", "log1p", "log2", "log10", "logaddexp", "expit", "erf", "erfc", "ndtr",
    "sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "hypot",
    "sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh",
})  # fmt: skip


def _is_truth(x: Any) -> bool:
    """Whether NumPy would hold `x` as booleans."""
    if not isinstance(x, Expr):
        return bool(np.asarray(x).dtype == bool)
    return x.op in COMPARISONS


def as_number(x: Any) -> Expr:
    """Otherwise `mask * 1.0` would be simplified to `mask`, and two of those add up to an `or`."""
    return apply("where", x, 1, 0) if _is_truth(x) else as_expr(x)


def _inside_one_plus(op: str, x: Expr) -> Expr | None:
    """The `u` of `1 + op(u)`."""
    if x.op == "add":
        for one, other in (x.args, x.args[::-1]):
            if one.is_constant(1) and other.op == op:
                return other.args[0]
    return None


# GELU, sigmoid, softplus and Mish are usually written in forms that cancel, overflow or repeat
# work. These five recognise them and substitute an equal, stable operation.
def _add(a: Expr, b: Expr) -> Expr:
    total = apply("add", a, b)
    u = _inside_one_plus("erf", total)
    return total if u is None else apply("erfc", -u)


def _divide(a: Expr, b: Expr) -> Any:
    u = _inside_one_plus("exp", b)
    if u is None:
        return apply("divide", a, b)
    return apply("expit", u) if a.key == apply("exp", u).key else a * apply("expit", -u)


def _log(x: Expr) -> Expr:
    u = _inside_one_plus("exp", x)
    return apply("log", x) if u is None else apply("logaddexp", 0, u)


def _log1p(x: Expr) -> Expr:
    return apply("logaddexp", 0, x.args[0]) if x.op == "exp" else apply("log1p", x)


def _tanh(x: Expr) -> Expr:
    if x.op == "logaddexp":
        for zero, u in (x.args, x.args[::-1]):
            if zero.is_constant(0):
                return apply("tanh_softplus", u)
    return apply("tanh", x)


def _power(x: Expr, exponent: Expr) -> Any:
    if x.is_constant(math.e):
        return np.exp(exponent)
    if exponent.is_constant(0.5):
        return np.sqrt(x)
    if not (exponent.is_constant() and exponent.value.is_integer() and abs(exponent.value) <= 16):
        return apply("power", x, exponent)
    count = int(exponent.value)
    if count <= 0:
        return 1 / _power(x, constant(-count)) if count else constant(1)
    half = _power(x, constant(count // 2))
    return half * half * x if count % 2 else half * half


def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    """Exact while the quotient is below 2**23 in float32, or 2**52 in float64."""
    whole = np.floor(a / b)
    rest = _where(whole == 0, a, apply("fma", -whole, b, a))
    overshot = rest * np.copysign(1, b) < 0  # The quotient was rounded up, as in 1 // 0.1.
    whole = np.where(_and(np.isinf(a), b), np.nan, np.where(overshot, whole - 1, whole))
    return whole, np.where(overshot, rest + b, rest)


def _logit(x: Any) -> Any:
    return np.where(abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / (1 - x)))


def _gate(a: Any, b: Any) -> Any:
    return apply("gate", a, b)


def _divergence(a: Any, b: Any, inside: Any) -> Any:
    is_outside = (np.minimum(a, b) < 0) | ((a > 0) & (b == 0))
    return np.where(b != b, b, np.where(is_outside, np.inf, inside))


def _log_ratio(a: Any, b: Any) -> Any:
    return np.where(abs(a - b) < b / 2, np.log1p((a - b) / b), np.log(a / b))


def _huber(delta: Any, r: Any) -> Any:
    loss = np.where(abs(r) <= delta, r * r / 2, delta * (abs(r) - delta / 2))
    return np.where(delta < 0, np.inf, loss)


def _sign(x: Any) -> Any:
    return np.where(x > 0, 1, np.where(x < 0, -1, np.where(x == 0, 0, np.nan)))


def _and(a: Any, b: Any) -> Any:
    return np.where(a, b, 0) != 0


def _or(a: Any, b: Any) -> Any:
    return np.where(a, 1, b) != 0


# What these mean when every operand is a truth value.
ON_TRUTHS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("add", "maximum", "fmax", "bitwise_or"), _or),
    **dict.fromkeys(("multiply", "minimum", "fmin", "bitwise_and"), _and),
    "bitwise_xor": np.logical_xor,
    "invert": np.logical_not,
    "absolute": lambda x: x,
}

# These are spelled with other operations, and so need no slope of their own.
SPELLINGS: dict[str, Callable[..., Any]] = {
    "add": _add,
    "tanh": _tanh,
    "divide": _divide,
    "log": _log,
    "log1p": _log1p,
    "power": _power,
    "float_power": _power,
    "positive": lambda x: x,
    "fabs": np.absolute,
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sign": _sign,
    "heaviside": lambda x, at_zero: np.where(x == 0, at_zero, (_sign(x) + 1) / 2),
    "ceil": lambda x: -np.floor(-x),
    "trunc": lambda x: np.copysign(np.floor(abs(x)), x),
    "floor_divide": lambda a, b: _divmod(a, b)[0],
    "remainder": lambda a, b: _divmod(a, b)[1],
    "fmax": lambda a, b: np.where(a != a, b, np.where(b != b, a, np.maximum(a, b))),
    "fmin": lambda a, b: -np.fmax(-a, -b),
    "greater": lambda a, b: b < a,
    "greater_equal": lambda a, b: b <= a,
    "isnan": lambda x: x != x,
    "isinf": lambda x: abs(x) == np.inf,
    "isfinite": lambda x: abs(x) < np.inf,
    "logical_and": _and,
    "logical_or": _or,
    "logical_xor": lambda a, b: (a != 0) != (b != 0),
    "logical_not": lambda x: x == 0,
    "exp2": lambda x: 2**x,
    "logaddexp2": lambda a, b: np.logaddexp(a * math.log(2), b * math.log(2)) / math.log(2),
    "log_expit": lambda x: -np.logaddexp(0, -x),
    "logit": _logit,
    "xlogy": lambda a, b: np.where(b != b, b, _gate(a, np.log(b))),
    "xlog1py": lambda a, b: np.where(b != b, b, _gate(a, np.log1p(b))),
    "entr": lambda x: np.where(x < 0, -np.inf, -_gate(x, np.log(x))),
    "rel_entr": lambda a, b: _divergence(a, b, _gate(a, _log_ratio(a, b))),
    "kl_div": lambda a, b: _divergence(a, b, _gate(a, np.log(a / b)) - a + b),
    "huber": _huber,
    "fmod": lambda a, b: np.where(a < 0, -(-a % abs(b)), a % abs(b)),
    "signbit": lambda x: np.copysign(1, x) < 0,
    "conjugate": lambda x: x,
    **dict.fromkeys(("deg2rad", "radians"), lambda x: x * (math.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), lambda x: x * (180 / math.pi)),
}


def clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _where(condition: Any, a: Any, b: Any) -> Any:
    chosen = apply("where", condition, as_number(a), as_number(b))
    return chosen != 0 if _is_truth(a) and _is_truth(b) else chosen


def _polyval(terms: Any, x: Any) -> Any:
    return reduce(lambda total, term: total * x + term, terms)


# The engine's own formulas may use these beside the ufuncs.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "clip": clip,
    "sinc": lambda x: apply("sinc", x),
    "polyval": _polyval,
}


def spell(name: str, args: Sequence[Any], are_truths: bool) -> Expr:
    """The formula of a ufunc, for operands of one shape."""
    if are_truths and name in ON_TRUTHS:
        return as_expr(ON_TRUTHS[name](*map(as_expr, args)))
    if name in COMPARISONS:
        return apply(name, *args)
    if spelling := SPELLINGS.get(name) or gamma.SERIES.get(name):
        return as_expr(spelling(*map(as_number, args)))
    if name in OPERATIONS:
        return apply(name, *map(as_number, args))
    raise Untraceable(f"`{name}`")


def trace_ufunc(ufunc: np.ufunc, method: str, args: Any, options: dict[str, Any]) -> Expr:
    if method != "__call__" or options:
        raise Untraceable(f"`{ufunc.__name__}.{method}` with {options}")
    return spell(ufunc.__name__, args, all(map(_is_truth, args)))


def trace_function(name: str, args: Any, options: dict[str, Any]) -> Expr:
    if name not in FUNCTIONS:
        raise Untraceable(f"`{name}`")
    return as_expr(FUNCTIONS[name](*args, **options))
