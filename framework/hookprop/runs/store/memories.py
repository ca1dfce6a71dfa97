"""What a training's plugins hold outside `run.state`: values, and random generators.

A resume must find them as they were, whether it continues the training or repeats it.
"""

import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hookprop.components.plugins import Plugin
from hookprop.errors import HookpropError
from hookprop.runs.store import files
from hookprop.runs.store.fingerprints import fingerprint
from hookprop.runs.store.footprints import footprint, generators_of, is_hookprops
from hookprop.runs.store.generators import is_generator, set_states, states_of

_THIS_PROCESS = uuid.uuid4().hex


def _is_checked_elsewhere(value: Any) -> bool:
    return is_generator(value) or is_hookprops(value)


class Memories:
    """Made before the `run_start` hooks. The file at `path` says how the first attempt began."""

    def __init__(self, path: Path, plugins: Sequence[Plugin]) -> None:
        self._path, self._plugins = path, plugins
        self._first = files.read_json(path) if path.exists() else None
        self._generators = generators_of(plugins)
        with files.reading(path):
            if self._first and len(self._first["generators"]) == len(self._generators):
                set_states(self._generators, self._first["generators"])
        self._states = states_of(self._generators)

    def begin(self) -> None:
        """After the `run_start` hooks. Refuses a plugin that still remembers an earlier attempt."""
        self._footprints = list(map(footprint, self._plugins))
        self.values = [fingerprint(p.source, skip=_is_checked_elsewhere) for p in self._plugins]
        with files.reading(self._path):
            if not self._first or self._first["process"] != _THIS_PROCESS:
                return
            for name, values in self._first["remembering"]:
                if values not in self.values:
                    raise HookpropError(
                        f"The plugin {name} still remembers the interrupted run. Make it and its "
                        "variables anew, or resume in a new process."
                    )

    def remembering(self) -> list[tuple[str, str]]:
        """The name and first values of each plugin that has changed since."""
        return [
            (plugin.name, values)
            for plugin, values, before in zip(
                self._plugins, self.values, self._footprints, strict=True
            )
            if footprint(plugin) != before
        ]

    def save(self, remembering: Sequence[tuple[str, str]] = ()) -> None:
        """Write how the plugins began, if they have moved on from there."""
        if remembering or (not self._path.exists() and states_of(self._generators) != self._states):
            first = {
                "generators": self._states,
                "remembering": remembering,
                "process": _THIS_PROCESS,
            }
            files.write_json(self._path, first)
