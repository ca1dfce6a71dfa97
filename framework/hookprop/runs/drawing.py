"""The figures that a user asks for, beside a scenario's own."""

import re
from collections.abc import Iterable, Iterator

import attrs

from hookprop.components.records import Visualizer
from hookprop.components.registry import Registry
from hookprop.runs.display.figures import Plot, check_format
from hookprop.runs.display.film import Film
from hookprop.errors import HookpropError
from hookprop.runs.report import Report
from hookprop.runs.store.results import frames


def file_name(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name)


def _lower(name: str) -> str:
    return name.lower()


def _listed(choices: Iterable[str] | str | None) -> tuple[str, ...]:
    return (choices,) if isinstance(choices, str) else tuple(choices or ())


@attrs.frozen
class Drawing:
    """`figures` and `gifs` name visualizers, to draw the main training's end or its course."""

    format: str = attrs.field(default="png", converter=_lower)
    figures: tuple[str, ...] = attrs.field(default=(), converter=_listed)
    gifs: tuple[str, ...] = attrs.field(default=(), converter=_listed)

    def check(self, registry: Registry) -> None:
        check_format(self.format)
        for choice in (*self.figures, *self.gifs):
            registry.find(Visualizer, choice)

    def add_to(self, report: Report) -> None:
        """Whether a visualizer fits shows only after training. One that does not costs no other."""
        for visualizer in _those_that_fit(report, self.figures):
            report.plots[_named(visualizer)] = Plot(visualizer, report.result)
        for visualizer in _those_that_fit(report, self.gifs):
            assert report.result
            reel = frames(report.result, report.moments)
            report.plots[f"{_named(visualizer)}-training"] = Film(visualizer, reel)


def _those_that_fit(report: Report, choices: Iterable[str]) -> Iterator[Visualizer]:
    for choice in choices:
        try:
            yield _fitting(report, choice)
        except HookpropError as error:
            report.misfits.append(error)


def _named(visualizer: Visualizer) -> str:
    return file_name(visualizer.label).strip("-")[:100]


def _fitting(report: Report, choice: str) -> Visualizer:
    registry, result = report.registry or Registry(), report.result
    visualizer = registry.find(Visualizer, choice)
    if result is None:
        raise HookpropError(f"{report.scenario} returns no networks for {visualizer.name} to draw.")
    if not visualizer.fits(result):
        names = [n for n in registry.names(Visualizer) if registry.find(Visualizer, n).fits(result)]
        raise HookpropError(
            f"The visualizer {visualizer.name!r} cannot draw these "
            f"{'-'.join(map(str, result.sizes))} networks. These can: {', '.join(names)}."
        )
    return visualizer
