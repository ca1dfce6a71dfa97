"""A saved run's report, read back without its scenario and without training."""

import base64
import logging
from collections.abc import Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from hookprop.arrays import Array
from hookprop.components.records import Scenario
from hookprop.data.parts import Parts
from hookprop.errors import HookpropError
from hookprop.kernel.result import Result
from hookprop.runs.display.figures import Plot, file_name
from hookprop.runs.display.tables import Table
from hookprop.runs.drawing import Drawing
from hookprop.runs.folders import locked, new_folder
from hookprop.runs.lessons import Lesson, Suggestion
from hookprop.runs.publishing import publishing
from hookprop.runs.report import PAGE, Report
from hookprop.runs.store import files
from hookprop.runs.store.packing import AbsentRows, Unpacker
from hookprop.runs.store.runs import DESCRIPTION, FIGURES, SUMMARY, SavedRun, require_same_table

log = logging.getLogger("hookprop")


def _earlier_picture(folder: Path, name: str) -> bytes:
    from bs4 import BeautifulSoup

    if not (folder / PAGE).exists():
        return b""
    with files.reading(folder / PAGE):
        image: Any = BeautifulSoup((folder / PAGE).read_bytes(), "html.parser").find(alt=name)
        source = image.get("src", "") if image else ""  # The page may have been edited.
        return base64.b64decode(source.partition(";base64,")[2])


def _keep_earlier(report: Report, folder: Path, name: str, reason: object = None) -> None:
    if picture := _earlier_picture(folder, name):
        report.plots[name] = picture
    else:
        report.plots.pop(name, None)
    if reason:
        log.warning("The figure %s was not drawn again. %s", name, reason)


def _lesson(report: Report, facts: dict[str, Any]) -> Lesson:
    if "lesson" in facts:
        to_try = tuple(Suggestion(**each) for each in facts.get("to_try", ()))
        return Lesson(str(facts.get("question", "")), str(facts["lesson"]), to_try)
    # 0.1.0 saved no lesson, so it is found by name. A table has none, whatever its name.
    if report.data or report.scenario not in report.registry.names(Scenario):
        return Lesson()
    scenario = report.registry.find(Scenario, report.scenario)
    return Lesson.of(scenario, report.settings, report.seeds, report.registry)


def _require_whole_moments(moments: Mapping[str, Array], result: Result) -> None:
    for epoch in {int(name.split("/")[1]) for name in moments}:
        for name, array in result.arrays.items():
            if moments[f"moments/{epoch}/{name}"].shape != array[:1].shape:
                raise ValueError(f"its {name} of epoch {epoch} has another shape")


def read_report(saved: SavedRun, **rows: Any) -> Report:
    """A saved run's report. `rows` may bring the `data` and `validation` that it lacks."""
    with files.reading(saved.folder / SUMMARY):
        summary = saved.summary
        report = Report(summary["results"], registry=saved.registry, folder=saved.folder)
        report.scenario, report.seeds = str(summary["scenario"]), list(summary["seeds"])
        report.settings, report.data = dict(summary["settings"]), summary.get("data")
        report.to_json()  # A damaged value fails here, while its file is being read.
    arrays, facts = files.read_arrays(path := saved.folder / FIGURES)
    with files.reading(path):
        report.findings = [f if isinstance(f, str) else Table(**f) for f in facts["findings"]]
        report.lesson = _lesson(report, facts)
        repr(report)  # Likewise.
        report.moments = {name: a for name, a in arrays.items() if name.startswith("moments/")}
        unpacker = Unpacker(arrays, saved.registry, path)
        if facts["result"]:
            report.result = unpacker.main = saved.unpack_result(unpacker, facts["result"], **rows)
            _require_whole_moments(report.moments, report.result)
        for name, packed in facts["plots"].items():
            try:
                if not isinstance(packed, list):  # A film, or the reason why it was not saved.
                    raise HookpropError(packed or "")
                visualizer, args, options = unpacker.unpack(packed)
                report.plots[file_name(name)] = Plot(visualizer, *args, **options)
            except HookpropError as error:
                _keep_earlier(report, saved.folder, file_name(name), str(error))
    return report


def _rows_of_table(saved: SavedRun) -> dict[str, Any]:
    """A saved run's `data` and `validation`, read from its table again if that is unchanged."""
    with files.reading(saved.folder / DESCRIPTION):
        table, settings = saved.description["table"], saved.description["settings"]
        file, target, reading = table["file"], table["target"], table["reading"]
        try:
            if file is None:
                raise HookpropError("It was a data frame.")
            splitting = SimpleNamespace(**settings)
            parts = Parts.read(file, target, reading, splitting, saved.preprocessing)
            now = {"checksum": parts.checksum, "contents": parts.contents}
            require_same_table(table, table | now)
        except HookpropError as error:
            absent = AbsentRows(f"The figure needs the table that was trained on. {error}")
            return {"data": absent, "validation": absent}
    return {"data": parts.train, "validation": parts.validation}


def redraw(saved: SavedRun, drawing: Drawing, out: str | Path | None = None) -> Report:
    """Write a saved run's figures and page again, into its folder or a new one."""
    drawing.check(registry := saved.registry)
    had_figures = saved.description["drawing"].get("figures")
    may_need_rows = drawing.figures or drawing.gifs or registry.attached or had_figures
    rows = _rows_of_table(saved) if may_need_rows and saved.description.get("table") else {}
    report = read_report(saved, **rows)
    asked, misfits = drawing.plots(report.scenario, report.result, report.moments, registry)
    report.plots |= asked
    claim = new_folder(out, report.scenario) if out else locked(saved.folder)
    with claim as report.folder, publishing(report.folder) as draft:
        for name in list(report.plots):
            try:
                report.plots[name] = report.picture(name, draft, drawing.format)
            except Exception as error:
                if name in asked or files.is_failed_write(error):
                    raise
                _keep_earlier(report, saved.folder, name, error)
        report.draw(draft)
    if misfits:  # Only now, so that they cost no other figure.
        raise misfits[0]
    return report
