"""What `hookprop train` can be told: how to read the table, and how to learn from it."""

from collections.abc import Mapping
from typing import Any

import attrs

import hookprop
from hookprop import HookpropError, setting

SEEDS = 5

_TrainingSettings: Any = attrs.make_class(
    "TrainingSettings",
    hookprop.Options.as_settings(hidden=(64, 64), initializer="lecun_normal", epochs=500),
    frozen=True,
)


@attrs.frozen
class Settings(_TrainingSettings):  # type: ignore[misc]
    keep_best: bool = setting(True, "Stop early, and keep the best validation epoch.")
    patience: int | None = setting(None, "Epochs to wait for a better one; 10 to 50.", at_least=1)
    task: str | None = setting(None, "classification or regression.")
    sample_weight: str | None = setting(None, "A column that says how much each row counts.")
    validation: float = setting(0.15, "The share of rows that picks the epoch.", at_least=0)
    test: float = setting(0.15, "The share of rows held out for the score.", at_least=0)
    split_seed: int = setting(0, "Chooses the rows that are held out.", at_least=0)
    group_identical: bool = setting(True, "Keep identical rows in one part.")


def split_settings(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values for training, and the options for reading."""
    training, reading = attrs.fields_dict(Settings), attrs.fields_dict(hookprop.data.Reading)
    values = {name.replace("-", "_"): value for name, value in values.items()}
    for name in (name for name in values if name not in training | reading):
        offer = hookprop.arguments.suggest(name, training | reading)
        raise HookpropError(f"train has no setting {name!r}. {offer}")
    for_reading = {name: values.pop(name) for name in list(values) if name in reading}
    return values, hookprop.data.reading_options(for_reading)
