"""`hookprop.inspect`: what can be known about an activation before any training."""

import json
import numbers
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import attrs

import hookprop
from hookprop import HookpropError, Plot, Table
from hookprop.tools.inspect import display
from hookprop.tools.inspect.profile import Profile, measure

MOST_ACTIVATIONS, MOST_LAYERS, LARGEST_VARIANCE = 100, 1000, 1000
IN_ONE_TABLE, IN_ONE_FIGURE = 4, 8  # A figure has eight colours.


@attrs.define(eq=False, repr=False)
class Inspection:
    """One profile for each activation, in the order given."""

    profiles: list[Profile]
    settings: dict[str, Any]
    folder: Path | None = None

    @property
    def findings(self) -> list[str | Table]:
        undefined = [
            f"{profile.name} is not a finite number at x = {profile.shape.undefined_at:g}, so it "
            "has no gain and would end a training run."
            for profile in self.profiles
            if profile.shape.undefined_at is not None
        ]
        return [*map(display.tabulate, self._groups(IN_ONE_TABLE)), *undefined]

    @property
    def plots(self) -> dict[str, Plot]:
        return {
            "activations" + f"-{number}" * (number > 1): Plot(display.draw, group)
            for number, group in enumerate(self._groups(IN_ONE_FIGURE), 1)
        }

    def _groups(self, size: int) -> list[list[Profile]]:
        return [self.profiles[i : i + size] for i in range(0, len(self.profiles), size)]

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.findings))

    def _report(self) -> hookprop.Report:
        title = ", ".join(profile.name for profile in self.profiles)
        given = {name: value for name, value in self.settings.items() if value is not None}
        return hookprop.Report({}, self.findings, {**self.plots}, scenario=title, settings=given)

    def _repr_html_(self) -> str:
        return self._report()._repr_html_()

    def to_json(self) -> str:
        profiles = [
            attrs.asdict(profile, filter=attrs.filters.exclude("curve"))
            for profile in self.profiles
        ]
        folder = self.folder and str(self.folder)
        summary = {"settings": self.settings, "profiles": profiles, "folder": folder}
        return json.dumps(hookprop.files.plain(summary), allow_nan=False)

    def save(self, folder: str | Path | None = None) -> Path:
        """Write the summary, the figure and a page into a new or empty folder."""
        with hookprop.files.new_folder(folder, "inspect") as self.folder:
            hookprop.files.write_bytes(self.folder / "summary.json", self.to_json().encode())
            self._report().draw(self.folder, note="Before any training")
        return self.folder


def _variance(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= LARGEST_VARIANCE:
        raise HookpropError(f"{name} must be a number from 0 to {LARGEST_VARIANCE}, not {value!r}.")
    return float(value)


def inspect(
    *activations: Any,
    layers: int = 50,
    weight_variance: float | None = None,
    bias_variance: float = 0.0,
    plugins: Iterable[Any] = (),
    out: str | Path | None = None,
) -> Inspection:
    """Measure activations, each a name, a formula or a function. Only `out` makes it write files.

    Signal and gradient are followed through `layers` wide layers, whose weights have the
    variance `weight_variance / inputs`. By default that is each activation's own gain squared.
    """
    hookprop.arguments.whole_number(
        "The number of activations", len(activations), 1, MOST_ACTIVATIONS
    )
    if weight_variance is not None:
        weight_variance = _variance("The weight variance", weight_variance)
    settings: dict[str, Any] = {
        "layers": hookprop.arguments.whole_number("layers", layers, 1, MOST_LAYERS),
        "weight_variance": weight_variance,
        "bias_variance": _variance("The bias variance", bias_variance),
    }
    registry = hookprop.Registry(plugins)
    found = [registry.find(hookprop.Activation, each) for each in activations]
    if out:
        hookprop.files.check_folder(out)
    inspection = Inspection([measure(each, **settings) for each in found], settings)
    if out:
        inspection.save(out)
    return inspection
