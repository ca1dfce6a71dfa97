"""Copies of a user's function in which some names stand for something else.

NumPy hands most calls on a stand-in to the tracer, but not `np.zeros(x.shape)` or `math.exp(x)`.
Patching those modules would affect other threads, so the function is given other globals instead.
"""

import builtins
import contextlib
import dis
import functools
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

_LIBRARIES = {"numpy", "scipy", "hookprop", *sys.stdlib_module_names} - {"__main__"}


def real(value: Any) -> Any:
    """The object that a copy knows by this one."""
    return object.__getattribute__(value, "parts")[0] if type(value) is Proxy else value


def is_users(function: Any) -> bool:
    if not isinstance(function, types.FunctionType) or isinstance(function.__globals__, _Globals):
        return False
    return function.__globals__.get("__name__", "").partition(".")[0] not in _LIBRARIES


def codes_within(code: types.CodeType) -> Iterator[types.CodeType]:
    """A function's code, and that of its inner functions and comprehensions."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes_within(constant)


def names_in(code: types.CodeType) -> list[str]:
    """The globals and attributes that some code names, in its inner functions too."""
    return [name for each in codes_within(code) for name in each.co_names]


def is_in_copy(frame: types.FrameType) -> bool:
    return isinstance(frame.f_globals, _Globals)


def is_deliberate(error: Exception) -> bool:
    """Whether a `raise` or an `assert` in one of the copies is where it began."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    operation = dis.opname[last.tb_frame.f_code.co_code[last.tb_lasti]]
    return operation == "RAISE_VARARGS" and is_in_copy(last.tb_frame)


class Substitution:
    """Calling it on a value gives what the copies see in that value's place.

    `replace` gives the substitute for a value, or else the value itself.
    """

    def __init__(self, replace: Callable[[Any], Any], new_builtins: Mapping[str, Any]) -> None:
        self._replace = replace
        self.builtins = {**vars(builtins), **new_builtins, "__import__": self._import}

    def _import(self, *args: Any, **options: Any) -> Any:
        return self(builtins.__import__(*args, **options))

    def __call__(self, value: Any) -> Any:
        if type(value) in (Proxy, int, float, str, bool):
            return value
        if (replaced := self._replace(value)) is not value:
            return replaced
        if isinstance(value, types.ModuleType) or type(value).__module__.startswith("scipy.stats"):
            return Proxy(value, self)
        if type(value) is functools.partial:
            return functools.partial(
                self(value.func), *map(self, value.args), **self.each(value.keywords)
            )
        if isinstance(value, types.MethodType) and is_users(value.__func__):
            owner = value.__self__
            return types.MethodType(
                self(value.__func__), owner if isinstance(owner, type) else Proxy(owner, self)
            )
        if type(value) is dict and value and all(map(callable, value.values())):
            return self.each(value)
        if type(value) in (list, tuple) and value and all(map(callable, value)):
            return type(value)(map(self, value))
        if callable(value) and is_users(type(value).__call__):
            return Proxy(value, self)
        return self.copy(value) if is_users(value) else value

    def each(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self(value) for name, value in values.items()}

    def copy(self, function: Any) -> Callable[..., Any]:
        """It is made when it is called, since functions may refer to one another in a circle."""

        def call_copy(*args: Any, **options: Any) -> Any:
            cells = tuple(map(self._cell, function.__closure__ or ()))
            defaults = tuple(map(self, function.__defaults__ or ()))
            names = _Globals(function.__globals__, self)
            copy = types.FunctionType(function.__code__, names, function.__name__, defaults, cells)
            copy.__kwdefaults__ = self.each(function.__kwdefaults__ or {})
            return copy(*args, **options)

        return functools.update_wrapper(call_copy, function)

    def _cell(self, cell: types.CellType) -> types.CellType:
        with contextlib.suppress(ValueError):  # The variable has no value yet.
            if (substitute := self(cell.cell_contents)) is not cell.cell_contents:
                return types.CellType(substitute)
        return cell


class _Globals(dict[str, Any]):
    def __init__(self, real: dict[str, Any], substitute: Substitution) -> None:
        about = {name: real.get(name) for name in ("__name__", "__package__", "__spec__")}
        super().__init__(about, __builtins__=substitute.builtins)
        self._real, self._substitute = real, substitute

    def __missing__(self, name: str) -> Any:
        return self._substitute(self._real[name])


class Proxy:
    """A module or an object, whose attributes are substituted as they are read."""

    def __init__(self, owner: Any, substitute: Substitution) -> None:
        object.__setattr__(self, "parts", (owner, substitute))

    def __getattribute__(self, name: str) -> Any:
        owner, substitute = object.__getattribute__(self, "parts")
        return substitute(getattr(owner, name))

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(real(self), name, value)

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.__call__(*args, **options)  # The real object's, as it is substituted.
