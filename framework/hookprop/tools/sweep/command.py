"""hookprop sweep"""

from typing import Annotated

from typer import Argument, Option

from hookprop.cli import options
from hookprop.errors import HookpropError
from hookprop.tools.studies import console as studies


def sweep(
    scenario: Annotated[str, Argument(help="Its name, or a .toml file that plans the sweep.")],
    over: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUES", help="A,B,C or LOW..HIGH[:COUNT][:log]. Repeatable."),
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="Draw N cells at random, not the whole grid.")
    ] = None,
    seeds: options.Seeds = None,
    seed: Annotated[
        int | None, Option(metavar="S", help="Start the seeds at S, and draw the sample with it.")
    ] = None,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    minimize: Annotated[
        str | None, Option(metavar="RESULT", help="Name the cell with the lowest median.")
    ] = None,
    maximize: Annotated[
        str | None, Option(metavar="RESULT", help="Name the cell with the highest median.")
    ] = None,
    scheduler: studies.Scheduler = None,
    out: studies.Out = None,
    format: options.Format = "png",
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Run a scenario over a grid or a sample of settings.

    After an interruption, repeat the command.
    """
    from hookprop.tools.sweep import sweeps

    if len(axes := options.assignments(over)) < len(over or ()):
        raise HookpropError("--over names a setting twice. List all its values once: KEY=A,B.")
    with studies.working(as_json):
        done = sweeps.sweep(
            scenario,
            axes,
            samples=samples,
            seeds=seeds,
            seed=seed,
            minimize=minimize,
            maximize=maximize,
            **studies.keywords(settings, plugins, scheduler, out),
            threads=threads,
            format=format,
        )
    studies.conclude(done, as_json)
