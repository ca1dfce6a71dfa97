"""`hookprop compare`: is one activation, initializer, loss or optimizer better than others?"""

from __future__ import annotations

from typing import Annotated

import hookprop
from hookprop.tools import studies


def compare(
    candidates: Annotated[
        list[str],
        hookprop.commands.Argument(
            help="Activations or formulas; or initializers, losses or optimizers."
        ),
    ],
    on: Annotated[
        list[str] | None,
        hookprop.commands.Option(
            metavar="TASK", help="A data set or a table. Repeatable. [default: six tasks]"
        ),
    ] = None,
    target: Annotated[
        str | None,
        hookprop.commands.Option(metavar="COLUMN", help="The column of a table to predict."),
    ] = None,
    seeds: Annotated[
        int, hookprop.commands.Option(metavar="N", help="Final runs for each candidate and task.")
    ] = 20,
    seed: hookprop.commands.Seed = 0,
    settings: hookprop.commands.Settings = None,
    plugins: hookprop.commands.Plugins = None,
    kind: Annotated[
        str | None,
        hookprop.commands.Option(
            "--kind", metavar="KIND", help="What the names are, if that is unclear."
        ),
    ] = None,
    independent: Annotated[
        bool,
        hookprop.commands.Option("--independent", help="Give each candidate seeds of its own."),
    ] = False,
    scheduler: studies.console.Scheduler = None,
    out: studies.console.Out = None,
    format: hookprop.commands.Format = "png",
    threads: hookprop.commands.Threads = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Is the first candidate better than the others?

    One alone meets the usual baselines. --set takes hidden, input_shape, bias, epochs, batch_size,
    activation, initializer, loss and optimizer, and for a table the task and the reading options
    of `hookprop train`. After an interruption, repeat the command.
    """
    from hookprop.tools.compare import planning

    with hookprop.commands.working(as_json, studies.console.ADVICE):
        done = planning.compare(
            *candidates,
            on=on or None,
            target=target,
            kind=kind,
            seeds=range(seed, seed + seeds),
            independent=independent,
            **studies.console.keywords(settings, plugins, scheduler, out),
            threads=threads,
            format=format,
        )
    studies.console.conclude(done, as_json)


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(compare)]
