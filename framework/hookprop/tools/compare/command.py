"""hookprop compare"""

from typing import Annotated

from typer import Argument, Option

from hookprop.cli import options
from hookprop.tools.studies import console as studies


def compare(
    candidates: Annotated[
        list[str],
        Argument(help="Activations or formulas; or initializers, losses or optimizers."),
    ],
    on: Annotated[
        list[str] | None,
        Option(metavar="TASK", help="A data set or a table. Repeatable. [default: six tasks]"),
    ] = None,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of a table to predict.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Final runs for each candidate and task.")] = 20,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    kind: Annotated[
        str | None, Option("--kind", metavar="KIND", help="What the names are, if that is unclear.")
    ] = None,
    independent: Annotated[
        bool, Option("--independent", help="Give each candidate seeds of its own.")
    ] = False,
    scheduler: studies.Scheduler = None,
    out: studies.Out = None,
    format: options.Format = "png",
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Is the first candidate better than the others?

    One alone meets the usual baselines. --set takes hidden, epochs, batch_size, activation,
    initializer, loss and optimizer, and for a table the task and the reading options of
    `hookprop train`. After an interruption, repeat the command.
    """
    from hookprop.tools.compare import comparison

    with studies.working(as_json):
        done = comparison.compare(
            *candidates,
            on=on or None,
            target=target,
            kind=kind,
            seeds=range(seed, seed + seeds),
            independent=independent,
            **studies.keywords(settings, plugins, scheduler, out),
            threads=threads,
            format=format,
        )
    studies.conclude(done, as_json)
