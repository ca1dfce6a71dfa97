"""What `compare` returns."""

import functools
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Plot, Table
from hookprop.tools.compare import figures, wording
from hookprop.tools.compare.analysis import OVERALL, Analysis, Contrast
from hookprop.tools.compare.search import RATES
from hookprop.tools.compare.statistics import Difference
from hookprop.tools.compare.tasks import Task
from hookprop.tools.studies import Records, Study


def _record(contrast: Contrast) -> dict[str, Any]:
    numbers = {
        "difference" if name == "mean" else name: getattr(contrast.difference, name, None)
        for name in attrs.fields_dict(Difference)
    }
    names = {"candidate": contrast.candidate, "baseline": contrast.baseline}
    return {"task": contrast.task, **names, "verdict": contrast.verdict, **numbers}


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class Comparison(Study):
    """Print it for the verdicts. `verdicts`, `differences`, `scores` and `runs` are records."""

    tasks: list[Task]
    candidates: list[str]
    gains: dict[str, float | None]

    @functools.cached_property
    def _analysis(self) -> Analysis:
        return Analysis.of(self.tasks, self.candidates, self.execution)

    @property
    def verdicts(self) -> Records:
        """The overall result of the first candidate against each other."""
        return [
            {name: value for name, value in each.items() if name != "task"}
            for each in self.differences
            if each["task"] == OVERALL
        ]

    @property
    def differences(self) -> Records:
        return list(map(_record, self._analysis.contrasts))

    @property
    def scores(self) -> Records:
        return list(map(attrs.asdict, self._analysis.scores))

    @property
    def runs(self) -> Records:
        """One record for each final run."""
        return [
            {"task": task, "candidate": candidate, "seed": seed}
            | {n: float(runs[n][at]) for n in ("lr", "error", "skill", "dead_units")}
            | {"diverged": bool(np.isnan(runs["error"][at]))}
            for (task, candidate), runs in self._analysis.runs.items()
            for at, seed in enumerate(self.seeds)
        ]

    def _searches(self) -> Records:
        return [
            {"task": task, "candidate": candidate, "seed": seed}
            | {"lr": float(rate), "validation_error": float(error)}
            for (task, candidate), runs in self._analysis.runs.items()
            for seed, errors in zip(self.seeds, runs["search"], strict=True)
            for rate, error in zip(RATES, errors, strict=True)
            if not np.isnan(error)
        ]

    def sheets(self) -> dict[str, Records]:
        return {
            "differences": self.differences,
            "scores": self.scores,
            "runs": self.runs,
            "searches": self._searches(),
        }

    def summary(self) -> dict[str, Any]:
        as_text = hookprop.arguments.as_text
        tasks = [
            {"name": task.name, "type": task.problem.task, "rows": task.problem.rows}
            | {"hidden": [n if isinstance(n, int) else as_text(n) for n in task.hidden]}
            | {"epochs": task.epochs, "trivial_error": task.trivial_error}
            for task in self.tasks
        ]
        return {
            "verdicts": self.verdicts,
            "findings": self._verdicts_in_words(),
            "candidates": self.candidates,
            "gains": self.gains,
            "tasks": tasks,
            "differences": self.differences,
            "scores": self.scores,
        }

    def _verdicts_in_words(self) -> list[str]:
        analysis = self._analysis
        overall = [each for each in analysis.contrasts if each.task == OVERALL]
        return [*(wording.verdict(analysis, each) for each in overall), *wording.cautions(analysis)]

    def _table_notes(self) -> list[str]:
        tables = [task for task in self.tasks if task.is_table]
        return [f"{task.name}: {' '.join(task.problem.describe())}" for task in tables]

    def _contrast_tables(self) -> list[Table]:
        scopes = (False, True) if len(self.tasks) > 1 else (True,)
        return [wording.contrast_table(self._analysis.contrasts, by_task) for by_task in scopes]

    @property
    def highlights(self) -> list[str | Table]:
        """The verdicts come last, where a terminal leaves them in view."""
        return [
            *self._table_notes(),
            *reversed(self._contrast_tables()),
            wording.score_table(self._analysis.scores, by_task=False),
            f"{wording.SKILL} {wording.coverage(len(self.seeds))}",
            *self._failure_findings(),
            *self._verdicts_in_words(),
        ]

    @property
    def findings(self) -> list[str | Table]:
        return [
            *self._verdicts_in_words(),
            *self._failure_findings(),
            f"{wording.SKILL} {wording.coverage(len(self.seeds))}",
            *self._contrast_tables(),
            *(wording.score_table(self._analysis.scores, by_task) for by_task in (False, True)),
            wording.task_table(self._analysis),
            *self._table_notes(),
            *wording.method(self.gains),
        ]

    @property
    def plots(self) -> dict[str, Plot]:
        drawings = {
            "differences": figures.differences,
            "skill": figures.skill,
            "learning-curves": figures.learning_curves,
            "learning-rates": figures.learning_rates,
        }
        return {
            name: Plot(f, self._analysis) for name, f in drawings.items() if self._analysis.runs
        }
