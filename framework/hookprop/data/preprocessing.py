"""From rows to a network's inputs and from its outputs to answers, as fitted on training rows."""

import functools
from collections.abc import Sequence
from typing import Any, Unpack

import attrs
import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hookprop.arrays import Array
from hookprop.data import limits
from hookprop.data.matching import doubts_about, match_columns, read_matching, require_unit
from hookprop.data.missing import marks_in_text
from hookprop.data.one_hot import OneHot
from hookprop.data.options import ReadOptions
from hookprop.data.problem import Problem, as_matrix, side_by_side
from hookprop.data.scaling import Scaler
from hookprop.data.splits import Rows
from hookprop.data.table import Column, Table
from hookprop.data.targets import Classes, Label, Outputs, Quantities
from hookprop.errors import HookpropError

FORMAT = 1


@attrs.frozen
class Preprocessing:
    """The inputs are the scaled `numbers`, followed by each of `categories` as one-hot columns.

    A table has `Classes` or `Quantities` for answers. A scenario's arrays have `Outputs`.
    """

    columns: tuple[str, ...]  # all of the training table's, to name a file without a header
    numbers: tuple[str, ...]
    scaler: Scaler
    categories: tuple[OneHot, ...]
    target: str
    answers: Classes | Quantities | Outputs
    missing: tuple[str, ...] | None = None  # the reading option, which new files need too
    units: tuple[tuple[str, str], ...] = ()  # each column with a unit in its cells, and the unit

    @classmethod
    def fit(cls, problem: Problem, rows: Rows) -> "Preprocessing":
        """Learn means, spreads and categories from `rows`, the training rows, and no others."""
        if not len(rows):
            raise HookpropError("There are no training rows to fit the preprocessing on.")
        missing = problem.table.settings.get("missing")
        return cls(
            tuple(problem.table.names),
            tuple(column.name for column in problem.inputs if column.kind == "number"),
            Scaler.fit(problem.numbers[rows]),
            tuple(OneHot.fit(column) for column in _categorical(problem, rows)),
            problem.target,
            _fitted_answers(problem, rows),
            None if missing is None else tuple(missing),
            tuple((column.name, column.unit) for column in problem.table.columns if column.unit),
        )

    @classmethod
    def of_arrays(
        cls, x_scaler: Scaler, y_scaler: Scaler, features: Sequence[str], classes: Sequence[str]
    ) -> "Preprocessing":
        """For arrays that these scalers prepared. Inputs with no names are called x_1, x_2..."""
        names = tuple(features) or tuple(f"x_{n + 1}" for n in range(len(x_scaler.mean)))
        return cls(names, names, x_scaler, (), "y", Outputs(y_scaler, tuple(classes)))

    def scale(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Inputs and targets that are numbers already, as the networks learn them."""
        return self.scaler.scale(x), self.target_scaler.scale(y)

    @property
    def is_of_table(self) -> bool:
        return not isinstance(self.answers, Outputs)

    @property
    def answers_are_fractions(self) -> bool:
        """Whether the target is a quantity that the table gave as percentages."""
        return (self.target, "%") in self.units and not self.labels

    @property
    def target_scaler(self) -> Scaler:
        if isinstance(self.answers, Classes):
            return Scaler.identity(self.answers.outputs)
        return self.answers.scaler

    @property
    def _target(self) -> Classes | Quantities:
        if isinstance(self.answers, Outputs):
            raise HookpropError("This preprocessing is a scenario's, and knows no target column.")
        return self.answers

    @property
    def input_names(self) -> list[str]:
        flags = [
            f"{c.name}={text or '(missing)'}" for c in self.categories for text in c.categories
        ]
        return [*self.numbers, *flags]

    @property
    def kinds(self) -> dict[str, str]:
        """Each input column's name, with "number" or "category"."""
        numbers = dict.fromkeys(self.numbers, "number")
        return numbers | {column.name: "category" for column in self.categories}

    @property
    def _known_texts(self) -> list[Any]:
        """Training's labels and categories, which in new rows are no marks for missing."""
        return [*self.labels, *(text for column in self.categories for text in column.categories)]

    @property
    def missing_marks(self) -> frozenset[str]:
        """The texts that stand for a missing cell in a new column of categories."""
        return marks_in_text(self.missing, self._known_texts)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The classes, in the order of the outputs. Quantities have none."""
        return getattr(self.answers, "labels", ())

    def suits(self, problem: Problem) -> bool:
        """Whether a problem has these columns and classes, in the same order."""
        numbers_first = sorted(problem.inputs, key=lambda column: column.kind != "number")
        columns = [(column.name, column.kind) for column in numbers_first]
        has_same_columns = columns == list(self.kinds.items())
        return self.is_of_table and has_same_columns and problem.labels == self.labels

    @property
    def metric(self) -> str:
        """What `score` and `baseline` measure: "accuracy" or "rmse"."""
        return self._target.metric

    def arrays(
        self, problem: Problem, rows: Rows, dtype: DTypeLike = "float32"
    ) -> tuple[Array, Array]:
        """x (rows, inputs) and y (rows, outputs) for rows of the problem it was fitted on."""
        x = self._encode(problem.numbers[rows], _categorical(problem, rows), dtype)
        return x, self._target.encode(problem.answers[rows]).astype(dtype)

    def read(self, source: object, **options: Unpack[ReadOptions]) -> Table:
        """The input columns of a new file or frame, read as the kinds that they had in training."""
        kinds = self.kinds
        without_target = [name for name in self.columns if name != self.target]
        layouts = [list(self.columns), without_target, [n for n in self.columns if n in kinds]]
        if options.get("missing") is None:
            options["missing"] = self.missing
        table = read_matching(source, kinds, layouts, self._known_texts, options)
        notes = [*table.notes, *doubts_about(table, self.scaler)]
        if self.answers_are_fractions:
            notes.append("The answers are fractions: 0.05 stands for 5%.")
        return attrs.evolve(table, notes=tuple(notes))

    def _matched(self, table: Table) -> list[Column]:
        columns, units = match_columns(table, self.kinds), dict(self.units)
        sizes = np.hypot(self.scaler.mean, self.scaler.spread)
        for column, name, size in zip(columns, self.numbers, sizes, strict=False):
            require_unit(column, units.get(name, ""), size)
        return columns

    def inputs(self, data: object, dtype: DTypeLike = "float32") -> Array:
        """x for a new path, frame, table or array. A category not seen in training is all zeros."""
        if isinstance(data, np.ndarray | list):
            numbers = as_matrix(data, "x")
            if self.categories or numbers.shape[1] != len(self.numbers):
                needed = "a table" if self.categories else f"{len(self.numbers)} columns"
                raise HookpropError(f"The network needs {needed}, not an array {numbers.shape}.")
            return self._encode(numbers, [], dtype)
        table = data if isinstance(data, Table) else self.read(data)
        columns = self._matched(table)
        count = len(self.numbers)
        return self._encode(side_by_side(columns[:count], table.rows), columns[count:], dtype)

    def unseen(self, table: Table) -> dict[str, int]:
        """For each column that has any, the number of cells with a category unknown to training."""
        columns = self._matched(table)
        pairs = zip(self.categories, columns[len(self.numbers) :], strict=True)
        counts = {c.name: int(np.sum((c.positions(new) < 0) & ~new.missing)) for c, new in pairs}
        return {name: count for name, count in counts.items() if count}

    def decode(self, outputs: ArrayLike) -> Array:
        """The user's labels or units, for outputs of shape (..., rows, outputs)."""
        return self.answers.decode(self._checked(outputs))

    def score(self, outputs: ArrayLike, problem: Problem, rows: Rows) -> Array:
        """Accuracy, or RMSE in the target's units: one for each (rows, outputs) in `outputs`."""
        outputs = self._checked(outputs)
        if outputs.shape[-2] != len(rows) or not len(rows):
            raise HookpropError(f"Outputs {outputs.shape} cannot be scored on {len(rows)} rows.")
        return self._target.score(outputs, problem.answers[rows], problem.weights_of(rows))

    def baseline(self, problem: Problem, rows: Rows) -> float:
        """The score of always answering with the training rows' commonest class or mean."""
        return float(self.score(self._target.guess().repeat(len(rows), axis=0), problem, rows))

    def to_json(self) -> dict[str, Any]:
        """Plain data for `json.dump`. Every number survives the round trip exactly."""
        return {"format": FORMAT, **_converter().unstructure(self)}

    @classmethod
    def from_json(cls, saved: Any) -> "Preprocessing":
        import cattrs

        if isinstance(saved, dict) and saved.get("format", FORMAT) != FORMAT:
            raise HookpropError(
                f"The saved preprocessing has format {saved['format']!r}, and this version reads "
                f"format {FORMAT}. Upgrade Hookprop."
            )
        try:
            loaded: Preprocessing = _converter().structure(saved, cls)
        except (cattrs.BaseValidationError, TypeError) as error:
            cause = cattrs.transform_error(error)[0]
        else:
            if len(loaded.numbers) == len(loaded.scaler.mean):
                return loaded
            cause = "its columns and its scaler differ in length"
        raise HookpropError(f"The saved preprocessing is damaged ({cause}). Train again.")

    def _encode(self, numbers: Array, columns: Sequence[Column], dtype: DTypeLike) -> Array:
        start = len(self.numbers)
        shape = len(numbers), start + sum(len(c.categories) for c in self.categories)
        limits.check_shape(*shape)
        x = np.zeros(shape, dtype)
        x[:, :start] = self.scaler.scale(numbers)
        for one_hot, column in zip(self.categories, columns, strict=True):
            positions = one_hot.positions(column)
            rows = np.flatnonzero(positions >= 0)
            x[rows, start + positions[rows]] = 1
            start += len(one_hot.categories)
        return x

    def _checked(self, outputs: ArrayLike) -> Array:
        outputs = np.asarray(outputs)
        if outputs.ndim < 2 or outputs.shape[-1] != self.answers.outputs:
            raise HookpropError(
                f"Outputs need the shape (..., rows, {self.answers.outputs}), not {outputs.shape}."
            )
        return outputs


@functools.cache
def _converter() -> Any:
    from cattrs.preconf.json import make_converter  # Slow to import.

    return make_converter()


def _fitted_answers(problem: Problem, rows: Rows) -> Classes | Quantities:
    answers, weights = problem.answers[rows], problem.weights_of(rows)
    if problem.labels:
        return Classes(problem.labels, int(np.bincount(answers, weights).argmax()))
    scaler = Scaler.fit(answers)
    if weights is not None:
        scaler = Scaler(np.average(answers, axis=0, weights=weights), scaler.spread)
    return Quantities(scaler)


def _categorical(problem: Problem, rows: Rows) -> list[Column]:
    return [column.take(rows) for column in problem.inputs if column.kind == "category"]
