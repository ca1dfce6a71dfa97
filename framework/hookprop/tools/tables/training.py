"""From a file or a data frame to trained networks and an honest score."""

import json
import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs

import hookprop
from hookprop import Job, Lab, Report, Scenario
from hookprop.tools.tables.findings import report_on
from hookprop.tools.tables.settings import SEEDS, Settings, split_settings

STEPS_OF_PATIENCE, LEAST_PATIENCE, MOST_PATIENCE = 1000, 10, 50


def _patience(settings: Settings, rows: int) -> int:
    """An epoch of a small table is only a few steps, so it takes more of them to show progress."""
    steps = math.ceil(rows / (settings.batch_size or rows))
    return settings.patience or min(max(STEPS_OF_PATIENCE // steps, LEAST_PATIENCE), MOST_PATIENCE)


def _learn(parts: hookprop.data.Parts, lab: Lab, settings: Settings) -> Report:
    options = hookprop.Options.among(settings)
    if not parts.problem.labels and settings.output is None and settings.loss is None:
        options["loss"] = "mse"
    is_users = any(plugin.name.startswith("early_stopping") for plugin in lab.registry.attached)
    keeps_best = settings.keep_best and parts.validation is not None and not is_users
    patience = _patience(settings, parts.train.rows)
    stopping = f"early_stopping(patience={patience})"
    result = lab.train(
        parts.train.x,
        parts.train.y,
        sample_weight=parts.train.weights,
        validation=parts.validation,
        preprocessing=parts.preprocessing,
        plugins=[stopping] * keeps_best,
        **options,
    )
    result.data, result.validation = parts.train, parts.validation  # These know their names.
    report, used = report_on(parts, result, keeps_best), result.options
    report.settings = {
        "output": used["output"],
        "loss": used["loss"],
        "lr": used["lr"],
        "input_shape": hookprop.arguments.as_text(used["input_shape"]),
        "keep_best": keeps_best,
        "patience": patience if keeps_best else None,
        "task": parts.problem.task,
    }
    return report


def _path(source: object) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    return hookprop.files.user_path(source).absolute()


def table_job(job: Job, source: object, target: str | int) -> Job:
    """The job, set to learn a column of a table. Its scenario gives only the name of the run."""
    values, reading = split_settings(job.settings)
    _, settings = job.lab.prepare(Scenario(_learn, name="train", settings=Settings), values)
    earlier = job.weights.preprocessing if job.weights else None
    inherited = earlier if earlier and earlier.is_of_table else None
    parts = hookprop.data.Parts.read(source, target, reading, settings, inherited)
    parts = parts.for_layers(job.lab.registry, hookprop.Options.among(settings))
    parts = parts.suited_to(job.lab.registry, settings.output, settings.loss)
    path = _path(source)
    table = {
        "file": path and str(path),
        "target": parts.problem.target,
        "reading": json.loads(json.dumps(reading, default=list)),
        "checksum": parts.checksum,
        "contents": parts.contents,
    }
    scenario = Scenario(
        lambda lab, settings: _learn(parts, lab, settings),
        name=str(job.scenario),
        settings=Settings,
    )
    return attrs.evolve(
        job, scenario=scenario, settings=values, table=table, introduction=parts.describe()
    )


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
    name = path.stem if (path := _path(source)) else "table"
    job = Job(Lab(seeds, plugins, threads), name, settings, out, resume, weights)
    return table_job(job, source, target).run()
