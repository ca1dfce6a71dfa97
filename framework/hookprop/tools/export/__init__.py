"""`hookprop export`: trained networks as an ONNX model, and components as source code."""

from __future__ import annotations

import importlib.util
import os
import re
from pathlib import Path
from typing import Annotated, Any

import hookprop
from hookprop import HookpropError

FORMATS = "onnx", "torch", "jax"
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

    return _write_new(path, build_model(networks, fitted).SerializeToString())


def _write_new(path: str | Path, content: bytes) -> Path:
    path = hookprop.files.user_path(path)
    if os.path.lexists(path):
        raise HookpropError(f"Cannot create {path}: File exists. Choose another name.")
    hookprop.files.write_bytes(path, content)
    return path


def _option(metavar: str, text: str) -> Any:
    return hookprop.commands.Option(metavar=metavar, help=text)


def export(
    subject: Annotated[
        str,
        hookprop.commands.Argument(
            metavar="WHAT",
            help="A run's folder; for torch and jax also a study's, a name or a formula.",
        ),
    ],
    to: Annotated[str, _option("onnx|torch|jax", "A whole network, or source code.")] = "onnx",
    seed: Annotated[
        int | None, _option("S", "Export one network. [default: all for onnx, else the first]")
    ] = None,
    candidate: Annotated[str | None, _option("NAME", "Of a study. [default: the first]")] = None,
    task: Annotated[str | None, _option("NAME", "Take the values of this task of a study.")] = None,
    input_shape: Annotated[
        str | None, _option("N,N", "The shape of one row. [default: a small one that fits]")
    ] = None,
    activation: Annotated[str | None, _option("A", "A layer's activation. [default: relu]")] = None,
    plugins: hookprop.commands.Plugins = None,
    out: Annotated[
        Path | None, _option("FILE", "A new file. [default: RUN/model.onnx; code is printed]")
    ] = None,
) -> None:
    """Write a run as an ONNX model, or an activation or layer as PyTorch or JAX code."""
    if to not in FORMATS:
        raise HookpropError(f"There is no format {to!r}. {hookprop.arguments.suggest(to, FORMATS)}")
    options: dict[str, Any] = {"candidate": candidate, "task": task, "activation": activation}
    options["input_shape"] = None if input_shape is None else _sizes(input_shape)
    if to == "onnx":
        _require_a_run(subject, out, [name for name, value in options.items() if value is not None])
        networks = hookprop.open_run(subject, plugins or ()).predictor.chosen(seed)
        print("The model is in", export_onnx(networks, out or Path(subject) / "model.onnx"))
        return
    source = hookprop.export_source(subject, to, seed=seed, plugins=plugins or (), **options)
    if out:
        print("The code is in", _write_new(out, source.encode()))
    else:
        print(source, end="")


def _sizes(text: str) -> list[int]:
    if not re.fullmatch(r"[(\[]? *[0-9]{1,9}( *[,x×] *[0-9]{1,9})*,? *[)\]]?", text):
        raise HookpropError(f"Cannot read the input shape {text!r}. Write it as 64, or as 28,28,1.")
    return list(map(int, re.findall("[0-9]+", text)))


def _require_a_run(subject: str, out: Path | None, source_options: list[str]) -> None:
    advice = "add --to torch or --to jax."
    if source_options:
        option = source_options[0].replace("_", "-")
        raise HookpropError(f"--{option} is for source code. Leave it out, or {advice}")
    if out and out.suffix == ".py":
        raise HookpropError(f"An ONNX model is no Python file. For code in {out}, {advice}")
    if os.path.isfile(Path(subject) / "study.json"):  # noqa: PTH113
        raise HookpropError(f"The study {subject} keeps no networks. For a candidate, {advice}")
    if not os.path.isdir(subject):  # noqa: PTH112 (Path.is_dir fails on a long formula.)
        raise HookpropError(
            f"{subject} is not a saved run: there is no such folder. For an activation or a "
            f"layer, {advice}"
        )


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(export)]
