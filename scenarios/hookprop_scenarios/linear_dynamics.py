"""A network simple enough to have exact learning curves."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_plugins.visualizers.curves import draw_band, explain_bands
from hookprop_scenarios.common import checks, outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNITS = 8  # Inputs, hidden units and outputs alike.
CLOSE = 0.03  # A gap from the theory, as a share of the mode's strength, that counts as a match.


@attrs.frozen
class Settings:
    strengths: tuple[float, ...] = setting(
        (5, 2, 0.8), "Of the task's modes (singular values).", above=0
    )
    u0: float = setting(0.001, "Each mode's strength in the network at first.", above=0)
    start: str = setting(
        "balanced",
        "The theory's start, or random weights as small.",
        choices=("balanced", "random"),
    )
    activation: str = setting("identity", "The hidden activation.", names=hookprop.Activation)
    lr: float = setting(0.002, "The learning rate.", at_least=0, at_most=1000)
    epochs: int = setting(4000, "Steps, each of them one epoch.", at_least=1, at_most=10**6)

    def __attrs_post_init__(self) -> None:
        checks.require_some(self, "strengths", most=UNITS)
        if self.u0 >= min(self.strengths) / 10:
            raise hookprop.HookpropError(f"Give strengths of more than ten times u0 ({self.u0:g}).")


def exact(strength: float, u0: float, time: Any) -> Any:
    """u(t) of Saxe, McClelland and Ganguli (2013), where time is steps × learning rate."""
    return strength / (1 + (strength / u0 - 1) * np.exp(-2 * strength * time))


@attrs.define(eq=False)
class RecordModes:
    """A mode's strength is how far its direction of input moves its direction of output."""

    probes: Any  # (seeds, modes, rows * outputs)

    @hookprop.hookimpl
    def epoch_end(self, metrics: hookprop.Metrics, outputs: Any) -> None:
        strengths = np.einsum("smk,sk->ms", self.probes, outputs.reshape(len(outputs), -1))
        for mode, values in enumerate(strengths, 1):
            metrics[f"mode_{mode}"] = values


def draw_modes(
    figure: Figure, strengths: list[float], measured: Any, theory: Any, loss: Any
) -> None:
    figure.set_size_inches(10, 4.2)
    modes, losses = figure.subplots(1, 2, sharex=True)
    steps = np.arange(loss.shape[1])[:: loss.shape[1] // 500 + 1]
    for strength, curves, predicted in zip(strengths, measured, theory, strict=True):
        draw_band(modes, curves[:, steps], f"mode of strength {strength:g}", steps, lw=3)
        (dashes,) = modes.plot(steps, predicted[0, steps], "k--", lw=1)
    dashes.set_label("exact curves")
    modes.set(
        xlabel="step (epoch)", ylabel="strength in the network", title="Each mode of the task"
    )
    modes.set_ylim(-0.05 * strengths[0], 1.1 * strengths[0])
    draw_band(losses, np.where(loss < 1e12, loss, np.nan)[:, steps], x=steps, color="0.3")
    losses.set(
        xlabel="step (epoch)",
        ylabel="loss (the error)",
        ylim=(0, None),
        title="The error that is left",
    )
    figure.legend(loc="outside upper center", ncols=5)
    explain_bands(figure)


def linear_dynamics(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """A linear network learns in stages, strongest rule first, along curves known exactly.

    A linear network only multiplies and adds. Its task splits into modes: separate rules, each
    saying that one pattern of inputs should give one pattern of outputs, times a number, the mode's
    strength. With a hidden layer, the network's own strength for a mode is the product of two
    weights, and each grows in proportion to the other. So it waits while both are small, rises
    suddenly, and settles. Saxe, McClelland and Ganguli (2013) found the exact curve. Each step of
    training is an epoch: it uses all the rows. Each seed has its own synthetic task, with the same
    strengths.
    """
    strengths = sorted(settings.strengths, reverse=True)
    inward, between, outward = (
        np.linalg.qr(lab.random(name).normal((UNITS, UNITS))).Q[..., : len(strengths)]
        for name in ("inputs", "hidden", "outputs")
    )
    # Whitened inputs. Each comes with its negative, which keeps the biases at 0.
    x = np.sqrt(UNITS) * np.vstack([np.eye(UNITS), -np.eye(UNITS)])
    y = x @ (inward * strengths) @ outward.mT

    def start(layer: hookprop.LayerInfo, random: hookprop.Random) -> Any:
        if settings.start == "random":
            return random.normal(layer.shape, std=np.sqrt(settings.u0 / UNITS))
        weights = between @ outward.mT if layer.index else inward @ between.mT
        return np.sqrt(settings.u0) * weights[layer.population]

    probes = np.einsum("srm,som->smro", x @ inward, outward) / len(x)
    result = lab.train(
        x,
        y,
        hidden=UNITS,
        activation=settings.activation,
        output="identity",
        loss="squared_error",
        initializer=start,
        optimizer="sgd",
        lr=settings.lr,
        batch_size=None,
        epochs=settings.epochs,
        dtype="float64",
        plugins=[RecordModes(probes.reshape(*probes.shape[:2], -1))],
    )

    outcomes.require_an_epoch(result)
    loss = result.history["loss"]
    # An epoch's outputs come before its update, so the first are those of step 0.
    time = np.outer(np.broadcast_to(result.options["lr"], len(loss)), np.arange(loss.shape[1]))
    measured = [result.history[f"mode_{mode + 1}"] for mode in range(len(strengths))]
    theory = [exact(strength, settings.u0, time) for strength in strengths]

    def reaching(share: float, curves: list[Any]) -> list[Any]:
        pairs = zip(curves, strengths, strict=True)
        return [outcomes.first_epoch(curve >= share * strength) - 1 for curve, strength in pairs]

    gaps = [
        np.fmax.reduce(abs(u - t), axis=1) / s
        for u, t, s in zip(measured, theory, strengths, strict=True)
    ]
    gap = np.where(result.diverged, np.nan, np.max(gaps, axis=0))
    # A mode that shoots past its strength on the way to infinity has not been learned.
    halfway, nearly = (
        np.where(result.diverged, np.nan, reaching(share, measured)) for share in (0.5, 0.9)
    )
    is_staged = np.isfinite(nearly).all(axis=0)
    for stronger, weaker in itertools.pairwise(range(len(strengths))):
        is_staged &= nearly[stronger] < halfway[weaker]
    rows = [
        (f"{strength:g}", *(outcomes.median(steps, outcomes.COUNT) for steps in pair))
        for strength, *pair in zip(strengths, halfway, reaching(0.5, theory), strict=True)
    ]
    follows = "follows" if hookprop.Spread.of(gap).median < CLOSE else "departs from"
    return hookprop.Report(
        results={"gap_from_theory": gap, "in_stages": is_staged}
        | {f"mode_{mode}_halfway": steps for mode, steps in enumerate(halfway, 1)},
        findings=[
            hookprop.Table(
                ("strength", "median seed", "theory"),
                rows,
                "Steps until a mode has half its strength",
            ),
            f"In {outcomes.how_many(is_staged)}, every mode was learned in a stage of its own: "
            "90% done before the next weaker one was halfway.",
            f"The network {follows} the exact curves. Its largest gap from them, as a share of a "
            f"mode's strength: {hookprop.Spread.of(gap).describe('{:.1%}', 'undefined')}. The "
            "theory assumes tiny steps, no bend in the units, and a start at which both layers "
            "hold the same small amount of each mode.",
            *outcomes.divergence(result),
        ],
        plots={"modes": hookprop.Plot(draw_modes, strengths, measured, theory, loss)},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            linear_dynamics,
            name="linear-dynamics",
            settings=Settings,
            seeds=16,
            order=160,
            question="Why does learning stall, and then suddenly leap ahead?",
            to_try={
                "Start from small random weights, not the ones that the theory assumes. "
                "Are there still stages?": {"start": "random"},
                "Make the three modes almost equally strong. What becomes of the stages?": {
                    "strengths": (2.2, 2, 1.8)
                },
            },
        )
    ]
