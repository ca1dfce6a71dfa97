"""From the runs of a comparison to its figures of merit, for each task and overall."""

import functools
import itertools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from hookprop import Array, Component, Spread
from hookprop.tools.compare import statistics
from hookprop.tools.compare.candidates import Values
from hookprop.tools.compare.planning import Plan
from hookprop.tools.compare.rates import FIRST, RATES, best_step
from hookprop.tools.compare.statistics import Difference, Sample
from hookprop.tools.compare.tasks import OVERALL, Task
from hookprop.tools.compare.training import Entry
from hookprop.tools.studies import Arrays, Execution, Failure

# A final run has failed if it falls short of its search's best by so many points and, since a few
# test rows can make that up by chance, by so many more wrong answers.
COLLAPSE, CHANCE_ERRORS = 30, 3
FEWEST_TO_RANK, FEWEST_TO_HALVE = 5, 6  # The candidates and the seeds that a reliability needs.


def _mean_of_known(values: Array) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


@attrs.frozen
class Score:
    """One candidate on one task, or overall, where `error`, `lr` and `parameters` are NaN.

    `skill` is typical skill, and `error` the error that it stands for.
    """

    task: str
    candidate: str
    skill: float
    skill_low: float
    skill_high: float
    mean_skill: float
    error: float
    failure_rate: float
    failure_rate_low: float
    failure_rate_high: float
    lr: float
    lr_sensitivity: float
    dead_units: float
    parameters: float
    seconds: float
    runs: int
    failed: int
    diverged: int
    at_search_limit: int


@attrs.frozen
class Contrast:
    """A proposal against a baseline. A failed cell leaves it without a `difference`."""

    task: str
    candidate: str
    baseline: str
    difference: Difference | None

    @property
    def verdict(self) -> str:
        return self.difference.verdict if self.difference else "undecided"


class Favourite(NamedTuple):
    """The variant of a candidate that most seeds chose. `component` has its constants."""

    variant: int
    seeds: int
    values: Values
    component: Component


def _with_conclusions(task: Task, runs: Arrays) -> Arrays:
    """A candidate's arrays on a task, and what follows from them for each seed."""
    chosen = runs["search"][np.arange(len(runs["search"])), runs["variant"]]
    skill, promised = task.skill(runs["error"]), task.skill(np.nanmin(chosen, axis=1))
    diverged = np.isnan(runs["error"])
    return runs | {
        "skill": skill,
        "diverged": diverged,
        "failed": diverged | (skill < promised - COLLAPSE - CHANCE_ERRORS * task.grain),
        "skill_by_rate": task.skill(chosen[:, FIRST]),
        "at_limit": np.isin(list(map(best_step, chosen)), [0, len(RATES) - 1]) & ~diverged,
    }


@attrs.frozen(eq=False, slots=False)
class Analysis:
    """`runs[task, candidate]` holds arrays with a seed axis, or is absent if a cell failed."""

    plan: Plan
    entries: dict[tuple[str, str], Entry]
    runs: dict[tuple[str, str], Arrays]

    @classmethod
    def of(cls, plan: Plan, execution: Execution) -> "Analysis":
        entries, outcomes = {}, dict[tuple[str, str], list[Arrays | Failure]]()
        for cell, outcome in execution.outcomes.items():
            entry = cell.work.entry
            entries[key := (entry.task.name, entry.candidate.name)] = entry
            outcomes.setdefault(key, []).append(outcome)
        runs = {}
        for task, candidate in itertools.product(plan.tasks, plan.candidates):
            found = outcomes[task.name, candidate.name]
            parts = [each for each in found if not isinstance(each, Failure)]
            if len(parts) == len(found):
                joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
                runs[task.name, candidate.name] = _with_conclusions(task, joined)
        return cls(plan, entries, runs)

    @property
    def tasks(self) -> Sequence[Task]:
        return self.plan.tasks

    @property
    def candidates(self) -> list[str]:
        return [each.name for each in self.plan.candidates]

    @property
    def scopes(self) -> dict[str, Sequence[Task]]:
        return {OVERALL: self.tasks} | {task.name: [task] for task in self.tasks}

    def stacked(self, name: str, tasks: Sequence[Task], candidate: str) -> Array:
        return np.array([self.runs[task.name, candidate][name] for task in tasks])

    def complete(self, tasks: Sequence[Task]) -> list[str]:
        """The candidates that have all their runs on these tasks."""
        return [c for c in self.candidates if all((task.name, c) in self.runs for task in tasks)]

    def sample(self, tasks: Sequence[Task], candidate: str) -> Sample:
        skills, failed = (self.stacked(name, tasks, candidate) for name in ("skill", "failed"))
        return Sample(skills, failed, np.array([task.grain for task in tasks]))

    def skill_by_rate(self, task: Task, candidate: str) -> Array:
        """The mean on the validation rows, at each of the rates that every search tries."""
        return np.asarray(self.runs[task.name, candidate]["skill_by_rate"].mean(axis=0))

    def favourite(self, tasks: Sequence[Task], name: str) -> Favourite:
        chosen = self.stacked("variant", tasks, name).ravel()
        [(variant, seeds)] = Counter(chosen.tolist()).most_common(1)
        candidate = self.entries[tasks[0].name, name].candidate
        values = candidate.variants[variant]
        return Favourite(variant, seeds, values, candidate.component(self.plan.registry, values))

    @functools.cached_property
    def _best_at_any_rate(self) -> dict[str, float]:
        return {
            task.name: max(self.skill_by_rate(task, each).max() for each in names)
            for task in self.tasks
            if (names := self.complete([task]))
        }

    def _lr_sensitivity(self, task: Task, candidate: str) -> float:
        """Against the best of all candidates: its own best would reward failing at every rate."""
        return float(self._best_at_any_rate[task.name] - self.skill_by_rate(task, candidate).mean())

    def _score(self, scope: str, tasks: Sequence[Task], candidate: str) -> Score:
        def stacked(name: str) -> Array:
            return self.stacked(name, tasks, candidate)

        sample, is_task = self.sample(tasks, candidate), scope != OVERALL
        return Score(
            scope,
            candidate,
            *sample.skill(),
            float(sample.skills.mean()),
            tasks[0].error_at(sample.typical) if is_task else np.nan,
            *sample.failure_rate(),
            lr=float(Spread.median_of(stacked("lr").ravel())) if is_task else np.nan,
            lr_sensitivity=float(np.mean([self._lr_sensitivity(t, candidate) for t in tasks])),
            dead_units=_mean_of_known(stacked("dead_units")),
            parameters=int(stacked("parameters").max()) if is_task else np.nan,
            seconds=_mean_of_known(stacked("seconds")),
            runs=sample.skills.size,
            failed=int(sample.failed.sum()),
            diverged=int(stacked("diverged").sum()),
            at_search_limit=int(stacked("at_limit").sum()),
        )

    @functools.cached_property
    def scores(self) -> dict[tuple[str, str], Score]:
        """By scope and candidate."""
        return {
            (scope, candidate): self._score(scope, tasks, candidate)
            for scope, tasks in self.scopes.items()
            for candidate in self.complete(tasks)
        }

    @functools.cached_property
    def ranking(self) -> list[str]:
        """The candidates by overall skill, best first. Those with a failed cell come last."""
        skills = {name: self.scores[OVERALL, name].skill for name in self.complete(self.tasks)}
        return sorted(self.candidates, key=lambda name: -skills.get(name, -np.inf))

    @functools.cached_property
    def reliabilities(self) -> dict[str, float]:
        """By scope, where there are enough candidates and seeds to tell."""
        return {
            scope: statistics.reliability([self.sample(tasks, each) for each in names])
            for scope, tasks in self.scopes.items()
            if len(names := self.complete(tasks)) >= FEWEST_TO_RANK
            and len(self.plan.seeds) >= FEWEST_TO_HALVE
        }

    @functools.cached_property
    def contrasts(self) -> list[Contrast]:
        """The overall tests are one family, and the tests on single tasks another."""
        pairs = [(a.name, b.name) for a in self.plan.proposals for b in self.plan.baselines]
        contrasts = []
        for scope, tasks in self.scopes.items():
            family = len(pairs) * (1 if scope == OVERALL else len(self.tasks))
            samples = {name: self.sample(tasks, name) for name in self.complete(tasks)}
            for ours, theirs in pairs:
                difference = None
                if ours in samples and theirs in samples:
                    difference = Difference.between(samples[ours], samples[theirs], family)
                contrasts.append(Contrast(scope, ours, theirs, difference))
        return contrasts
