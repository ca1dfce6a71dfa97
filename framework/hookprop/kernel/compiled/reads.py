"""The values from outside that a function may read, kept so that a change to one is noticed."""

import argparse
import contextlib
import dis
import functools
import inspect
import pickle
import types
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hookprop.components.libraries import is_library
from hookprop.engine.trace.namespaces import codes_within

_PLAIN = (bool, int, float, str, type(None), np.generic)
_COLLECTIONS = (dict, list, tuple, set, deque)
_NAMESPACES = (types.SimpleNamespace, argparse.Namespace)
# Methods that code calls without naming them.
_SPECIAL = (
    "__call__",
    "__getitem__",
    "__getattr__",
    "__iter__",
    "__len__",
    "__float__",
    "__bool__",
)
_MISSING = object()


def _contents(value: Any) -> Any:
    """What is compared of a value that can change in place."""
    if isinstance(value, np.ndarray):
        return value.tobytes()
    if isinstance(value, _COLLECTIONS):
        return [*value, *value.values()] if isinstance(value, dict) else list(value)
    return pickled(value)


def pickled(value: Any) -> bytes:
    """All that an object holds, such as a table or a generator, if it will tell. None is loaded."""
    try:
        return pickle.dumps(value)
    except Exception:
        return b""


def _is_same(a: Any, b: Any) -> bool:
    if isinstance(a, (bytes, *_PLAIN)):
        return a is b or (type(a) is type(b) and bool(a == b))
    return a is b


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
            if isinstance(now, bytes):
                if now != contents:
                    return name
            elif len(now) != len(contents) or not all(map(_is_same, now, contents)):
                return name
        return None

    def _is_own(self, module: object) -> bool:
        """A library's code is not followed, unless the function itself is a part of it."""
        package = str(module or "__main__").partition(".")[0]
        return package == self._package or not is_library(package)

    def _watch(self, name: str, fetch: Callable[[], Any]) -> None:
        self._fetchers.append((name, fetch, value := fetch()))
        self._enter(name, value)

    def _attribute(self, owner: Any, name: str) -> None:
        classes = (owner if isinstance(owner, type) else type(owner)).__mro__
        for each in classes:  # `super()` reaches the later ones.
            member = vars(each).get(name)
            if isinstance(member, property | types.FunctionType | staticmethod | classmethod):
                self._enter(name, getattr(member, "fget", getattr(member, "__func__", member)))
        static = inspect.getattr_static(owner, name, _MISSING)
        if static is _MISSING:  # It may yet be assigned.
            self._watch(name, functools.partial(getattr(owner, "__dict__", {}).get, name, _MISSING))
        elif isinstance(static, types.FunctionType):  # An object's own may be replaced.
            self._watch(name, functools.partial(getattr(owner, "__dict__", {}).get, name))
        elif not (isinstance(static, property) or inspect.isroutine(static)):
            self._watch(name, functools.partial(getattr, owner, name, _MISSING))

    def _enter(self, name: str, value: Any) -> None:
        if isinstance(value, _PLAIN) or value is _MISSING or id(value) in self._seen:
            return
        self._seen.add(id(value))
        self.values.append(value)
        for part in self._parts(name, value):
            self._enter(name, part)

    def _parts(self, name: str, value: Any) -> Iterable[Any]:
        """Starts to watch a value, and gives those that it leads to."""
        if inspect.isbuiltin(value):  # Such as the `append` of a list.
            return [value.__self__]
        if isinstance(value, types.MethodType):
            return value.__func__, value.__self__
        if isinstance(value, functools.partial):
            return value.func, value.args, value.keywords
        if isinstance(value, types.FunctionType | types.ModuleType | type):
            module = value.__name__ if inspect.ismodule(value) else value.__module__
            if self._is_own(module):
                (self._function if inspect.isfunction(value) else self._objects.append)(value)
            return []
        if self._is_own(type(value).__module__) or isinstance(value, _NAMESPACES):
            self._objects.append(value)
            self._names += [each for each in _SPECIAL if each not in self._names]
            if not isinstance(value, _COLLECTIONS):
                return []
        elif callable(value) or str(type(value).__module__).partition(".")[0] == "hookprop":
            return []
        self._containers.append((name, value, contents := _contents(value)))
        return [] if isinstance(contents, bytes) else contents

    def _function(self, function: Any) -> None:
        for code in codes_within(function.__code__):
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
