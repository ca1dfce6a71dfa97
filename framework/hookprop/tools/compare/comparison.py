"""`compare`: plan the cells of a comparison, and have them computed."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from hookprop.components.records import Loss
from hookprop.components.settings import as_text, read_settings
from hookprop.data import Reading, reading_options
from hookprop.errors import HookpropError
from hookprop.kernel.checking import read_seeds
from hookprop.runs.display.figures import check_format
from hookprop.runs.folders import keeping_working_folder
from hookprop.runs.store.fingerprints import fingerprint
from hookprop.tools.compare.candidates import KINDS, Candidate, gain_factor, read_candidates
from hookprop.tools.compare.compared import Comparison
from hookprop.tools.compare.tasks import Settings, Task, read_tasks
from hookprop.tools.compare.trials import (
    SEARCH_SEEDS,
    Trial,
    matches_gain,
    run_trials,
    splits_at_once,
)
from hookprop.tools.studies.cells import Cell
from hookprop.tools.studies.cluster import connected
from hookprop.tools.studies.execution import execute
from hookprop.tools.studies.store import default_folder, open_store
from hookprop.tools.studies.workbench import Workbench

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
    check_format(format)
    bench, numbers = Workbench.of(plugins, threads), _read_seeds(seeds)
    if len(candidates) == 1 and isinstance(candidates[0], list | tuple):
        candidates = tuple(candidates[0])
    rivals = read_candidates(bench.registry, candidates, kind, may_repeat=independent)
    shared, reading = _read_settings(bench, rivals[0].kind, {**(settings or {}), **more_settings})
    reading |= {} if target is None else {"target": target}
    with keeping_working_folder():
        tasks = read_tasks(bench.registry, on, shared, reading)
    tasks = _suited_to_losses(bench, tasks, rivals, shared, is_suite=on is None)
    gains = {
        each.name: gain_factor(each.component(bench.registry))
        for each in rivals
        if matches_gain(each.kind, shared)
    }
    cells = _plan(bench, tasks, rivals, shared, numbers, independent)
    folder = default_folder(f"compare {rivals[0].name}", cells) if out is True else out
    chosen = {
        n: as_text(v) for n, v in attrs.asdict(shared, recurse=False).items() if v is not None
    }
    with connected(client) as cluster, open_store(folder) if folder else nullcontext() as store:
        execution = execute(
            cells, run_trials, bench, store=store, cluster=cluster, progress=progress
        )
        comparison = Comparison(
            title=f"{rivals[0].name} against {', '.join(each.name for each in rivals[1:])}",
            seeds=numbers,
            settings={"kind": rivals[0].kind, "independent": independent, **chosen},
            execution=execution,
            tasks=tasks,
            candidates=[each.name for each in rivals],
            gains=gains,
        )
        if store:
            comparison.publish(store, format)
    return comparison


def _read_seeds(seeds: Any) -> list[int]:
    numbers = read_seeds(USUAL_SEEDS if seeds is None else seeds)
    if not FEWEST_SEEDS <= len(numbers) <= MOST_SEEDS:
        raise HookpropError(
            f"A comparison needs from {FEWEST_SEEDS} to {MOST_SEEDS:,} seeds, not {len(numbers):,}."
        )
    if len(np.unique(numbers)) < len(numbers) or numbers.max() >= SEARCH_SEEDS:
        raise HookpropError("The seeds of a comparison must all differ, and lie below 2**32.")
    return [int(seed) for seed in numbers]


def _read_settings(
    bench: Workbench, kind: str, given: Mapping[str, Any]
) -> tuple[Settings, dict[str, Any]]:
    """What the candidates share, and how to read a table."""
    values = {name.replace("-", "_"): value for name, value in given.items()}
    if "lr" in values:
        raise HookpropError("A comparison searches for each candidate's lr itself. Leave it out.")
    reading = reading_options({n: values.pop(n) for n in attrs.fields_dict(Reading) if n in values})
    reading |= {"task": values.pop("task")} if "task" in values else {}
    settings = read_settings("A comparison", Settings, values)
    if getattr(settings, kind) is not None:
        raise HookpropError(f"The {kind} is what is compared, so it cannot also be set.")
    if kind == "activation" and settings.hidden == ():
        raise HookpropError(
            "Without a hidden layer no activation is used. Set hidden to 1 or more."
        )
    for name in KINDS:
        if (choice := getattr(settings, name)) is not None:
            Candidate(name, name, choice).fingerprint(bench.registry)
    return settings, reading


def _suited_to_losses(
    bench: Workbench,
    tasks: list[Task],
    rivals: Sequence[Candidate],
    settings: Settings,
    is_suite: bool,
) -> list[Task]:
    """A loss for probabilities cannot learn quantities, so the suite then has only classes."""
    losses = [each.choice for each in rivals if each.kind == "loss"] or [settings.loss]
    found = [bench.registry.find(Loss, each) for each in losses if each is not None]
    demanding = [loss.name for loss in found if loss.from_logits]
    unsuited = [task for task in tasks if demanding and not task.has_classes]
    if unsuited and not is_suite:
        raise HookpropError(
            f"The loss {demanding[0]!r} needs classes, but {unsuited[0].name} is a regression. "
            "Name other losses or other tasks."
        )
    return [task for task in tasks if task not in unsuited]


def _plan(
    bench: Workbench,
    tasks: Sequence[Task],
    rivals: Sequence[Candidate],
    settings: Settings,
    seeds: Sequence[int],
    independent: bool,
) -> list[Cell]:
    common = fingerprint(bench.fingerprint(), settings)
    identities = [each.fingerprint(bench.registry) for each in rivals]
    cells, paths = [], bench.paths([each.choice for each in rivals])
    for task in tasks:
        data, size = task.fingerprint(), min(SEEDS_IN_A_CELL, splits_at_once(task))
        for index, (rival, identity) in enumerate(zip(rivals, identities, strict=True)):
            offset = 2 * SEARCH_SEEDS * index if independent else 0
            for some in (seeds[at : at + size] for at in range(0, len(seeds), size)):
                trial = Trial(task, rival, settings, tuple(seed + offset for seed in some))
                label = f"{rival.name} on {task.name}, seeds {some[0]} to {some[-1]}"
                key = fingerprint(common, data, identity, trial.seeds)
                cells.append(Cell(key, label, trial, paths=paths))
    return cells
