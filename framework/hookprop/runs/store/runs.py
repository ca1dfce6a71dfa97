"""A run's folder: its description, and the finished run that it holds."""

import functools
import logging
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import attrs

from hookprop.arrays import Array
from hookprop.components.registry import Registry
from hookprop.components.settings import as_text
from hookprop.data import Preprocessing
from hookprop.errors import HookpropError
from hookprop.kernel.networks import Networks
from hookprop.kernel.result import Result
from hookprop.paths import user_path
from hookprop.runs.display.shell import command_line
from hookprop.runs.store import files, provenance
from hookprop.runs.store.history import read_history
from hookprop.runs.store.packing import Unpacker
from hookprop.runs.store.prediction import Predictor
from hookprop.runs.store.weights import FILE_NAME, SavedWeights

DESCRIPTION, SUMMARY, STUDY = "run.json", "summary.json", "study.json"
FIGURES = "figures.safetensors"
_DESCRIBED = {"scenario": str, "settings": dict, "seeds": list, "plugins": list, "drawing": dict}

log = logging.getLogger("hookprop")


def _is_plain(value: Any) -> bool:
    return isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value))


def plain_settings(settings: Any) -> dict[str, Any]:
    """Numbers and text, from which `Lab.prepare` makes the same settings again."""
    return {
        name: value if _is_plain(value) else as_text(value)
        for name, value in attrs.asdict(settings, recurse=False).items()
    }


def describe(
    scenario: str, settings: dict[str, Any], seeds: list[int], registry: Registry, drawing: Any
) -> dict[str, Any]:
    return {
        "scenario": scenario,
        "settings": settings,
        "drawing": attrs.asdict(drawing),
        "versions": provenance.versions(),
        "plugins": provenance.attached_plugins(registry),
        "installed": provenance.installed_plugins(),
        "seeds": seeds,
    }


def read_description(folder: Path) -> dict[str, Any]:
    """What a run was asked to do, whether or not it has finished."""
    path = folder / DESCRIPTION
    if (folder / STUDY).exists():
        raise HookpropError(
            f"{folder} is a study, which keeps scores and no networks. To continue it or draw it "
            "again, repeat its command. For networks, use `hookprop train` or `hookprop run`."
        )
    if not path.exists():
        raise HookpropError(
            f"{folder} is not a saved run: it has no {DESCRIPTION}. Give the folder that "
            "`hookprop run` or `hookprop train` wrote."
        )
    description = files.read_json(path)
    with files.reading(path):
        for name, kind in _DESCRIBED.items():
            if not isinstance(description.get(name), kind):
                raise ValueError(f"it lacks its {name}")
        if (table := description.get("table")) and not isinstance(
            table["target"], str | int | list
        ):
            raise ValueError("it lacks its table's target")
    return description


def require_same_table(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """Refuse a table whose rows or names differ. A saved run need not list its `contents`."""
    changed = [name for name, n in before.get("contents", {}).items() if now["contents"][name] != n]
    what = "rows" if before["checksum"] != now["checksum"] else " and ".join(changed)
    if what:
        raise HookpropError(
            f"{now['file'] or 'The data frame'} has changed since the run was started: it has "
            f"other {what}. Give the table as it was, or start a new run."
        )


class SavedRun:
    """A finished run. Each of its files is read when first needed."""

    def __init__(self, folder: Path, registry: Registry) -> None:
        self.folder, self.registry = folder, registry
        self.description = read_description(folder)
        if not self.is_finished(folder):
            command = command_line("hookprop", "resume", folder)
            raise HookpropError(f"{folder} has not finished. Use: {command}")
        with files.reading(folder / DESCRIPTION):
            for name in provenance.changed_plugins(self.description["plugins"], registry):
                log.warning("The plugin %s has changed since this run was saved.", name)

    @staticmethod
    def is_finished(folder: Path) -> bool:
        """Whether the folder holds a finished run."""
        return (folder / SUMMARY).exists()

    def __repr__(self) -> str:
        return f"<SavedRun: {self.description['scenario']} in {self.folder}>"

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """What `--json` printed: the settings, seeds, results and findings."""
        return files.read_json(self.folder / SUMMARY)

    @functools.cached_property
    def _weights(self) -> SavedWeights:
        if not self.description.get("has_networks"):
            raise HookpropError(f"{self.folder} holds no networks: its scenario returns none.")
        return SavedWeights.read(self.folder / FILE_NAME)

    @functools.cached_property
    def _progress(self) -> dict[str, Array]:
        with files.reading(self._weights.origin):
            return self._weights.progress()

    @functools.cached_property
    def networks(self) -> Networks:
        """The main training's networks, one for each seed."""
        return self._weights.networks(self.registry)

    @functools.cached_property
    def preprocessing(self) -> Preprocessing | None:
        """What stands between raw rows and the networks, and between their outputs and answers."""
        return self._weights.preprocessing

    @functools.cached_property
    def history(self) -> dict[str, Array]:
        """Each metric of the main training, (seeds, epochs)."""
        return read_history(self.folder, self._progress["seeds"], self._progress["epochs_run"])

    @functools.cached_property
    def result(self) -> Result:
        """The main training, as `hookprop.train` returned it."""
        _ = self._weights  # It says so if there are no networks.
        arrays, facts = files.read_arrays(path := self.folder / FIGURES)
        with files.reading(path):
            return self.unpack_result(Unpacker(arrays, self.registry, path), facts["result"])

    def unpack_result(self, unpacker: Unpacker, packed: Any, **rows: Any) -> Result:
        """`rows` may bring the `data` and `validation` that were not saved."""
        fields = unpacker.unpack(packed) | self._progress | {"history": self.history, **rows}
        return unpacker.result(self.networks, **fields)

    @functools.cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.networks, self._progress["seeds"], self._progress["diverged"])

    def predict(self, rows: Any, seed: int | None = None, **reading: Any) -> Array:
        """An answer for each raw row of a file, frame or array, in the data's labels or units."""
        return self.predictor.predict(rows, seed, **reading)


def open_run(folder: str | Path, plugins: Iterable[Any] = ()) -> SavedRun:
    """A saved run. It imports nothing: `plugins` may offer its components again."""
    return SavedRun(user_path(folder), Registry(plugins))
