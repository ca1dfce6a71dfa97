"""One step of backpropagation, with every number written out."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import checks, outcomes, step_tables
from hookprop_scenarios.common.arithmetic import digits, explain_signs
from hookprop_scenarios.common.step_diagram import draw_step
from hookprop_scenarios.common.step_notes import INPUTS, Notes, Step

BOUNDED: dict[str, Any] = {"at_least": -100, "at_most": 100}


@attrs.frozen
class Settings:
    # With these defaults, rounding every line to four decimals gives the run's own digits.
    inputs: tuple[float, ...] = setting((1.0, 2.0), "The pattern: x1 and x2.", **BOUNDED)
    target: float = setting(1.0, "The output that we want for it.", at_least=0, at_most=1)
    h1: tuple[float, ...] = setting((0.5, 0.3, 0.1), "Weights from x1 and x2; bias.", **BOUNDED)
    h2: tuple[float, ...] = setting((0.2, -0.4, 0.8), "Weights from x1 and x2; bias.", **BOUNDED)
    output: tuple[float, ...] = setting((-0.6, 0.7, -0.9), "From h1 and h2; bias.", **BOUNDED)
    lr: float = setting(0.5, "The learning rate: how large a step is.", at_least=0, at_most=1000)
    epochs: int = setting(2, "Steps; the first two are written out.", at_least=1, at_most=10**6)

    def __attrs_post_init__(self) -> None:
        checks.require_one_each(self, "inputs", meanings=INPUTS)
        checks.require_one_each(self, "h1", "h2", "output", meanings=("weight", "weight", "bias"))


def write_out(first: Step, later: list[Step], gap: float) -> list[str | hookprop.Table]:
    findings: list[str | hookprop.Table] = [
        f"The inputs are {outcomes.listed(map(digits, first['inputs']))}, and the target, the "
        f"output that we want, is {digits(first['target'])}. Round each answer to four decimals.",
        step_tables.forward(first, "Step 1, forward"),
        "A neuron's delta is its share of the blame: how fast the loss rises as its sum rises. "
        "Below, a is the neuron's own activation, and a × (1 - a) is the sigmoid's steepness "
        "there. A hidden neuron gets its blame from out, back through the weight between them.",
        step_tables.backward(first),
        "A weight's gradient is the delta of the neuron that it feeds, times the signal that it "
        "carries; for a bias that signal is 1. Its correction has the opposite sign, to make the "
        f"loss fall, and is scaled by the learning rate, here {first['lr']:g}.",
        step_tables.update(first),
        *step_tables.check(first, gap),
    ]
    if later and np.isfinite(later[0]["loss"]):
        findings += [step_tables.forward(later[0], "Step 2, forward with the new weights")]
        findings += [step_tables.describe_change(first, later[0]), step_tables.answers(later[0])]
    return findings


def backprop(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """One step of backpropagation, in arithmetic that you can repeat on paper.

    Two inputs, x1 and x2, feed two hidden neurons, h1 and h2, which feed one output neuron, out.
    Going forward, each neuron adds up weight × signal and its bias, and passes on its activation:
    sigmoid(sum), which is 1 / (1 + e^-sum). The loss is one number for how wrong the output is.
    Backpropagation goes backward to find each weight's gradient: how fast the loss rises as that
    weight rises. Each weight then moves a little the other way. With only one pattern to learn,
    each such step is an epoch.
    """
    layers = np.transpose([settings.h1, settings.h2]), np.transpose([settings.output])
    weights = [layer[:2].tolist() for layer in layers]
    biases = [layer[2].tolist() for layer in layers]
    notes = Notes()
    result = lab.train(
        [settings.inputs],
        [[settings.target]],
        hidden=2,
        activation="sigmoid",
        output="sigmoid",
        loss="squared_error",
        initializer=f"given(weights={weights}, biases={biases})",
        optimizer="sgd",
        lr=settings.lr,
        epochs=settings.epochs,
        batch_size=1,
        dtype="float64",
        plugins=[notes],
        features=INPUTS,
    )
    outcomes.require_an_epoch(result)

    # Every seed starts from the same weights, so the first speaks for all.
    first, *later = ({name: array[0] for name, array in step.items()} for step in notes.steps)
    gaps = step_tables.nudge_gaps(notes.steps[0])
    last_loss = result.evaluate(result.data.x, result.data.y)["loss"]
    findings: list[str | hookprop.Table] = []
    if result.epochs_run[0] and not result.diverged[0]:
        findings += write_out(first, later, gaps[0])
        if result.epochs_run[0] > 2:
            output = digits(result.predict(result.data.x).flat[0])
            findings += [f"After {result.epochs_run[0]:,} steps, the output is {output}."]
    second_loss = notes.steps[1]["loss"] if later else np.full(len(gaps), np.nan)
    return hookprop.Report(
        results={
            "first_loss": notes.steps[0]["loss"],
            "second_loss": second_loss,
            "last_loss": last_loss,
            "nudge_gap": gaps,
        },
        findings=[*findings, *explain_signs(*findings), *outcomes.divergence(result)],
        plots={"step": hookprop.Plot(draw_step, first)},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            backprop,
            settings=Settings,
            order=45,
            question="How does a network know which way to change each weight?",
            to_try={
                "Ask for 0 in place of 1. Work it on paper first: which signs change?": {
                    "target": 0
                },
                "Aim at 0.4 with a huge learning rate. Does the loss still fall?": {
                    "target": 0.4,
                    "lr": 50,
                },
            },
            live_settings={"epochs": 1000},
        )
    ]
