"""What a comparison and a sweep have in common: how they are carried out and reported."""

import abc
import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, Literal

import attrs

import hookprop
from hookprop import Lab, Plot, Report, Table
from hookprop.tools.studies import exports
from hookprop.tools.studies.cells import Arrays, Cell, Compute, Failure
from hookprop.tools.studies.cluster import connected
from hookprop.tools.studies.execution import Execution, Executor
from hookprop.tools.studies.folder import StudyFolder, open_study, slug

MOST_FAILURES_SHOWN = 10
Records = list[dict[str, Any]]


@attrs.define(eq=False, repr=False, slots=False, kw_only=True)
class Study(abc.ABC):
    """Each kind of study says what its cells' outcomes mean. `conduct` fills in `execution`."""

    title: str
    seeds: list[int]
    settings: dict[str, Any]
    execution: Execution = attrs.Factory(Execution)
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
    @abc.abstractmethod
    def highlights(self) -> list[str | Table]:
        """The findings that suit a terminal."""

    @property
    def failures(self) -> dict[str, str]:
        """The cause of each failed cell, under its label."""
        outcomes = self.execution.outcomes.items()
        return {cell.label: each.message for cell, each in outcomes if isinstance(each, Failure)}

    def _failure_findings(self) -> list[str]:
        lines = [f"Failed: {label}. {cause}" for label, cause in self.failures.items()]
        more = len(lines) - MOST_FAILURES_SHOWN
        if more > 0:
            return [*lines[:MOST_FAILURES_SHOWN], f"summary.json lists {more:,} more."]
        return lines

    def _json(self, **more: Any) -> str:
        failures = [{"cell": label, "error": cause} for label, cause in self.failures.items()]
        common = {"seeds": self.seeds, "settings": self.settings, "failures": failures}
        return json.dumps(hookprop.files.plain(self.summary() | common | more), allow_nan=False)

    def to_json(self) -> str:
        counts = {"total": len(self.execution.outcomes), "reused": self.execution.reused}
        return self._json(cell_counts=counts, folder=self.folder and str(self.folder))

    def _report(self) -> Report:
        report = Report(scenario=self.title, seeds=self.seeds, settings=self.settings)
        report.findings, report.plots = self.findings, {**self.plots}
        return report

    def save(self, folder: str | Path, format: str = "png") -> Path:
        """Write the tables, the figures and report.html into a new, empty or study's folder."""
        hookprop.files.check_format(format)
        with open_study(folder) as opened:
            self._publish(opened, format)
        return opened.path

    def _publish(self, folder: StudyFolder, format: str) -> None:
        with folder.publishing() as draft:
            (draft / "summary.json").write_text(self._json(), encoding="utf-8")
            for name, records in self.sheets().items():
                exports.write_csv(draft / f"{name}.csv", records)
            exports.write_tables(draft, self.findings)
            self._report().draw(draft, format)
        self.folder = folder.path

    def _repr_html_(self) -> str:
        return self._report()._repr_html_()

    def __repr__(self) -> str:
        return "\n\n".join([self.title, *map(str, self.highlights)])


def conduct(
    study: Study,
    cells: Sequence[Cell],
    compute: Compute,
    lab: Lab,
    *,
    name: str,
    client: Any,
    out: str | Path | Literal[True] | None,
    format: str,
    progress: bool,
    largest_group: int = 1,
    check_first: Callable[[Arrays], None] | None = None,
) -> None:
    """Compute the study's cells. With `out`, reuse and store them there, and write the report.

    `compute(lab, works)` gets the work of up to `largest_group` cells of one family.
    `check_first` sees the first result, and may refuse to go on.
    """
    hookprop.files.check_format(format)
    if out is True:  # The same study gets the same folder, and any other study another.
        keys = hookprop.files.fingerprint([cell.key for cell in cells])
        out = hookprop.files.RUNS / f"{slug(name)}-{keys[:8]}"
    with connected(client) as cluster, open_study(out) if out else nullcontext() as folder:
        executor = Executor(compute, lab, folder, cluster)
        study.execution = executor.execute(cells, largest_group, check_first, progress)
        if folder:
            study._publish(folder, format)
