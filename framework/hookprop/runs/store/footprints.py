"""Noticing that a plugin remembers something outside `run.state`, where no snapshot reaches.

A plugin's footprint sums up its attributes and the variables that its hooks close over or name.
While it stays as `run_start` left it, a new instance of the plugin is as good as the old one.
Drawing from a random generator leaves it unchanged, since a checkpoint holds their states.
"""

import array
import collections
import inspect
import io
import itertools
import logging
import numbers
import types
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from hookprop.arrays import checksum
from hookprop.components.plugins import Plugin
from hookprop.components.registry import Registry
from hookprop.kernel.run import Run
from hookprop.runs.store.generators import global_generators, is_generator
from hookprop.runs.store.libraries import is_library
from hookprop.runs.store.provenance import names_in
from hookprop.runs.store.weights import SavedWeights

DEEPEST = 10
_NOT_MEMORY = (logging.Logger, io.IOBase)
_UNEQUAL = itertools.count()


def is_hookprops(value: Any) -> bool:
    """Whether it belongs to the run and not to a plugin, though a plugin may refer to it."""
    is_lab = type(value).__module__ == "hookprop.runs.running"  # Which imports this module.
    return is_lab or isinstance(value, Run | Registry | SavedWeights)


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | collections.deque):
        return list(value)
    if isinstance(value, np.ndarray | array.array):
        return [value.tolist()]
    if inspect.isbuiltin(value):
        return [value.__self__]
    if inspect.ismethod(value):
        return value.__self__, value.__func__
    if inspect.isfunction(value):
        named = [value.__globals__.get(name) for name in names_in(value.__code__)]
        return [*(value.__closure__ or ()), *named, *vars(value).values()]
    if isinstance(value, types.CellType):
        try:
            return [value.cell_contents]
        except ValueError:  # Not assigned yet.
            return []
    if inspect.ismodule(value) or inspect.isclass(value):
        if is_library(value.__name__ if inspect.ismodule(value) else value.__module__):
            return []
        return [each for name, each in vars(value).items() if not name.startswith("__")]
    slots = [
        getattr(value, name, None)
        for kind in type(value).__mro__
        for name, member in vars(kind).items()
        if isinstance(member, types.MemberDescriptorType)
    ]
    return [*getattr(value, "__dict__", {}).values(), *slots, type(value)]


def _marks(value: Any, depth: int, seen: dict[int, Any]) -> Iterator[Any]:
    if isinstance(value, str | bytes | bytearray | PurePath | numbers.Number | np.generic | None):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield checksum(value)
    elif is_generator(value):
        yield value
    elif is_hookprops(value):
        return
    elif depth and id(value) not in seen and not isinstance(value, _NOT_MEMORY):
        seen[id(value)] = value
        yield type(value)
        if isinstance(value, Iterator) and not hasattr(value, "__dict__"):
            yield next(_UNEQUAL)  # Its position is hidden, so it may always have moved.
        for part in _parts(value):
            yield from _marks(part, depth - 1, seen)


def _marks_of(plugin: Plugin) -> Iterator[Any]:
    hooks = [hook.function for hook in plugin.hooks if not hook.name.startswith("register_")]
    return _marks(hooks, DEEPEST, {})


def footprint(plugin: Plugin) -> int:
    return hash(tuple(_marks_of(plugin)))


def generators_of(plugins: Sequence[Plugin]) -> list[Any]:
    """Every random generator that their hooks may draw from."""
    own = [mark for plugin in plugins for mark in _marks_of(plugin) if is_generator(mark)]
    return [*global_generators(), *own] if plugins else []
