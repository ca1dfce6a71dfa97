"""First by heart, and only later by rule: "Grokking modular arithmetic" (Gromov, 2023)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import Spread, setting
from hookprop_plugins.visualizers.curves import draw_band, explain_bands
from hookprop_scenarios.common import outcomes
from hookprop_scenarios.common.histories import in_own_epoch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MASTERED, UNITS_SHOWN = 0.99, 3


@attrs.frozen
class Settings:
    modulus: int = setting(97, "The hours on the clock.", at_least=5, at_most=199)
    share: float = setting(0.4, "The share of all sums to train on.", at_least=0.05, at_most=0.95)
    hidden: int = setting(500, "Hidden units.", at_least=1)
    activation: str = setting("x * x", "Their activation.", names=hookprop.Activation)
    weight_decay: float = setting(1.0, "How hard the weights are pulled toward 0.", at_least=0)
    lr: float = setting(0.01, "The learning rate.", at_least=0)
    epochs: int = setting(90, "Updates, each from all the training sums.", at_least=1)


def make_sums(modulus: int) -> tuple[Any, Any]:
    """Every sum, in a random order. Each of its numbers switches on one input of its own."""
    a, b = np.divmod(np.random.default_rng(0).permutation(modulus**2), modulus)
    one_hot = np.eye(modulus, dtype=np.float32)
    return np.hstack([one_hot[a], one_hot[b]]), one_hot[(a + b) % modulus]


def wave_shares(weights: Any) -> Any:
    """How much of each column of (..., numbers, units) is a wave of 1, 2, ... turns."""
    with np.errstate(all="ignore"):  # A seed may have diverged.
        power = abs(np.fft.rfft(weights.astype(float), axis=-2)[..., 1:, :]) ** 2
        return np.nan_to_num(power / power.sum(axis=-2, keepdims=True))


def when(what: str, epochs: Any) -> str:
    epoch = Spread.of(epochs).describe(outcomes.COUNT)
    return f"The first epoch with over {MASTERED:.0%} of the {what} right: {epoch}."


def verdict(results: dict[str, Any]) -> str:
    unseen_then = results["unseen_when_memorised"]
    if np.isnan(unseen_then).all():
        return "So there is no grokking to see. More epochs, or another lr, may help."
    by_heart = unseen_then < 0.5
    grokked = by_heart & (results["generalised_epoch"] > results["memorised_epoch"])
    score = Spread.of(unseen_then[~np.isnan(unseen_then)]).describe("{:.1%}")
    return (
        f"When the training sums were mastered, the share of unseen ones right was {score}. "
        f"Grokking, from under half then to over {MASTERED:.0%} later, happened in "
        f"{outcomes.how_many(grokked)}."
    )


def draw_accuracy(figure: Figure, result: hookprop.Result) -> None:
    axes = figure.subplots()
    draw_band(axes, 100 * result.history["accuracy"], "training sums")
    draw_band(axes, 100 * result.history["val_accuracy"], "unseen sums", ls="--")
    axes.set(xlabel="epoch", ylabel="% of sums right", ylim=(-3, 103))
    figure.legend(loc="outside right center")
    figure.suptitle("The sums that it trains on, and those that it has never seen")
    explain_bands(figure)


def draw_waves(figure: Figure, weights: Any, seed: int) -> None:
    """`weights` lead from the first number of a sum to the hidden units: (numbers, units)."""
    units = np.argsort(-wave_shares(weights)[:2].max(axis=0))[:UNITS_SHOWN]
    figure.set_size_inches(7, 4.8)
    grid = figure.subplots(len(units), sharex=True, squeeze=False)[:, 0]
    for axes, unit in zip(grid, units, strict=True):
        axes.plot(weights[:, unit], ".-", lw=0.8)
        axes.set_ylabel(f"weight to\nunit {unit}")
    grid[-1].set_xlabel("the first number of the sum")
    figure.suptitle(f"The units whose weights are most like a slow wave (seed {seed})")


def grokking(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """A network learns its sums by heart, and only later finds the rule for all the others.

    The task is adding on a clock of 97 hours, where 90 + 10 = 3. The network is shown some of the
    sums, and tested on the rest. Each number has an input of its own, so nothing tells it that 5 is
    next to 6. It soon knows the training sums, while it fails on the others. If training goes on,
    it starts to get those right too: this is called grokking. The network is Gromov's (2023), with
    one hidden layer whose units square their sums. Its weights turn into waves around the clock,
    and with waves it can add any two numbers. Each epoch is one step, which also pulls them a
    little toward 0.
    """
    x, y = make_sums(settings.modulus)
    seen = int(settings.share * len(x))
    result = lab.train(
        x[:seen],
        y[:seen],
        validation=(x[seen:], y[seen:]),
        hidden=settings.hidden,
        activation=settings.activation,
        bias=False,
        output="identity",
        loss="mse",
        optimizer=f"adamw(weight_decay={settings.weight_decay})",
        lr=settings.lr,
        batch_size=None,
        epochs=settings.epochs,
    )
    outcomes.require_an_epoch(result)

    unseen = result.history["val_accuracy"]
    memorised = outcomes.first_epoch(result.history["accuracy"] > MASTERED)
    weights = result.weights[0][:, : settings.modulus]
    results = {
        "test_accuracy": outcomes.accuracy(result, x[seen:], y[seen:]),
        "memorised_epoch": memorised,
        "generalised_epoch": outcomes.first_epoch(unseen > MASTERED),
        "unseen_when_memorised": in_own_epoch(unseen, memorised),
        "wave_share": wave_shares(weights).max(axis=1).mean(axis=1),
    }
    noise = np.random.default_rng(0).normal(size=(settings.modulus, 1000))
    findings: list[Any] = [
        when(f"{seen:,} training sums", memorised),
        when(f"{len(x) - seen:,} unseen sums", results["generalised_epoch"]),
        verdict(results),
        f"Unseen sums right at the end: {Spread.of(results['test_accuracy']).describe('{:.1%}')}.",
        "How much are a hidden unit's weights like one smooth wave around the clock? A pure wave "
        f"scores 100%, and random weights {wave_shares(noise).max(axis=0).mean():.0%}. The "
        f"median seed's units average {outcomes.median(results['wave_share'], '{:.0%}')}.",
        *outcomes.divergence(result),
    ]
    plots: dict[str, Any] = {"accuracy": hookprop.Plot(draw_accuracy, result)}
    if not result.diverged[0]:
        plots["waves"] = hookprop.Plot(draw_waves, weights[0], lab.seeds[0])
    return hookprop.Report(results=results, findings=findings, plots=plots, result=result)


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            grokking,
            question="Once a network has all its examples right, is there anything left to learn?",
            to_try={
                "Show it half as many sums. Does it still find the rule?": {"share": 0.2},
                "Stop pulling the weights toward 0. Does grokking need that?": {"weight_decay": 0},
            },
            settings=Settings,
            seeds=4,
            order=190,
        )
    ]
