"""The classic set-up for small patterns: sigmoid units, and one update for each pattern."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import outcomes
from hookprop_scenarios.common.fonts import Font, FontSettings
from hookprop_scenarios.common.pictures import ShowAsPictures

# On the live page, training goes on after the full match.
LIVE_SETTINGS = {"stop_at_match": False, "cycles": 100_000}
MOST_CLASSIC_PIXELS = 100  # At 12 × 12 the classic set-up is erratic, and at 16 × 16 it fails.


def recognised(outputs: Any, targets: Any) -> Any:
    """Every output is within 0.5 of its target."""
    return np.all(abs(outputs - targets) < 0.5, axis=-1)


@attrs.frozen
class PatternSettings(FontSettings):
    hidden: tuple[int | str, ...] | None = setting(
        None,
        "Numbers of units, or layers; none means (inputs + outputs) // 2.",
        at_least=1,
        names=hookprop.Layer,
    )
    activation: str = setting("sigmoid", "The hidden activation.", names=hookprop.Activation)
    loss: str = setting("squared_error", "The loss.", names=hookprop.Loss)
    initializer: str = setting("uniform", "The first weights.", names=hookprop.Initializer)
    optimizer: str = setting("sgd", "The update rule.", names=hookprop.Optimizer)
    lr: float = setting(0.5, "The learning rate.", at_least=0)
    cycles: int = setting(3000, "The most cycles (epochs) to train for.", at_least=1, at_most=10**7)
    stop_at_match: bool = setting(True, "Stop a seed once it recognises all patterns in a cycle.")
    dtype: str = setting("float32", "The precision.", choices=("float32", "float64"))


@attrs.define(eq=False)
class CountRecognised:
    """Counts each cycle's recognised patterns, the defined ones and added noise apart."""

    stop_at_match: bool

    @hookprop.hookimpl
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics, scores: Any) -> None:
        hits, is_noise = scores["recognised"], run.data.added
        defined = hits if is_noise is None else hits[:, ~is_noise]
        metrics["defined_recognised"] = count = defined.sum(axis=1)
        if is_noise is not None:
            metrics["noise_recognised"] = hits[:, is_noise].sum(axis=1)
        metrics["full_match"] = is_complete = count == defined.shape[1]
        if self.stop_at_match:
            run.stop(is_complete)


def advice_on_size(settings: FontSettings, font: Font) -> list[str]:
    """For a large font with the classic first weights, which saturate the units."""
    is_classic = isinstance(settings, PatternSettings) and settings.initializer == "uniform"
    if font.pixels <= MOST_CLASSIC_PIXELS or not is_classic:
        return []
    return [
        f"The usual settings suit small glyphs. With {font.pixels:,} pixels the sums are so large "
        "that learning may never finish. Try initializer=glorot_uniform and "
        f"lr={30 / font.pixels:.1g}."
    ]


def train_on_patterns(
    lab: hookprop.Lab,
    settings: PatternSettings,
    font: Font,
    x: Any,
    y: Any = None,
    plugins: Iterable[Any] = (),
    classes: Iterable[str] = (),
) -> hookprop.Result:
    """Without `y`, x is a stream of patterns that are their own targets."""
    for advice in advice_on_size(settings, font):  # Now, since such a run takes many minutes.
        warnings.warn(advice, stacklevel=1)
    outputs = font.pixels if y is None else y.shape[-1]
    hidden = (font.pixels + outputs) // 2 if settings.hidden is None else settings.hidden
    network: dict[str, Any] = {"hidden": hidden, "activation": settings.activation}
    result = lab.train(
        x,
        y,
        **network,
        input_shape=hookprop.data.InputLayout.of(lab.registry, network, font.shape).shape,
        output="sigmoid",
        loss=settings.loss,
        initializer=settings.initializer,
        optimizer=settings.optimizer,
        lr=settings.lr,
        batch_size=1,
        shuffle=False,
        epochs=settings.cycles,
        dtype=settings.dtype,
        metrics={"recognised": recognised},
        plugins=[ShowAsPictures(font.shape), *plugins, CountRecognised(settings.stop_at_match)],
        classes=classes,
    )
    outcomes.require_an_epoch(result)
    return result


def full_match_cycle(result: hookprop.Result) -> Any:
    """The first cycle in which a seed recognised every defined pattern, or NaN."""
    return outcomes.first_epoch(result.history["full_match"] == 1)


def unseen_recognised(result: hookprop.Result, font: Font) -> Any:
    patterns = font.random_patterns()
    return result.evaluate(patterns, patterns, {"share": recognised})["share"]
