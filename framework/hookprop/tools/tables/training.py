"""From a file or a data frame to trained networks and an honest score."""

import json
import math
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from hookprop.components.records import Scenario
from hookprop.components.registry import Registry
from hookprop.data import Parts
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError
from hookprop.kernel.checking import read_seeds
from hookprop.runs.drawing import Drawing
from hookprop.runs.jobs import Interrupted, Job
from hookprop.runs.report import Report
from hookprop.runs.running import Lab, prepare
from hookprop.runs.store import files
from hookprop.runs.store.results import AbsentRows
from hookprop.runs.store.runs import DESCRIPTION, SavedRun, preprocessing_of, read_description
from hookprop.runs.store.weights import SavedWeights, read_weights
from hookprop.tools.tables.findings import report_on
from hookprop.tools.tables.settings import SEEDS, Settings, divide

STEPS_OF_PATIENCE, LEAST_PATIENCE, MOST_PATIENCE = 1000, 10, 50
_PASSED_ON = (
    "hidden", "activation", "output", "loss", "initializer", "optimizer", "lr", "batch_size",
    "epochs", "shuffle", "dtype",
)  # fmt: skip


def _patience(settings: Settings, rows: int) -> int:
    """An epoch of a small table is only a few steps, so it takes more of them to show progress."""
    steps = math.ceil(rows / (settings.batch_size or rows))
    return settings.patience or min(max(STEPS_OF_PATIENCE // steps, LEAST_PATIENCE), MOST_PATIENCE)


def _learn(parts: Parts, lab: Lab, settings: Settings) -> Report:
    options = {name: getattr(settings, name) for name in _PASSED_ON}
    if not parts.problem.labels and settings.output is None and settings.loss is None:
        options["loss"] = "mse"
    is_users = any(plugin.name.startswith("early_stopping") for plugin in lab.registry.attached)
    keeps_best = settings.keep_best and parts.validation is not None and not is_users
    stopping = f"early_stopping(patience={_patience(settings, parts.train.rows)})"
    result = lab.train(
        parts.train.x,
        parts.train.y,
        validation=parts.validation,
        preprocessing=parts.preprocessing,
        plugins=[stopping] * keeps_best,
        **options,
    )
    result.data, result.validation = parts.train, parts.validation  # These know their names.
    return report_on(parts, result, keeps_best)


def _settings(registry: Registry, values: Mapping[str, Any]) -> Settings:
    settings: Settings = prepare(
        registry, Scenario(_learn, name="train", settings=Settings), values
    )[1]
    return settings


def table_job(
    source: object,
    target: str | int,
    values: Mapping[str, Any],
    lab: Lab,
    drawing: Drawing,
    weights: SavedWeights | None,
    on_read: Callable[[list[str]], None] = lambda sentences: None,
) -> Job:
    """Training on a table is a scenario like any other, once the table is read."""
    training, reading = divide(values)
    settings = _settings(lab.registry, training)
    parts = Parts.read(source, target, reading, settings, preprocessing_of(weights))
    parts = parts.suited_to(lab.registry, settings.output, settings.loss)
    on_read(parts.describe())
    path = Path(source).expanduser().absolute() if isinstance(source, str | os.PathLike) else None
    table = {
        "file": path and str(path),
        "target": parts.problem.target,
        "reading": json.loads(json.dumps(reading, default=list)),
        "checksum": parts.checksum,
        "contents": parts.contents,
    }
    scenario = Scenario(
        lambda lab, settings: _learn(parts, lab, settings),
        name=path.stem if path else "table",
        settings=Settings,
    )
    return Job(scenario, settings, lab, drawing, weights, table)


def _file_of(table: Mapping[str, Any]) -> str:
    if table["file"] is None:
        raise HookpropError(
            "The run was trained on a data frame, which its folder does not hold. Call "
            "hookprop.train_table again as before, with resume=True."
        )
    return str(table["file"])


def _require_same_table(before: Mapping[str, Any], now: Mapping[str, Any]) -> None:
    """`contents` is optional in a saved run."""
    changed = [name for name, n in before.get("contents", {}).items() if now["contents"][name] != n]
    what = "rows" if before["checksum"] != now["checksum"] else " and ".join(changed)
    if what:
        raise HookpropError(
            f"{now['file'] or 'The data frame'} has changed since the run was started: it has "
            f"other {what}. Give the table as it was, or start a new run."
        )


def resumed_job(run: Interrupted, folder: Path, source: Path | None = None) -> Job:
    with files.reading(folder / DESCRIPTION):
        table = run.description["table"]
        file, target = source or _file_of(table), table["target"]
        values = run.description["settings"] | table["reading"]
    try:
        job = table_job(file, target, values, run.lab, run.drawing, run.weights)
    except HookpropError as error:
        error.add_note("If the table has moved, give its place with --file.")
        raise
    with files.reading(folder / DESCRIPTION):
        _require_same_table(table, job.table or {})
    job.scenario = Scenario(job.scenario.function, name=run.description["scenario"])
    return job


def rows_of(saved: SavedRun) -> dict[str, Any]:
    """A saved run's `data` and `validation`, read from its table again if that is unchanged."""
    with files.reading(saved.folder / DESCRIPTION):
        table = saved.description["table"]
        try:
            if table["file"] is None:
                raise HookpropError("It was a data frame.")
            settings = _settings(saved.registry, saved.description["settings"])
            parts = Parts.read(
                table["file"], table["target"], table["reading"], settings, saved.preprocessing
            )
            now = {"checksum": parts.checksum, "contents": parts.contents}
            _require_same_table(table, table | now)
        except HookpropError as error:
            absent = AbsentRows(f"The figure needs the table that was trained on. {error}")
            return {"data": absent, "validation": absent}
    return {"data": parts.train, "validation": parts.validation}


def train_table(
    source: object,
    /,
    target: str | int,
    *,
    seeds: Iterable[int] | int = SEEDS,
    plugins: Iterable[Any] = (),
    threads: int | None = None,
    weights: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    **settings: Any,
) -> Report:
    """Learn the column `target`, a name or a number from 1, from a file or a data frame.

    `settings` are those that `hookprop train --help` lists, and the rest is as in `hookprop.run`.
    """
    lab = Lab(read_seeds(seeds), Registry(plugins), thread_count(threads))
    job = table_job(source, target, settings, lab, Drawing(), read_weights(weights))
    if resume and out and ((folder := Path(out).expanduser()) / DESCRIPTION).exists():
        with files.reading(folder / DESCRIPTION):
            if before := read_description(folder)["table"]:
                _require_same_table(before, job.table or {})
    return job.run(out, resume)
