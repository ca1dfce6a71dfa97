"""A supervised problem: the columns to learn from, and the answers."""

import functools
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from hookprop.arrays import Array
from hookprop.data import description
from hookprop.data.identifiers import choose_inputs, holds_day_numbers
from hookprop.data.labels import MOST_NUMBERED_CLASSES, Answers, Goal, read_answers
from hookprop.data.limits import MAX_MAGNITUDE
from hookprop.data.spelling import number_text, quoted
from hookprop.data.splits import Splitter
from hookprop.data.table import Column, ColumnRef, Table, find_column
from hookprop.data.targets import Label, is_one_hot
from hookprop.errors import HookpropError

_NO_ANSWER = "y holds NaN or None. Leave out the rows that have no answer."


@attrs.frozen(eq=False, slots=False, repr=False)
class Problem:
    """The rows of `table` that have a target. Row numbers, as in a `Split`, count these alone.

    `answers` holds indices into `labels` for classes, and (rows, outputs) values for regression.
    `left_out` gives the reason for each column that is neither an input nor the target.
    `weights`, if any, says how much each row counts in the loss and in the scores.
    """

    table: Table
    target: str
    inputs: tuple[Column, ...]
    answers: Array
    labels: tuple[Label, ...] = ()
    left_out: dict[str, str] = attrs.field(factory=dict)
    weights: Array | None = None

    @classmethod
    def from_table(
        cls,
        table: Table,
        target: ColumnRef,
        task: Goal | None = None,
        sample_weight: ColumnRef | None = None,
    ) -> "Problem":
        """A column is given by name or by number from 1. `task` is guessed unless given."""
        index = find_column(table.names, target)
        column = table.columns[index]
        if column.kind == "ignored":
            raise HookpropError(f"The target {quoted(column.name)} is also listed in `ignore`.")
        spelt = functools.partial(table.as_spelt, index) if table.as_spelt else None
        if spelt and column.kind == "category":
            column = spelt()
        known, weights, reserved = ~column.missing, None, {}
        if sample_weight is not None:
            weighing = _weights_in(table, sample_weight, index)
            known &= weighing.values > 0
            weights, reserved = weighing.values[known], {weighing.name: "the rows' weights"}
        answers, labels = read_answers(
            column.take(known), task, lambda: (spelt() if spelt else _as_text(column)).take(known)
        )
        inputs, left_out = choose_inputs(table, table.columns[index], reserved)
        notes = (*table.notes, *_doubts(column, labels, task, inputs))
        table = attrs.evolve(table, notes=notes, as_spelt=None)  # Which frees the file's text.
        if not known.all():
            inputs = [each.take(known) for each in inputs]
        return cls(table, column.name, tuple(inputs), answers, labels, left_out, weights)

    @classmethod
    def from_arrays(cls, x: ArrayLike, y: ArrayLike, task: Goal | None = None) -> "Problem":
        """Every column of `x` is an input. `y` holds labels, one-hot rows or quantities."""
        numbers, y = as_matrix(x, "x"), _unboxed(np.asarray(y))
        if y.ndim == 0 or len(y) != len(numbers):
            raise HookpropError(f"x has {len(numbers)} rows, but y has shape {y.shape}.")
        inputs = tuple(Column(f"x_{n}", "number", v) for n, v in enumerate(numbers.T, 1))
        labels: tuple[Label, ...] = ()
        if task != "regression" and is_one_hot(y):
            answers, labels = y.argmax(axis=1), tuple(range(y.shape[1]))
        elif y.dtype.kind not in "iuf" and y.size == len(y):
            texts, codes = np.unique(y.astype(str).ravel(), return_inverse=True)
            target = Column("y", "category", codes, tuple(texts.tolist()))
            answers, labels = read_answers(target, task, lambda: target)
        elif np.isnan(answers := as_matrix(y, "y")).any():
            raise HookpropError(_NO_ANSWER)
        elif answers.shape[1] == 1:
            answers, labels = _numbers_as_answers(y.ravel(), task)
        elif task not in (None, "regression"):
            raise HookpropError("For classes, y must hold one label a row, or one-hot rows.")
        return cls(Table("arrays", len(y), inputs), "y", inputs, answers, labels)

    @property
    def task(self) -> Goal:
        return "classification" if self.labels else "regression"

    @property
    def rows(self) -> int:
        return len(self.answers)

    def weights_of(self, rows: Array) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    @functools.cached_property
    def numbers(self) -> Array:
        """The numeric inputs side by side: (rows, columns)."""
        return side_by_side([c for c in self.inputs if c.kind == "number"], self.rows)

    def splitter(
        self, validation: float = 0.15, test: float = 0.15, *, group_identical: bool = True
    ) -> Splitter:
        """Splits that keep each class's share, or each range of the target's."""
        codes = [column.values for column in self.inputs if column.kind == "category"]
        x = np.column_stack([self.numbers, *codes]) if codes else self.numbers
        return Splitter(
            x, self.answers, validation, test, task=self.task, group_identical=group_identical
        )

    def summary(self) -> dict[str, Any]:
        """What was read, as plain data for JSON."""
        table = self.table
        counts = np.bincount(self.answers, minlength=len(self.labels)) if self.labels else ()
        classes = zip(self.labels, counts, strict=True)
        inputs = [_summary_of(column) for column in self.inputs]
        return {
            "source": table.source,
            "rows": table.rows,
            "columns": len(table.columns),
            "settings": dict(table.settings),
            "target": self.target,
            "task": self.task,
            "classes": [{"label": label, "rows": int(count)} for label, count in classes],
            "rows_without_target": table.rows - self.rows,
            "weighted": self.weights is not None,
            "inputs": inputs,
            "missing_cells": sum(column["missing"] for column in inputs),
            "left_out": dict(self.left_out),
            "notes": list(table.notes),
        }

    def describe(self) -> list[str]:
        """What was read, in sentences. They quote the user's text: print them without markup."""
        return description.sentences(self.summary())

    def __repr__(self) -> str:
        return f"Problem({self.task} of {self.target!r}, {self.rows} rows)"


def _doubts(
    target: Column, labels: tuple[Label, ...], task: Goal | None, inputs: list[Column]
) -> Iterator[str]:
    """Notes on what could have been meant otherwise."""
    if "NA" in labels:
        yield "'NA' is a class. If it marks a missing cell, list it in `missing`."
    if target.unit and not (labels or task):
        count = len(np.unique(target.values[~target.missing]))
        if count <= min(MOST_NUMBERED_CLASSES, len(target.values) // 2):
            yield f"The target has {count} values. If they are classes, set task=classification."
    for column in filter(holds_day_numbers, inputs):
        yield (
            f"Column {quoted(column.name)} seems to hold dates as a spreadsheet's day numbers. It "
            "is learned as a trend, and the test says nothing on later days: `ignore` it if unsure."
        )


def _weights_in(table: Table, name: ColumnRef, target: int) -> Column:
    column = table[name]
    is_usable = column.kind == "number" and column is not table.columns[target]
    if not is_usable or np.any(column.values < 0) or not np.any(column.values > 0):
        raise HookpropError(
            f"The column {quoted(column.name)} cannot weigh the rows. It must hold numbers from 0 "
            "up, some above 0, and be neither the target nor listed in `ignore`."
        )
    return column


def _summary_of(column: Column) -> dict[str, Any]:
    facts = {"name": column.name, "kind": column.kind, "missing": int(column.missing.sum())}
    return facts | ({"categories": len(column.categories)} if column.kind == "category" else {})


def side_by_side(columns: list[Column], rows: int) -> Array:
    stacked = np.array([column.values for column in columns], np.float64)
    return np.ascontiguousarray(stacked.reshape(len(columns), rows).T)


def as_matrix(values: ArrayLike, name: str) -> Array:
    try:
        array = np.asarray(values, np.float64)
        matrix = array.reshape(len(array), -1)
    except (TypeError, ValueError):
        raise HookpropError(f"{name} must hold numbers, one row an example.") from None
    if not matrix.size or (np.abs(matrix) > MAX_MAGNITUDE).any():
        raise HookpropError(f"{name} is empty or holds an infinite value.")
    return matrix


def _unboxed(y: Array) -> Array:
    """An array of objects, as a frame of mixed columns gives, with the type of what it holds."""
    if y.dtype != object:
        return y
    if any(each is None or (isinstance(each, float) and np.isnan(each)) for each in y.flat):
        raise HookpropError(_NO_ANSWER)
    return np.array(y.tolist())


def _numbers_as_answers(y: Array, task: Goal | None) -> Answers:
    is_integers = y.dtype.kind in "iu"
    target = Column("y", "number", y.astype(np.float64), long_integers=is_integers)
    return read_answers(target, task, lambda: _as_text(attrs.evolve(target, values=y)))


def _as_text(column: Column) -> Column:
    numbers, codes = np.unique(column.values, return_inverse=True)
    write = str if numbers.dtype.kind in "iu" else number_text
    return Column(column.name, "category", codes, tuple(map(write, numbers.tolist())))
