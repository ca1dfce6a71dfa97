"""A table's rows, split into parts and made into arrays."""

import json
import zlib
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from hookprop.data import Preprocessing, Problem, Split, read_table
from hookprop.errors import HookpropError
from hookprop.kernel.data import Data
from hookprop.runs.store.provenance import checksum
from hookprop.tools.tables.settings import Settings


@attrs.frozen(eq=False)
class Parts:
    """All seeds share one split, so that one preprocessing serves them and they can vote."""

    problem: Problem
    split: Split
    preprocessing: Preprocessing
    train: Data
    validation: Data | None
    test: Data | None
    has_other_past: bool  # The first weights were trained on other rows than `train`.

    @classmethod
    def read(
        cls,
        source: object,
        target: str | int,
        reading: dict[str, Any],
        settings: Settings,
        inherited: Preprocessing | None = None,
    ) -> "Parts":
        """`inherited` is the preprocessing of networks that are trained already."""
        task: Any = settings.task
        table = read_table(source, **reading)
        # A report gets passed on, and is the same from wherever the table is read.
        table = attrs.evolve(table, source=Path(table.source).name)
        problem = Problem.from_table(table, target, task)
        shares = settings.validation, settings.test
        splitter = problem.splitter(*shares, group_identical=settings.group_identical)
        split = splitter.split(settings.split_seed)
        fitted = Preprocessing.fit(problem, split.train)
        if inherited and _columns(inherited) != _columns(fitted):
            raise HookpropError(
                "The saved weights are for other columns or classes than this table has. Give a "
                "table with the same ones in the same order, or train new weights."
            )
        has_other_past = inherited is not None and inherited.to_json() != fitted.to_json()
        fitted = inherited or fitted
        names = {"features": tuple(fitted.input_names), "classes": tuple(map(str, problem.labels))}
        train, validation, test = (
            Data(*fitted.arrays(problem, rows, settings.dtype), **names) if len(rows) else None  # type: ignore[arg-type]
            for rows in split
        )
        assert train
        return cls(problem, split, fitted, train, validation, test, has_other_past)

    @property
    def checksum(self) -> int:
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
        train, validation, test = map(len, self.split)
        sizes = f"Rows: {train:,} to train on, {validation:,} to validate and {test:,} to test."
        return [*self.problem.describe(), sizes]


def _columns(fitted: Preprocessing) -> list[Any]:
    labels = getattr(fitted.answers, "labels", None)
    return [fitted.numbers, [each.name for each in fitted.categories], labels]
