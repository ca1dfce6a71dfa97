"""A cell is the unit of a study's work: it is computed, stored and reused as a whole."""

import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

from hookprop.engine.network import Array
from hookprop.errors import HookpropError
from hookprop.lab.folders import keeping_working_folder
from hookprop.study.workbench import Workbench

Arrays = dict[str, Array]


@attrs.frozen(eq=False)
class Cell:
    """`key` is a digest of all that the result depends on. Cells of one `family` train together."""

    key: str
    label: str
    work: Any
    family: str | None = None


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


def attempt(compute: Compute, bench: Workbench, works: Sequence[Any]) -> Sequence[Outcome] | None:
    """An outcome for each cell, or None if several failed together and must be tried singly."""
    try:
        with keeping_working_folder():
            return compute(bench, works)
    except (Exception, SystemExit) as error:
        return [Failure.of(error)] if len(works) == 1 else None
