"""The lab, in which a scenario trains with the user's seeds, plugins and threads."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import attrs

from hookprop.arrays import Array
from hookprop.components.records import Scenario, Visualizer
from hookprop.components.registry import Registry
from hookprop.components.settings import check_names, read_settings
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError
from hookprop.kernel.checking import read_seeds
from hookprop.kernel.loop import Training
from hookprop.kernel.randomness import Random
from hookprop.kernel.result import Result
from hookprop.paths import keeping_working_folder
from hookprop.runs.display.figures import Plot, file_name
from hookprop.runs.display.tables import table_of_layers
from hookprop.runs.lessons import Lesson
from hookprop.runs.origins import start_with_origin
from hookprop.runs.report import Report
from hookprop.runs.store.plugin_values import Surroundings
from hookprop.runs.store.runs import plain_settings

# In Python, settings are keywords of `hookprop.run`, beside these.
RESERVED = ("seeds", "plugins", "threads", "weights", "out", "resume")

Start = Callable[..., Training]


def _train_to_the_end(start: Start, options: dict[str, Any], title: str) -> Result:
    return start(**options).finish()


def _plot_if_it_fits(visualizer: Visualizer, result: Result) -> Plot | None:
    try:
        return Plot(visualizer, result) if visualizer.fits(result) else None
    except Exception:  # It fails again when the figures are drawn, where that costs no run.
        return Plot(lambda figure: visualizer.fits(result))


def _registry(plugins: Any) -> Registry:
    return plugins if isinstance(plugins, Registry) else Registry(plugins)


@attrs.frozen(eq=False)
class Lab(Surroundings):
    """What the user chose beside a scenario's own settings. `plugins` may be a `Registry`.

    `on_train(start, options, title)` is called for each training of the scenario, and returns its
    result. It may change the options first, and drive `start(**options)` in any way.
    """

    seeds: Array = attrs.field(default=1, converter=read_seeds)
    registry: Registry = attrs.field(default=None, converter=_registry, alias="plugins")
    threads: int = attrs.field(default=None, converter=thread_count)
    on_train: Callable[[Start, dict[str, Any], str], Result] = _train_to_the_end

    def train(self, x: Any, y: Any = None, *, title: str = "", **options: Any) -> Result:
        """`hookprop.train` for the lab's seeds. The user's plugins come after the scenario's.

        `features` and `classes` name the inputs and the answers. `x_scaled_by` and `y_scaled_by`
        are the scalers that made x and y from raw rows, or `preprocessing` that of a table. The
        networks carry all these, for `predict` and for export. On the live page, `title` tells
        this training from the scenario's others.
        """
        start = functools.partial(start_with_origin, x, y)
        return self.on_train(start, self._completed(**options), title)

    def start(self, x: Any, y: Any = None, **options: Any) -> Training:
        """The run that `train` would make, to drive from outside. It saves no checkpoints."""
        return start_with_origin(x, y, **self._completed(**options))

    def _completed(self, plugins: Iterable[Any] = (), **options: Any) -> dict[str, Any]:
        plugins = [*plugins, *self.registry.attached]
        return {"seeds": self.seeds, "threads": self.threads, "plugins": plugins, **options}

    def random(self, purpose: str) -> Random:
        """Each seed's own random numbers, from the start of the stream for this purpose."""
        return Random(self.seeds, purpose)

    def prepare(self, scenario: str | Scenario, values: Mapping[str, Any]) -> tuple[Scenario, Any]:
        """The scenario, and its settings with these values, which may be text. All is checked."""
        found = self.registry.find(Scenario, scenario)
        fields = attrs.fields(found.settings)
        for name in (field.name for field in fields if field.name in RESERVED):
            raise HookpropError(
                f"The scenario {found.name} has a setting called {name!r}, which is an option of "
                f"every run. Rename it. The names that are taken: {', '.join(RESERVED)}."
            )
        settings: Any = read_settings(f"The scenario {found.name}", found.settings, values)
        check_names(self.registry, settings)
        return found, settings

    def run(self, scenario: Scenario, settings: Any) -> Report:
        """Run a scenario with the settings that `prepare` gave. No file is written."""
        with keeping_working_folder():
            report = scenario(self, settings)
        if not isinstance(report, Report):
            raise HookpropError(f"The scenario {scenario.name} must return a hookprop.Report.")
        for name, values in report.results.items():
            if values.shape != self.seeds.shape:
                raise HookpropError(
                    f"The scenario {scenario.name} must give {name!r} one number for each of the "
                    f"{len(self.seeds)} seeds, not the shape {values.shape}."
                )
        if report.result:
            report.findings = [*report.findings, *table_of_layers(report.result)]
        # Attaching a plugin that offers a visualizer is a request to see its figure.
        registry = self.registry
        offered = (e for e in registry.entries(Visualizer) if e.plugin in registry.attached)
        for visualizer in (registry.find(Visualizer, entry.component) for entry in offered):
            if report.result and (plot := _plot_if_it_fits(visualizer, report.result)):
                report.plots.setdefault(visualizer.name, plot)
        report.plots = {file_name(name): plot for name, plot in report.plots.items()}
        report.scenario, report.settings = scenario.name, plain_settings(settings) | report.settings
        report.seeds, report.registry = self.seeds.tolist(), registry
        report.lesson = Lesson() if report.data else self.lesson(scenario, settings)
        return report

    def lesson(self, scenario: Scenario, settings: Any) -> Lesson:
        """What stands around the findings of a run with the settings that `prepare` gave."""
        values = attrs.asdict(settings, recurse=False)
        return Lesson.of(scenario, values, self.seeds.tolist(), self.registry)
