"""A run from start to finish: its folder, its checkpoints, and its second try."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import attrs

from hookprop.arrays import checksum
from hookprop.components.records import Scenario
from hookprop.components.registry import Registry
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError
from hookprop.kernel.checking import read_seeds
from hookprop.runs.drawing import Drawing
from hookprop.runs.folders import NewFolder, keeping_working_folder, locked
from hookprop.runs.recording import Recorder
from hookprop.runs.redrawing import read_report
from hookprop.runs.report import Report
from hookprop.runs.running import Lab, perform, plain_settings, prepare
from hookprop.runs.saving import describe, write_run
from hookprop.runs.store import checkpoints, files
from hookprop.runs.store.provenance import require_same_plugins
from hookprop.runs.store.runs import DESCRIPTION, SavedRun, is_finished, read_description
from hookprop.runs.store.weights import SavedWeights

FIRST_WEIGHTS = Path(checkpoints.FOLDER, "start.safetensors")
SECONDS_WORTH_KEEPING = 30  # Input that turns out to be bad sooner leaves no folder.


@attrs.define
class Job:
    """All that a run needs. `table` says how to read a table's rows again."""

    scenario: Scenario
    settings: Any
    lab: Lab
    drawing: Drawing = attrs.Factory(Drawing)
    weights: SavedWeights | None = None
    table: dict[str, Any] | None = None
    on_report: Callable[[Report], None] = lambda report: None  # Before the figures, which are slow.
    folder: Path | None = attrs.field(default=None, init=False)

    @property
    def can_resume(self) -> bool:
        folder = self.folder
        return folder is not None and (folder / DESCRIPTION).exists() and not is_finished(folder)

    def run(self, out: str | Path | None, resume: bool = False) -> Report:
        """As Python's callers have it: no folder unless one is given."""
        if not out:
            if resume:
                raise HookpropError("resume=True needs the run's folder as out=.")
            return self._perform(None)
        folder = Path(out).expanduser()
        is_there = resume and (folder / DESCRIPTION).exists()
        return self.resume(folder) if is_there else self.start(folder)

    def start(self, out: Path | None) -> Report:
        """In a new or empty folder, by default under runs/."""
        self.drawing.check(self.lab.registry)
        description, started = self._describe(), time.monotonic()
        new = NewFolder(out, self.scenario.name)
        with new.claimed() as folder:
            self.folder, saves = folder, folder / checkpoints.FOLDER
            saves.mkdir()
            if self.weights:
                self.weights.write(folder / FIRST_WEIGHTS)
            files.write_json(folder / DESCRIPTION, description)
            new.is_worth_keeping = True
            try:
                report = self._perform(saves)
            except Exception as error:
                is_early = time.monotonic() - started < SECONDS_WORTH_KEEPING
                is_bad_input = is_early and isinstance(error, HookpropError)
                new.is_worth_keeping = any(saves.glob("training-*")) and not is_bad_input
                raise
            write_run(folder, report, description, self.drawing)
        return report

    def resume(self, folder: Path) -> Report:
        description, saved = self._describe(), read_description(folder)
        with files.reading(folder / DESCRIPTION):
            require_same_plugins(saved["plugins"], self.lab.registry)
            before, now = (_essentials(each) for each in (saved, description))
        for name in (name for name in before | now if before.get(name) != now.get(name)):
            raise HookpropError(
                f"{folder} was started with other {name}. Give the same again, or start a new run."
            )
        with locked(folder):
            if is_finished(folder):
                return read_report(SavedRun(folder, self.lab.registry))
            self.folder = folder
            (folder / checkpoints.FOLDER).mkdir(exist_ok=True)
            report = self._perform(folder / checkpoints.FOLDER)
            write_run(folder, report, description, self.drawing)
        return report

    def _perform(self, saves: Path | None) -> Report:
        recorder = Recorder(self.scenario, self.weights, saves and saves.absolute())
        lab = attrs.evolve(self.lab, recorder=recorder)
        with keeping_working_folder():
            report = perform(self.scenario, self.settings, lab)
        recorder.complete(report)
        self.on_report(report)
        return report

    def _describe(self) -> dict[str, Any]:
        settings, lab = plain_settings(self.settings), self.lab
        arrays = [array for _, array in sorted(self.weights.arrays.items())] if self.weights else []
        return {
            **describe(
                self.scenario.name, settings, lab.seeds.tolist(), lab.registry, self.drawing
            ),
            "table": self.table,
            "first_weights": checksum(*arrays) if arrays else None,
        }


def _essentials(description: dict[str, Any]) -> dict[str, Any]:
    """What a resumed run must share with its beginning, under the words for a message."""
    return {
        "scenario": description["scenario"],
        **{f"values of {name}": value for name, value in description["settings"].items()},
        "seeds": description["seeds"],
        "weights": description["first_weights"],
        "rows in its table": description["table"] and description["table"]["checksum"],
    }


@attrs.frozen
class Interrupted:
    """What an unfinished run's folder says about its job."""

    description: dict[str, Any]
    lab: Lab
    drawing: Drawing
    weights: SavedWeights | None

    @classmethod
    def read(cls, folder: Path, registry: Registry, threads: int | None) -> "Interrupted":
        description = read_description(folder)
        with files.reading(folder / DESCRIPTION):
            require_same_plugins(description["plugins"], registry)
            lab = Lab(read_seeds(description["seeds"]), registry, thread_count(threads))
            drawing = Drawing(**description["drawing"])
            drawing.check(registry)
            has_weights = description["first_weights"] is not None
        weights = SavedWeights.read(folder / FIRST_WEIGHTS) if has_weights else None
        return cls(description, lab, drawing, weights)

    def scenario_job(self) -> Job:
        name, values = self.description["scenario"], self.description["settings"]
        return Job(*prepare(self.lab.registry, name, values), self.lab, self.drawing, self.weights)
