"""hookprop resume"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Annotated

import attrs

import hookprop


def resume(
    run: hookprop.commands.Run,
    plugins: hookprop.commands.Plugins = None,
    file: Annotated[
        Path | None,
        hookprop.commands.Option(metavar="PATH", help="The run's table, if it has moved."),
    ] = None,
    threads: hookprop.commands.Threads = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Continue an interrupted run.

    It ends as if it had never stopped. Give the same --plugin options again.
    """

    def interrupted(registry: hookprop.Registry) -> hookprop.Job:
        job = hookprop.Job.interrupted(run, registry, threads)
        return _with_table(job, run, file) if job.table else job

    if not hookprop.SavedRun.is_in(run):
        hookprop.commands.run_job(interrupted, plugins, as_json)
        return
    summary = hookprop.open_run(run).summary
    print(f"{run} has finished already.", file=sys.stderr if as_json else None)
    if as_json:
        print(json.dumps(summary))


def _with_table(job: hookprop.Job, folder: Path, moved_to: Path | None) -> hookprop.Job:
    with hookprop.files.reading(folder / "run.json"):
        table = job.table or {}
        file, target = moved_to or table["file"], table["target"]
        job = attrs.evolve(job, settings={**job.settings, **table["reading"]})
    if file is None:
        raise hookprop.HookpropError(
            "The run was trained on a data frame, which its folder does not hold. Call "
            "hookprop.train_table again as before, with resume=True."
        )
    try:
        return hookprop.table_job(job, file, target)
    except hookprop.HookpropError as error:
        error.add_note("If the table has moved, give its place with --file.")
        raise
