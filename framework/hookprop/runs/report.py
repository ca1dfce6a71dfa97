"""What a scenario found: numbers for each seed, sentences, and figures."""

from __future__ import annotations

import inspect
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from hookprop.components.records import Scenario
from hookprop.components.registry import Registry
from hookprop.runs.display.figures import Plot, check_format, encode
from hookprop.runs.display.film import Film
from hookprop.runs.display.page import fragment, page
from hookprop.runs.display.tables import Table
from hookprop.errors import HookpropError
from hookprop.runs.store.files import write_bytes

if TYPE_CHECKING:
    from hookprop.data import Preprocessing
    from hookprop.arrays import Array
    from hookprop.kernel.result import Result

PAGE = "report.html"


def _as_arrays(results: Mapping[str, Any]) -> dict[str, Array]:
    return {name: np.asarray(values, float) for name, values in results.items()}


def _plain(number: float) -> float | int | None:
    if not math.isfinite(number):
        return None
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


@attrs.frozen
class Picture:
    """A PNG or GIF that is drawn already."""

    content: bytes


@attrs.define(eq=False, repr=False)
class Report:
    """`results` holds one number a seed under each name, with NaN for "never reached".

    `result` is the main training run, which any fitting visualizer can then draw. The fields
    after it are filled in by `hookprop.run`.
    """

    results: dict[str, Array] = attrs.field(factory=dict, converter=_as_arrays)
    findings: list[str | Table] = attrs.Factory(list)
    plots: dict[str, Plot | Film | Picture] = attrs.Factory(dict)
    result: Result | None = None
    scenario: str = attrs.field(default="run", init=False)
    seeds: list[int] = attrs.field(factory=list, init=False)
    settings: dict[str, Any] = attrs.field(factory=dict, init=False)
    registry: Registry | None = attrs.field(default=None, init=False)
    folder: Path | None = attrs.field(default=None, init=False)
    data: dict[str, Any] | None = attrs.field(default=None, init=False)  # What a table held.
    training: int = attrs.field(default=0, init=False)  # Which of the trainings gave `result`.
    moments: dict[str, Array] = attrs.field(factory=dict, init=False)  # Of its first seed.
    misfits: list[Exception] = attrs.field(factory=list, init=False)  # Figures asked for in vain.

    def __repr__(self) -> str:
        return "\n".join([f"{self.scenario}, {len(self.seeds)} seeds", *map(str, self.findings)])

    @property
    def preprocessing(self) -> Preprocessing | None:
        """What stands between raw rows and the networks of `result`, which carry it."""

        return self.result.preprocessing if self.result else None

    @preprocessing.setter
    def preprocessing(self, fitted: Preprocessing | None) -> None:

        if self.result:
            self.result.preprocessing = fitted

    def predict(self, rows: Any, seed: int | None = None, **reading: Any) -> Array:
        """An answer for each row of a file, frame or array, as a saved run would give it."""
        from hookprop.runs.store.prediction import Predictor

        if (result := self.result) is None:
            raise HookpropError(f"{self.scenario} returns no networks to predict with.")
        return Predictor(result, result.seeds, result.diverged).predict(rows, seed, **reading)

    def summary(self) -> dict[str, Any]:
        return {
            "scenario": self.scenario,
            **({"data": self.data} if self.data else {}),
            "settings": self.settings,
            "seeds": self.seeds,
            "results": {name: list(map(_plain, v.tolist())) for name, v in self.results.items()},
            "findings": list(map(str, self.findings)),
            "folder": self.folder and str(self.folder),
        }

    def to_json(self) -> str:
        return json.dumps(self.summary(), allow_nan=False)

    def picture(self, name: str, folder: Path | None = None, format: str = "png") -> bytes:
        """One plot as PNG or GIF. With a folder, its file is written too."""
        plot = self.plots[name]
        if isinstance(plot, Picture):
            return plot.content
        if isinstance(plot, Film):
            drawn, format = {"gif": plot.gif(self.registry)}, "gif"
        else:
            with plot.drawn(self.registry) as figure:
                drawn = {each: encode(figure, each) for each in dict.fromkeys(["png", format])}
        if folder:
            write_bytes(folder / f"{name}.{format}", drawn[format])
        return drawn.get("png") or drawn["gif"]

    def _repr_html_(self) -> str:
        return fragment(self.findings, {name: self.picture(name) for name in self.plots})

    def _lesson(self) -> list[str]:
        """The paragraphs of the scenario's docstring."""
        if not self.registry or self.scenario not in self.registry.names(Scenario):
            return []
        text = inspect.getdoc(self.registry.find(Scenario, self.scenario).function)
        return text.split("\n\n") if text else []

    def draw(self, folder: Path, format: str = "png") -> None:
        """Write each figure, and report.html with all of them, into an existing folder.

        A figure that cannot be drawn raises its error only once the others are written.
        """
        check_format(format)
        pictures, failures = {}, list(self.misfits)
        for name in self.plots:
            try:
                pictures[name] = self.picture(name, folder, format)
            except Exception as error:
                if isinstance(error.__cause__, OSError):
                    raise
                failures.append(error)
        count = len(self.seeds)
        note = "1 seed"
        if count > 1:
            note = f"{count:,} seeds. Each seed is a network with its own random numbers."
        html = page(self.scenario, note, self.findings, pictures, self.settings, self._lesson())
        write_bytes(folder / PAGE, html.encode(errors="replace"))
        if failures:
            raise failures[0]

    def save(self, folder: str | Path | None = None, format: str = "png") -> Path:
        """Write the run and its figures into a new or empty folder, by default under runs/."""
        from hookprop.runs.saving import save_report

        return save_report(self, Path(folder).expanduser() if folder else None, format)
