"""The user's own row: the units in which it is typed, and what the network makes of it."""

from __future__ import annotations

from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers.structure import answers_tokens
from hookprop_plugins.watch import scenes
from hookprop_plugins.watch.stage import Stage, first_seed

ON = 0.5


def scaled(networks: hookprop.Networks, row: Any) -> Any:
    """A row in the user's units, as the networks take it."""
    fitted = networks.preprocessing
    return networks.read_inputs(fitted.inputs([row], "float64") if fitted else [row])[0]


def units(networks: hookprop.Networks) -> dict[str, Any]:
    """For inputs and outputs that were scaled, how to get the user's units back."""
    if not (fitted := networks.preprocessing):
        return {}
    scalers = {"x": fitted.scaler, "y": fitted.target_scaler}
    return {
        kind: {"mean": scaler.mean, "spread": scaler.spread}
        for kind, scaler in scalers.items()
        if len(scaler.mean) <= scenes.MOST_BOXES and not scaler.changes_nothing
    }


def carried(x: Any, old: hookprop.Networks, new: hookprop.Networks) -> Any:
    """The same row in the user's units, for networks that may scale it otherwise."""
    before, after = units(old).get("x"), units(new).get("x")
    if x is None or before == after:
        return x
    if not (
        before and after and len(x) == len(before["mean"]) == len(after["mean"]) == new.sizes[0]
    ):
        return None
    return scaled(new, x * before["spread"] + before["mean"])


def answer(stage: Stage, networks: hookprop.Networks, x: Any) -> dict[str, Any] | None:
    try:
        networks.read_inputs(x[None])
    except hookprop.HookpropError:  # It was made for an earlier network, with other inputs.
        return None
    signal = scenes.signal(networks, x)
    return {**signal, "like": _like(stage, np.array(signal["outputs"], float))}


def _like(stage: Stage, outputs: Any) -> dict[str, Any] | None:
    """Where targets are classes, a row of the winning one says more than its number."""
    data, best = stage.networks.data, int(outputs.argmax())
    targets = first_seed(data.y)
    row = targets[:, best].argmax()
    is_class = len(targets[row]) > 1 and targets[row, best] == abs(targets[row]).sum() == 1
    if not is_class or answers_tokens(stage.networks):
        return None
    # To be recognised, a class must switch its output on. Otherwise the highest is the answer.
    if np.isnan(outputs[best]) or ("recognised" in stage.networks.history and outputs[best] <= ON):
        return {"class": None}
    return {"class": best, "x": scenes.plain(first_seed(data.x)[row])}
