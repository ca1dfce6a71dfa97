"""What `compare` returns."""

import functools
import re
from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Component, HookpropError, Plot, Table
from hookprop.tools.compare import figures, tables, trained, wording
from hookprop.tools.compare.analysis import Analysis, Contrast
from hookprop.tools.compare.candidates import assignments
from hookprop.tools.compare.planning import Plan
from hookprop.tools.compare.rates import RATES
from hookprop.tools.compare.statistics import Difference
from hookprop.tools.compare.tasks import OVERALL, Task
from hookprop.tools.studies import Records, Study

MOST_NAMES_IN_A_TITLE, MOST_ROWS_IN_A_TERMINAL = 4, 30


def _record(contrast: Contrast) -> dict[str, Any]:
    found = {
        name: getattr(contrast.difference, name, None) for name in attrs.fields_dict(Difference)
    }
    names = {"task": contrast.task, "candidate": contrast.candidate, "baseline": contrast.baseline}
    return names | found | {"verdict": contrast.verdict}


def _title(plan: Plan) -> str:
    sides = [
        ", ".join(each.name for each in some)
        if len(some) <= MOST_NAMES_IN_A_TITLE
        else f"{len(some)} {word}"
        for some, word in ((plan.proposals, "candidates"), (plan.baselines, "baselines"))
    ]
    return " against ".join(sides)


def _shared_settings(plan: Plan) -> dict[str, Any]:
    def is_chosen(field: Any, value: Any) -> bool:
        return value is not None and not (field.name == "bias" and value)

    chosen = attrs.asdict(plan.settings, recurse=False, filter=is_chosen)
    texts = {name: hookprop.arguments.as_text(value) for name, value in chosen.items()}
    variants = max(len(each.variants) for each in plan.candidates)
    return {"kind": plan.kind, "independent": plan.independent, "tune": variants} | texts


def _check_label(study: Any, field: Any, label: Any) -> None:
    if label is not None and not re.fullmatch(r"[\w:.-]+", str(label), re.ASCII):
        raise HookpropError(
            f"A label is letters, digits and _ : . -, as tab:results, not {label!r}."
        )


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class Comparison(Study):
    """Print it for the verdicts. `verdicts`, `differences`, `scores` and `runs` are records."""

    plan: Plan
    caption: str | None = None
    label: str | None = attrs.field(default=None, validator=_check_label)

    @classmethod
    def of(cls, plan: Plan, **fields: Any) -> Self:
        facts: dict[str, Any] = {"title": _title(plan), "seeds": list(plan.seeds)}
        return cls(plan=plan, settings=_shared_settings(plan), **facts | fields)

    @functools.cached_property
    def _analysis(self) -> Analysis:
        return Analysis.of(self.plan, self.execution)

    @property
    def tasks(self) -> Sequence[Task]:
        return self.plan.tasks

    @property
    def candidates(self) -> list[str]:
        return self._analysis.candidates

    @property
    def ranking(self) -> list[str]:
        """The candidates by overall typical skill, best first."""
        return self._analysis.ranking

    @functools.cached_property
    def gains(self) -> dict[str, float | None]:
        """The factor of each activation, as written, whose gain was matched."""
        entries = (self._analysis.entries[self.tasks[0].name, name] for name in self.candidates)
        return {
            each.candidate.name: trained.gain(self._analysis, each, each.candidate.variants[0])
            for each in entries
            if each.matches_gain
        }

    def component(self, name: str, task: str | None = None) -> Component:
        """A candidate's record, with the constants that most seeds chose, on one task or all."""
        return self._analysis.favourite(self._analysis.scopes[task or OVERALL], name).component

    def activation(self, name: str) -> Any:
        """The one that a layer was trained with, if any was chosen."""
        chosen = self._analysis.entries[self.tasks[0].name, name].components.get(Activation.kind)
        return chosen and self.plan.registry.find(Activation, chosen)

    @property
    def verdicts(self) -> Records:
        """The overall result of each proposal against each baseline."""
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
        return list(map(attrs.asdict, self._analysis.scores.values()))

    @property
    def table(self) -> Table:
        """The one for a paper: candidates by tasks, in each task's own metric."""
        return tables.for_paper(self._analysis, self.caption, self.label)

    @property
    def runs(self) -> Records:
        """One record for each final run, with the values that it was given or chose."""
        return [
            {"task": task, "candidate": candidate, "seed": seed}
            | {n: float(runs[n][at]) for n in ("lr", "error", "skill", "dead_units")}
            | {name: bool(runs[name][at]) for name in ("diverged", "failed")}
            | self._values(task, candidate, runs["variant"][at])
            for (task, candidate), runs in self._analysis.runs.items()
            for at, seed in enumerate(self.plan.seeds_of(candidate))
        ]

    def _values(self, task: str, candidate: str, variant: int) -> dict[str, str]:
        values = self._analysis.entries[task, candidate].candidate.variants[variant]
        return {"variant": "; ".join(assignments(values))}

    def _searches(self) -> Records:
        seeds = {name: self.plan.seeds_of(name) for name in self.candidates}
        return [
            {"task": task, "candidate": candidate, "seed": seeds[candidate][at]}
            | self._values(task, candidate, variant)
            | {"lr": float(RATES[step]), "validation_error": float(error)}
            for (task, candidate), runs in self._analysis.runs.items()
            for (at, variant, step), error in np.ndenumerate(runs["search"])
            if not np.isnan(error)
        ]

    def sheets(self) -> dict[str, Records]:
        learned = trained.learned_records(self._analysis)
        return {
            "differences": self.differences,
            "scores": self.scores,
            "runs": self.runs,
            "searches": self._searches(),
        } | ({"learned": learned} if learned else {})

    def summary(self) -> dict[str, Any]:
        as_text = hookprop.arguments.as_text
        tasks = [
            {"name": task.name, "type": task.problem.task, "rows": task.problem.rows}
            | {"hidden": [n if isinstance(n, int) else as_text(n) for n in task.hidden]}
            | {"epochs": task.epochs, "batch_size": task.batch_size}
            | {"trivial_error": task.trivial_error}
            for task in self.tasks
        ]
        return {
            "verdicts": self.verdicts,
            "findings": self._verdicts_in_words(),
            "candidates": self.candidates,
            "ranking": self.ranking,
            "reliability": self._analysis.reliabilities,
            "gains": self.gains,
            "components": [trained.describe(self._analysis, name) for name in self._export_order()],
            "tasks": tasks,
            "differences": self.differences,
            "scores": self.scores,
        }

    def _export_order(self) -> list[str]:
        """`hookprop export` takes the first, unless it is told another."""
        return self.candidates

    def _verdicts_in_words(self) -> list[str]:
        return [*wording.verdicts(self._analysis), *wording.cautions(self._analysis)]

    def _table_notes(self) -> list[str]:
        files = [task for task in self.tasks if task.is_table]
        return [f"{task.name}: {' '.join(task.problem.describe())}" for task in files]

    def _contrast_tables(self) -> list[Table]:
        scopes = (False, True) if len(self.tasks) > 1 else (True,)
        return [tables.contrasts(self._analysis, by_task) for by_task in scopes]

    def _overall_scores(self) -> list[str | Table]:
        return [
            tables.scores(self._analysis, by_task=False),
            f"{wording.SKILL} {tables.SCORE_TERMS} {wording.coverage(len(self.seeds))}",
            *wording.reliability(self._analysis),
        ]

    @property
    def highlights(self) -> list[str | Table]:
        """The verdicts come last, where a terminal leaves them in view."""
        first, *by_task = self._contrast_tables()
        return [
            *self._table_notes(),
            *tables.variants(self._analysis),
            *(each for each in by_task if len(each.rows) <= MOST_ROWS_IN_A_TERMINAL),
            first,
            tables.CONTRAST_TERMS,
            *self._overall_scores(),
            *self._failure_findings(),
            *self._verdicts_in_words(),
        ]

    @property
    def findings(self) -> list[str | Table]:
        analysis, (first, *by_task) = self._analysis, self._contrast_tables()
        return [
            *self._verdicts_in_words(),
            *self._failure_findings(),
            *self._overall_scores(),
            first,
            tables.CONTRAST_TERMS,
            self.table,
            *tables.variants(analysis),
            *by_task,
            tables.scores(analysis, by_task=True),
            tables.TASK_SCORE_TERMS,
            tables.tasks(analysis),
            *self._table_notes(),
            *wording.method(analysis, self.gains),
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
