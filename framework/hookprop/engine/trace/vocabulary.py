"""The NumPy and SciPy functions that a formula may use, and the operations they stand for."""

import math
from collections.abc import Callable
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


def _as_number(x: Any) -> Expr:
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
    rest = np.where(whole == 0, a, apply("fma", -whole, b, a))
    overshot = rest * np.copysign(1, b) < 0  # The quotient was rounded up, as in 1 // 0.1.
    whole = np.where(_and(np.isinf(a), b), np.nan, np.where(overshot, whole - 1, whole))
    return whole, np.where(overshot, rest + b, rest)


def _logit(x: Any) -> Any:
    return np.where(abs(x - 0.5) < 0.25, 2 * np.arctanh(2 * x - 1), np.log(x / (1 - x)))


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
    "xlogy": lambda a, b: np.where(b != b, b, apply("gate", a, np.log(b))),
}


def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = (min if a_min is None else a_min), (max if a_max is None else a_max)
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)


def _where(condition: Any, a: Any, b: Any) -> Any:
    chosen = apply("where", condition, _as_number(a), _as_number(b))
    return chosen != 0 if _is_truth(a) and _is_truth(b) else chosen


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = _where(condition, choice, default)
    return default


def _piecewise(x: Expr, condlist: Any, funclist: Any) -> Any:
    """The last condition that holds decides. One function more serves where none does."""
    pieces = [piece(x) if callable(piece) else piece for piece in funclist]
    otherwise = pieces.pop() if len(pieces) > len(condlist) else 0
    return _select(condlist[::-1], pieces[::-1], otherwise)


def _full_like(x: Expr, fill_value: Any, dtype: Any = None) -> Any:
    return _astype(as_expr(fill_value), dtype or (bool if _is_truth(x) else float))


def _polyval(terms: Any, x: Any) -> Any:
    return reduce(lambda total, term: total * x + term, terms)


def _astype(x: Expr, dtype: Any) -> Any:
    if np.dtype(dtype).kind == "b":
        return x != 0
    if _is_truth(x):
        return _as_number(x)
    return x if np.dtype(dtype).kind == "f" else np.trunc(x)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "select": _select,
    "piecewise": _piecewise,
    "clip": _clip,
    "sinc": lambda x: apply("sinc", x),
    "round": lambda x: np.rint(x),
    "polyval": _polyval,
    "zeros_like": lambda x, dtype=None: _full_like(x, 0, dtype),
    "ones_like": lambda x, dtype=None: _full_like(x, 1, dtype),
    "full_like": _full_like,
    "copy": lambda x: x,
    "astype": _astype,
}


def trace_ufunc(ufunc: np.ufunc, method: str, args: Any, options: dict[str, Any]) -> Expr:
    name = ufunc.__name__
    if method != "__call__":
        raise Untraceable(f"`{name}.{method}`")
    if "out" in options:
        # NumPy would change every other name for the same array too, which a trace cannot see.
        raise Untraceable(f"`{name}` in place, as in y += 1 or out=y (write y = y + 1)")
    if options:
        raise Untraceable(f"`{name}` with {', '.join(options)}=")
    if name in ON_TRUTHS and all(map(_is_truth, args)):
        return as_expr(ON_TRUTHS[name](*map(as_expr, args)))
    if name in COMPARISONS:
        return apply(name, *args)
    if name in SPELLINGS:
        return as_expr(SPELLINGS[name](*map(_as_number, args)))
    if name in OPERATIONS:
        return apply(name, *map(_as_number, args))
    raise Untraceable(f"`{name}`")


def trace_function(name: str, args: Any, options: dict[str, Any]) -> Expr:
    if name not in FUNCTIONS:
        raise Untraceable(f"`{name}`")
    try:
        return as_expr(FUNCTIONS[name](*args, **options))
    except Untraceable:
        raise
    except TypeError:
        raise Untraceable(f"`{name}` with these arguments") from None
