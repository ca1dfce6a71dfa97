"""The values from outside that a function may read, kept so that a change to one is noticed."""

import contextlib
import dis
import functools
import inspect
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from hookprop.components.libraries import is_library

_PLAIN = (bool, int, float, str, type(None), np.generic)
_MISSING = object()


def _contents(value: Any) -> Any:
    """What is compared of a value that can change in place."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    return [*value, *value.values()] if isinstance(value, Mapping) else list(value)


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, (bytes, *_PLAIN)):
        return a is b or (type(a) is type(b) and bool(a == b))
    return a is b


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


class Reads:
    """Follows the names in a function's code into its globals, its closure and its objects.

    `values` is all that was reached, and `assigned_globals` names any that the code assigns.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._package = str(function.__module__).partition(".")[0]
        self.values: list[Any] = []
        self.assigned_globals: list[str] = []
        self._seen: set[int] = set()
        self._fetchers: list[tuple[str, Callable[[], Any], Any]] = []
        self._containers: list[tuple[str, Any, Any]] = []
        self._names: list[str] = []
        self._objects: list[Any] = []
        self._enter("", function)
        asked: dict[int, int] = {}  # How many of the names each object has been asked for.
        while behind := [o for o in self._objects if asked.get(id(o), 0) < len(self._names)]:
            for each in behind:
                first, asked[id(each)] = asked.get(id(each), 0), len(self._names)
                for name in self._names[first:]:
                    self._attribute(each, name)

    def changed(self) -> str | None:
        """The name of a value that is no longer what it was."""
        for name, fetch, value in self._fetchers:
            if (now := fetch()) is not value and not _is_same(now, value):
                return name
        for name, container, contents in self._containers:
            now = _contents(container)
            if isinstance(now, bytes) and now == contents:
                continue
            if len(now) != len(contents) or not all(map(_is_same, now, contents)):
                return name
        return None

    def _is_own(self, module: str | None) -> bool:
        """A library's code is not followed, unless the function itself is a part of it."""
        module = module or "__main__"
        return module.partition(".")[0] == self._package or not is_library(module)

    def _watch(self, name: str, fetch: Callable[[], Any]) -> None:
        self._fetchers.append((name, fetch, value := fetch()))
        self._enter(name, value)

    def _attribute(self, owner: Any, name: str) -> None:
        static = inspect.getattr_static(owner, name, _MISSING)
        if isinstance(static, property):
            self._enter(name, static.fget)
        elif isinstance(static, types.FunctionType | staticmethod | classmethod):
            self._enter(name, getattr(static, "__func__", static))
        elif static is _MISSING:  # It may yet be assigned.
            self._watch(name, functools.partial(getattr(owner, "__dict__", {}).get, name, _MISSING))
        elif not inspect.isroutine(static):
            self._watch(name, functools.partial(getattr, owner, name, _MISSING))

    def _enter(self, name: str, value: Any) -> None:
        if isinstance(value, _PLAIN) or value is _MISSING or id(value) in self._seen:
            return
        self._seen.add(id(value))
        self.values.append(value)
        parts: Iterable[Any] = ()
        if isinstance(value, np.ndarray | Mapping | list | tuple | set | deque):
            self._containers.append((name, value, contents := _contents(value)))
            parts = () if isinstance(value, np.ndarray) else contents
        elif isinstance(value, types.MethodType):
            parts = value.__func__, value.__self__
        elif isinstance(value, functools.partial):
            parts = value.func, value.args, value.keywords
        elif isinstance(value, types.FunctionType):
            if self._is_own(value.__module__):
                self._function(value)
        elif isinstance(value, types.ModuleType | type):
            module = value.__module__ if isinstance(value, type) else value.__name__
            self._objects += [value] if self._is_own(module) else []
        elif not inspect.isroutine(value):
            self._objects.append(value)
            parts = [type(value).__call__] if callable(value) else []
        for part in parts:
            self._enter(name, part)

    def _function(self, function: Any) -> None:
        for code in _codes(function.__code__):
            texts = [each for each in code.co_consts if isinstance(each, str)]  # As for getattr.
            names = [*code.co_names, *filter(str.isidentifier, texts)]
            self._names += [name for name in dict.fromkeys(names) if name not in self._names]
            for each in dis.get_instructions(code):
                if each.opname == "STORE_GLOBAL":
                    self.assigned_globals.append(each.argval)
                elif each.opname == "LOAD_GLOBAL":
                    fetch = functools.partial(function.__globals__.get, each.argval)
                    self._watch(each.argval, fetch)
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                self._watch(name, functools.partial(getattr, cell, "cell_contents"))
        self._enter(function.__name__, (function.__defaults__, function.__kwdefaults__))
