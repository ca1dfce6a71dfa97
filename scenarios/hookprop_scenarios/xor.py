"""Backpropagation on XOR: a published run, and how often other starts get stuck."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CASES, TARGETS = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
# The start in the PDP handbook of McClelland and Rumelhart. A column of weights is one unit's.
HANDBOOK = (
    "given(weights=[[[0.432171, -0.038413], [0.448781, 0.036489]], [[0.272080], [0.081714]]], "
    "biases=[[-0.27659, -0.40250], [0.27930]])"
)
HANDBOOK_PASSES = 289
MOST_CURVES, MOST_POINTS = 60, 1000  # In the figure.
TO_TOTAL = 2 * len(CASES)  # The loss is halved and averaged; the handbook's error is a plain sum.


@attrs.frozen
class Settings:
    hidden: int = setting(2, "Hidden units in the random starts.", at_least=1, at_most=1000)
    activation: str = setting("sigmoid", "The hidden activation.", names=hookprop.Activation)
    initializer: str = setting(
        "uniform(limit=0.5)", "The random starts' weights.", names=hookprop.Initializer
    )
    optimizer: str = setting("sgd(momentum=0.9)", "The update rule.", names=hookprop.Optimizer)
    lr: float = setting(2.0, "The learning rate; 2 is 0.5 on the summed error.", at_least=0)
    criterion: float = setting(0.04, "The total squared error that counts as solved.", above=0)
    passes: int = setting(3000, "The most passes (epochs) to train for.", at_least=1, at_most=10**6)


@attrs.define(eq=False)
class StopWhenSolved:
    criterion: float

    @hookprop.hookimpl
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics) -> None:
        run.stop(TO_TOTAL * metrics["loss"] < self.criterion)


def draw_passes(figure: Figure, handbook: Any, errors: Any, passes: Any, criterion: float) -> None:
    figure.set_size_inches(10, 4.2)
    curves, share = figure.subplots(1, 2, sharex=True)
    every_pass = np.arange(1, errors.shape[1] + 1)
    spaced = np.geomspace(1, len(every_pass), MOST_POINTS).round().astype(int)
    ends = every_pass[np.isin(every_pass, passes[:MOST_CURVES])]
    some = np.union1d(spaced, ends)
    others = curves.plot(some, errors.T[some - 1], color="C0", lw=0.6, alpha=0.4)
    others[0].set_label(f"{len(errors)} of the random starts")
    curves.plot(np.arange(1, len(handbook) + 1), handbook, "C1", lw=2, label="the handbook's start")
    curves.axhline(criterion, color="black", ls=":", lw=1, label="solved")
    curves.set(xscale="log", xlabel="pass (epoch)", ylabel="total squared error", ylim=(0, None))
    curves.set_title("The error on each pass")
    curves.legend(loc="lower left", bbox_to_anchor=(0, 0.05))
    share.step(every_pass, 100 - outcomes.percent_reached(passes, every_pass), where="post")
    share.set(
        xlabel="pass (epoch)", ylabel="% of random starts", ylim=(0, 102), title="Not yet solved"
    )


def xor(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """Repeat a textbook's run on XOR exactly, then count the random starts that get stuck.

    XOR is 1 if exactly one of two inputs is 1. Backpropagation works out which way to nudge each
    weight so that the error falls. Here that is the total of (output - right answer)² over the four
    cases, and the weights are nudged once in each pass, which is the same as an epoch. We first
    repeat a run from McClelland and Rumelhart's handbook of parallel distributed processing (PDP),
    and then start from random weights. Two hidden units are just enough, but the nudges only go
    downhill, and from some starts that leads to a flat place where two cases are confused.
    """

    def learn(title: str, hidden: int, initializer: str) -> hookprop.Result:
        result = lab.train(
            CASES,
            TARGETS,
            hidden=hidden,
            activation=settings.activation,
            output="sigmoid",
            loss="squared_error",
            initializer=initializer,
            optimizer=settings.optimizer,
            lr=settings.lr,
            batch_size=None,
            epochs=settings.passes,
            dtype="float64",
            plugins=[StopWhenSolved(settings.criterion)],
            title=title,
            features=("first input", "second input"),
            classes=("XOR is 0", "XOR is 1"),
        )
        outcomes.require_an_epoch(result)
        return result

    handbook = TO_TOTAL * learn("the handbook's start", 2, HANDBOOK).history["loss"]
    result = learn("random starts", settings.hidden, settings.initializer)
    losses = result.history["loss"]
    handbook_passes = outcomes.first_epoch(handbook < settings.criterion)
    passes = outcomes.first_epoch(losses < settings.criterion / TO_TOTAL)
    is_stuck = np.isnan(passes)
    last_error = TO_TOTAL * result.evaluate(CASES, TARGETS)["loss"]

    ending = (
        f"first falls below {settings.criterion:g} on pass {handbook_passes[0]:,.0f}"
        if np.isfinite(handbook_passes[0])
        else f"never falls below {settings.criterion:g}"
    )
    needed = hookprop.Spread.of(passes).describe(outcomes.COUNT, "not solved")
    findings = [
        f"From the handbook's weights, the total squared error is {handbook[0, 0]:.5f} on pass 1 "
        f"and {ending}. The book's run, with the default settings, takes {HANDBOOK_PASSES}.",
        f"Passes needed from a random start: {needed}. "
        + (
            f"Stuck, which here means unsolved by pass {losses.shape[1]:,}: "
            f"{outcomes.how_many(is_stuck)}, or {is_stuck.mean():.1%}."
            if is_stuck.any()
            else "No seed got stuck."
        ),
    ]
    if (is_left := is_stuck & ~result.diverged).any():
        typical = outcomes.median(last_error[is_left], "{:.2f}")
        findings.append(
            f"The stuck seeds' median error is {typical}. For comparison, answering 0.5 to two of "
            "the cases costs 0.5, and to all four costs 1."
        )
    shown = handbook[0], TO_TOTAL * losses[:MOST_CURVES], passes, settings.criterion
    return hookprop.Report(
        results={
            "passes": passes,
            "stuck": is_stuck,
            "last_error": last_error,
            "handbook_passes": handbook_passes,
            "handbook_first_error": handbook[:, 0],
        },
        findings=[*findings, *outcomes.divergence(result)],
        plots={
            "passes": hookprop.Plot(draw_passes, *shown),
            "decision-boundary": hookprop.Plot(
                "decision_boundary", result, title="One random start's answer for any two inputs"
            ),
        },
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            xor,
            settings=Settings,
            seeds=1000,
            order=50,
            live_seeds=100,
            trainings=2,
            question="Does backpropagation always find the answer, if there is one?",
            to_try={
                "Give the random starts two spare hidden units. How many get stuck now?": {
                    "hidden": 4
                },
                "Take away the momentum, which carries 90% of each nudge over into the next. How "
                "much longer does it take?": {"optimizer": "sgd", "passes": 10000},
            },
        )
    ]
