"""A scenario, a seed and settings as the end of an address: `?scenario=xor&seed=3&set.lr=0.5`."""

from __future__ import annotations

from typing import Any
from urllib.parse import parse_qsl, urlencode

import attrs

import hookprop
from hookprop_plugins.watch.recipe import Recipe
from hookprop_plugins.watch.safe_settings import is_safe
from hookprop_plugins.watch.typed_numbers import whole

SETTING = "set."
LONGEST = 6000  # The server reads a request's first line up to 8,190 bytes.
EXAMPLE = "?scenario=xor&seed=3&set.lr=0.5"


@attrs.frozen
class Handout:
    scenario: str
    texts: dict[str, str]
    seed: int

    @classmethod
    def read(cls, address: str, registry: hookprop.Registry) -> Handout:
        """What stands before the `?`, such as an old port and token, is ignored."""
        query = address.strip().partition("#")[0].partition("?")[2]
        given = dict(parse_qsl(query, keep_blank_values=True))
        name, seed = given.pop("scenario", ""), whole("seed", given.pop("seed", "0"))
        if len(query) > LONGEST or not name or not all(key.startswith(SETTING) for key in given):
            raise hookprop.HookpropError(
                f"A handout looks like {EXAMPLE}, holds nothing else, and has at most "
                f"{LONGEST:,} characters."
            )
        if name not in registry.names(hookprop.Scenario):
            raise hookprop.HookpropError(
                f"The handout's scenario {name!r} is not here. If it is a plugin's, start the "
                "page with that --plugin."
            )
        scenario = registry.find(hookprop.Scenario, name)
        texts = {key.removeprefix(SETTING): text for key, text in given.items()}
        for key, text in texts.items():
            if key not in attrs.fields_dict(scenario.settings):
                raise hookprop.HookpropError(
                    f"The handout sets {key!r}, which {name} does not have."
                )
            if not is_safe(registry, scenario, key, text):
                raise hookprop.HookpropError(
                    f"A handout cannot set {key!r} to {text[:80]!r}. It may give the settings of "
                    f"{name} numbers, choices, formulas, and names with numbers, but no file or "
                    "other text. If you trust this value, enter it under Settings."
                )
        return cls(name, texts, seed)

    @classmethod
    def of(cls, recipe: Recipe) -> Handout:
        """Without the settings that `read` would refuse."""
        texts = {
            name: text
            for name, text in _changes(recipe).items()
            if is_safe(recipe.registry, recipe.scenario, name, text)
        }
        return cls(recipe.scenario.name, texts, recipe.seed)

    @property
    def text(self) -> str:
        settings = {SETTING + name: text for name, text in self.texts.items()}
        pairs = {"scenario": self.scenario, "seed": self.seed, **settings}
        return "?" + urlencode(pairs, safe="(),=[]*")


def _changes(recipe: Recipe) -> dict[str, str]:
    """The settings that differ from those with which the page opens this scenario."""
    live = {k: hookprop.commands.as_text(v) for k, v in recipe.scenario.live_settings.items()}
    return {
        field["name"]: field["text"]
        for field in recipe.form()
        if field["name"] in {*recipe.texts, *live} and field["text"] != live.get(field["name"])
    }


def describe(recipe: Recipe) -> dict[str, Any]:
    handout = Handout.of(recipe)
    left_out = [name for name in _changes(recipe) if name not in handout.texts]
    return {"text": handout.text, "left_out": left_out}
