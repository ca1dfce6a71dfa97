"""What a comparison and a sweep have in common once their cells are done."""

import abc
import json
from pathlib import Path
from typing import Any

import attrs

from hookprop.runs.display.figures import Plot, check_format
from hookprop.runs.display.plain import plain
from hookprop.runs.display.tables import Table
from hookprop.runs.report import Report
from hookprop.tools.studies import exports
from hookprop.tools.studies.execution import Execution
from hookprop.tools.studies.store import Store, open_store

MOST_FAILURES_SHOWN = 10
Records = list[dict[str, Any]]


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class Study(abc.ABC):
    title: str
    seeds: list[int]
    settings: dict[str, Any]
    execution: Execution
    folder: Path | None = None

    @property
    @abc.abstractmethod
    def findings(self) -> list[str | Table]:
        """Sentences and tables, for the report."""

    @property
    @abc.abstractmethod
    def plots(self) -> dict[str, Plot]: ...

    @abc.abstractmethod
    def sheets(self) -> dict[str, Records]:
        """The rows of each CSV file."""

    @abc.abstractmethod
    def summary(self) -> dict[str, Any]: ...

    @property
    def highlights(self) -> list[str | Table]:
        """The findings that suit a terminal."""
        return self.findings

    @property
    def failures(self) -> dict[str, str]:
        """The cause of each failed cell, under its label."""
        return self.execution.failures

    def _failure_findings(self) -> list[str]:
        lines = [f"Failed: {label}. {cause}" for label, cause in self.failures.items()]
        more = len(lines) - MOST_FAILURES_SHOWN
        return lines[:MOST_FAILURES_SHOWN] + [f"summary.json lists {more:,} more."] * (more > 0)

    def _json(self, **more: Any) -> str:
        failures = [{"cell": label, "error": cause} for label, cause in self.failures.items()]
        common = {"seeds": self.seeds, "settings": self.settings, "failures": failures}
        return json.dumps(plain(self.summary() | common | more), allow_nan=False)

    def to_json(self) -> str:
        counts = {"total": len(self.execution.outcomes), "reused": self.execution.reused}
        return self._json(cell_counts=counts, folder=self.folder and str(self.folder))

    def _report(self) -> Report:
        report = Report(findings=self.findings, plots={**self.plots})
        report.scenario, report.seeds, report.settings = self.title, self.seeds, self.settings
        return report

    def save(self, folder: str | Path, format: str = "png") -> Path:
        """Write the tables, the figures and report.html into a new, empty or study's folder."""
        check_format(format)
        with open_store(folder) as store:
            self.publish(store, format)
        return store.folder

    def publish(self, store: Store, format: str) -> None:
        """`save`, into a folder that is open already."""
        with store.publishing() as draft:
            (draft / "summary.json").write_text(self._json(), encoding="utf-8")
            for name, records in self.sheets().items():
                exports.write_csv(draft / f"{name}.csv", records)
            exports.write_tables(draft, self.findings)
            self._report().draw(draft, format)
        self.folder = store.folder

    def _repr_html_(self) -> str:
        return self._report()._repr_html_()

    def __repr__(self) -> str:
        return "\n\n".join([self.title, *map(str, self.highlights)])
