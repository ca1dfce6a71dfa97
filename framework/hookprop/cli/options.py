"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hookprop.errors import HookpropError

Scenario = Annotated[str, Argument(help="Its name, from `hookprop list scenarios`.")]
Seeds = Annotated[int | None, Option(metavar="N", help="Train N networks, with seeds 0 to N-1.")]
Seed = Annotated[int, Option(metavar="S", help="Start the seeds at S.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Plugins = Annotated[
    list[str] | None,
    Option("--plugin", metavar="P", help="Attach a .py file, or a callback by name. Repeatable."),
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="A new or empty folder. [default: runs/NAME-N]")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object and nothing else.")]
Threads = Annotated[int | None, Option(metavar="N", help="[default: one for each usable core]")]
Run = Annotated[Path, Argument(metavar="RUN", help="A run's folder, such as runs/xor-1.")]
Weights = Annotated[
    Path | None, Option(metavar="PATH", help="Start from a saved run or a safetensors file.")
]
Format = Annotated[str, Option("--format", metavar="png|svg|pdf", help="The figures' format.")]
Figures = Annotated[
    list[str] | None, Option("--figure", metavar="VISUALIZER", help="Draw this too. Repeatable.")
]
Gifs = Annotated[
    list[str] | None,
    Option("--gif", metavar="VISUALIZER", help="Film the first seed's training. Repeatable."),
]


def assignments(texts: list[str] | None) -> dict[str, str]:
    """The values of `--set KEY=VALUE`, still as text."""
    values = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise HookpropError(f"Cannot read {text!r}. Write KEY=VALUE, such as lr=0.1.")
        values[key.strip()] = value.strip()
    return values
