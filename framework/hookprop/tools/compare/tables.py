"""A comparison's tables, and the notes that say what their columns mean."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import hookprop
from hookprop import Array, Layer, Table
from hookprop.tools.compare import wording
from hookprop.tools.compare.analysis import Analysis, Score
from hookprop.tools.compare.candidates import SCALES, assignments
from hookprop.tools.compare.tasks import OVERALL, Task

SCORE_TERMS = (
    "Mean is the mean skill of all runs, failed ones too. Lr sensitivity is the validation skill "
    "that is lost, against the best of any candidate, by taking one of the five first learning "
    "rates at random. A dead unit gives the same output for all rows. Ms is processor time."
)
TASK_SCORE_TERMS = (
    "Error is the one that the typical skill stands for: the share of wrong classes, or the root "
    "mean square error (RMSE). Lr is the learning rate, and parameters those of the whole network."
)
CONTRAST_TERMS = (
    "A difference is one typical skill minus another. P(better) is the chance that a run of the "
    "first beats a run of the second on the same task. p is the chance of so large a difference "
    "between equals, corrected for the number of comparisons. Detectable is the true difference "
    "that this study would find four times in five. Undecided does not mean equal."
)
_MARKS = {
    "†": "Includes runs that collapsed.",
    "‡": "Leaves out runs that diverged, and so is never the best.",
}
_MOST_LAYERS_REPEATED, _MOST_DIGITS = 6, 12


def _number(value: float, pattern: str) -> str:
    return "n/a" if math.isnan(value) else pattern.format(value)


_SCORE_COLUMNS: dict[str, Callable[[Score], object]] = {
    "task": lambda s: s.task,
    "candidate": lambda s: s.candidate,
    "typical skill": lambda s: f"{s.skill:.2f}",
    "95% interval": lambda s: f"{s.skill_low:.2f} to {s.skill_high:.2f}",
    "mean": lambda s: f"{s.mean_skill:.2f}",
    "error": lambda s: f"{s.error:.3g}",
    "failed (95% interval)": lambda s: (
        f"{s.failure_rate:.0%} ({s.failure_rate_low:.0%} to {s.failure_rate_high:.0%})"
    ),
    "median lr": lambda s: f"{s.lr:.2g}",
    "parameters": lambda s: f"{s.parameters:,}",
    "lr sensitivity": lambda s: f"{s.lr_sensitivity:.1f}",
    "dead units": lambda s: _number(s.dead_units, "{:.1%}"),
    "ms a run": lambda s: _number(1000 * s.seconds, "{:,.1f}"),
}


def scores(analysis: Analysis, by_task: bool) -> Table:
    """The best overall comes first."""
    scopes = [task.name for task in analysis.tasks] if by_task else [OVERALL]
    keys = itertools.product(scopes, analysis.ranking)
    chosen = [analysis.scores[key] for key in keys if key in analysis.scores]
    only_overall, only_by_task = ("mean", "ms a run"), ("task", "error", "median lr", "parameters")
    header = [n for n in _SCORE_COLUMNS if n not in (only_overall if by_task else only_by_task)]
    rows = [[_SCORE_COLUMNS[name](score) for name in header] for score in chosen]
    return Table(header, rows, f"Typical skill and failures, {'by task' if by_task else 'overall'}")


def contrasts(analysis: Analysis, by_task: bool) -> Table:
    proposals = analysis.plan.proposals
    names = {"task": by_task, "candidate": len(proposals) > 1, "against": True}
    rows = []
    for each in (c for c in analysis.contrasts if (c.task != OVERALL) == by_task):
        cells = ["n/a"] * 5 + ["failed"]
        if found := each.difference:
            cells = [
                f"{found.difference:+.2f}",
                wording.interval(found),
                f"{found.probability_of_improvement:.2f}",
                wording.p_value(found.p),
                _number(found.detectable, "{:.2f}"),
                found.verdict,
            ]
        labels = each.task, each.candidate, each.baseline
        rows.append([*itertools.compress(labels, names.values()), *cells])
    header = [name for name, is_shown in names.items() if is_shown]
    header += ["difference", "95% interval", "P(better)", "p", "detectable", "verdict"]
    who = proposals[0].name if len(proposals) == 1 else "each candidate"
    scope = "by task" if by_task else "overall"
    return Table(header, rows, f"Typical skill of {who} minus that of each baseline, {scope}")


def variants(analysis: Analysis) -> list[Table]:
    """What tuning chose and what size each layer got, if there is anything to say."""
    is_of_layers = analysis.plan.kind == Layer.kind
    if not is_of_layers and all(len(each.variants) == 1 for each in analysis.plan.candidates):
        return []
    rows = []
    for task, name in ((t, name) for t in analysis.tasks for name in analysis.complete([t])):
        _, seeds, values, component = analysis.favourite([task], name)
        scales = {key: value for key, value in values.items() if key in SCALES}
        text = "; ".join([component.label, *assignments(scales)])
        rows.append(
            (task.name, name, text, seeds, f"{analysis.scores[task.name, name].parameters:,}")
        )
    header = "task", "candidate", "trained as", "seeds", "parameters"
    return [Table(header, rows, "The form that most seeds trained, and its network's parameters")]


def _hidden_layers(hidden: Sequence[Any]) -> str:
    names = list(map(hookprop.arguments.as_text, hidden))
    if all(isinstance(layer, int) for layer in hidden):
        return "-".join(names) or "none"
    if len(names) <= _MOST_LAYERS_REPEATED:
        return ", ".join(names)
    kinds = [name.partition("(")[0] for name in names]
    return ", ".join(f"{kinds.count(kind)} {kind}" for kind in dict.fromkeys(kinds))


def tasks(analysis: Analysis) -> Table:
    rows = [
        (
            task.name,
            task.problem.task,
            f"{task.stream.rows:,} an epoch" if task.stream else f"{task.problem.rows:,}",
            task.epochs,
            f"{task.metric} {task.trivial_error:.3g}",
            _hidden_layers(task.hidden),
        )
        for task in analysis.tasks
    ]
    return Table(("task", "type", "rows", "epochs", "skill 0 is", "hidden layers"), rows, "Tasks")


def _paper_cell(errors: Array, failed: Array, digits: int) -> str:
    sound = errors[np.isfinite(errors)]
    if len(sound) < 2:
        return "diverged"
    pattern = f".{digits}f" if sound.max() < 10 ** (_MOST_DIGITS - digits) else ".1e"
    mark = "‡" if len(sound) < len(errors) else "†" * bool(failed.any())
    return f"{sound.mean():{pattern}} ± {sound.std(ddof=1):{pattern}}{mark}"


def _paper_column(analysis: Analysis, task: Task) -> tuple[dict[str, str], list[str]]:
    """Each candidate's mean and deviation in the task's own metric, and those that are best."""
    runs = {name: analysis.runs[task.name, name] for name in analysis.complete([task])}
    unit = 100 if task.has_classes else 1
    errors = {name: unit * each["error"] for name, each in runs.items()}
    whole = {name: each for name, each in errors.items() if np.isfinite(each).all()}
    # Enough decimals for two digits of the best one's deviation.
    least = min(whole.values(), key=np.mean, default=np.zeros(2))
    spread = least.std(ddof=1) or unit * task.trivial_error / 10
    digits = int(np.clip(1 - math.floor(math.log10(spread)), 0, 12))
    cells = {name: _paper_cell(each, runs[name]["failed"], digits) for name, each in errors.items()}
    best = round(least.mean(), digits)
    return cells, [name for name, each in whole.items() if round(each.mean(), digits) == best]


def for_paper(analysis: Analysis, caption: str | None, label: str | None) -> Table:
    """Candidates by tasks, with the baselines first."""
    plan = analysis.plan
    names = [each.name for each in (*plan.baselines, *plan.proposals)]
    columns = [_paper_column(analysis, task) for task in plan.tasks]
    rows = [[name, *(cells.get(name, "n/a") for cells, _ in columns)] for name in names]
    bold = [(names.index(name), at) for at, (_, best) in enumerate(columns, 1) for name in best]
    metrics = {"error rate": "test error in percent", "RMSE": "root mean square test error"}
    measures = [
        f"{words} on {', '.join(measured)}"
        for metric, words in metrics.items()
        if (measured := [task.name for task in plan.tasks if task.metric == metric])
    ]
    usual = (
        f"Mean ± standard deviation over {len(plan.seeds)} seeds: {'; '.join(measures)}. Lower "
        "is better, and the lowest mean is in bold."
    )
    marks = "".join(cell for _, *cells in rows for cell in cells)
    notes = "".join(f" {mark} {note}" for mark, note in _MARKS.items() if mark in marks)
    header = plan.kind, *(task.name for task in plan.tasks)
    caption, label = (caption or usual) + notes, label or f"tab:{plan.kind}"
    return Table(header, rows, caption, bold=bold, label=label)
