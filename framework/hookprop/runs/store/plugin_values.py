"""What a training's plugins hold outside `run.state`, where no snapshot reaches.

A resume must find their values and random generators as they were, whether it continues the
training or repeats it.
"""

import io
import json
import logging
import random
import types
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hookprop.arrays import checksum
from hookprop.components.plugins import Plugin
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError
from hookprop.kernel.run import Run
from hookprop.runs.store import files
from hookprop.runs.store.fingerprints import Lookup, digest, walk
from hookprop.runs.store.weights import SavedWeights

_THIS_PROCESS = uuid.uuid4().hex


class Surroundings:
    """The base of a class, such as the lab, that a hook may refer to without owning its values."""

    __slots__ = ()


def _is_generator(value: Any) -> bool:
    kinds = np.random.Generator, np.random.RandomState, random.Random
    return isinstance(value, kinds) and not isinstance(value, random.SystemRandom)


def _is_checked_elsewhere(value: Any) -> bool:
    """A checkpoint holds the generators' states, and the run is no part of a plugin."""
    return _is_generator(value) or isinstance(value, Surroundings | Run | Registry | SavedWeights)


def _hides_its_position(value: Any) -> bool:
    return isinstance(value, Iterator) and not hasattr(value, "__dict__")


def _holds_numbers(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def _within_reach(plugin: Plugin) -> list[Any]:
    """The plugin's attributes, and the variables that its hooks close over or name."""
    hooks = [hook.function for hook in plugin.hooks if not hook.name.startswith("register_")]
    # An installed plugin may remember things too.
    own = {str(hook.__module__).partition(".")[0] for hook in hooks} - {"hookprop"}

    def stops_at(value: Any) -> bool:
        is_no_memory = isinstance(value, Lookup | types.CodeType | logging.Logger | io.IOBase)
        return is_no_memory or _is_checked_elsewhere(value) or _hides_its_position(value)

    return list(walk(hooks, stops_at, own))


def values_of(plugin: Plugin) -> object:
    """A digest of what the plugin holds. While it stays equal, a resume can use a new instance."""
    leaves = _within_reach(plugin)
    if any(map(_hides_its_position, leaves)):
        return object()  # An iterator may always have moved.
    quick = (checksum(leaf) if _holds_numbers(leaf) else leaf for leaf in leaves)
    return digest(quick), list(filter(_is_generator, leaves))


class Generators:
    """Every random generator that some plugins' hooks may draw from."""

    def __init__(self, plugins: Sequence[Plugin]) -> None:
        # These modules have the methods of the generators that they hide.
        self.all: list[Any] = [np.random, random] if plugins else []
        for plugin in plugins:
            self.all += filter(_is_generator, _within_reach(plugin))

    def states(self) -> list[str]:
        states = []
        for generator in self.all:
            if isinstance(generator, np.random.Generator):
                states.append(generator.bit_generator.state)
            elif hasattr(generator, "get_state"):
                states.append(generator.get_state(legacy=False))
            else:
                states.append(generator.getstate())
        return [json.dumps(state, default=np.ndarray.tolist) for state in states]

    def restore(self, states: Sequence[str]) -> None:
        for generator, state in zip(self.all, map(json.loads, states), strict=True):
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = state
            elif hasattr(generator, "set_state"):
                generator.set_state(state)
            else:
                version, words, spare = state
                generator.setstate((version, tuple(words), spare))


class PluginValues:
    """Tells which plugins have changed since `begin`, and rewinds their random generators.

    Make it before the `run_start` hooks. The file at `path` says how the first attempt began.
    """

    def __init__(self, path: Path, plugins: Sequence[Plugin]) -> None:
        self._path, self._plugins = path, plugins
        self._first = files.read_json(path) if path.exists() else None
        self._generators = Generators(plugins)
        with files.reading(path):
            if self._first and len(self._first["generators"]) == len(self._generators.all):
                self._generators.restore(self._first["generators"])
        self._states = self._generators.states()

    def begin(self) -> None:
        """After the `run_start` hooks. Refuses a plugin that still remembers an earlier attempt."""
        self._before = list(map(values_of, self._plugins))
        self.fingerprints = [digest(walk(p.source, _is_checked_elsewhere)) for p in self._plugins]
        with files.reading(self._path):
            if not self._first or self._first["process"] != _THIS_PROCESS:
                return
            for name, fingerprint in self._first["remembering"]:
                if fingerprint not in self.fingerprints:
                    raise HookpropError(
                        f"The plugin {name} still remembers the interrupted run. Make it and its "
                        "variables anew, or resume in a new process."
                    )

    def remembering(self) -> list[tuple[str, str]]:
        """The name and first fingerprint of each plugin that has changed since."""
        began = zip(self._plugins, self.fingerprints, self._before, strict=True)
        return [(plugin.name, first) for plugin, first, then in began if values_of(plugin) != then]

    def save(self, remembering: Sequence[tuple[str, str]] = ()) -> None:
        """Write how the plugins began, if they have moved on from there."""
        if remembering or (not self._path.exists() and self._generators.states() != self._states):
            first = {"generators": self._states, "remembering": remembering}
            files.write_json(self._path, first | {"process": _THIS_PROCESS})
