"""What `sweep` returns."""

import functools
import math
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import HookpropError, Plot, Spread, Table
from hookprop.tools.studies import Arrays, Failure, Records, Study, slug
from hookprop.tools.sweep.figures import result_over_settings

MOST_ROWS_PRINTED, MOST_COLUMNS, MOST_PLOTS = 40, 4, 12


def shown(value: Any) -> Any:
    """A setting as a number if it is one, and otherwise as the text that `--set` reads."""
    value = value[0] if isinstance(value, tuple) and len(value) == 1 else value
    return value if isinstance(value, int | float) else hookprop.arguments.as_text(value)


def require_result(name: str, names: Collection[str]) -> None:
    if name not in names:
        hint = hookprop.arguments.suggest(name, names)
        raise HookpropError(f"The scenario has no result {name!r}. {hint}")


@attrs.frozen(eq=False)
class Point:
    """A cell's swept settings, and one number a seed for each result."""

    settings: dict[str, Any]
    results: Arrays
    error: str | None

    @property
    def texts(self) -> dict[str, str]:
        return {name: hookprop.arguments.as_text(value) for name, value in self.settings.items()}


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class Sweep(Study):
    """`cells` holds each combination of settings, and `rows` is the same as a tidy table."""

    scenario: str
    over: list[str]
    goal: str | None = None
    maximizes: bool = False

    @functools.cached_property
    def cells(self) -> list[Point]:
        points = []
        for cell, outcome in self.execution.outcomes.items():
            settings = {name: shown(cell.work[name]) for name in self.over}
            if isinstance(outcome, Failure):
                points.append(Point(settings, {}, outcome.message))
            else:
                points.append(Point(settings, outcome, None))
        return points

    @functools.cached_property
    def names(self) -> list[str]:
        """The names of the scenario's results."""
        return list(dict.fromkeys(name for cell in self.cells for name in cell.results))

    @property
    def rows(self) -> Records:
        """One record for each cell and seed, ready for `pandas.DataFrame`."""
        taken = {*self.over, "seed", "failure"}
        columns = {name: f"result_{name}" if name in taken else name for name in self.names}
        return [
            {**cell.settings, "seed": seed}
            | {
                column: float(cell.results[name][at]) if name in cell.results else math.nan
                for name, column in columns.items()
            }
            | ({"failure": cell.error} if cell.error else {})
            for cell in self.cells
            for at, seed in enumerate(self.seeds)
        ]

    def best(self, name: str, *, maximize: bool = False) -> Point | None:
        """The cell with the best median. NaN is the worst of all, so its cell never wins."""
        require_result(name, self.names)
        ranks = [self._spread(cell, name, maximize).median for cell in self.cells]
        ranks = [-rank if maximize and math.isfinite(rank) else rank for rank in ranks]
        return self.cells[int(np.argmin(ranks))] if min(ranks) < math.inf else None

    def _spread(self, cell: Point, name: str, maximize: bool | None = None) -> Spread:
        """Seeds without a number rank last, and a quantile that falls among them is infinite."""
        values = cell.results.get(name, np.full(len(self.seeds), np.nan))
        if maximize is None:
            maximize = self.maximizes and name == self.goal
        return Spread.of(values, higher_is_better=maximize)

    @functools.cached_property
    def _spreads(self) -> dict[str, list[Spread]]:
        return {name: [self._spread(cell, name) for cell in self.cells] for name in self.names}

    def _entry(self, name: str, index: int) -> str:
        if name not in self.cells[index].results:
            return "failed" if self.cells[index].error else "n/a"
        spread = self._spreads[name][index]
        median = "never" if spread.median == math.inf else f"{spread.median:.4g}"
        is_mixed = 0 < spread.missing < spread.count
        return median + f" ({spread.count - spread.missing} of {spread.count} seeds)" * is_mixed

    def _tables(self, limit: int | None) -> list[Table]:
        caption = f"The median of {len(self.seeds):,} seeds" if len(self.seeds) > 1 else "One seed"
        if any(0 < s.missing < s.count for some in self._spreads.values() for s in some):
            caption += " (and how many have a value, if not all)"
        if limit and len(self.cells) > limit:
            caption += f"; the first {limit} of {len(self.cells):,} cells"
        tables = []
        for first in range(0, len(self.names), MOST_COLUMNS):
            names = self.names[first : first + MOST_COLUMNS]
            rows = [
                [*cell.texts.values(), *(self._entry(name, index) for name in names)]
                for index, cell in enumerate(self.cells[:limit])
            ]
            tables.append(Table([*self.over, *names], rows, caption))
        return tables

    @property
    def _winner(self) -> Point | None:
        return self.best(self.goal, maximize=self.maximizes) if self.goal and self.names else None

    def _remarks(self) -> list[str]:
        if not self.goal:
            return self._failure_findings()
        remark = f"No cell has a median {self.goal}."
        if winner := self._winner:
            where = ", ".join(f"{name}={text}" for name, text in winner.texts.items())
            extreme = "highest" if self.maximizes else "lowest"
            remark = (
                f"The {extreme} median {self.goal} is at {where}: "
                f"{self._spread(winner, self.goal).describe('{:.4g}')}. The best of many cells is "
                "partly luck, so confirm it on other seeds."
            )
        return [*self._failure_findings(), remark]

    @property
    def highlights(self) -> list[str | Table]:
        return [*self._tables(MOST_ROWS_PRINTED), *self._remarks()]

    @property
    def findings(self) -> list[str | Table]:
        return [*self._remarks(), *self._tables(None)]

    @property
    def plots(self) -> dict[str, Plot]:
        settings = {name: [cell.settings[name] for cell in self.cells] for name in self.over}
        names = sorted(self.names, key=lambda name: name != self.goal)[:MOST_PLOTS]
        files = [slug(name) for name in names]
        return {
            file if files.count(file) == 1 else f"{file}-{at}": Plot(
                result_over_settings, name, settings, self._spreads[name]
            )
            for at, (file, name) in enumerate(zip(files, names, strict=True), 1)
        }

    def sheets(self) -> dict[str, Records]:
        return {"results": self.rows}

    def summary(self) -> dict[str, Any]:
        cells = [
            {"settings": cell.settings, "error": cell.error}
            | {"results": {name: values.tolist() for name, values in cell.results.items()}}
            for cell in self.cells
        ]
        best = self._winner.settings if self._winner else None
        return {"scenario": self.scenario, "over": self.over, "cells": cells, "best": best}
