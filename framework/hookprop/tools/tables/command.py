"""hookprop train"""

from pathlib import Path
from typing import Annotated

import attrs
from typer import Argument, Option

from hookprop.cli import options
from hookprop.cli.jobs import Console
from hookprop.components.settings import as_text
from hookprop.data import Reading
from hookprop.tools.tables.settings import SEEDS, Settings


def train(
    file: Annotated[Path, Argument(help="CSV, TSV, space-aligned text, xlsx, xls, ARFF or NPZ.")],
    target: Annotated[
        str, Option(metavar="COLUMN", help="The column to learn: a name, or a number from 1.")
    ],
    seeds: options.Seeds = SEEDS,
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
    console = Console(plugins, as_json)
    with console.working():
        from hookprop.runs.drawing import Drawing
        from hookprop.runs.folders import check_folder
        from hookprop.runs.store.weights import read_weights
        from hookprop.tools.tables.training import table_job

        lab = console.lab(console.registry(), SEEDS if seeds is None else seeds, seed, threads)
        drawing, values = Drawing(format, figures, gifs), options.assignments(settings)
        drawing.check(lab.registry)
        check_folder(out)
        first = read_weights(weights)
        job = table_job(file, target, values, lab, drawing, first, console.say_early)
        report = console.follow(job).start(out)
    console.conclude(report)


def _listed(title: str, declared: type) -> str:
    meanings = {
        f"{field.name}={as_text(field.default)}": field.metadata["meaning"]
        for field in attrs.fields(declared)
    }
    width = max(map(len, meanings))
    lines = [f"  {setting:{width}}  {meaning}" for setting, meaning in meanings.items()]
    return "\n".join(["\b", title, *lines])  # The backspace keeps the lines as they are.


train.__doc__ = "\n\n".join(
    [
        "Train on a table of your own.",
        _listed("Settings for --set, with their defaults:", Settings),
        _listed("How the file is read, which is guessed unless set:", Reading),
    ]
)
