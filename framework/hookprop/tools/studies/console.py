"""What `compare` and `sweep` share on the command line."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from hookprop.cli import options, terminal

if TYPE_CHECKING:
    from hookprop.tools.studies.study import Study

Out = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="A new or empty folder, or a study's, whose cells are reused. [default: under runs/, "
        "the same for the same study]",
    ),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Compute the cells on this Dask scheduler's workers."),
]


def keywords(
    settings: list[str] | None, plugins: list[str] | None, scheduler: str | None, out: Path | None
) -> dict[str, Any]:
    """These flags as the API takes them. A command, unlike a call, always stores its cells."""
    values = options.assignments(settings)
    return {"settings": values, "plugins": plugins or (), "client": scheduler, "out": out or True}


@contextmanager
def working(as_json: bool) -> Iterator[None]:
    try:
        with terminal.quiet_if(as_json):
            yield
    except KeyboardInterrupt:
        print("\nInterrupted. Repeat the command to go on from here.", file=sys.stderr)
        raise Exit(130) from None


def conclude(study: Study, as_json: bool) -> None:
    """Print the result. Failed cells make the exit status 1."""
    if as_json:
        print(study.to_json())
    else:
        print(f"{study.title}, {len(study.seeds):,} seed{'s' * (len(study.seeds) > 1)}\n")
        for each in study.highlights:
            is_text = isinstance(each, str)
            print(textwrap.fill(str(each), terminal.width()) if is_text else each, end="\n\n")
        print(f"The report, figures and tables are in {study.folder}")
    if failed := len(study.failures):
        cells = f"{failed:,} of {len(study.execution.outcomes):,} cells"
        print(f"Error: {cells} failed. The same command tries only those again.", file=sys.stderr)
        raise Exit(1)
