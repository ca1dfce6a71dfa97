"""Reading a file as a problem, also for networks that were trained on such a file before."""

import contextlib
from pathlib import Path
from typing import Any

import attrs

from hookprop.data.options import checked
from hookprop.data.preprocessing import Preprocessing
from hookprop.data.problem import Problem
from hookprop.data.reading import read_table
from hookprop.data.table import Table
from hookprop.errors import HookpropError


def read_problem(
    source: object,
    target: str | int,
    task: Any,
    weights: str | None,
    reading: Any,
    saved: Preprocessing | None,
) -> Problem:
    """If guessing gives other columns or classes than `saved` has, read it again as those."""
    try:
        problem = Problem.from_table(_read(source, reading), target, task, weights)
        if saved and not saved.suits(problem):
            raise HookpropError(
                "The saved weights are for other columns or classes than this table has. Give a "
                "table with the same ones in the same order, or train new weights."
            )
    except HookpropError:
        if saved and saved.is_of_table:
            with contextlib.suppress(HookpropError):  # The first error is the one to mend.
                table = _read_as_saved(source, checked(reading), saved, weights)
                problem = Problem.from_table(table, target, task or saved.answers.task, weights)  # type: ignore[arg-type]
                if saved.suits(problem):
                    return problem
        raise
    return problem


def _read(source: object, reading: Any) -> Table:
    table = read_table(source, **reading)
    # A report gets passed on, and is the same from wherever the table is read.
    return attrs.evolve(table, source=Path(table.source).name)


def _read_as_saved(
    source: object, reading: Any, saved: Preprocessing, weights: str | None
) -> Table:
    has_names = any(isinstance(label, str | bool) for label in saved.labels)
    kinds = saved.kinds | {saved.target: "category" if has_names else "number"}
    if weights is not None:
        kinds[weights] = "number"
    kinds |= reading.get("kinds", {})
    unused = [name for name in saved.columns if name not in [*kinds, *reading.get("keep", ())]]
    table = _read(source, reading | {"kinds": kinds, "ignore": unused + reading.get("ignore", [])})
    return attrs.evolve(table, as_spelt=None)  # Labels go by their values: 01 is the class 1.
