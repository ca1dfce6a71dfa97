"""A study's candidate, read from its summary. Nothing in that is executed."""

import math
import re
import statistics
from collections.abc import Mapping
from typing import Any

import numpy as np

import hookprop
from hookprop import Activation, HookpropError, Layer, Registry
from hookprop.tools.export.source.subjects import Subject, find_component, read_shape

KINDS = {Activation.kind: Activation, Layer.kind: Layer}


def read_candidate(summary: Any, name: str | None, task: str | None) -> dict[str, Any]:
    """One candidate's checked values. Damage raises the errors that `files.reading` explains."""
    if "components" not in summary and "candidates" not in summary:
        raise HookpropError("This study compared no candidates. Give one of `hookprop compare`.")
    entries = summary["components"] if "components" in summary else _as_in_first_release(summary)
    by_name = {_text(each["name"]): each for each in entries}
    if not by_name:
        raise ValueError("it lists no candidate")
    entry = _chosen("candidate", by_name, next(iter(by_name)) if name is None else name)
    if entry.get("failed"):
        raise HookpropError(
            f"Some cells of {entry['name']!r} failed. Repeat the study, or give a --candidate."
        )
    values = entry if task is None else entry | _chosen("task", entry.get("tasks", {}), task)
    learned = {_text(key): each for key, each in values["learned"].items()}
    if task is not None:
        learned = {key: list(map(_number, each)) for key, each in learned.items()}
    return {
        "name": entry["name"],
        "kind": entry["kind"] and _text(entry["kind"]),
        "choice": None if values["choice"] is None else _text(values["choice"]),
        "gain": None if values["gain"] is None else _number(values["gain"]),
        "input_scale": _number(values["input_scale"]),
        "learned": {key: _median(each) for key, each in learned.items()},
        "layers": {} if task is None else dict(enumerate(_by_layer(learned))),
        "task": task,
        "row_shape": values.get("row_shape"),
        "activation": values.get("activation") and _text(values["activation"]),
        "curve": [(_number(x), _number(y)) for x, y in values.get("curve", ())],
    }


def _as_in_first_release(summary: Any) -> list[dict[str, Any]]:
    """0.1.0 kept only names and gains. A name that was given twice ends in its number."""
    return [
        {"name": name, "kind": None, "choice": re.sub(r" #\d+$", "", name), "learned": {}}
        | {"input_scale": 1, "gain": summary["gains"].get(name, 1)}
        for name in summary["candidates"]
    ]


def _chosen(what: str, options: Mapping[str, Any], name: str) -> Any:
    if not options:
        raise HookpropError(f"This study kept no values for each {what}. Leave out --{what}.")
    if name not in options:
        hint = hookprop.arguments.suggest(name, list(options))
        raise HookpropError(f"The study has no {what} {name!r}. {hint}")
    return options[name]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r:.40} stands where text belongs")
    return value


def _number(value: Any) -> float:
    if isinstance(value, bool) or not (isinstance(value, int | float) and math.isfinite(value)):
        raise TypeError(f"{value!r:.40} stands where a finite number belongs")
    return float(value)


def _median(value: Any) -> float:
    return statistics.median(value) if isinstance(value, list) and value else _number(value)


def _by_layer(learned: Mapping[str, list[float]]) -> list[dict[str, float]]:
    return [dict(zip(learned, each, strict=True)) for each in zip(*learned.values(), strict=True)]


def of_candidate(candidate: Mapping[str, Any], registry: Registry, study: Any) -> Subject:
    """`study` is the one that the candidate is from, if that is at hand, and else None."""
    name, kind, choice = candidate["name"], candidate["kind"], candidate["choice"]
    if kind is not None and kind not in KINDS:
        raise HookpropError(
            f"The candidate {name!r} is of the kind {kind!r}. Only activations and layers can be "
            "exported."
        )
    activation = candidate["activation"]
    if study is not None:  # It needs no plugin to be passed again.
        choice, activation = study.component(name, candidate["task"]), study.activation(name)
    elif choice is None:
        raise HookpropError(
            f"The candidate {name!r} was given as a function, which a folder does not keep. Pass "
            "the study itself to hookprop.export_source, or register the function in a plugin and "
            "compare it by its name."
        )
    component = _find(registry, kind, choice)
    is_activation = isinstance(component, Activation)
    learned = candidate["learned"] if is_activation else {}
    if unknown := learned.keys() - set(getattr(component, "learn", ())):
        raise HookpropError(
            f"In the study, {name!r} learned {min(unknown)!r}, which {component.label!r} does not "
            "learn now. Pass its plugin as it was then."
        )
    if candidate["curve"] and not _has_curve(component, candidate["curve"]):
        raise HookpropError(
            f"{component.label!r} gives other values than it did in the study. Pass its plugin as "
            "it was then."
        )
    where = "a study" if candidate["task"] is None else f"a study's task {candidate['task']}"
    is_plain = not learned and candidate["gain"] == candidate["input_scale"] == 1
    return Subject(
        component,
        title=name,
        row_shape=read_shape(candidate["row_shape"]),
        gain=candidate["gain"] if is_activation or candidate["gain"] is not None else 1.0,
        input_scale=candidate["input_scale"],
        learned=learned,
        layers=candidate["layers"] if learned else {},
        origin="" if is_plain else f"The defaults are from {where}.",
        activation=None if is_activation else activation,
    )


def _has_curve(activation: Activation, points: list[tuple[float, float]]) -> bool:
    x, y = np.array(points).T
    return np.allclose(activation(x[None]), y)


def _find(registry: Registry, kind: str | None, choice: Any) -> Any:
    if kind is None:
        return find_component(registry, choice)
    try:
        return registry.find(KINDS[kind], choice)
    except HookpropError as error:
        advice = "If it is a plugin's, pass that again with --plugin (in Python, plugins=)."
        raise HookpropError(f"{error} {advice}") from None
