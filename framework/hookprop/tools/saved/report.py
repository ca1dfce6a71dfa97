"""hookprop report"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hookprop.cli import options, terminal


def report(
    run: options.Run,
    plugins: options.Plugins = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new or empty folder. [default: RUN]")
    ] = None,
    format: options.Format = "png",
    figures: options.Figures = None,
    gifs: options.Gifs = None,
    as_json: options.Json = False,
) -> None:
    """Draw a saved run again, without training."""
    from hookprop.runs.drawing import Drawing
    from hookprop.runs.redrawing import redraw
    from hookprop.runs.store.runs import open_run
    from hookprop.tools.tables.training import rows_of

    with terminal.quiet_if(as_json):
        saved, drawing = open_run(run, plugins or ()), Drawing(format, figures, gifs)
        asked = figures or gifs or plugins or saved.description["drawing"].get("figures")
        rows = rows_of(saved) if asked and saved.description.get("table") else {}
        drawn = redraw(saved, drawing, out, **rows)
        if not as_json:
            terminal.print_findings(drawn.scenario, drawn.seeds, drawn.findings)
    print(drawn.to_json() if as_json else f"The figures are in {drawn.folder}")
