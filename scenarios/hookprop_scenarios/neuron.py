"""One sigmoid neuron, and what its weight and its bias do to its curve."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import outcomes
from hookprop_scenarios.common.arithmetic import Written, digits, explain_signs

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INPUTS, LINE = np.arange(-3.0, 4.0), np.linspace(-4, 4, 201)
TARGETS = INPUTS >= -1
# What is moved, and how: a factor for the weight, and an amount to add to the bias.
MOVES: dict[str, dict[str, tuple[float, float]]] = {
    "weight": {"double the weight": (2, 0), "halve the weight": (0.5, 0), "flip its sign": (-1, 0)},
    "bias": {"add 4 to the bias": (1, 4), "take 4 from the bias": (1, -4)},
}


@attrs.frozen
class Settings:
    weight: float = setting(2.0, "What the input is multiplied by.", at_least=-100, at_most=100)
    bias: float = setting(-1.0, "What is then added.", at_least=-100, at_most=100)
    lr: float = setting(
        0.0, "The learning rate. At 0, nothing is learned.", at_least=0, at_most=100
    )
    epochs: int = setting(200, "Times to go through the seven inputs.", at_least=1, at_most=10**6)


def weight_and_bias(networks: hookprop.Networks) -> tuple[float, float]:
    """Every seed starts from the same two numbers, so the first speaks for all."""
    return float(networks.weights[0][0, 0, 0]), float(networks.biases[0][0, 0])


def moved(result: hookprop.Result, factor: float, amount: float) -> hookprop.Networks:
    networks = result.copy([0])
    networks.weights[0] *= factor
    networks.biases[0] += amount
    return networks


def worked(result: hookprop.Result) -> hookprop.Table:
    weight, bias = map(Written.number, weight_and_bias(result))
    (sums,), (outputs,) = result.signals(INPUTS)
    rows = [
        (
            digits(x),
            (weight * Written.number(x) + bias).equals(total),
            Written.number(total).sigmoid().equals(output),
        )
        for x, total, output in zip(INPUTS, sums[0, :, 0], outputs[0, :, 0], strict=True)
    ]
    return hookprop.Table(("input", "sum: weight × input + bias", "output"), rows, "Seven inputs")


def describe_curve(networks: hookprop.Networks) -> tuple[str, ...]:
    """The sigmoid is 0.5 where the sum is 0, and its slope there is a quarter."""
    weight, bias = weight_and_bias(networks)
    if not weight:
        return digits(weight), digits(bias), "is flat", "-", "0"
    direction = "rises" if weight > 0 else "falls"
    return digits(weight), digits(bias), direction, digits(-bias / weight), digits(weight / 4)


def draw_curves(figure: Figure, curve: Any, label: str, others: dict[str, dict[str, Any]]) -> None:
    figure.set_size_inches(10, 4.6)
    titles = "The weight sets the steepness and the direction", "The bias slides the curve sideways"
    panels = figure.subplots(1, 2, sharey=True)
    for axes, title, curves in zip(panels, titles, others.values(), strict=True):
        axes.axhline(0.5, color="0.8", lw=1)
        axes.plot(LINE, curve, color="black", lw=2.5, label=label, zorder=3)
        for name, each in curves.items():
            axes.plot(LINE, each, label=name)
        axes.set(xlabel="input", title=title, ylim=(-0.03, 1.03))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=2)
    panels[0].set_ylabel("the neuron's output")


def neuron(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """A weight, a bias and the sigmoid: what each does to a neuron's answer.

    This neuron has one input. It multiplies the input by its weight and adds its bias, which is
    the straight line of school algebra. It then bends that sum with the sigmoid, 1 / (1 + e^-sum),
    where e is about 2.718. The sigmoid turns a very negative sum into nearly 0, a sum of 0 into
    0.5, and a very positive sum into nearly 1. So the output is a smooth "no, maybe, yes". All
    that a neuron can learn is a better weight and a better bias.
    """
    result = lab.train(
        INPUTS,
        TARGETS,
        hidden=[],
        output="sigmoid",
        loss="squared_error",
        initializer=f"given(weights=[{settings.weight}], biases=[[{settings.bias}]])",
        optimizer="sgd",
        lr=settings.lr,
        epochs=settings.epochs,
        batch_size=None,
        dtype="float64",
        features=["input"],
        classes=["no", "yes"],
    )
    weight, bias = weight_and_bias(result)
    described, curves = [("as it is", *describe_curve(result))], dict[str, dict[str, Any]]()
    for part, moves in MOVES.items():
        for name, move in moves.items():
            networks = moved(result, *move)
            described.append((name, *describe_curve(networks)))
            curves.setdefault(part, {})[name] = networks.predict(LINE)[0, :, 0]

    label = f"weight {digits(weight)}, bias {digits(bias)}"
    goal = "the targets, the outputs that we want: 1 for inputs of -1 or more, and 0 for the rest"
    if (weight, bias) != (settings.weight, settings.bias):
        learning = (
            f"This is the neuron after {result.epochs_run[0]:,} epochs (rounds of all seven "
            f"inputs) of learning. Each moved the weight and the bias a little, to approach {goal}."
        )
    elif settings.lr:
        learning = "The weight and the bias did not move, so nothing was learned."
    else:
        learning = (
            "The learning rate is 0, so nothing was learned. Above 0, the neuron would move its "
            f"own weight and bias to approach {goal}."
        )
    header = "change", "weight", "bias", "the curve", "is 0.5 at input", "slope there"
    findings: list[str | hookprop.Table] = [
        worked(result),
        hookprop.Table(header, described, "Moving one number at a time"),
        "The output is 0.5 where the sum is 0, at the input -bias / weight. The slope there is "
        "weight / 4. So the bias slides the curve without changing its shape, and only the weight "
        "can make it steeper or turn it round."
        if weight
        else "With a weight of 0, the input does not count. The bias alone sets the output.",
        learning,
    ]
    if result.diverged[0]:
        findings = []
    return hookprop.Report(
        results={"weight": result.weights[0][:, 0, 0], "bias": result.biases[0][:, 0]},
        findings=[*findings, *explain_signs(*findings), *outcomes.divergence(result)],
        plots={"curves": hookprop.Plot(draw_curves, result.predict(LINE)[0, :, 0], label, curves)},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            neuron,
            settings=Settings,
            order=15,
            question="What do a neuron's weight and its bias each do?",
            to_try={
                "Make the weight and the bias ten times as large. What is left of 'maybe'?": {
                    "weight": 20,
                    "bias": -10,
                },
                "Let it learn. Where does it put the middle of its curve?": {"lr": 10},
            },
            live_settings={"lr": 1.0},
        )
    ]
