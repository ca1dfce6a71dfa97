"""The options of a training. Signatures, settings, estimators and the manual all follow this."""
# ruff: noqa: RUF009

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import attrs

from hookprop.components.records import Activation, Initializer, Layer, Loss, Optimizer
from hookprop.components.settings import setting

T = TypeVar("T")


def _option(default: T, meaning: str, setting_type: Any = None, **limits: Any) -> T:
    """With a `setting_type`, it can also be a setting, which then has these `limits`."""
    metadata = {"meaning": meaning, "setting_type": setting_type, "limits": limits}
    return attrs.field(default=default, metadata=metadata)


@attrs.frozen(kw_only=True, eq=False)
class Options:
    """What `train` and `start` take beside `x` and `y`."""

    hidden: Any = _option(
        (32,),
        "Numbers of units, or layers such as dropout(rate=0.1).",
        tuple[int | str, ...],
        at_least=1,
        names=Layer,
    )
    activation: Any = _option("relu", "The hidden layers' activation.", str, names=Activation)
    output: Any = _option(
        None,
        "The last layer's activation; by default it suits the targets.",
        str | None,
        names=Activation,
    )
    loss: Any = _option(None, "The loss; by default it suits the targets.", str | None, names=Loss)
    initializer: Any = _option("auto", "The first weights.", str, names=Initializer)
    optimizer: Any = _option("adam", "The update rule.", str, names=Optimizer)
    lr: Any = _option(None, "The learning rate, or the optimizer's own.", float | None, at_least=0)
    batch_size: int | None = _option(
        32, "Rows in each batch; none for all.", int | None, at_least=1
    )
    epochs: int = _option(20, "The most passes over the rows.", int, at_least=0)
    shuffle: bool = _option(True, "A new order of rows in each epoch.", bool)
    dtype: Any = _option("float32", "float32 or float64.", str, choices=("float32", "float64"))
    input_shape: Sequence[int] | None = _option(
        None, "The shape of one row, channels last, such as 28,28,1.", tuple[int, ...], at_least=1
    )
    bias: bool = _option(True, "Whether dense layers have biases.", bool)
    sample_weight: Any = _option(None, "How much each row counts in the loss.")
    class_weight: Any = _option(
        None,
        "How much each class counts; balanced makes all equal.",
        str,
        choices=(None, "balanced"),
    )
    seeds: Iterable[int] | int = _option(1, "A count N for range(N), or a list.")
    validation: Any = _option(None, "A pair (x, y), scored after each epoch.")
    metrics: Any = _option(None, "Further losses to record: names, or a mapping of names to them.")
    plugins: Iterable[Any] = _option((), "Files, callback names, modules or objects.")
    threads: int | None = _option(None, "By default HOOKPROP_THREADS, or the usable cores.")

    @classmethod
    def as_settings(cls, *names: str, **defaults: Any) -> dict[str, Any]:
        """Fields for `attrs.make_class`: these options, or all that can be typed as text.

        `defaults` replace the usual ones. A default of None is then allowed as a value too.
        """
        settings = {}
        for field in attrs.fields(cls):
            kind = field.metadata["setting_type"]
            if kind and (field.name in names or not names):
                default = defaults.get(field.name, field.default)
                kind = kind | None if default is None else kind
                meaning, limits = field.metadata["meaning"], field.metadata["limits"]
                settings[field.name] = setting(default, meaning, kind=kind, **limits)
        return settings

    @classmethod
    def among(cls, source: object) -> dict[str, Any]:
        """The attributes of `source` that are such settings, as keywords for `train`."""
        names = [field.name for field in attrs.fields(cls) if field.metadata["setting_type"]]
        return {name: getattr(source, name) for name in names if hasattr(source, name)}
