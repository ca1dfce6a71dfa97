"""A saved run's report, read back without its scenario and without training."""

import base64
import logging
from pathlib import Path
from typing import Any

from hookprop.runs.display.figures import Plot
from hookprop.runs.display.tables import Table
from hookprop.errors import HookpropError
from hookprop.runs.drawing import Drawing, file_name
from hookprop.runs.folders import create_folder, keeping_working_folder, locked
from hookprop.runs.publishing import publishing
from hookprop.runs.report import PAGE, Picture, Report
from hookprop.runs.saving import FIGURES
from hookprop.runs.store import files
from hookprop.runs.store.packing import Unpacker
from hookprop.runs.store.results import assemble
from hookprop.runs.store.runs import SUMMARY, SavedRun

log = logging.getLogger("hookprop")


def _earlier_picture(folder: Path, name: str) -> Picture | None:
    from bs4 import BeautifulSoup

    if not (folder / PAGE).exists():
        return None
    with files.reading(folder / PAGE):
        image: Any = BeautifulSoup((folder / PAGE).read_bytes(), "html.parser").find(alt=name)
        content = image and image.get("src", "").partition(";base64,")[2]  # Unless it was edited.
        return Picture(base64.b64decode(content)) if content else None


def _keep_earlier(report: Report, folder: Path, name: str, reason: object = None) -> None:
    if picture := _earlier_picture(folder, name):
        report.plots[name] = picture
    else:
        report.plots.pop(name, None)
    if reason:
        log.warning("The figure %s was not drawn again. %s", name, reason)


def read_report(saved: SavedRun, **rows: Any) -> Report:
    """`rows` may bring the `data` and `validation` that the folder does not hold."""
    with files.reading(saved.folder / SUMMARY):
        summary = saved.summary
        report = Report(summary["results"])
        report.scenario, report.seeds = str(summary["scenario"]), list(summary["seeds"])
        report.settings, report.data = dict(summary["settings"]), summary.get("data")
    report.registry, report.folder = saved.registry, saved.folder
    arrays, facts = files.read_arrays(path := saved.folder / FIGURES)
    with files.reading(path):
        report.findings = [f if isinstance(f, str) else Table(**f) for f in facts["findings"]]
        report.moments = {name: a for name, a in arrays.items() if name.startswith("moments/")}
        unpacker = Unpacker(arrays, saved.registry, path)
        if facts["result"]:
            fields = unpacker.unpack(facts["result"]) | {"history": saved.history, **rows}
            report.result = unpacker.main = assemble(saved.networks, **fields)
            report.preprocessing = saved.preprocessing
        for name, packed in facts["plots"].items():
            try:
                if not isinstance(packed, list):  # A film, or the reason why it was not saved.
                    raise HookpropError(packed or "")
                visualizer, args, options = unpacker.unpack(packed)
                report.plots[file_name(name)] = Plot(visualizer, *args, **options)
            except HookpropError as error:
                _keep_earlier(report, saved.folder, file_name(name), str(error))
    return report


def redraw(saved: SavedRun, drawing: Drawing, out: Path | None = None, **rows: Any) -> Report:
    """Write the figures and the page again, into the run's folder or a new one."""
    drawing.check(saved.registry)
    report = read_report(saved, **rows)
    earlier = dict(report.plots)
    drawing.add_to(report)
    misfits, report.misfits = report.misfits, []
    report.folder = create_folder(out, report.scenario) if out else saved.folder
    with locked(report.folder), publishing(report.folder) as draft:
        for name, plot in list(report.plots.items()):
            try:
                with keeping_working_folder():
                    report.plots[name] = Picture(report.picture(name, draft, drawing.format))
            except Exception as error:
                if plot is not earlier.get(name) or isinstance(error.__cause__, OSError):
                    raise
                _keep_earlier(report, saved.folder, name, error)
        report.draw(draft)
    if misfits:  # Only now, so that they cost no other figure.
        raise misfits[0]
    return report
