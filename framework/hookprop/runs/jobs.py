"""A scenario's run from start to finish: its folder, its checkpoints, and its resuming."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self

import attrs

from hookprop.arrays import checksum
from hookprop.components.records import Scenario
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError
from hookprop.paths import user_path
from hookprop.runs.drawing import Drawing
from hookprop.runs.folders import check_folder, locked, new_folder
from hookprop.runs.lab import Lab
from hookprop.runs.recording import run_recorded
from hookprop.runs.redrawing import read_report
from hookprop.runs.report import Report
from hookprop.runs.store import checkpoints, files, runs
from hookprop.runs.store.provenance import require_same_plugins
from hookprop.runs.store.runs import DESCRIPTION, SavedRun, read_description
from hookprop.runs.store.weights import SavedWeights

FIRST_WEIGHTS = Path(checkpoints.FOLDER, "start.safetensors")
SECONDS_WORTH_KEEPING = 30  # Input that turns out to be bad sooner leaves no folder.


def _weights(given: SavedWeights | str | Path | None) -> SavedWeights | None:
    return given if isinstance(given, SavedWeights | None) else SavedWeights.read(given)


@attrs.define
class Job:
    """A scenario to run in a lab, with `settings` by name. The rest is as in `hookprop.run`.

    `out=True` saves it under runs/. For a table, `table` says how to read its rows again, and
    `introduction` has the report's first findings, which are known before it trains.
    """

    lab: Lab
    scenario: str | Scenario
    settings: Mapping[str, Any]
    out: str | Path | bool | None = None
    resume: bool = False
    weights: SavedWeights | None = attrs.field(default=None, converter=_weights)
    drawing: Drawing = attrs.Factory(Drawing)
    table: dict[str, Any] | None = None
    introduction: Sequence[str] = ()
    folder: Path | None = attrs.field(default=None, init=False)  # Once it has started there.

    def __attrs_post_init__(self) -> None:
        """Refuse a bad figure or folder now, since reading a table may take long."""
        self.drawing.check(self.lab.registry)
        if self.resume and not self._out:
            raise HookpropError("resume=True needs the run's folder as out=.")
        if self.out and not self._earlier:
            check_folder(self._out)

    @classmethod
    def interrupted(
        cls, folder: str | Path, registry: Registry, threads: int | None = None
    ) -> Self:
        """The job that an unfinished run's folder describes."""
        saved = read_description(folder := user_path(folder))
        with files.reading(folder / DESCRIPTION):
            require_same_plugins(saved["plugins"], registry)
            lab, drawing = Lab(saved["seeds"], registry, threads), Drawing(**saved["drawing"])
            weights = None if saved["first_weights"] is None else folder / FIRST_WEIGHTS
            scenario, settings, table = saved["scenario"], saved["settings"], saved["table"]
            return cls(lab, scenario, settings, folder, True, weights, drawing, table)

    @property
    def _out(self) -> Path | None:
        return user_path(self.out) if self.out and self.out is not True else None

    @property
    def _earlier(self) -> Path | None:
        """The folder of the run to go on with, if there is one."""
        folder = self._out
        return folder if self.resume and folder and (folder / DESCRIPTION).exists() else None

    @property
    def can_resume(self) -> bool:
        folder = self.folder
        return bool(folder and (folder / DESCRIPTION).exists() and not SavedRun.is_finished(folder))

    def run(self, on_report: Callable[[Report], None] = lambda report: None) -> Report:
        """Train, and with `out` save. `on_report` comes before the figures, which are slow."""
        scenario, settings = self.lab.prepare(self.scenario, self.settings)
        if not self.out:
            on_report(report := run_recorded(self.lab, scenario, settings, self.weights, None))
            return report
        description, earlier = self._describe(scenario, settings), self._earlier
        if earlier:
            self._require_same_work(earlier, description)
        with locked(earlier) if earlier else new_folder(self._out, scenario.name) as folder:
            if SavedRun.is_finished(folder):
                return read_report(SavedRun(folder, self.lab.registry))
            self.folder, saves = folder, folder.absolute() / checkpoints.FOLDER
            saves.mkdir(exist_ok=True)
            with nullcontext() if earlier else self._beginning(folder, description):
                report = run_recorded(self.lab, scenario, settings, self.weights, saves)
                on_report(report)
            report.write(folder, description, self.drawing)
        return report

    @contextmanager
    def _beginning(self, folder: Path, description: dict[str, Any]) -> Iterator[None]:
        """Write what a resume needs. After an error that leaves nothing to resume, remove it."""
        saves, started = folder / checkpoints.FOLDER, time.monotonic()
        try:
            if self.weights:
                self.weights.write(folder / FIRST_WEIGHTS)
            files.write_json(folder / DESCRIPTION, description)
            yield
        except BaseException as error:
            is_early = time.monotonic() - started < SECONDS_WORTH_KEEPING
            is_bad_input = is_early and isinstance(error, HookpropError)
            saved_nothing = isinstance(error, Exception) and not any(saves.glob("training-*"))
            if is_bad_input or saved_nothing or not self.can_resume:
                files.discard(saves)
                files.discard(folder / DESCRIPTION)
            raise

    def _require_same_work(self, folder: Path, description: dict[str, Any]) -> None:
        saved = read_description(folder)
        with files.reading(folder / DESCRIPTION):
            require_same_plugins(saved["plugins"], self.lab.registry)
            if saved["table"] and self.table:
                runs.require_same_table(saved["table"], self.table)
            before, now = _essentials(saved), _essentials(description)
        # A setting that a later version has added is not in `before`.
        for name in (name for name in before if before[name] != now.get(name)):
            raise HookpropError(
                f"{folder} was started with other {name}. Give the same again, or start a new run."
            )

    def _describe(self, scenario: Scenario, settings: Any) -> dict[str, Any]:
        values, seeds = runs.plain_settings(settings), self.lab.seeds.tolist()
        common = runs.describe(scenario.name, values, seeds, self.lab.registry, self.drawing)
        arrays = [array for _, array in sorted(self.weights.arrays.items())] if self.weights else []
        first_weights = checksum(*arrays) if arrays else None
        return common | {"table": self.table, "first_weights": first_weights}


def _essentials(description: dict[str, Any]) -> dict[str, Any]:
    """What a resumed run must share with its beginning, under the words for a message."""
    return {
        "scenario": description["scenario"],
        **{f"values of {name}": each for name, each in description["settings"].items()},
        "seeds": description["seeds"],
        "weights": description["first_weights"],
        "rows in its table": bool(description["table"]),
    }


def run(
    scenario: str | Scenario,
    /,
    *,
    seeds: Iterable[int] | int | None = None,
    plugins: Iterable[Any] = (),
    threads: int | None = None,
    weights: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    **settings: Any,
) -> Report:
    """Run a scenario, with any of its settings as keywords. Only `out` makes it write files.

    `weights` is a file or a run's folder to start from. With `resume`, an interrupted run in
    `out` is continued.
    """
    registry = Registry(plugins)
    found = registry.find(Scenario, scenario)
    lab = Lab(found.seeds if seeds is None else seeds, registry, threads)
    return Job(lab, found, settings, out, resume, weights).run()
