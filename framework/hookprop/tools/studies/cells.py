"""A cell is the unit of a study's work: it is computed, stored and reused as a whole."""

import contextlib
import traceback
import warnings
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import attrs

from hookprop.arrays import Array
from hookprop.errors import DivergenceWarning, HookpropError
from hookprop.runs.folders import keeping_working_folder
from hookprop.runs.store.inputs import FileWatcher, Inputs
from hookprop.tools.studies.workbench import Workbench

Arrays = dict[str, Array]


@attrs.frozen(eq=False)
class Cell:
    """`key` is a digest of what the result depends on. Cells of one `family` train together.

    Only files and libraries are not in the key. `paths` are the texts that may name a file.
    """

    key: str
    label: str
    work: Any
    family: str | None = None
    paths: frozenset[str] = frozenset()


@attrs.frozen
class Failure:
    message: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        lines = [str(error), *getattr(error, "__notes__", [])]
        if not isinstance(error, HookpropError):
            lines[0] = f"{type(error).__name__}: {error}"
            for frame in traceback.extract_tb(error.__traceback__)[-1:]:
                lines.append(f"({Path(frame.filename).name}, line {frame.lineno})")
        return cls(" ".join(" ".join(lines).split()))


Outcome = Arrays | Failure
Compute = Callable[[Workbench, Sequence[Any]], list[Arrays]]


def _without_divergence_warnings() -> contextlib.AbstractContextManager[None]:
    """A study tries wild rates on purpose, and its report counts the seeds without a result."""
    return warnings.catch_warnings(action="ignore", category=DivergenceWarning)


def attempt(
    compute: Compute, bench: Workbench, works: Sequence[Any], paths: Collection[str] | None
) -> tuple[Sequence[Outcome] | None, Inputs]:
    """An outcome for each cell, or None if several failed together and must be tried singly.

    With it come the files and libraries that were used, unless `paths` is None.
    """
    outcomes: Sequence[Outcome] | None
    with contextlib.nullcontext() if paths is None else FileWatcher(paths) as watcher:
        try:
            with keeping_working_folder(), _without_divergence_warnings():
                outcomes = compute(bench, works)
        except (Exception, SystemExit) as error:
            outcomes = [Failure.of(error)] if len(works) == 1 else None
    return outcomes, watcher.inputs() if watcher else {}
