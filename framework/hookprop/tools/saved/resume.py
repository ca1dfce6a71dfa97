"""hookprop resume"""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from hookprop.cli import options
from hookprop.cli.jobs import Console


def resume(
    run: options.Run,
    plugins: options.Plugins = None,
    file: Annotated[
        Path | None, Option(metavar="PATH", help="The run's table, if it has moved.")
    ] = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Continue an interrupted run.

    It ends as if it had never stopped. Give the same --plugin options again.
    """
    from hookprop.runs.store.runs import is_finished, open_run

    if is_finished(run):
        summary = open_run(run).summary
        print(f"{run} has finished already.", file=sys.stderr if as_json else None)
        if as_json:
            print(json.dumps(summary))
        return

    console = Console(plugins, as_json)
    with console.working():
        from hookprop.runs.jobs import Interrupted
        from hookprop.tools.tables.training import resumed_job

        saved = Interrupted.read(run, console.registry(), threads)
        is_table = saved.description.get("table")
        job = resumed_job(saved, run, file) if is_table else saved.scenario_job()
        report = console.follow(job).resume(run)
    console.conclude(report)
