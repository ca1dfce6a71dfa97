"""hookprop run"""

from typing import Annotated

from typer import Argument

from hookprop.cli import options
from hookprop.cli.jobs import Console


def run(
    scenario: Annotated[str, Argument(help="Its name, from `hookprop list scenarios`.")],
    seeds: options.Seeds = None,
    seed: options.Seed = 0,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    weights: options.Weights = None,
    out: options.Out = None,
    format: options.Format = "png",
    figures: options.Figures = None,
    gifs: options.Gifs = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Run a scenario, and write its figures.

    `hookprop list SCENARIO` shows its settings.
    """
    console = Console(plugins, as_json)
    with console.working():
        from hookprop.runs.drawing import Drawing
        from hookprop.runs.jobs import Job
        from hookprop.runs.running import prepare
        from hookprop.runs.store.weights import read_weights

        registry = console.registry()
        found, checked = prepare(registry, scenario, options.assignments(settings))
        lab = console.lab(registry, found.seeds if seeds is None else seeds, seed, threads)
        job = Job(found, checked, lab, Drawing(format, figures, gifs), read_weights(weights))
        report = console.follow(job).start(out)
    console.conclude(report)
