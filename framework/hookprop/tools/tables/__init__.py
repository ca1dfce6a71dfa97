"""`hookprop train`: training on a table of the user's own, with good defaults."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import attrs

import hookprop
from hookprop.tools.tables import figures
from hookprop.tools.tables.settings import SEEDS, Settings

__all__ = ["figures"]  # A saved run finds its figures' functions only in modules that are loaded.


def train(
    file: Annotated[
        Path,
        hookprop.commands.Argument(help="CSV, TSV, aligned text, Excel, Parquet, ARFF or NPZ."),
    ],
    target: Annotated[
        str,
        hookprop.commands.Option(
            metavar="COLUMN", help="The column to learn: a name, or a number from 1."
        ),
    ],
    seeds: hookprop.commands.Seeds = SEEDS,
    seed: hookprop.commands.Seed = 0,
    settings: hookprop.commands.Settings = None,
    plugins: hookprop.commands.Plugins = None,
    weights: hookprop.commands.Weights = None,
    out: hookprop.commands.Out = None,
    format: hookprop.commands.Format = "png",
    figures: hookprop.commands.Figures = None,
    gifs: hookprop.commands.Gifs = None,
    threads: hookprop.commands.Threads = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    def job(registry: hookprop.Registry) -> hookprop.Job:
        count = len(hookprop.arguments.read_seeds(seeds))
        lab = hookprop.Lab(range(seed, seed + count), registry, threads)
        values = hookprop.commands.assignments(settings)
        drawing = hookprop.Drawing(format, figures, gifs)
        plain = hookprop.Job(lab, file.stem, values, out or True, weights=weights, drawing=drawing)
        return hookprop.table_job(plain, file, target)

    hookprop.commands.run_job(job, plugins, as_json)


def _listed(title: str, declared: type) -> str:
    meanings = {
        f"{field.name}={hookprop.arguments.as_text(field.default)}": field.metadata["meaning"]
        for field in attrs.fields(declared)
    }
    width = max(map(len, meanings))
    lines = [f"  {setting:{width}}  {meaning}" for setting, meaning in meanings.items()]
    return "\n".join(["\b", title, *lines])  # The backspace keeps the lines as they are.


train.__doc__ = "\n\n".join(
    [
        "Train on a table of your own.",
        _listed("Settings for --set, with their defaults:", Settings),
        _listed("How the file is read, which is guessed unless set:", hookprop.data.Reading),
    ]
)


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(train)]
