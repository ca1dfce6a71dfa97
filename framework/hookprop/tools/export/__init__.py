"""`hookprop export`: trained networks as an ONNX model."""

from __future__ import annotations

import importlib.util
import os
from pathlib import Path
from typing import Annotated

import hookprop
from hookprop import HookpropError

MOST_PARAMETERS = 500_000_000


def export_onnx(
    networks: hookprop.Networks,
    path: str | Path,
    preprocessing: hookprop.data.Preprocessing | None = None,
) -> Path:
    """Write a new float32 model that gives the mean of the networks' outputs.

    Networks from a scenario, a table or a saved run bring their own `preprocessing`.
    """
    if not importlib.util.find_spec("onnx"):
        raise HookpropError("Exporting needs the onnx extra. Install it with: pip install onnx")
    if not networks.are_finite().all():
        raise HookpropError("A network diverged. Export the others: result.copy(~result.diverged)")
    if sum(array.size for array in networks.arrays.values()) > MOST_PARAMETERS:
        raise HookpropError("An ONNX file holds at most 2 GB. Export fewer seeds.")
    fitted = preprocessing or networks.preprocessing
    widths = networks.sizes[0], networks.sizes[-1]
    if fitted and (len(fitted.input_names), fitted.answers.outputs) != widths:
        raise HookpropError("The preprocessing is of other networks. Give their own, or none.")
    from hookprop.tools.export.model import build_model

    content = build_model(networks, fitted).SerializeToString()
    path = hookprop.files.user_path(path)
    if os.path.lexists(path):
        raise HookpropError(f"Cannot create {path}: File exists. Choose another name.")
    hookprop.files.write_bytes(path, content)
    return path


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
    print("The model is in", export_onnx(networks, out or run / "model.onnx"))


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(export)]
