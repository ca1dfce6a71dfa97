"""Getting an outcome for every cell: from the store, from this process or from a cluster."""

import contextlib
import functools
import itertools
from collections.abc import Callable, Generator, Sequence
from typing import Any

import attrs

from hookprop.runs.store.inputs import Inputs
from hookprop.tools.studies.cells import Arrays, Cell, Compute, Failure, Outcome, attempt
from hookprop.tools.studies.cluster import announce_wait, changed_on_worker, on_cluster
from hookprop.tools.studies.progress import showing_progress
from hookprop.tools.studies.store import Store
from hookprop.tools.studies.workbench import Workbench


@attrs.frozen(eq=False)
class Execution:
    outcomes: dict[Cell, Outcome]
    reused: int

    @property
    def failures(self) -> dict[str, str]:
        failed = self.outcomes.items()
        return {cell.label: each.message for cell, each in failed if isinstance(each, Failure)}


def _jobs(cells: Sequence[Cell], largest: int) -> list[list[Cell]]:
    families: dict[str, list[Cell]] = {}
    for cell in cells:
        families.setdefault(cell.family or cell.key, []).append(cell)
    return [f[at : at + largest] for f in families.values() for at in range(0, len(f), largest)]


def _here(
    compute: Compute, bench: Workbench, jobs: Sequence[Sequence[Cell]], store: Store | None
) -> Generator[tuple[Cell, Outcome]]:
    for job in jobs:
        works = [cell.work for cell in job]
        outcomes, inputs = attempt(compute, bench, works, store.paths_in(job) if store else None)
        if store:
            store.note(inputs)
        if outcomes is None:
            yield from _here(compute, bench, [[cell] for cell in job], store)
        else:
            yield from zip(job, outcomes, strict=True)


def execute(
    cells: Sequence[Cell],
    compute: Compute,
    bench: Workbench,
    *,
    store: Store | None,
    cluster: Any,
    progress: bool,
    largest_job: int = 1,
    check_first: Callable[[Arrays], None] | None = None,
) -> Execution:
    """A failed cell is not stored, so the next attempt at the study tries it again.

    `check_first` sees the first result, and may refuse to go on.
    """
    with contextlib.ExitStack() as stack:
        if cluster:
            announce_wait(cluster)
        check = functools.partial(changed_on_worker, cluster) if cluster else Inputs.changed
        known: dict[Cell, Outcome] = dict(store.load(cells, check)) if store else {}
        reused, jobs = len(known), _jobs([cell for cell in cells if cell not in known], largest_job)
        advance = stack.enter_context(showing_progress(reused, len(cells))) if progress else None
        work = compute, bench, jobs, store
        arriving = on_cluster(cluster, *work) if cluster else _here(*work)
        stack.enter_context(contextlib.closing(arriving))
        for cell, outcome in itertools.chain(list(known.items()), arriving):
            is_new, known[cell] = cell not in known, outcome
            if is_new and store and not isinstance(outcome, Failure):
                store.save(cell, outcome)
            if is_new and advance:
                advance()
            if check_first and not isinstance(outcome, Failure):
                check_first(outcome)
                check_first = None
    return Execution({cell: known[cell] for cell in cells}, reused)
