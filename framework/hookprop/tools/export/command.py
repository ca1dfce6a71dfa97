"""hookprop export"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import hookprop


def export(
    run: hookprop.commands.Run,
    seed: Annotated[
        int | None,
        hookprop.commands.Option(
            metavar="S", help="Export one network. [default: the mean of all]"
        ),
    ] = None,
    plugins: hookprop.commands.Plugins = None,
    out: Annotated[
        Path | None,
        hookprop.commands.Option(metavar="FILE", help="A new file. [default: RUN/model.onnx]"),
    ] = None,
) -> None:
    """Write a saved run as an ONNX model."""
    networks = hookprop.open_run(run, plugins or ()).predictor.chosen(seed)
    print("The model is in", hookprop.export_onnx(networks, out or run / "model.onnx"))
