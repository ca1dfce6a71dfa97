"""hookprop report"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import hookprop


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
            hookprop.commands.print_findings(drawn.scenario, drawn.seeds, drawn.findings)
    print(drawn.to_json() if as_json else f"The figures are in {drawn.folder}")
