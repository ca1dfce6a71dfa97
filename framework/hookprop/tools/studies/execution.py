"""Getting an outcome for every cell: from the study's folder, this process or a cluster."""

import itertools
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, nullcontext
from typing import Any

import attrs

import hookprop
from hookprop.tools.studies.cells import Arrays, Cell, Compute, Failure, Group, Outcome
from hookprop.tools.studies.cluster import attempts_on
from hookprop.tools.studies.folder import StudyFolder


@attrs.frozen(eq=False)
class Execution:
    """Each cell's arrays or failure, and how many of the cells were stored already."""

    outcomes: dict[Cell, Outcome] = attrs.Factory(dict)
    reused: int = 0


@attrs.frozen
class Executor:
    """Loads or computes a study's cells. `client` is Dask's, or None to use this process."""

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
        stored = dict(self.folder.load(cells, self._changed)) if self.folder else {}
        outcomes: dict[Cell, Outcome] = {}
        computed = self._computed(_grouped([c for c in cells if c not in stored], largest_group))
        total = len(cells)
        if progress and stored:
            print(f"Reusing {len(stored):,} of {total:,} cells.", file=sys.stderr)
        bar = hookprop.progress(f"{total:,} cells", total, len(stored), time_left=True)
        with bar if progress else nullcontext() as show, closing(computed):
            for cell, outcome in itertools.chain(stored.items(), computed):
                outcomes[cell] = outcome
                if show and cell not in stored:
                    show(len(outcomes), f"{len(outcomes):,} of {total:,} cells")
                if check_first and not isinstance(outcome, Failure):
                    check_first(outcome)
                    check_first = None
        return Execution({cell: outcomes[cell] for cell in cells}, len(stored))

    def _changed(self, inputs: hookprop.files.Inputs) -> Any:
        """On a cluster, the files and libraries that count are the workers'."""
        if self.client:
            return self.client.submit(inputs.changed, pure=False).result()
        return inputs.changed()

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
