"""Running a scenario by name."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from hookprop.components.records import Scenario, Visualizer
from hookprop.components.registry import Registry
from hookprop.components.settings import as_text, read_settings
from hookprop.runs.display.figures import Plot
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError
from hookprop.kernel.loop import Training
from hookprop.kernel.checking import read_seeds
from hookprop.kernel.randomness import Random
from hookprop.kernel.result import Result
from hookprop.kernel.training import start, train
from hookprop.runs.drawing import file_name
from hookprop.runs.origins import Origin
from hookprop.runs.recording import Recorder
from hookprop.runs.report import Report
from hookprop.runs.store.weights import read_weights

if TYPE_CHECKING:
    from hookprop.arrays import Array


@attrs.frozen(eq=False)
class Lab:
    """What the user chose beside a scenario's own settings: seeds, plugins and threads."""

    seeds: Array
    registry: Registry
    threads: int
    recorder: Recorder | None = None

    def train(
        self, x: Any, y: Any, *, plugins: Iterable[Any] = (), title: str = "", **options: Any
    ) -> Result:
        """`hookprop.train` for the lab's seeds. The user's plugins come after the scenario's.

        `features` and `classes` name the inputs and the answers. `x_scaled_by` and `y_scaled_by`
        are the scalers that made x and y from raw rows, or `preprocessing` that of a table. The
        networks carry all these, for `predict` and for export. On the live page, `title` tells
        this training from the scenario's others.
        """
        origin = Origin.taken_from(options)
        own, users = [*origin.plugins, *plugins], self.registry.attached
        options = self._with_defaults(options)
        if self.recorder:
            result = self.recorder.train(x, y, own, users, options)
        else:
            result = train(x, y, plugins=[*own, *users], **options)
        result.data = origin.named(result.data)
        return result

    def start(self, x: Any, y: Any, *, plugins: Iterable[Any] = (), **options: Any) -> Training:
        """The run that `train` would make, to drive from outside. It saves no checkpoints."""
        origin = Origin.taken_from(options)
        plugins = [*origin.plugins, *plugins, *self.registry.attached]
        training = start(x, y, plugins=plugins, **self._with_defaults(options))
        training.run.given_data = origin.named(training.run.given_data)
        return training

    def _with_defaults(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"seeds": self.seeds, "threads": self.threads, **options}

    def random(self, purpose: str) -> Random:
        """Each seed's own random numbers, from the start of the stream for this purpose."""
        return Random(self.seeds, purpose)


def _refuse_reserved_names(scenario: Scenario) -> None:
    """Such a setting could not be changed from Python, where settings are keywords of `run`."""
    parameters = inspect.signature(run).parameters.values()
    reserved = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
    for name in (field.name for field in attrs.fields(scenario.settings) if field.name in reserved):
        raise HookpropError(
            f"The scenario {scenario.name} has a setting called {name!r}, which is an option of "
            f"every run. Rename it. The names that are taken: {', '.join(reserved)}."
        )


def prepare(registry: Registry, scenario: Any, values: Mapping[str, Any]) -> tuple[Scenario, Any]:
    """The scenario and its checked settings."""
    found = registry.find(Scenario, scenario)
    _refuse_reserved_names(found)
    settings: Any = read_settings(f"The scenario {found.name}", found.settings, values)
    for field in attrs.fields(found.settings):
        value = getattr(settings, field.name)
        if (kind := field.metadata.get("names")) and value is not None:
            for choice in value if isinstance(value, tuple) else (value,):
                registry.find(kind, choice)
    return found, settings


def plain_settings(settings: Any) -> dict[str, Any]:
    """Numbers and text, from which `prepare` makes the same settings again."""
    return {
        name: value if isinstance(value, int | float | None) else as_text(value)
        for name, value in attrs.asdict(settings, recurse=False).items()
    }


def perform(scenario: Scenario, settings: Any, lab: Lab) -> Report:
    report = scenario(lab, settings)
    if not isinstance(report, Report):
        raise HookpropError(f"The scenario {scenario.name} must return a hookprop.Report.")
    for name, values in report.results.items():
        if values.shape != lab.seeds.shape:
            raise HookpropError(
                f"The scenario {scenario.name} must give {name!r} one number for each of the "
                f"{len(lab.seeds)} seeds, not the shape {values.shape}."
            )
    report.scenario, report.seeds, report.registry = scenario.name, lab.seeds.tolist(), lab.registry
    report.settings = plain_settings(settings)
    # Attaching a plugin that offers a visualizer is a request to see its figure.
    offered = (e for e in lab.registry.entries(Visualizer) if e.plugin in lab.registry.attached)
    for visualizer in (lab.registry.find(Visualizer, entry.component) for entry in offered):
        if report.result and visualizer.fits(report.result):
            report.plots.setdefault(visualizer.name, Plot(visualizer, report.result))
    report.plots = {file_name(name): plot for name, plot in report.plots.items()}
    return report


def run(
    scenario: str | Scenario,
    /,
    *,
    seeds: Iterable[int] | int | None = None,
    plugins: Iterable[Any] = (),
    threads: int | None = None,
    weights: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    **settings: Any,
) -> Report:
    """Run a scenario, with any of its settings as keywords. Only `out` makes it write files.

    `weights` is a file or a run's folder to start from. With `resume`, an interrupted run in
    `out` is continued.
    """
    from hookprop.runs.jobs import Job

    registry = Registry(plugins)
    found, checked = prepare(registry, scenario, settings)
    lab = Lab(read_seeds(found.seeds if seeds is None else seeds), registry, thread_count(threads))
    return Job(found, checked, lab, weights=read_weights(weights)).run(out, resume)
