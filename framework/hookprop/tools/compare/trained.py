"""What each candidate was as it trained: its tuned values, its gain, and what it learned."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import hookprop
from hookprop import Activation, Array, Component
from hookprop.tools.compare.analysis import Analysis
from hookprop.tools.compare.candidates import INPUT_SCALE, WEIGHT_SCALE, Values
from hookprop.tools.compare.tasks import Task
from hookprop.tools.compare.training import LEARNED, Entry
from hookprop.tools.studies import Arrays, Records
from hookprop.tools.studies.gains import gain_factor


def _learned(runs: Arrays) -> Iterator[tuple[int, str, Array]]:
    """Each layer's number, a parameter's name, and its values of shape (seeds, 1 or units)."""
    for key, values in runs.items():
        if key.startswith(LEARNED):
            layer, name = key.removeprefix(LEARNED).split()
            yield int(layer), name, values


def learned_records(analysis: Analysis) -> Records:
    return [
        {"task": task, "candidate": candidate, "seed": seed}
        | {"layer": layer, "name": name, "unit": unit, "value": float(value)}
        for (task, candidate), runs in analysis.runs.items()
        for layer, name, values in _learned(runs)
        for seed, of_seed in zip(analysis.plan.seeds_of(candidate), values, strict=True)
        for unit, value in enumerate(of_seed)
    ]


def gain(analysis: Analysis, entry: Entry, values: Values) -> float | None:
    if not entry.matches_gain:
        return 1.0
    return gain_factor(entry.component(analysis.plan.registry, values))


def _curve(component: Component) -> list[list[float]]:
    """Some points of an activation, by which to tell later whether it is still the same."""
    if not isinstance(component, Activation) or hookprop.formulas.trace(component).mixes_units:
        return []
    x = np.array([-7.1, -1.9, -0.3, 0.4, 1.7, 6.9])
    points = np.column_stack([x, np.ravel(component(x[None].copy()))])
    return list(points[np.isfinite(points[:, 1])].tolist())


def _row_shape(runs: Arrays) -> list[int] | None:
    """What a layer was given, in the first of its places."""
    return list(map(int, runs["row_shape"][0])) if "row_shape" in runs else None


def _describe(analysis: Analysis, tasks: Sequence[Task], name: str) -> dict[str, Any]:
    """The favourite variant, and by layer the median of what its sound runs learned."""
    entry = analysis.entries[tasks[0].name, name]
    variant, _, values, component = analysis.favourite(tasks, name)
    learned = defaultdict(list)
    for runs in (analysis.runs[task.name, name] for task in tasks):
        if (counts := (runs["variant"] == variant) & ~runs["failed"]).any():
            for _, parameter, by_seed in _learned(runs):
                learned[parameter].append(float(np.median(by_seed[counts])))
    activation = entry.components.get(Activation.kind)
    return {
        "choice": component.label if isinstance(entry.candidate.choice, str) else None,
        "row_shape": _row_shape(analysis.runs[tasks[0].name, name]),
        "curve": _curve(component),
        "activation": activation and hookprop.arguments.as_text(activation),
        INPUT_SCALE: values.get(INPUT_SCALE, 1.0),
        WEIGHT_SCALE: values.get(WEIGHT_SCALE, 1.0),
        "gain": gain(analysis, entry, values),
        "learned": dict(learned),
    }


def describe(analysis: Analysis, name: str) -> dict[str, Any]:
    """For `hookprop export`: a candidate over all tasks, and on each."""
    names = {"name": name, "kind": analysis.plan.kind}
    if name not in analysis.complete(analysis.tasks):
        return names | {"failed": True}
    overall = _describe(analysis, analysis.tasks, name)
    learned = {key: float(np.median(values)) for key, values in overall["learned"].items()}
    by_task = {task.name: _describe(analysis, [task], name) for task in analysis.tasks}
    return names | overall | {"learned": learned, "tasks": by_task}
