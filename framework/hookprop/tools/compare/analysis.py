"""From the runs of a comparison to its figures of merit, for each task and overall."""

import functools
from collections.abc import Sequence

import attrs
import numpy as np

from hookprop import Array, Spread
from hookprop.tools.compare.search import FIRST, RATES
from hookprop.tools.compare.statistics import Difference, interquartile_mean
from hookprop.tools.compare.tasks import Task
from hookprop.tools.studies import Arrays, Execution, Failure

OVERALL = "overall"


def _mean_of_known(values: Array) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


@attrs.frozen
class Score:
    """One candidate on one task, or overall, where `error` and `lr` mean nothing and are NaN."""

    task: str
    candidate: str
    skill: float
    skill_low: float
    skill_high: float
    error: float
    lr: float
    lr_sensitivity: float
    dead_units: float
    seconds: float
    runs: int
    diverged: int
    at_search_limit: int


@attrs.frozen
class Contrast:
    """The first candidate against another. A failed cell leaves it without a `difference`."""

    task: str
    candidate: str
    baseline: str
    difference: Difference | None

    @property
    def verdict(self) -> str:
        return self.difference.verdict if self.difference else "undecided"


@attrs.frozen(eq=False, slots=False)
class Analysis:
    """`runs[task, candidate]` holds arrays with a seed axis, or is absent if a cell failed."""

    tasks: Sequence[Task]
    candidates: Sequence[str]
    runs: dict[tuple[str, str], Arrays]

    @classmethod
    def of(cls, tasks: Sequence[Task], names: Sequence[str], execution: Execution) -> "Analysis":
        parts: dict[tuple[str, str], list[Arrays]] = {}
        failed = set()
        for cell, outcome in execution.outcomes.items():
            key = cell.work.task.name, cell.work.candidate.name
            if isinstance(outcome, Failure):
                failed.add(key)
            else:
                skill = cell.work.task.skill(outcome["error"])
                parts.setdefault(key, []).append(outcome | {"skill": skill})
        runs = {
            key: {name: np.concatenate([part[name] for part in some]) for name in some[0]}
            for key, some in parts.items()
            if key not in failed
        }
        return cls(tasks, names, runs)

    @property
    def scopes(self) -> dict[str, Sequence[Task]]:
        return {OVERALL: self.tasks} | {task.name: [task] for task in self.tasks}

    def stacked(self, name: str, tasks: Sequence[Task], candidate: str) -> Array:
        return np.array([self.runs[task.name, candidate][name] for task in tasks])

    def is_complete(self, tasks: Sequence[Task], *candidates: str) -> bool:
        return all((task.name, each) in self.runs for task in tasks for each in candidates)

    def skill_by_rate(self, task: Task, candidate: str) -> Array:
        """On the validation rows, (seeds, rates), at the rates that every search tries."""
        return task.skill(self.runs[task.name, candidate]["search"][:, FIRST])

    def _score(self, scope: str, tasks: Sequence[Task], candidate: str) -> Score:
        skill, errors, rates, dead, seconds = (
            self.stacked(name, tasks, candidate)
            for name in ("skill", "error", "lr", "dead_units", "seconds")
        )
        middle, low, high = interquartile_mean(skill)
        curves = np.array([self.skill_by_rate(task, candidate).mean(axis=0) for task in tasks])
        is_task, diverged = scope != OVERALL, np.isnan(errors)
        return Score(
            scope,
            candidate,
            middle,
            low,
            high,
            error=tasks[0].error_at(middle) if is_task else np.nan,
            lr=float(Spread.median_of(rates.ravel())) if is_task else np.nan,
            lr_sensitivity=float(np.mean(curves.max(axis=1, keepdims=True) - curves)),
            dead_units=_mean_of_known(dead),
            seconds=_mean_of_known(seconds),
            runs=skill.size,
            diverged=int(diverged.sum()),
            at_search_limit=int(np.isin(rates[~diverged], RATES[[0, -1]]).sum()),
        )

    @functools.cached_property
    def scores(self) -> list[Score]:
        return [
            self._score(scope, tasks, candidate)
            for scope, tasks in self.scopes.items()
            for candidate in self.candidates
            if self.is_complete(tasks, candidate)
        ]

    @functools.cached_property
    def contrasts(self) -> list[Contrast]:
        """The overall tests are one family, and the tests on single tasks another."""
        first, *others = self.candidates
        contrasts = []
        for scope, tasks in self.scopes.items():
            family = len(others) * (1 if scope == OVERALL else len(self.tasks))
            for other in others:
                difference = None
                if self.is_complete(tasks, first, other):
                    ours, theirs = (self.stacked("skill", tasks, each) for each in (first, other))
                    difference = Difference.between(ours, theirs, family)
                contrasts.append(Contrast(scope, first, other, difference))
        return contrasts
