"""A saved run's answers for new rows, as columns and as JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hookprop
from hookprop import Array, HookpropError


def answer_columns(
    saved: hookprop.SavedRun, outputs: Array, probabilities: bool
) -> dict[str, list[Any]]:
    """The target in the table's own terms, or else each of the network's outputs."""
    fitted = saved.preprocessing
    labels = fitted.labels if fitted else ()
    output, width = saved.networks.activations[-1], outputs.shape[-1]
    if outputs.ndim == 3:
        labels = labels or tuple(range(width))
    if probabilities and not (labels and hookprop.formulas.gives_distribution(output, width)):
        raise HookpropError(
            "--probabilities needs named classes, and an output that adds up to 1, such as softmax."
        )
    if outputs.ndim == 3:
        return _token_columns(saved, outputs, labels, probabilities)
    answers = fitted.decode(outputs) if fitted else outputs
    if not (fitted and fitted.is_of_table):
        # Of a single output's two classes, the second is the one that it turns on for.
        names = [f" ({label})" for label in labels[-width:]] or [""] * width
        return {
            f"output {n}{name}": _rounded(saved, column)
            for n, (name, column) in enumerate(zip(names, answers.T, strict=True), 1)
        }
    columns = {fitted.target: answers.tolist()}
    for label, column in zip(labels, outputs.T, strict=True) if probabilities else ():
        columns[f"p({label})"] = _rounded(saved, column)
    return columns


def picture_columns(saved: hookprop.SavedRun, outputs: Array, path: Path) -> dict[str, list[Any]]:
    """Each picture's file, and the class of its highest output."""
    names = [bytes(file).decode(errors="replace") for file in hookprop.data.find_pictures(path)]
    columns: dict[str, list[Any]] = {"file": names}
    labels = saved.preprocessing.labels if saved.preprocessing else ()
    if outputs.shape[1:] == (len(labels),):
        columns["class"] = [labels[place] for place in outputs.argmax(axis=1)]
    return columns


def _token_columns(
    saved: hookprop.SavedRun, outputs: Array, labels: Sequence[Any], probabilities: bool
) -> dict[str, list[Any]]:
    """The likeliest class at each token."""
    columns = {}
    for n, of_token in enumerate(outputs.swapaxes(0, 1), 1):
        columns[f"token {n}"] = [labels[place] for place in of_token.argmax(axis=1)]
        for label, column in zip(labels, of_token.T, strict=True) if probabilities else ():
            columns[f"token {n} p({label})"] = _rounded(saved, column)
    return columns


def as_json_object(
    saved: hookprop.SavedRun, outputs: Array, columns: dict[str, list[Any]] | None
) -> dict[str, Any]:
    fitted = saved.preprocessing
    answers = fitted.decode(outputs) if fitted and outputs.ndim == 2 else outputs
    found: dict[str, Any] = {"predictions": answers.tolist()}
    if fitted and not fitted.is_of_table and fitted.labels:
        found["classes"] = fitted.labels
    return found | ({"columns": columns} if columns else {})


def _rounded(saved: hookprop.SavedRun, values: Array) -> list[float]:
    """With no more digits than the network has."""
    rounded: list[float] = values.astype(saved.networks.dtype).astype(str).astype(float).tolist()
    return rounded
