"""How a function that is written in NumPy is called: on stand-ins, or on real arrays."""

import contextlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from hookprop.engine.trace.dispatch import StandIn
from hookprop.engine.trace.namespaces import Substitution
from hookprop.engine.trace.paths import on_each_path
from hookprop.engine.trace.substitutes import substitute

Function = Callable[..., Any]
# How NumPy objects to `if x > 0` and to `math.exp(x)`.
_WANTS_ONE_NUMBER = re.compile("truth value of an array|to Python scalars|__round__")


def _nothing() -> None:
    pass


before_each_path: ContextVar[Callable[[], object]] = ContextVar("before", default=_nothing)


def _on_copies(function: Function, args: Sequence[Any], values: Mapping[str, Any]) -> Any:
    def copied(value: Any) -> Any:
        return value.copy() if isinstance(value, StandIn | np.ndarray) else value

    return function(*map(copied, args), **{name: copied(v) for name, v in values.items()})


def call_traced(
    function: Function,
    args: Sequence[Any],
    values: Mapping[str, Any],
    may_be_scalar_code: bool,
) -> Any:
    """With the names that dispatch cannot reach substituted, and once for each path."""

    def run() -> Any:
        before()
        return _on_copies(substitute(function), args, substitute.each(values))

    before = before_each_path.get()
    before_each_path.set(_nothing)  # It is not for the components that this one calls.

    return on_each_path(run, may_be_scalar_code)


def call_on_arrays(function: Function, args: Sequence[Any], values: Mapping[str, Any]) -> Any:
    """Code that is written for one number is applied to each."""
    function = _with_floats(function) if _uses_vectorize(function) else function
    try:
        return _on_copies(function, args, values)
    except (TypeError, ValueError) as error:
        if not _WANTS_ONE_NUMBER.search(str(error)):
            raise
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    each = np.broadcast(*args, *arrays.values(), 0)
    results = []
    for numbers in each:
        named = {**values, **dict(zip(arrays, numbers[len(args) :], strict=False))}
        results.append(_or_nan(function, *numbers[: len(args)], **named))
    found = np.array(results, float)
    if found.ndim > 1:  # An optimizer gives its memories too.
        return tuple(part.reshape(each.shape) for part in found.T)
    return found.reshape(each.shape)


def _or_nan(function: Function, /, *args: Any, **values: Any) -> Any:
    """`math` raises an error where NumPy answers NaN or infinity."""
    try:
        return function(*args, **values)
    except (ArithmeticError, ValueError) as error:
        if isinstance(error, ValueError) and not re.match("math domain|expected a", str(error)):
            raise
        return math.nan


def _uses_vectorize(function: Any) -> bool:
    """Whether it is one, makes one or names one."""
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    values = [function, *(function.__globals__.get(name) for name in names)]
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):
            values.append(cell.cell_contents)
    return "vectorize" in names or any(isinstance(value, np.vectorize) for value in values)


def _giving_floats(value: Any) -> Any:
    """Left alone, `np.vectorize` cuts every answer to a whole number if its first one is 0."""
    if value is np.vectorize:
        return lambda *args, **options: _giving_floats(np.vectorize(*args, **options))
    if not isinstance(value, np.vectorize) or value.otypes:
        return value

    def vectorized(*args: Any, **options: Any) -> Any:
        answer = value(*args, **options)
        if np.asarray(answer).dtype.kind != "i":
            return answer
        return np.vectorize(value.pyfunc, [float], excluded=value.excluded)(*args, **options)

    return vectorized


_with_floats = Substitution(_giving_floats, {})
