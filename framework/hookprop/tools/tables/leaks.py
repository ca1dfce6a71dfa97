"""Inputs that give the target away, as one that was filled in after the fact does."""

import numpy as np

import hookprop
from hookprop import Array

LEAST_ROWS, ROWS_A_CATEGORY = 30, 5  # Among fewer, a column can fit by chance.
LEAST_CORRELATION = 0.999


def warning(problem: hookprop.data.Problem) -> str:
    """A sentence on such inputs, or "". A table's only input is meant to decide the target."""
    if len(problem.inputs) < 2 or problem.rows < LEAST_ROWS:
        return ""
    names = [hookprop.data.quoted(c.name) for c in problem.inputs if _decides(c, problem)]
    if not names:
        return ""
    which = names[0] if len(names) == 1 else f"Each of {hookprop.data.listed(names)}"
    return (
        f"{which} alone gives the target away. If it is not known before the target is, the score "
        "is too good: `ignore` it."
    )


def _decides(column: hookprop.data.Column, problem: hookprop.data.Problem) -> bool:
    answers = problem.answers.reshape(problem.rows, -1)[:, 0]
    if column.kind == "category":
        is_repeated = problem.rows >= ROWS_A_CATEGORY * len(column.categories)
        return is_repeated and _has_one_answer_each(column.values + 1, answers)
    if problem.labels and _has_one_answer_each(column.missing.astype(int), answers):
        return True
    values, answers = column.values[~column.missing], answers[~column.missing]
    if len(values) < max(LEAST_ROWS, problem.rows / 2) or not (np.ptp(values) and np.ptp(answers)):
        return False
    if problem.labels:
        return _keeps_classes_apart(values, answers)
    return bool(abs(np.corrcoef(values, answers)[0, 1]) > LEAST_CORRELATION)


def _has_one_answer_each(groups: Array, answers: Array) -> bool:
    some_answer = np.zeros(groups.max() + 1)
    some_answer[groups] = answers
    return np.array_equal(some_answer[groups], answers)


def _keeps_classes_apart(values: Array, classes: Array) -> bool:
    """Whether each class has a range of the values to itself."""
    least, most = np.full((2, classes.max() + 1), np.nan)
    np.fmin.at(least, classes, values)
    np.fmax.at(most, classes, values)
    return not np.any(np.sort(most)[:-1] >= np.sort(least)[1:])
