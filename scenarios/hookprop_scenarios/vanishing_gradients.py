"""What many layers do to the signal on its way up, and to the gradient on its way down."""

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

INPUTS, CLASSES, MOST_CHOICES = 32, 4, 8
FAR = 100  # A gradient that changes by more than this factor has vanished or exploded.
RAISED = str.maketrans("-.0123456789", "⁻·⁰¹²³⁴⁵⁶⁷⁸⁹")


@attrs.frozen
class Settings:
    activation: tuple[str, ...] = setting(
        ("sigmoid", "tanh", "relu"), "The activations to try.", names=hookprop.Activation
    )
    initializer: tuple[str, ...] = setting(
        ("normal(std=1)", "glorot_normal", "he_normal"),
        "The initializers to try with each.",
        names=hookprop.Initializer,
    )
    depth: int = setting(20, "Hidden layers.", at_least=2, at_most=200)
    width: int = setting(32, "Units in each.", at_least=1, at_most=4096)
    lr: float = setting(0.02, "The learning rate.", at_least=0)
    epochs: int = setting(10, "Times to go through the rows.", at_least=1, at_most=10_000)

    def __attrs_post_init__(self) -> None:
        checks.require_some(self, "activation", "initializer", most=MOST_CHOICES)


class FirstStep:
    """Measures each hidden layer on the first batch. Both sizes are (seeds, layers)."""

    sizes: dict[str, Any]

    def first_epoch(self, epochs: int) -> list[int]:
        return [1]

    @hookprop.hookimpl(at="first_epoch")
    def post_forward(self, run: hookprop.Run, activations: list[Any]) -> None:
        if run.step == 1:  # How much a unit's output varies from one row to another.
            with np.errstate(all="ignore"):
                spreads = [layer.std(axis=1, dtype=float).mean(axis=1) for layer in activations]
            run.state(self)["signal"] = np.transpose(spreads[:-1])

    @hookprop.hookimpl(at="first_epoch")
    def post_backprop(self, run: hookprop.Run, gradients: hookprop.Gradients) -> None:
        if run.step == 1:  # A bias's gradient is the error that reaches its unit.
            errors = [abs(layer).mean(axis=1, dtype=float) for layer in gradients.biases]
            run.state(self)["gradient"] = np.transpose(errors[:-1])

    @hookprop.hookimpl
    def run_end(self, run: hookprop.Run) -> None:
        self.sizes = run.state(self)


@attrs.frozen(eq=False)
class Stack:
    activation: str
    initializer: str
    sizes: dict[str, Any]
    accuracy: Any
    diverged: Any

    @property
    def ratio(self) -> Any:
        """The first hidden layer's gradient over the last one's."""
        with np.errstate(all="ignore"):
            return self.sizes["gradient"][:, 0] / self.sizes["gradient"][:, -1]

    @property
    def fate(self) -> str:
        ratio = hookprop.Spread.of(self.ratio).median
        if not np.isfinite(ratio):
            return "is lost"  # To an overflow, or to a last layer with no gradient.
        return "vanishes" if ratio < 1 / FAR else "explodes" if ratio > FAR else "survives"


def describe(stacks: list[Stack], depth: int) -> list[str | hookprop.Table]:
    header = "activation", "initializer", "multiplied by", "the gradient", "accuracy after training"
    rows = []
    for stack in stacks:
        score = outcomes.median(stack.accuracy, "{:.0%}")
        if stack.diverged.any():
            score += f", diverged in {outcomes.how_many(stack.diverged)}"
        middle = hookprop.Spread.of(stack.ratio).median
        ratio = outcomes.decimal(middle) if np.isfinite(middle) else "-"
        rows.append((stack.activation, stack.initializer, ratio, stack.fate, score))
    caption = "What the way back through the layers does to a gradient, in the median seed"
    findings = []
    for fate in dict.fromkeys(stack.fate for stack in stacks):
        scores = [hookprop.Spread.of(s.accuracy).median for s in stacks if s.fate == fate]
        span = outcomes.span(scores, "{:.0%}")
        findings.append(
            f"The gradient {fate} in {len(scores)} of {len(stacks)} combinations, with an "
            f"accuracy of {span}."
        )
    terms = (
        f"To survive is to shrink or grow by less than {FAR} times over the {depth} layers. "
        "Accuracy is the share of right answers on unseen synthetic rows, where guessing scores "
        f"{1 / CLASSES:.0%}."
    )
    if any(stack.diverged.any() for stack in stacks):
        terms += f" A seed that diverged ({outcomes.DIVERGED}) scores 0."
    return [hookprop.Table(header, rows, caption), terms, " ".join(findings)]


def draw_layers(figure: Figure, stacks: list[Stack]) -> None:
    columns = list(dict.fromkeys(stack.activation for stack in stacks))
    figure.set_size_inches(3 * len(columns) + 3.4, 5.8)
    grid = figure.subplots(2, len(columns), sharex=True, sharey="row", squeeze=False)
    for stack in stacks:
        top, bottom = grid[:, columns.index(stack.activation)]
        for axes, name in ((top, "signal"), (bottom, "gradient")):
            with np.errstate(all="ignore"):
                powers = np.log10(stack.sizes[name])
            powers[np.isnan(powers)] = np.inf  # An overflow.
            label = stack.initializer if axes is grid[0, 0] else None
            draw_band(axes, powers, label, np.arange(powers.shape[1]))
            axes.locator_params(integer=True)
            axes.yaxis.set_major_formatter(lambda power, _: "10" + f"{power:g}".translate(RAISED))
        top.set_title(stack.activation)
        bottom.set_xlabel("hidden layer, counted from 0")
    grid[0, 0].set_ylabel("signal (travels right):\nhow much a unit's value varies")
    grid[1, 0].set_ylabel("size of the gradient\n(travels left)")
    figure.legend(loc="outside right center", title="initializer")
    figure.suptitle("Each layer before any learning. A level line is healthy")
    limits = "A signal below 10⁻⁷ may be rounding. A gap is a zero or an overflow."
    explain_bands(figure, limits)


def vanishing_gradients(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """In a deep stack the gradient vanishes or explodes, unless the weights suit the activation.

    A weight's gradient says how the error changes with it, and so how far training moves it. It is
    worked out backward from the output, and on the way every layer multiplies it by its weights and
    by the slope of its activation, the curve that each unit applies to its sum. Twenty such factors
    make a tiny or a huge number unless each is close to 1. The curves sigmoid and tanh are
    S-shaped, with slopes of at most 0.25 and 1, and relu (ReLU) turns a negative sum into 0. The
    initializer draws the first weights: normal(std=1) at a size of about 1, and glorot_normal and
    he_normal smaller, to suit the width of the layer.
    """
    random = np.random.default_rng(0)
    y = np.eye(CLASSES)[random.integers(CLASSES, size=2048)]
    x = random.normal(4 * y @ np.eye(CLASSES, INPUTS))  # Synthetic: a cloud for each class.
    stacks = []
    for activation, initializer in itertools.product(settings.activation, settings.initializer):
        probe = FirstStep()
        with outcomes.expecting_divergence():
            result = lab.train(
                x[:1024],
                y[:1024],
                hidden=[settings.width] * settings.depth,
                activation=activation,
                initializer=initializer,
                optimizer="sgd",
                lr=settings.lr,
                epochs=settings.epochs,
                plugins=[probe],
                title=f"{activation}, {initializer}",
            )
        outcomes.require_an_epoch(result)
        accuracy = outcomes.accuracy(result, x[1024:], y[1024:])
        names = result.options["activation"][0], result.options["initializer"]
        stacks.append(Stack(*names, probe.sizes, accuracy, result.diverged))

    results = {"accuracy": stacks[-1].accuracy, "gradient_ratio": stacks[-1].ratio}
    for stack in stacks:
        name = f"{stack.activation} {stack.initializer}"
        results |= {f"accuracy {name}": stack.accuracy, f"gradient_ratio {name}": stack.ratio}
    return hookprop.Report(
        results=results,
        findings=describe(stacks, settings.depth),
        plots={"layers": hookprop.Plot(draw_layers, stacks)},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            vanishing_gradients,
            name="vanishing-gradients",
            settings=Settings,
            seeds=8,
            order=150,
            trainings=lambda settings: len(settings.activation) * len(settings.initializer),
            question="Why is a network with many layers so hard to train?",
            to_try={
                "Use only 3 layers. Does the choice still matter as much?": {"depth": 3},
                "Try selu, a curve designed to keep the signal steady from layer to layer.": {
                    "activation": "selu"
                },
            },
        )
    ]
