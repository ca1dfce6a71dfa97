"""`hookprop predict`, `resume` and `report`: the commands that work on a saved run."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Annotated

import attrs

import hookprop


def predict(
    run: hookprop.commands.Run,
    file: Annotated[
        Path,
        hookprop.commands.Argument(
            help="New rows, whose columns are matched by name, or a picture or a folder of them."
        ),
    ],
    seed: Annotated[
        int | None,
        hookprop.commands.Option(metavar="S", help="Ask one network. [default: the mean of all]"),
    ] = None,
    probabilities: Annotated[
        bool, hookprop.commands.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    settings: hookprop.commands.Settings = None,
    plugins: hookprop.commands.Plugins = None,
    out: Annotated[
        Path | None, hookprop.commands.Option(metavar="FILE", help="Write to a new file.")
    ] = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Answer for new rows, as CSV.

    --set takes the reading options of `hookprop train`.
    """
    from hookprop.tools.saved.answers import answer_columns, as_json_object, picture_columns

    if out and out.exists():
        raise hookprop.HookpropError(f"{out} exists. Choose a new name for the answers.")
    with hookprop.commands.quiet():
        saved = hookprop.open_run(run, plugins or ())
        reading = hookprop.data.reading_options(hookprop.commands.assignments(settings))
        outputs = saved.predictor.outputs(file, seed, **reading)
        columns = answer_columns(saved, outputs, probabilities)
        is_pictures = hookprop.data.names_pictures(file)
        if is_pictures:
            columns = picture_columns(saved, outputs, file) | columns
    if out:
        hookprop.files.write_bytes(out, hookprop.data.as_csv(columns).encode())
    if as_json:
        shown = columns if probabilities or is_pictures else None
        print(json.dumps(as_json_object(saved, outputs, shown)))
    else:
        print(f"The answers are in {out}\n" if out else hookprop.data.as_csv(columns), end="")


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

    if not hookprop.SavedRun.is_finished(run):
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


def report(
    run: hookprop.commands.Run,
    plugins: hookprop.commands.Plugins = None,
    out: Annotated[
        Path | None,
        hookprop.commands.Option(metavar="DIR", help="A new or empty folder. [default: RUN]"),
    ] = None,
    format: hookprop.commands.Format = "png",
    figures: hookprop.commands.Figures = None,
    gifs: hookprop.commands.Gifs = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Draw a saved run again, without training."""
    with hookprop.commands.quiet(as_json):
        saved = hookprop.open_run(run, plugins or ())
        drawn = hookprop.redraw(saved, hookprop.Drawing(format, figures, gifs), out)
        if not as_json:
            hookprop.commands.print_sections(drawn.sections())
    print(drawn.to_json() if as_json else f"The figures are in {drawn.folder}")


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(each) for each in (predict, resume, report)]
