"""The record of a scenario, with its lesson and its part on the live page."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs

from hookprop.components.component import Component
from hookprop.errors import HookpropError, suggest


@attrs.frozen
class NoSettings:
    pass


@attrs.frozen(eq=False, kw_only=True)
class Scenario(Component):
    """`function(lab, settings)` trains through the lab and returns a `hookprop.Report`.

    `settings` is an attrs class of `hookprop.setting` fields. `order` places it in the listing.
    A lesson has a `question`, which its docstring explains, and things `to_try`: each is a
    sentence, and the settings that carry it out.
    On the live page, each of the `actions` is a button that calls its function on the networks,
    and `live_settings` replace the defaults. The page trains `live_seeds` networks at once, tries
    the row in the setting named `live_input`, plots `live_metrics` under their labels with
    `live_note` below, and counts up to `trainings`: a number, or a function of the settings.
    """

    kind, plural = "scenario", "scenarios"

    settings: type = NoSettings
    seeds: int = 1  # For runs that give none.
    order: float = float("inf")
    question: str = ""
    to_try: Mapping[str, Mapping[str, Any]] = attrs.Factory(dict)
    actions: Mapping[str, Callable[[Any], None]] = attrs.Factory(dict)
    live_settings: Mapping[str, Any] = attrs.Factory(dict)
    scales: bool = False  # Whether it scales its rows, so that predicting needs the scaling.
    live_seeds: int = 1
    live_input: str | None = None
    live_metrics: Mapping[str, str] = attrs.Factory(dict)
    live_note: str = ""
    trainings: int | Callable[[Any], int] | None = None

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.settings, type) and attrs.has(self.settings)):
            raise HookpropError(
                f"The settings of the scenario {self.name!r} must be a class that is marked "
                "@attrs.frozen, with fields made by hookprop.setting."
            )
        if not isinstance(self.question, str):
            raise HookpropError(
                f"The question of the scenario {self.name!r} must be text, not {self.question!r}."
            )
        if self.live_input and self.live_input not in attrs.fields_dict(self.settings):
            raise HookpropError(
                f"live_input of the scenario {self.name!r} must name one of its settings, not "
                f"{self.live_input!r}."
            )
        self._check_things_to_try()

    def _check_things_to_try(self) -> None:
        is_well_formed = isinstance(self.to_try, Mapping) and all(
            isinstance(sentence, str) and isinstance(changes, Mapping) and changes
            for sentence, changes in self.to_try.items()
        )
        if not is_well_formed:
            raise HookpropError(
                f"to_try of the scenario {self.name!r} must give each sentence its settings, as "
                f'in {{"Learn faster.": {{"lr": 0.5}}}}, not {self.to_try!r}.'
            )
        known = attrs.fields_dict(self.settings)
        for name in (name for changes in self.to_try.values() for name in changes):
            if name not in known:
                raise HookpropError(
                    f"to_try of the scenario {self.name!r} changes {name!r}, which is not one of "
                    f"its settings. {suggest(str(name), known)}"
                )
