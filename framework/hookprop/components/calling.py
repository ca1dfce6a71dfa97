"""How a function that is written in NumPy is called: on stand-ins, or on real arrays."""

import contextlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from hookprop.engine.trace.dispatch import StandIn
from hookprop.engine.trace.namespaces import Substitution, is_users, names_in
from hookprop.engine.trace.paths import on_each_path
from hookprop.engine.trace.substitutes import substitute

Function = Callable[..., Any]
# How NumPy objects to `if x > 0` and to `math.exp(x)`.
_WANTS_ONE_NUMBER = re.compile("truth value of an array|to Python scalars|__round__")


# What a layer's backend does before and after each path, but not those of the components within.
around_each_path: ContextVar[Callable[[], Any]] = ContextVar(
    "around", default=contextlib.nullcontext
)


def _on_copies(function: Function, args: Sequence[Any], values: Mapping[str, Any]) -> Any:
    def copied(value: Any) -> Any:
        return value.copy() if isinstance(value, StandIn | np.ndarray) else value

    return function(*map(copied, args), **{name: copied(v) for name, v in values.items()})


def call(
    function: Function, args: Sequence[Any], values: Mapping[str, Any], may_be_scalar_code: bool
) -> Any:
    if any(isinstance(arg, StandIn) for arg in (*args, *values.values())):
        return _on_stand_ins(function, args, values, may_be_scalar_code)
    function = _with_floats(function) if _uses_vectorize(function) else function
    try:
        return _on_copies(function, args, values)
    except (TypeError, ValueError) as error:
        if not (may_be_scalar_code and _WANTS_ONE_NUMBER.search(str(error))):
            raise
    return _on_each_number(function, args, values)


def _on_stand_ins(
    function: Function, args: Sequence[Any], values: Mapping[str, Any], may_be_scalar_code: bool
) -> Any:
    """With the names that dispatch cannot reach substituted, and once for each path."""

    def run() -> Any:
        with around():
            return _on_copies(substitute(function), args, substitute.each(values))

    around = around_each_path.get()
    around_each_path.set(contextlib.nullcontext)
    return on_each_path(run, may_be_scalar_code)


def _on_each_number(function: Function, args: Sequence[Any], values: Mapping[str, Any]) -> Any:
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
    """Whether it is one or makes one, or the same holds for a helper function that it names."""
    values, seen = [function], set()
    for value in values:
        if isinstance(value, np.vectorize) or value is np.vectorize:
            return True
        if is_users(value) and value not in seen:
            seen.add(value)
            if "vectorize" in (names := names_in(value.__code__)):
                return True
            values += map(value.__globals__.get, names)
            for cell in value.__closure__ or ():
                with contextlib.suppress(ValueError):  # The variable has no value yet.
                    values.append(cell.cell_contents)
    return False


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
