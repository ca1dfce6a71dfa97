"""Getting an outcome for every cell: from the study's folder, this process or a cluster."""

import functools
import itertools
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from typing import Any

import attrs

import hookprop
from hookprop.tools.studies.cells import Arrays, Cell, Compute, Failure, Group, Outcome
from hookprop.tools.studies.cluster import attempts_on, changed_on_worker
from hookprop.tools.studies.folder import StudyFolder
from hookprop.tools.studies.progress import showing_progress


@attrs.frozen(eq=False)
class Execution:
    """Each cell's arrays or failure, and how many of the cells were stored already."""

    outcomes: dict[Cell, Outcome] = attrs.Factory(dict)
    reused: int = 0


@attrs.frozen
class Executor:
    """`client` is Dask's, or None to compute in this process."""

    compute: Compute
    lab: hookprop.Lab
    folder: StudyFolder | None
    client: Any

    def execute(
        self,
        cells: Sequence[Cell],
        largest_group: int,
        check_first: Callable[[Arrays], None] | None,
        progress: bool,
    ) -> Execution:
        if self.client and not self.client.nthreads():
            print("The scheduler has no workers yet. Waiting for one.", file=sys.stderr)
        stored, outcomes = self._stored(cells), {}
        computed = self._computed(_grouped([c for c in cells if c not in stored], largest_group))
        bar = showing_progress(len(stored), len(cells)) if progress else nullcontext()
        with bar as advance, closing(computed):
            for cell, outcome in itertools.chain(stored.items(), computed):
                outcomes[cell] = outcome
                if advance and cell not in stored:
                    advance()
                if check_first and not isinstance(outcome, Failure):
                    check_first(outcome)
                    check_first = None
        return Execution({cell: outcomes[cell] for cell in cells}, len(stored))

    def _stored(self, cells: Sequence[Cell]) -> dict[Cell, Outcome]:
        on_worker = functools.partial(changed_on_worker, self.client)
        changed = on_worker if self.client else hookprop.files.Inputs.changed
        return dict(self.folder.load(cells, changed)) if self.folder else {}

    def _computed(self, lists: list[list[Cell]]) -> Generator[tuple[Cell, Outcome]]:
        """Cells that fail together are tried singly. A failure is not stored, to be tried again."""
        folder, singly = self.folder, []
        groups = (Group(c, self.compute, folder.paths_in(c) if folder else None) for c in lists)
        here = ((group, group.attempt(self.lab)) for group in groups)
        with closing(attempts_on(self.client, self.lab, groups) if self.client else here) as tried:
            for group, (results, inputs) in tried:
                if folder and inputs:
                    folder.note(inputs)
                if not isinstance(results, Failure):
                    for cell, arrays in zip(group.cells, results, strict=True):
                        if folder:
                            folder.save(cell, arrays)
                        yield cell, arrays
                elif len(group.cells) > 1:
                    singly += [[cell] for cell in group.cells]
                else:
                    yield group.cells[0], results
        if singly:
            yield from self._computed(singly)


def _grouped(cells: Sequence[Cell], largest: int) -> list[list[Cell]]:
    families: dict[str, list[Cell]] = {}
    for cell in cells:
        families.setdefault(cell.family or cell.key, []).append(cell)
    return [f[at : at + largest] for f in families.values() for at in range(0, len(f), largest)]
