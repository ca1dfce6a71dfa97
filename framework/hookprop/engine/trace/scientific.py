"""The functions of `math` and SciPy that are no ufuncs, spelled for stand-ins."""

import functools
import math
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from hookprop.engine.graph.expression import apply
from hookprop.engine.trace import gamma
from hookprop.engine.trace.array import as_traced, combine
from hookprop.engine.trace.elementwise import choose, stop_gradient


def _operation(name: str) -> Callable[..., Any]:
    return functools.partial(combine, functools.partial(apply, name))


def _shift(x: Any, axis: Any) -> Any:
    """Taking away the largest prevents overflow, and changes neither value nor slope."""
    largest = stop_gradient(np.max(x, axis, keepdims=True))
    return choose(np.isfinite(largest), largest, 0)


def _softmax(x: Any, axis: Any = None) -> Any:
    weights = np.exp(as_traced(x) - _shift(as_traced(x), axis))
    return weights / weights.sum(axis, keepdims=True)


def _log_softmax(x: Any, axis: Any = None) -> Any:
    shifted = as_traced(x) - _shift(as_traced(x), axis)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def _logsumexp(a: Any, axis: Any = None, b: Any = 1, keepdims: bool = False) -> Any:
    shift = _shift(as_traced(a), axis)
    total = (b * np.exp(as_traced(a) - shift)).sum(axis, keepdims=True)
    result = np.log(total) + shift
    return result if keepdims else result.sum(axis)


_SAME_IN_NUMPY = (
    "exp exp2 expm1 log1p log2 log10 sqrt cbrt pow hypot fabs copysign floor ceil trunc fmod sin "
    "cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh isnan isinf isfinite radians "
    "degrees"
)
_TWINS: dict[str, Callable[..., Any]] = {
    **{f"math.{name}": getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    "math.log": lambda x, base=None: np.log(x) if base is None else np.log(x) / np.log(base),
    "math.erf": _operation("erf"),
    "math.lgamma": lambda x: combine(gamma.gammaln, x),
    "math.erfc": _operation("erfc"),
    "scipy.softmax": _softmax,
    "scipy.log_softmax": _log_softmax,
    "scipy.logsumexp": _logsumexp,
    "scipy.softplus": lambda x: np.logaddexp(0, x),
}
# Each of the standard variable z, and the scale.
_DISTRIBUTIONS: dict[str, Callable[..., Any]] = {
    "norm_gen.cdf": lambda z, scale: _operation("ndtr")(z),
    "norm_gen.sf": lambda z, scale: _operation("ndtr")(-z),
    "norm_gen.pdf": lambda z, scale: np.exp(-z * z / 2) / (math.sqrt(2 * math.pi) * scale),
    "norm_gen.logpdf": lambda z, scale: -z * z / 2 - np.log(math.sqrt(2 * math.pi) * scale),
    "logistic_gen.cdf": lambda z, scale: _operation("expit")(z),
}


def twin_of(value: Any) -> Callable[..., Any] | None:
    """Found by name, so that SciPy is imported only by those who use it."""
    if isinstance(value, types.FunctionType | types.BuiltinFunctionType):
        return _TWINS.get(f"{(value.__module__ or '').split('.')[0]}.{value.__name__}")
    if isinstance(value, types.MethodType):
        formula = _DISTRIBUTIONS.get(f"{type(value.__self__).__name__}.{value.__name__}")
        return formula and (lambda x, loc=0, scale=1: formula((x - loc) / scale, scale))
    return None
