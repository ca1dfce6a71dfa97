"""Writing a finished run into its folder."""

import shutil
from pathlib import Path
from typing import Any

import attrs

from hookprop.components.registry import Registry
from hookprop.runs.display.figures import Plot
from hookprop.runs.display.shell import command_line
from hookprop.runs.display.tables import Table
from hookprop.errors import HookpropError
from hookprop.runs.drawing import Drawing
from hookprop.runs.folders import NewFolder
from hookprop.runs.report import Report
from hookprop.runs.store import checkpoints, files, provenance
from hookprop.runs.store.history import write_history
from hookprop.runs.store.packing import Packer
from hookprop.runs.store.results import AbsentRows
from hookprop.runs.store.runs import DESCRIPTION, SUMMARY
from hookprop.runs.store.weights import FILE_NAME, SavedWeights

FIGURES = "figures.safetensors"
_PRIVATE = AbsentRows(
    "The figure needs the table's rows, and a run's folder holds no copy of them."
)


def describe(
    scenario: str, settings: dict[str, Any], seeds: list[int], registry: Registry, drawing: Drawing
) -> dict[str, Any]:
    return {
        "scenario": scenario,
        "settings": settings,
        "drawing": attrs.asdict(drawing),
        "versions": provenance.versions(),
        "plugins": provenance.attached_plugins(registry),
        "installed": provenance.installed_plugins(),
        "seeds": seeds,
    }


def _write_figures(path: Path, report: Report) -> None:
    packer, plots, result = Packer(report.result), dict[str, Any](), None
    for name, plot in report.plots.items():
        try:
            parts = [plot.visualizer, plot.args, plot.options] if isinstance(plot, Plot) else None
            plots[name] = packer.pack(parts)
        except HookpropError as error:
            plots[name] = str(error)
    if report.result:
        is_of_table = report.preprocessing and report.preprocessing.is_of_table
        rows = {"data": _PRIVATE, "validation": _PRIVATE} if is_of_table else {}
        result = packer.fields_of(report.result, history=None, **rows)
    findings = [attrs.asdict(f) if isinstance(f, Table) else str(f) for f in report.findings]
    facts = {"findings": findings, "plots": plots, "result": result}
    files.write_arrays(path, packer.arrays | report.moments, facts)


def write_run(folder: Path, report: Report, description: dict[str, Any], drawing: Drawing) -> None:
    """The summary comes last: a folder that has one is finished."""
    report.folder, result = folder, report.result
    if result:
        facts = {"scenario": report.scenario, "training": report.training}
        SavedWeights.of(result, **facts).write(folder / FILE_NAME)
        write_history(folder, result)
    outcome = {"has_networks": result is not None, "options": result and dict(result.options)}
    files.write_json(folder / DESCRIPTION, description | outcome)

    failure = None
    try:
        drawing.add_to(report)
        report.draw(folder, drawing.format)
    except Exception as error:
        if isinstance(error.__cause__, OSError):
            raise
        failure = error  # A figure that cannot be drawn is no reason to lose the training.
    _write_figures(folder / FIGURES, report)
    files.write_json(folder / SUMMARY, report.summary())
    shutil.rmtree(folder / checkpoints.FOLDER, ignore_errors=True)
    if failure:
        command = command_line("hookprop", "report", folder)
        failure.add_note(f"The run is saved. To draw it, use: {command}")
        raise failure


def save_report(report: Report, folder: Path | None, format: str) -> Path:
    registry, drawing = report.registry or Registry(), Drawing(format)
    drawing.check(registry)
    description = describe(report.scenario, report.settings, report.seeds, registry, drawing)
    new = NewFolder(folder, report.scenario)
    with new.claimed() as path:
        new.is_worth_keeping = True
        write_run(path, report, description, drawing)
    return path
