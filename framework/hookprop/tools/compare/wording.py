"""A comparison's verdicts in plain words, and its tables."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

import hookprop
from hookprop import Table
from hookprop.tools.compare.analysis import OVERALL, Analysis, Contrast, Score
from hookprop.tools.compare.search import FIRST, RATES
from hookprop.tools.compare.statistics import Difference

SKILL = (
    "Skill is measured on test rows: 100 points is no error, and 0 is the error of always "
    "answering with the commonest class or the mean."
)


def _number(value: float, pattern: str) -> str:
    return "n/a" if math.isnan(value) else pattern.format(value)


def _p(value: float) -> str:
    return "< 0.001" if value < 0.001 else f"{value:.3f}"


def _interval(difference: Difference) -> str:
    if math.isnan(difference.low):
        return "n/a"
    return f"{difference.low:+.2f} to {difference.high:+.2f}"


def verdict(analysis: Analysis, contrast: Contrast) -> str:
    first, other, found = contrast.candidate, contrast.baseline, contrast.difference
    if found is None:
        return f"There is no verdict on {first} against {other}, because cells failed."
    tasks = analysis.tasks
    where = f"on {tasks[0].name}" if len(tasks) == 1 else f"on average over the {len(tasks)} tasks"
    p = f"p {'= ' * (found.p >= 0.001)}{_p(found.p)}"
    evidence = f"{found.mean:+.2f} points (95% interval {_interval(found)}; {p})"
    if found.verdict != "undecided":
        text = f"{first} is {found.verdict} than {other} {where}: {evidence}."
    else:
        text = f"No detectable difference between {first} and {other} {where}: "
        if math.isnan(found.detectable):
            text += f"every seed gave the same difference, {found.mean:.3g} points."
        else:
            text += (
                f"{evidence}. The smallest true difference that this study would find four "
                f"times in five is {found.detectable:.2f} points."
            )
    return " ".join([text, *(_by_task(analysis, other, found) if len(tasks) > 1 else ())])


def _by_task(analysis: Analysis, other: str, overall: Difference) -> Iterable[str]:
    singles = [c for c in analysis.contrasts if c.baseline == other and c.task != OVERALL]
    for word in ("better", "worse"):
        if names := [each.task for each in singles if each.verdict == word]:
            yield f"It is {word} on {', '.join(names)}."
    means = np.array([each.difference.mean for each in singles if each.difference])
    rest = (means.sum() - means) * np.sign(overall.mean)
    if overall.verdict != "undecided" and rest.min() <= 0:
        yield f"Without {singles[rest.argmin()].task}, the gap would close or reverse."


def cautions(analysis: Analysis) -> Iterable[str]:
    for score in (each for each in analysis.scores if each.task == OVERALL):
        name, runs = score.candidate, f"of {score.runs} final runs"
        if score.diverged:
            yield f"{name} diverged in {score.diverged} {runs}. Each got the lowest skill."
        if score.at_search_limit:
            yield (
                f"For {name}, the rate of {score.at_search_limit} {runs} lies at a limit of the "
                f"search, {RATES[0]:g} or {RATES[-1]:g}. A better one may lie beyond."
            )


def coverage(seeds: int) -> str:
    return (
        f"Intervals cover what changes from one of the {seeds} seeds to the next: the split of "
        "the rows, the learning-rate search, the first weights and the order of batches. They do "
        "not cover other data, network sizes or training budgets."
    )


def method(gains: Mapping[str, float | None]) -> list[str]:
    low, *_, high = RATES[FIRST]
    text = (
        "Each seed splits the rows 60/20/20, searches for a learning rate on its validation rows "
        f"(from {low:g} to {high:g}, and further while the best is at an edge), and trains again "
        "from fresh weights for the test. Verdicts come from paired t-tests on mean skill. "
        "Their p-values and intervals have Bonferroni's correction: among the overall "
        "comparisons, and separately among those on single tasks."
    )
    factors = ", ".join(
        f"{name} by {factor:.4g}" if factor else f"{name} by one for each width of layer"
        for name, factor in gains.items()
    )
    matched = (
        f"To match the gains, each activation's output is multiplied by a constant: {factors}."
    )
    return [text, matched] if gains else [text]


def score_table(scores: Iterable[Score], by_task: bool) -> Table:
    columns: dict[str, Callable[[Score], object]] = {
        "task": lambda s: s.task,
        "candidate": lambda s: s.candidate,
        "skill": lambda s: f"{s.skill:.2f}",
        "95% interval": lambda s: f"{s.skill_low:.2f} to {s.skill_high:.2f}",
        "error": lambda s: f"{s.error:.3g}",
        "median lr": lambda s: f"{s.lr:.2g}",
        "lr sensitivity": lambda s: f"{s.lr_sensitivity:.1f}",
        "diverged": lambda s: s.diverged,
        "dead units": lambda s: _number(s.dead_units, "{:.1%}"),
        "ms a run": lambda s: _number(1000 * s.seconds, "{:,.1f}"),
    }
    header = [name for name in columns if by_task or name not in ("task", "error", "median lr")]
    rows = [[columns[name](s) for name in header] for s in scores if (s.task != OVERALL) == by_task]
    caption = f"Interquartile mean of skill, {'by task' if by_task else 'overall'}"
    return Table(header, rows, caption)


def contrast_table(contrasts: Iterable[Contrast], by_task: bool) -> Table:
    chosen = [each for each in contrasts if (each.task != OVERALL) == by_task]
    header = "task", "against", "difference", "95% interval", "P(better)", "p", "detectable"
    rows = []
    for each in chosen:
        cells = ["n/a"] * 5 + ["failed"]
        if found := each.difference:
            cells = [
                f"{found.mean:+.2f}",
                _interval(found),
                f"{found.probability_of_improvement:.2f}",
                _p(found.p),
                _number(found.detectable, "{:.2f}"),
                found.verdict,
            ]
        rows.append([each.task, each.baseline, *cells])
    scope = "by task" if by_task else "overall"
    caption = f"Mean skill of {chosen[0].candidate} minus that of each other, {scope}"
    first = 0 if by_task else 1
    return Table([*header[first:], "verdict"], [row[first:] for row in rows], caption)


def _hidden_layers(hidden: Sequence[Any]) -> str:
    joint = "-" if all(isinstance(layer, int) for layer in hidden) else ", "
    return joint.join(map(hookprop.arguments.as_text, hidden)) or "none"


def task_table(analysis: Analysis) -> Table:
    rows = [
        (
            task.name,
            task.problem.task,
            f"{task.problem.rows:,}",
            _hidden_layers(task.hidden),
            task.epochs,
            f"{task.metric} {task.trivial_error:.3g}",
        )
        for task in analysis.tasks
    ]
    return Table(("task", "type", "rows", "hidden layers", "epochs", "skill 0 is"), rows, "Tasks")
