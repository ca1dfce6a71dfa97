"""What a scenario found: numbers for each seed, sentences, and figures."""

import json
import math
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.registry import Registry
from hookprop.components.settings import as_text
from hookprop.data.preprocessing import Preprocessing
from hookprop.errors import HookpropError
from hookprop.kernel.frames import as_frame
from hookprop.kernel.result import Result
from hookprop.runs.display.figures import Plot, check_format, encode
from hookprop.runs.display.film import Film
from hookprop.runs.display.notebook import for_notebook
from hookprop.runs.display.page import page, sections_html
from hookprop.runs.display.plain import plain
from hookprop.runs.display.shell import command_line
from hookprop.runs.display.tables import Table
from hookprop.runs.display.text import Section, as_plain_text, count_seeds
from hookprop.runs.drawing import Drawing
from hookprop.runs.folders import new_folder
from hookprop.runs.lessons import Lesson
from hookprop.runs.store import checkpoints, files, runs
from hookprop.runs.store.history import write_history
from hookprop.runs.store.packing import MAIN_FIELDS, AbsentRows, Packer
from hookprop.runs.store.prediction import Predictor
from hookprop.runs.store.weights import FILE_NAME, SavedWeights

_NOT_COPIED = AbsentRows(
    "The figure needs the table's rows, and a run's folder holds no copy of them."
)
PAGE = "report.html"


def _as_arrays(results: Mapping[str, Any]) -> dict[str, Array]:
    return {name: np.asarray(values, float) for name, values in results.items()}


def _listed(findings: Any) -> list[str | Table]:
    return [findings] if isinstance(findings, str | Table) else list(findings)


def _require_plots(report: Any, field: Any, plots: Any) -> None:
    is_named = isinstance(plots, dict)
    if not is_named or not all(isinstance(each, Plot | Film | bytes) for each in plots.values()):
        raise HookpropError(
            'A report\'s plots are a Plot or a Film for each name, as in {"curves": '
            "hookprop.Plot(draw, data)}, where draw(figure, data) fills a matplotlib figure."
        )


def _json_number(number: float) -> float | int | None:
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


@attrs.define(eq=False, repr=False)
class Report:
    """`results` holds one number a seed under each name, with NaN for "never reached".

    `result` is the main training run, which any fitting visualizer can then draw. A scenario gives
    no more: the fields after it say where the report came from, and the lab fills them in. Only in
    `settings` may it say what it chose for any that were left open.
    """

    results: dict[str, Array] = attrs.field(factory=dict, converter=_as_arrays)
    findings: list[str | Table] = attrs.field(factory=list, converter=_listed)
    # Bytes are a finished PNG or GIF.
    plots: dict[str, Plot | Film | bytes] = attrs.field(factory=dict, validator=_require_plots)
    result: Result | None = None
    scenario: str = "run"
    seeds: list[int] = attrs.Factory(list)
    settings: dict[str, Any] = attrs.Factory(dict)
    registry: Registry = attrs.Factory(Registry)
    folder: Path | None = None
    data: dict[str, Any] | None = None  # What a table held.
    training: int = 0  # Which of the scenario's trainings gave `result`.
    moments: dict[str, Array] = attrs.Factory(dict)  # Of that training's first seed.
    lesson: Lesson = attrs.Factory(Lesson)

    def __repr__(self) -> str:
        return as_plain_text(self.sections(in_python=True))

    def sections(self, in_python: bool = False) -> list[Section]:
        """The title, and then the findings within the other parts of the lesson."""
        title = f"{self.scenario}, {count_seeds(self.seeds)}" if self.seeds else self.scenario
        opening = f"{title}. {Lesson.ABOUT_SEEDS}" if self.lesson else title
        return [Section("", [opening]), *self.lesson.sections(self.findings, in_python)]

    @property
    def preprocessing(self) -> Preprocessing | None:
        """What stands between raw rows and the networks of `result`, which carry it."""
        return self.result.preprocessing if self.result else None

    def predict(self, rows: Any, seed: int | None = None, **reading: Any) -> Array:
        """An answer for each row of a file, frame or array, as a saved run would give it."""
        if (result := self.result) is None:
            raise HookpropError(f"{self.scenario} returns no networks to predict with.")
        return Predictor(result, result.seeds, result.diverged).predict(rows, seed, **reading)

    def summary(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario,
            **({"data": self.data} if self.data else {}),
            "settings": plain(self.settings),
            "seeds": self.seeds,
            "results": {
                name: list(map(_json_number, v.tolist())) for name, v in self.results.items()
            },
            "findings": list(map(str, self.findings)),
            "folder": self.folder and str(self.folder),
        }

    def to_frame(self, library: str = "pandas") -> Any:
        """The results in pandas or polars: `seed` and a column for each result."""
        return as_frame([("seed", self.seeds), *self.results.items()], library)

    def to_json(self) -> str:
        return json.dumps(self.summary(), allow_nan=False)

    def picture(self, name: str, folder: Path | None = None, format: str = "png") -> bytes:
        """One plot as PNG or GIF. With a folder, its file is written too."""
        plot = self.plots[name]
        if isinstance(plot, bytes):
            return plot
        if isinstance(plot, Film):
            drawn, format = {"gif": plot.gif(self.registry)}, "gif"
        else:
            with plot.drawn(self.registry) as figure:
                drawn = {each: encode(figure, each) for each in dict.fromkeys(["png", format])}
        if folder:
            files.write_bytes(folder / f"{name}.{format}", drawn[format])
        return drawn.get("png") or drawn["gif"]

    def _repr_html_(self) -> str:
        pictures = {name: self.picture(name) for name in self.plots}
        return for_notebook(sections_html(self.sections(in_python=True), pictures, "h4"))

    def draw(self, folder: Path, format: str = "png", note: str = "") -> None:
        """Write each figure, and report.html with all of them, into an existing folder.

        `note` stands under the title, in place of the count of seeds.
        A figure that cannot be drawn raises its error only once the others are written.
        """
        check_format(format)
        pictures, failures = {}, []
        for name in self.plots:
            try:
                pictures[name] = self.picture(name, folder, format)
            except Exception as error:
                if files.is_failed_write(error):
                    raise
                failures.append(error)
        note = note or f"{count_seeds(self.seeds)}. {Lesson.ABOUT_SEEDS}"
        sections = self.lesson.sections(self.findings)
        if self.settings:
            rows = [(name, as_text(value)) for name, value in self.settings.items()]
            sections.append(Section("Settings", [Table(("setting", "value"), rows)]))
        html = page(self.scenario, note, sections, pictures)
        files.write_bytes(folder / PAGE, html.encode(errors="replace"))
        if failures:
            raise failures[0]

    def save(self, folder: str | Path | None = None, format: str = "png") -> Path:
        """Write the run and its figures into a new or empty folder, by default under runs/."""
        (drawing := Drawing(format)).check(self.registry)
        asked = runs.describe(self.scenario, self.settings, self.seeds, self.registry, drawing)
        with new_folder(folder, self.scenario) as path:
            self.write(path, asked, drawing)
        return path

    def write(self, folder: Path, description: dict[str, Any], drawing: Drawing) -> None:
        """Fill a locked folder. The summary comes last: a folder that has one is finished."""
        self.folder, result = folder, self.result
        if result:
            facts = {"scenario": self.scenario, "training": self.training}
            SavedWeights.of(result, **facts).write(folder / FILE_NAME)
            write_history(folder, result)
        outcome = {"has_networks": result is not None, "options": result and dict(result.options)}
        files.write_json(folder / runs.DESCRIPTION, description | outcome)

        failures: list[Exception] = []
        try:
            plots, failures = drawing.plots(self.scenario, result, self.moments, self.registry)
            self.plots |= plots
            self.draw(folder, drawing.format)
        except Exception as error:
            if files.is_failed_write(error):
                raise
            failures.append(error)  # A figure that fails is no reason to lose the training.
        self._write_figures(folder / runs.FIGURES)
        files.write_json(folder / runs.SUMMARY, self.summary())
        shutil.rmtree(folder / checkpoints.FOLDER, ignore_errors=True)
        if failures:
            command = command_line("hookprop", "report", folder)
            failures[0].add_note(f"The run is saved. To draw it, use: {command}")
            raise failures[0]

    def _write_figures(self, path: Path) -> None:
        """All that `hookprop report` needs to draw the page again."""
        packer, plots, result = Packer(self.result), dict[str, Any](), None
        for name, plot in self.plots.items():
            parts = [plot.visualizer, plot.args, plot.options] if isinstance(plot, Plot) else None
            try:
                plots[name] = packer.pack(parts)
            except HookpropError as error:
                plots[name] = str(error)
        if self.result:
            is_of_table = self.preprocessing and self.preprocessing.is_of_table
            rows = {"data": _NOT_COPIED, "validation": _NOT_COPIED} if is_of_table else {}
            result = packer.fields_of(self.result, MAIN_FIELDS, **rows)
        findings = [attrs.asdict(f) if isinstance(f, Table) else str(f) for f in self.findings]
        facts = {"findings": findings, "plots": plots, "result": result}
        facts |= {"lesson": self.lesson.explanation, "question": self.lesson.question}
        facts["to_try"] = [attrs.asdict(each) for each in self.lesson.to_try]
        files.write_arrays(path, packer.arrays | self.moments, facts)
