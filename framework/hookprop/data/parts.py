"""Rows split into parts, scaled by the training rows alone, and networks scored on them."""

import json
import zlib
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np
from numpy.typing import DTypeLike

from hookprop.arrays import checksum
from hookprop.data.preprocessing import Preprocessing
from hookprop.data.problem import Problem
from hookprop.data.reading import read_table
from hookprop.data.splits import Split
from hookprop.errors import HookpropError
from hookprop.kernel.data import Data


@attrs.frozen(eq=False)
class Parts:
    """The arrays to train on, to validate and to test. A part without rows is None."""

    problem: Problem
    split: Split
    preprocessing: Preprocessing
    train: Data
    validation: Data | None
    test: Data | None

    @classmethod
    def of(
        cls,
        problem: Problem,
        split: Split,
        dtype: DTypeLike = "float32",
        preprocessing: Preprocessing | None = None,
    ) -> Self:
        """Unless a `preprocessing` is given, one is fitted on the training rows."""
        fitted = preprocessing or Preprocessing.fit(problem, split.train)
        names: Any = {
            "features": tuple(fitted.input_names),
            "classes": tuple(map(str, fitted.labels)),
        }
        train, validation, test = (
            Data(*fitted.arrays(problem, rows, dtype), **names) if len(rows) else None
            for rows in split
        )
        assert train
        return cls(problem, split, fitted, train, validation, test)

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

        `settings` has the attributes task, validation, test, split_seed, group_identical and
        dtype. `preprocessing` is that of networks which are trained already.
        """
        table = read_table(source, **reading)
        # A report gets passed on, and is the same from wherever the table is read.
        table = attrs.evolve(table, source=Path(table.source).name)
        problem = Problem.from_table(table, target, settings.task)
        shares = settings.validation, settings.test
        splitter = problem.splitter(*shares, group_identical=settings.group_identical)
        split = splitter.split(settings.split_seed)
        if preprocessing and not preprocessing.suits(problem):
            raise HookpropError(
                "The saved weights are for other columns or classes than this table has. Give a "
                "table with the same ones in the same order, or train new weights."
            )
        return cls.of(problem, split, settings.dtype, preprocessing)

    @property
    def has_other_past(self) -> bool:
        """Whether the preprocessing was fitted on other rows than `train`."""
        own = Preprocessing.fit(self.problem, self.split.train)
        return own.to_json() != self.preprocessing.to_json()

    @property
    def checksum(self) -> int:
        """Of the arrays, to tell whether a table is still the one that a run was trained on."""
        parts = filter(None, [self.train, self.validation, self.test])
        return checksum(*(array for data in parts for array in (data.x, data.y)))

    @property
    def contents(self) -> dict[str, int]:
        """A checksum of each thing that encoding and scaling hide, under the words for it."""
        problem = self.problem
        texts = {
            "column names": [problem.target, *(column.name for column in problem.inputs)],
            "classes": problem.labels,
            "categories": [column.categories for column in problem.inputs],
        }
        sums = {name: zlib.crc32(json.dumps(each).encode()) for name, each in texts.items()}
        numbers = np.nan_to_num(problem.numbers, nan=np.inf), problem.answers.astype(float)
        return sums | {"numbers": checksum(*numbers)}

    def describe(self) -> list[str]:
        """What was read and how it was split, in sentences."""
        train, validation, test = map(len, self.split)
        sizes = f"Rows: {train:,} to train on, {validation:,} to validate and {test:,} to test."
        return [*self.problem.describe(), sizes]
