"""How NumPy's functions, operators and methods reach the code that traces them."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from hookprop.engine.graph.expression import Untraceable

F = TypeVar("F", bound=Callable[..., Any])

# By NumPy's name. "ufunc" serves every ufunc, and "other" every function that is not here.
FUNCTIONS: dict[str, Callable[..., Any]] = {}


class ShapeError(ValueError):
    """Arrays do not fit. The message gives their shapes."""


def implements(*names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


class StandIn(NDArrayOperatorsMixin):
    """What a traced function holds in place of an array."""

    is_stand_in = True

    def handle(self, name: str, function: Callable[..., Any], args: Any, options: Any) -> Any:
        """A subclass that overrides this gets every call in which it takes part."""
        return function(*args, **options)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        if method == "__call__" and not ufunc.signature:
            return _handled("ufunc", functools.partial(FUNCTIONS["ufunc"], ufunc), args, options)
        if "out" in options:
            (options["out"],) = options["out"]
        if method == "__call__":
            return call(ufunc.__name__, *args, **options)
        return call(f"ufunc.{method}", ufunc, *args, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = function.__name__
        if function.__module__.endswith("linalg"):
            name = f"linalg.{name}"
        if name in FUNCTIONS:
            return call(name, *args, **options)
        return _handled(name, functools.partial(FUNCTIONS["other"], function), args, options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"An array has no attribute {name!r}.")
        if name not in FUNCTIONS:
            raise Untraceable(f"`.{name}`")
        return functools.partial(call, name, self)

    def __getitem__(self, index: Any) -> Any:
        return self.handle("indexing", FUNCTIONS["getitem"], (self, index), {})

    def __setitem__(self, index: Any, value: Any) -> None:
        self.handle("indexing", FUNCTIONS["setitem"], (self, index, value), {})

    def __round__(self, decimals: int = 0) -> Any:
        return call("round", self, decimals)


def stand_ins(values: Iterable[Any]) -> list[StandIn]:
    """Those among the values, or in their lists and tuples at any depth."""
    found = []
    for value in values:
        if isinstance(value, StandIn):
            found.append(value)
        elif isinstance(value, (list, tuple)):
            found += stand_ins(value)
    return found


def holds_stand_in(*values: Any) -> bool:
    return bool(stand_ins(values))


def call(name: str, /, *args: Any, out: Any = None, **options: Any) -> Any:
    """Trace the NumPy function of this name."""
    if name not in FUNCTIONS:
        raise Untraceable(f"`{name}`")
    try:
        result = _handled(name, FUNCTIONS[name], args, options)
    except TypeError:
        try:
            inspect.signature(FUNCTIONS[name]).bind(*args, **options)
        except TypeError as error:
            raise Untraceable(f"`{name}` with these arguments ({error})") from None
        raise
    if out is None:
        return result
    call("copyto", out, result)
    return out


def _handled(name: str, function: Callable[..., Any], args: Any, options: Any) -> Any:
    for each in stand_ins([*args, *options.values()]):
        if type(each).handle is not StandIn.handle:
            return each.handle(name, function, args, options)
    return function(*args, **options)
