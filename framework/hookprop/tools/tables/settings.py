"""What `hookprop train` can be told: how to read the table, and how to learn from it."""

from collections.abc import Mapping
from typing import Any

import attrs

from hookprop.components.choice import split_list
from hookprop.components.records import Activation, Initializer, Loss, Optimizer
from hookprop.components.settings import read_settings, setting
from hookprop.errors import HookpropError, suggest

SEEDS = 5


@attrs.frozen
class Settings:
    hidden: tuple[int, ...] = setting((64, 64), "The units of each hidden layer.", at_least=1)
    activation: str = setting("relu", "The hidden layers' activation.", names=Activation)
    output: str | None = setting(None, "Softmax for classes, else identity.", names=Activation)
    loss: str | None = setting(None, "Cross-entropy for classes, else mse.", names=Loss)
    initializer: str = setting("lecun_normal", "The first weights.", names=Initializer)
    optimizer: str = setting("adam", "The update rule.", names=Optimizer)
    lr: float | None = setting(None, "The learning rate, or the optimizer's own.", at_least=0)
    batch_size: int | None = setting(32, "Rows an update; none for all.", at_least=1)
    epochs: int = setting(500, "The most epochs.", at_least=0)
    keep_best: bool = setting(True, "Stop early, and keep the best validation epoch.")
    patience: int | None = setting(None, "Epochs to wait for a better one; 10 to 50.", at_least=1)
    shuffle: bool = setting(True, "A new order of rows in each epoch.")
    dtype: str = setting("float32", "Or float64.", choices=("float32", "float64"))
    task: str | None = setting(None, "classification or regression.")
    validation: float = setting(0.15, "The share of rows that picks the epoch.", at_least=0)
    test: float = setting(0.15, "The share of rows held out for the score.", at_least=0)
    split_seed: int = setting(0, "Chooses the rows that are held out.", at_least=0)
    group_identical: bool = setting(True, "Keep identical rows in one part.")


@attrs.frozen
class Reading:
    """The options of `read_table`, as they are typed."""

    header: bool | None = setting(None, "Whether the first row holds names.")
    skip: int | None = setting(None, "Lines above the table.")
    separator: str | None = setting(None, "A character, or comma, semicolon, tab, space.")
    decimal: str | None = setting(None, "The decimal mark.")
    encoding: str | None = setting(None, "Such as utf-8.")
    sheet: str | None = setting(None, "A name, or a number from 1.")
    missing: tuple[str, ...] | None = setting(None, "More marks for a missing cell.")
    merge_spellings: bool | None = setting(None, "Whether Male and male are one category.")
    kinds: tuple[str, ...] | None = setting(None, "Such as zip:category,age:number.")
    ignore: tuple[str, ...] | None = setting(None, "Columns to leave out.")
    keep: tuple[str, ...] | None = setting(None, "Columns that only look like identifiers.")


def reading_options(values: Mapping[str, Any]) -> dict[str, Any]:
    """Text is read as `--set` has it. Other values are for `read_table` to check."""
    typed = {name.replace("-", "_"): v for name, v in values.items() if isinstance(v, str)}
    parsed = read_settings("Reading a table", Reading, typed)
    options = {name: v for name, v in values.items() if not isinstance(v, str)}
    options |= {name: getattr(parsed, name) for name in typed}
    if typed.get("missing", "none") != "none":
        options["missing"] = _marks(typed["missing"])
    if parsed.kinds is not None:
        pairs = (text.rpartition(":") for text in parsed.kinds)
        options["kinds"] = {column.strip(): kind.strip() for column, _, kind in pairs}
        if "" in options["kinds"]:
            raise HookpropError("Write kinds as COLUMN:KIND, such as kinds=zip:category.")
    return options


def _marks(text: str) -> list[str]:
    """Brackets around one mark are part of it, as in the (X) and [x] of official statistics."""
    marks = split_list(text)
    if len(marks) == 1 and text[0] + text[-1] in ("[]", "()"):
        inner = split_list(text[1:-1])
        if len(inner) != 1:
            return inner
        return marks + inner if text[0] == "[" else marks  # [x] may also be a list of one.
    return marks


def divide(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The values for training, and the options for reading."""
    training, reading = attrs.fields_dict(Settings), attrs.fields_dict(Reading)
    values = {name.replace("-", "_"): value for name, value in values.items()}
    for name in (name for name in values if name not in training | reading):
        raise HookpropError(f"train has no setting {name!r}. {suggest(name, training | reading)}")
    return (
        {name: value for name, value in values.items() if name in training},
        reading_options({name: value for name, value in values.items() if name in reading}),
    )
