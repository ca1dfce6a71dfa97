"""`compare`: plan the cells of a comparison, and have them computed."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

import hookprop
from hookprop import HookpropError, Lab, Loss, Registry
from hookprop.tools.compare.candidates import KINDS, Candidate, gain_factor, read_candidates
from hookprop.tools.compare.comparison import Comparison
from hookprop.tools.compare.tasks import Settings, Task, read_tasks, uses_activation
from hookprop.tools.compare.trials import (
    SEARCH_SEEDS,
    Trial,
    matches_gain,
    run_trial,
    splits_at_once,
)
from hookprop.tools.studies import Cell, code_fingerprint, conduct, named_files

USUAL_SEEDS, FEWEST_SEEDS, MOST_SEEDS, SEEDS_IN_A_CELL = 20, 3, 10_000, 20


def compare(
    *candidates: Any,
    on: Any = None,
    target: str | int | None = None,
    kind: str | None = None,
    seeds: Iterable[int] | int | None = None,
    independent: bool = False,
    settings: Mapping[str, Any] | None = None,
    plugins: Iterable[Any] = (),
    threads: int | None = None,
    client: Any = None,
    out: str | Path | Literal[True] | None = None,
    format: str = "png",
    progress: bool = True,
    **more_settings: Any,
) -> Comparison:
    """Compare the first activation, initializer, loss or optimizer with each of the others.

    `on` is a data set's name, a table with its `target` column, a pair (x, y), or a list of
    these; by default, a suite of six tasks. Shared settings and a table's reading options are
    keywords, or go in `settings`. `independent` gives each candidate seeds of its own. `client`
    is a Dask client or a scheduler's address. Only `out` makes it store cells and write files: a
    folder, or True for one under runs/.
    """
    lab = Lab(plugins=plugins, threads=threads)
    registry, numbers = lab.registry, _read_seeds(seeds)
    if len(candidates) == 1 and isinstance(candidates[0], list | tuple):
        candidates = tuple(candidates[0])
    rivals = read_candidates(registry, candidates, kind, may_repeat=independent)
    given = {**(settings or {}), **more_settings}
    shared, reading = _read_settings(registry, rivals[0].kind, given)
    if target is not None:
        reading["target"] = target
    with hookprop.files.keeping_working_folder():
        tasks = read_tasks(registry, on, shared, reading)
    if rivals[0].kind == "activation" and not uses_activation(registry, tasks[0]):
        raise HookpropError(
            "Without a hidden layer that calls it, no activation is used. Put a number of units, "
            "or a layer such as residual, into hidden."
        )
    tasks = _suited_to_losses(registry, tasks, rivals, shared, is_suite=on is None)
    gains = {
        each.name: gain_factor(each.component(registry))
        for each in rivals
        if matches_gain(each.kind, shared)
    }
    chosen = attrs.asdict(shared, recurse=False, filter=_is_chosen)
    first, *others = names = [each.name for each in rivals]
    comparison = Comparison(
        title=f"{first} against {', '.join(others)}",
        seeds=numbers,
        settings={"kind": rivals[0].kind, "independent": independent}
        | {name: hookprop.arguments.as_text(value) for name, value in chosen.items()},
        tasks=tasks,
        candidates=names,
        gains=gains,
    )
    cells = _cells(registry, tasks, rivals, shared, numbers, independent)
    options = {"client": client, "out": out, "format": format, "progress": progress}
    conduct(comparison, cells, run_trial, lab, name=f"compare {first}", **options)
    return comparison


def _is_chosen(field: Any, value: Any) -> bool:
    return value is not None and not (field.name == "bias" and value)


def _read_seeds(seeds: Any) -> list[int]:
    numbers = hookprop.arguments.read_seeds(USUAL_SEEDS if seeds is None else seeds)
    if not FEWEST_SEEDS <= len(numbers) <= MOST_SEEDS:
        raise HookpropError(
            f"A comparison needs from {FEWEST_SEEDS} to {MOST_SEEDS:,} seeds, not {len(numbers):,}."
        )
    if len(np.unique(numbers)) < len(numbers) or numbers.max() >= SEARCH_SEEDS:
        raise HookpropError("The seeds of a comparison must all differ, and lie below 2**32.")
    return [int(seed) for seed in numbers]


def _read_settings(
    registry: Registry, kind: str, given: Mapping[str, Any]
) -> tuple[Settings, dict[str, Any]]:
    """What the candidates share, and how to read a table."""
    values = {name.replace("-", "_"): value for name, value in given.items()}
    if "lr" in values:
        raise HookpropError("A comparison searches for each candidate's lr itself. Leave it out.")
    for_tables = {n: values.pop(n) for n in attrs.fields_dict(hookprop.data.Reading) if n in values}
    reading = hookprop.data.reading_options(for_tables)
    if "task" in values:
        reading["task"] = values.pop("task")
    settings = hookprop.arguments.read_settings("A comparison", Settings, values)
    if getattr(settings, kind) is not None:
        raise HookpropError(f"The {kind} is what is compared, so it cannot also be set.")
    hookprop.arguments.check_names(registry, settings)
    for name in KINDS:
        if (choice := getattr(settings, name)) is not None:
            Candidate(name, name, choice).fingerprint(registry)
    return settings, reading


def _suited_to_losses(
    registry: Registry,
    tasks: list[Task],
    rivals: Sequence[Candidate],
    settings: Settings,
    is_suite: bool,
) -> list[Task]:
    """A loss for probabilities cannot learn quantities, so the suite then has only classes."""
    losses = [each.choice for each in rivals if each.kind == "loss"] or [settings.loss]
    found = [registry.find(Loss, each) for each in losses if each is not None]
    demanding = [loss.name for loss in found if loss.from_logits]
    unsuited = [task for task in tasks if demanding and not task.has_classes]
    if unsuited and not is_suite:
        raise HookpropError(
            f"The loss {demanding[0]!r} needs classes, but {unsuited[0].name} is a regression. "
            "Name other losses or other tasks."
        )
    return [task for task in tasks if task not in unsuited]


def _cells(
    registry: Registry,
    tasks: Sequence[Task],
    rivals: Sequence[Candidate],
    settings: Settings,
    seeds: Sequence[int],
    independent: bool,
) -> list[Cell]:
    common = hookprop.files.fingerprint(code_fingerprint(registry), settings)
    identities = [each.fingerprint(registry) for each in rivals]
    cells, paths = [], named_files(registry, [each.choice for each in rivals])
    for task in tasks:
        data, size = task.fingerprint(), min(SEEDS_IN_A_CELL, splits_at_once(task))
        for index, (rival, identity) in enumerate(zip(rivals, identities, strict=True)):
            offset = 2 * SEARCH_SEEDS * index if independent else 0
            for some in (seeds[at : at + size] for at in range(0, len(seeds), size)):
                trial = Trial(task, rival, settings, tuple(seed + offset for seed in some))
                label = f"{rival.name} on {task.name}, seeds {some[0]} to {some[-1]}"
                key = hookprop.files.fingerprint(common, data, identity, trial.seeds)
                cells.append(Cell(key, label, trial, paths=paths))
    return cells
