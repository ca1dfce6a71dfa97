"""Rows split into parts, scaled by the training rows alone, and networks scored on them."""

import json
import zlib
from collections.abc import Mapping
from typing import Any, Literal, Self

import attrs
import numpy as np
from numpy.typing import DTypeLike

from hookprop.arrays import Array, checksum
from hookprop.components.registry import Registry
from hookprop.data.input_layout import InputLayout
from hookprop.data.preprocessing import Preprocessing
from hookprop.data.problem import Problem
from hookprop.data.rereading import read_problem
from hookprop.data.scaling import Scaler
from hookprop.data.spelling import quoted
from hookprop.data.splits import Split, Splitter
from hookprop.data.table import Table
from hookprop.data.target_scaling import allowed_changes
from hookprop.data.targets import Quantities
from hookprop.errors import HookpropError
from hookprop.kernel.data import Data, kind_of_targets
from hookprop.kernel.result import Result
from hookprop.kernel.stream import Stream

FLAT = InputLayout()
SAMPLED_ROWS = {"scaling": 2000, "validation": 500, "test": 2000}  # Of a stream.


@attrs.frozen(eq=False)
class Parts:
    """The arrays to train on, to validate and to test. A part without rows is None.

    If there is a `stream`, train on that. `train` is then the sample that the scaling is fitted on.
    """

    problem: Problem
    split: Split
    preprocessing: Preprocessing
    train: Data
    validation: Data | None
    test: Data | None
    is_inherited: bool = attrs.field(default=False, kw_only=True)  # The preprocessing was given.
    layout: InputLayout = attrs.field(default=FLAT, kw_only=True)
    stream: Stream | None = attrs.field(default=None, kw_only=True)

    @classmethod
    def of(
        cls,
        problem: Problem,
        split: Split,
        dtype: DTypeLike = "float32",
        preprocessing: Preprocessing | None = None,
        layout: InputLayout = FLAT,
    ) -> Self:
        """Unless a `preprocessing` is given, one is fitted on the training rows."""
        fitted = preprocessing or _fitted(problem, split, layout)
        features, classes = tuple(fitted.input_names), tuple(map(str, fitted.labels))
        fields: Any = {"features": features, "classes": classes, "input_shape": layout.shape}
        parts: list[Any] = [
            Data(*fitted.arrays(problem, rows, dtype), weights=problem.weights_of(rows), **fields)
            if len(rows)
            else None
            for rows in split
        ]
        return cls(problem, split, fitted, *parts, is_inherited=bool(preprocessing), layout=layout)

    @classmethod
    def of_data(
        cls,
        data: Data,
        validation: float,
        test: float,
        one_scale: bool = False,
        layout: InputLayout = FLAT,
    ) -> Self:
        """A data set, whose own test rows, if it has any, replace the share `test`.

        `one_scale` scales all inputs alike, as pixels need. Targets that are classes stay as given.
        """
        x, y = _flat(data.x), _flat(data.y)
        checksums = [zlib.crc32(row.tobytes()) for row in x]  # Far smaller than images to compare.
        split = Splitter(checksums, y, validation, 0 if data.test else test).split(0)
        inputs = [x[rows] for rows in split]
        if data.test:
            inputs[-1] = _flat(data.test.x)
            split = split._replace(test=len(y) + np.arange(len(inputs[-1])))
            y = np.concatenate([y, _flat(data.test.y)])
        return cls._of_raw_rows(inputs, y, split, data, one_scale, layout)

    @classmethod
    def of_stream(
        cls,
        stream: Stream,
        epoch: int = 1,
        one_scale: bool = False,
        layout: InputLayout = FLAT,
    ) -> Self:
        """Three samples for this `epoch`, and the stream scaled as they are."""
        samples = [
            stream.sample(rows, purpose=purpose, epoch=epoch)
            for purpose, rows in SAMPLED_ROWS.items()
        ]
        y = np.concatenate([sample.y for sample in samples])
        if y.dtype.kind in "iu" and y.shape[1] == 1 and kind_of_targets(y) == "numbers":
            raise HookpropError(
                f"The stream {stream.name!r} gives whole numbers as y, which may be class labels "
                "or amounts. For classes, give it classes=. For amounts, return floats."
            )
        ends = np.cumsum([sample.rows for sample in samples])
        split = Split(*np.split(np.arange(len(y)), ends[:-1]))
        inputs = [sample.x.astype(float) for sample in samples]
        parts = cls._of_raw_rows(inputs, y.astype(float), split, samples[0], one_scale, layout)
        return attrs.evolve(parts, stream=stream.transformed(parts.preprocessing.scale))

    @classmethod
    def _of_raw_rows(
        cls,
        inputs: list[Array],
        y: Array,
        split: Split,
        named: Data,
        one_scale: bool,
        layout: InputLayout,
    ) -> Self:
        """`inputs` has each part's rows, and `y` all targets. `named` gives only its names."""
        if one_scale and not layout.tokens:
            columns = inputs[0].shape[1]
            mean, spread = float(inputs[0].mean(dtype=float)), float(inputs[0].std()) or 1.0
            scaler = Scaler([mean] * columns, [spread] * columns)
            inputs = [(each - mean) / spread for each in inputs]  # `scale` would give float64.
        else:
            scaler = layout.adapted(Scaler.fit(inputs[0]))
            inputs = [scaler.scale(each) for each in inputs]
        targets, y_scaler = y, Scaler.identity(y.shape[1])
        if kind_of_targets(y[split.train]) == "numbers":
            y_scaler = Scaler.fit(y[split.train])
            targets = y_scaler.scale(y)
        fitted = Preprocessing.of_arrays(scaler, y_scaler, named.features, named.classes)
        pairs = zip(inputs, split, strict=True)
        parts: list[Any] = [
            Data(x, targets[rows], input_shape=layout.shape) if len(rows) else None
            for x, rows in pairs
        ]
        answers_alone = Problem(Table("arrays", len(y), ()), "y", (), y)
        return cls(answers_alone, split, fitted, *parts, layout=layout)

    @classmethod
    def read(
        cls,
        source: object,
        target: str | int,
        reading: dict[str, Any],
        settings: Any,
        preprocessing: Preprocessing | None = None,
    ) -> Self:
        """A file or data frame, read with the options in `reading`, as `hookprop train` does.

        `settings` has the attributes task, validation, test, split_seed, group_identical, dtype
        and perhaps sample_weight. `preprocessing` is that of networks which are trained already.
        """
        weights = getattr(settings, "sample_weight", None)
        problem = read_problem(source, target, settings.task, weights, reading, preprocessing)
        shares = settings.validation, settings.test
        splitter = problem.splitter(*shares, group_identical=settings.group_identical)
        split = splitter.split(settings.split_seed)
        return cls.of(problem, split, settings.dtype, preprocessing)

    def for_layers(self, registry: Registry, options: Mapping[str, Any]) -> Self:
        """A table's parts, shaped and scaled for the layers in these options of `train`."""
        layout = InputLayout.of(registry, options, self.train.x.shape[1:])
        if layout == self.layout:
            return self
        inherited = self.preprocessing if self.is_inherited else None
        return self.of(self.problem, self.split, self.train.x.dtype, inherited, layout)

    def suited_to(self, registry: Registry, output: Any = None, loss: Any = None) -> Self:
        """These parts, with the target centred and scaled only if the output and loss allow it."""
        if self.preprocessing.metric != "rmse" or (output is None and loss is None):
            return self
        scaler = self.preprocessing.target_scaler
        may_centre, may_scale = allowed_changes(registry, output, loss, len(scaler.mean))
        if may_centre or scaler.changes_nothing or (may_scale and not any(scaler.mean)):
            return self
        if self.is_inherited:
            raise HookpropError(
                "The saved weights learned a standardised target, which this output or loss "
                "cannot use. Choose another, or train new weights."
            )
        size = np.hypot(scaler.mean, scaler.spread) if may_scale else np.ones(len(scaler.mean))
        fitted = attrs.evolve(self.preprocessing, answers=Quantities(Scaler(0 * size, size)))
        parts = self.of(self.problem, self.split, self.train.x.dtype, fitted, self.layout)
        return attrs.evolve(parts, is_inherited=False)

    @property
    def metric(self) -> str:
        """What `score` measures: "accuracy", or "rmse" in the target's own units."""
        if self.preprocessing.is_of_table:
            return self.preprocessing.metric
        targets = kind_of_targets(self.problem.answers[self.split.train])
        return "rmse" if targets == "numbers" else "accuracy"

    def score(self, result: Result, part: Literal["train", "validation", "test"] = "test") -> Array:
        """Each seed's `metric` on a part, or NaN if the seed diverged."""
        data, rows = getattr(self, part), getattr(self.split, part)
        answers, weights = self.problem.answers[rows], self.problem.weights_of(rows)
        if self.stream and part == "train":  # Each seed has its own: those of its first epoch.
            data, answers = result.data, self.preprocessing.target_scaler.unscale(result.data.y)
        if data is None:
            raise HookpropError(f"There are no {part} rows to score. Hold out a share above 0.")
        if self.preprocessing.is_of_table or self.metric == "rmse":
            scores = self.preprocessing.answers.score(result.predict(data.x), answers, weights)
        else:  # A data set's classes may also be flags or signs, which training knows how to count.
            scores = result.evaluate(data.x, data.y)["accuracy"]
        return np.where(result.diverged, np.nan, scores)

    @property
    def baseline(self) -> float:
        """A table's test score for always guessing the training rows' commonest class or mean."""
        # Its own preprocessing may be another table's, or may not have centred the target.
        fitted = Preprocessing.fit(self.problem, self.split.train)
        return fitted.baseline(self.problem, self.split.test)

    @property
    def is_fitted_on_other_rows(self) -> bool:
        """Whether the preprocessing came with saved weights, and was fitted on other rows."""
        if not self.is_inherited:
            return False
        own, saved = _fitted(self.problem, self.split, self.layout), self.preprocessing
        if self.metric == "rmse" and not any(saved.target_scaler.mean):  # As `suited_to` left it.
            own = attrs.evolve(own, answers=saved.answers)
        return own != saved

    @property
    def checksum(self) -> int:
        """Of the arrays, to tell whether a table is still the one that a run was trained on."""
        parts = filter(None, [self.train, self.validation, self.test])
        return checksum(*(array for data in parts for array in (data.x, data.y)))

    @property
    def contents(self) -> dict[str, int]:
        """Checksums of the names, classes, categories and raw numbers, which `checksum` misses."""
        problem = self.problem
        texts = {
            "column names": [problem.target, *(column.name for column in problem.inputs)],
            "classes": problem.labels,
            "categories": [column.categories for column in problem.inputs],
        }
        sums = {name: zlib.crc32(json.dumps(each).encode()) for name, each in texts.items()}
        numbers = np.nan_to_num(problem.numbers, nan=np.inf), problem.answers.astype(float)
        if problem.weights is not None:
            sums["weights"] = checksum(problem.weights)
        return sums | {"numbers": checksum(*numbers)}

    def describe(self) -> list[str]:
        """What was read and how it was split, in sentences."""
        train, validation, test = map(len, self.split)
        sizes = f"Rows: {train:,} to train on, {validation:,} to validate and {test:,} to test."
        return [*self.problem.describe(), sizes]


def _fitted(problem: Problem, split: Split, layout: InputLayout) -> Preprocessing:
    fitted = Preprocessing.fit(problem, split.train)
    if fitted.categories and layout != FLAT:
        raise HookpropError(
            f"The column {quoted(fitted.categories[0].name)} holds categories, but pictures, "
            "sequences and tokens must be numbers alone. Write it as numbers, or `ignore` it."
        )
    return attrs.evolve(fitted, scaler=layout.adapted(fitted.scaler))


def _flat(rows: Array) -> Array:
    return np.reshape(rows, (len(rows), -1))
