"""`hookprop sweep`: a scenario over a grid or a sample of its settings."""

from __future__ import annotations

from typing import Annotated

import hookprop
from hookprop.tools import studies


def sweep(
    scenario: Annotated[
        str, hookprop.commands.Argument(help="Its name, or a .toml file that plans the sweep.")
    ],
    over: Annotated[
        list[str] | None,
        hookprop.commands.Option(
            metavar="KEY=VALUES", help="A,B,C or LOW..HIGH[:COUNT][:log]. Repeatable."
        ),
    ] = None,
    samples: Annotated[
        int | None,
        hookprop.commands.Option(metavar="N", help="Draw N cells at random, not the whole grid."),
    ] = None,
    seeds: hookprop.commands.Seeds = None,
    seed: Annotated[
        int | None,
        hookprop.commands.Option(
            metavar="S", help="Start the seeds at S, and draw the sample with it."
        ),
    ] = None,
    settings: hookprop.commands.Settings = None,
    plugins: hookprop.commands.Plugins = None,
    minimize: Annotated[
        str | None,
        hookprop.commands.Option(metavar="RESULT", help="Name the cell with the lowest median."),
    ] = None,
    maximize: Annotated[
        str | None,
        hookprop.commands.Option(metavar="RESULT", help="Name the cell with the highest median."),
    ] = None,
    scheduler: studies.console.Scheduler = None,
    out: studies.console.Out = None,
    format: hookprop.commands.Format = "png",
    threads: hookprop.commands.Threads = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Run a scenario over a grid or a sample of settings.

    After an interruption, repeat the command.
    """
    from hookprop.tools.sweep import planning

    if len(axes := hookprop.commands.assignments(over)) < len(over or ()):
        raise hookprop.HookpropError(
            "--over names a setting twice. List all its values once: KEY=A,B."
        )
    with hookprop.commands.working(as_json, studies.console.ADVICE):
        done = planning.sweep(
            scenario,
            axes,
            samples=samples,
            seeds=seeds,
            seed=seed,
            minimize=minimize,
            maximize=maximize,
            **studies.console.keywords(settings, plugins, scheduler, out),
            threads=threads,
            format=format,
        )
    studies.console.conclude(done, as_json)


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(sweep)]
