"""The figures that a user asks for, beside a scenario's own."""

from collections.abc import Iterable, Mapping

import attrs

from hookprop.arrays import Array
from hookprop.components.records import Visualizer
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError
from hookprop.kernel.result import Result
from hookprop.runs.camera import frames
from hookprop.runs.display.figures import Plot, check_format, file_name
from hookprop.runs.display.film import Film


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
        """Refuse an unknown format or visualizer."""
        check_format(self.format)
        for choice in (*self.figures, *self.gifs):
            registry.find(Visualizer, choice)

    def plots(
        self, scenario: str, result: Result | None, moments: Mapping[str, Array], registry: Registry
    ) -> tuple[dict[str, Plot | Film], list[Exception]]:
        """The plots of the visualizers that fit the result, and an error for each other one."""
        plots, misfits = dict[str, Plot | Film](), list[Exception]()
        for index, choice in enumerate((*self.figures, *self.gifs)):
            visualizer = registry.find(Visualizer, choice)
            name = file_name(visualizer.label).strip("-")[:100]
            if result is None:
                problem = f"{scenario} returns no networks for {visualizer.name} to draw."
                misfits.append(HookpropError(problem))
            elif not visualizer.fits(result):
                misfits.append(_misfit(visualizer, result, registry))
            elif index < len(self.figures):
                plots[name] = Plot(visualizer, result)
            else:
                plots[f"{name}-training"] = Film(visualizer, frames(result, moments))
        return plots, misfits


def _misfit(visualizer: Visualizer, result: Result, registry: Registry) -> HookpropError:
    names = [n for n in registry.names(Visualizer) if registry.find(Visualizer, n).fits(result)]
    return HookpropError(
        f"The visualizer {visualizer.name!r} cannot draw these "
        f"{'-'.join(map(str, result.sizes))} networks. These can: {', '.join(names)}."
    )
