"""hookprop export"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hookprop.cli import options


def export(
    run: options.Run,
    seed: Annotated[
        int | None, Option(metavar="S", help="Export one network. [default: the mean of all]")
    ] = None,
    plugins: options.Plugins = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A new file. [default: RUN/model.onnx]")
    ] = None,
) -> None:
    """Write a saved run as an ONNX model."""
    from hookprop.runs.store.runs import open_run
    from hookprop.tools.export.model import export_onnx

    networks = open_run(run, plugins or ()).predictor.chosen(seed)
    print("The model is in", export_onnx(networks, out or run / "model.onnx"))
