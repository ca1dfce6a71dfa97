"""The perceptron rule moves a line until it parts the cats from the dogs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import checks, neurons, outcomes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

NAMED = {"Maine Coon": (8, 5), "Doberman": (1, 6), "Chihuahua": (2, 5), "Munchkin": (4, 2)}
MORE_CATS, MORE_DOGS = [(5.25, 3.15), (3.87, 1.62), (4.21, 3.94)], [(2.76, 6.66), (3.23, 6.55)]
ANIMALS = np.array([*NAMED.values(), *MORE_CATS, *MORE_DOGS])  # Fur length and height.
IS_CAT = np.array([1, 0, 0, 1, 1, 1, 1, 0, 0], bool)
NAMES: dict[str, Any] = {"features": ("fur length", "height"), "classes": ("dog", "cat")}


@attrs.frozen
class Settings:
    guess: tuple[float, ...] = setting(
        (1, 1, 1), "The bias and two weights that learning starts at."
    )
    picked: tuple[float, ...] = setting((1, 1, -1), "The same three, picked by hand.")
    lr: float = setting(0.1, "The size of a correction.", at_least=0, at_most=1000)
    epochs: int = setting(100, "The most times through the animals.", at_least=1, at_most=1000)

    def __attrs_post_init__(self) -> None:
        checks.require_one_each(self, "guess", "picked", meanings=("bias", "fur", "height"))


class StopWhenRight:
    @hookprop.hookimpl
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics) -> None:
        run.stop(metrics["accuracy"] == 1)


def lines_of(result: hookprop.Result) -> Any:
    """Each seed's (w0, w1, w2)."""
    return np.hstack([result.biases[0], result.weights[0][:, :, 0]])


def scores(lines: Any) -> Any:
    """r = w0 + w1 * fur + w2 * height, for each line and animal."""
    return lines[:, :1] + lines[:, 1:] @ ANIMALS.T


def margins(lines: Any) -> Any:
    """The distance of the worst-placed animal from each line; negative on the wrong side."""
    with np.errstate(all="ignore"):  # With both weights at 0 there is no line.
        distances = scores(lines) / np.hypot(lines[:, 1:2], lines[:, 2:])
    return np.where(IS_CAT, distances, -distances).min(axis=1)


def draw_line(axes: Axes, line: Any, **style: Any) -> None:
    """Where r = 0, which is height = -(w1 * fur + w0) / w2 unless the line is upright."""
    if np.isfinite(line).all() and line[1:].any():
        w0, w1, w2 = line / np.hypot(*line[1:])
        axes.axline((-w0 * w1, -w0 * w2), (-w0 * w1 + w2, -w0 * w2 - w1), **style)


def draw_lines(figure: Figure, guess: Any, picked: Any, trail: Any, learned: Any) -> None:
    figure.set_size_inches(11, 4.6)
    by_hand, moving, found = grid = figure.subplots(1, 3, sharey=True)
    titles = "Weights set by hand", "The first seed's corrections", "Where each seed ends"
    for axes, title in zip(grid, titles, strict=True):
        axes.set(xlim=(-2, 10), ylim=(-2, 10), aspect=1, title=title, xlabel="fur length")
        cats = axes.scatter(*ANIMALS[IS_CAT].T, color="C1", marker="^", zorder=3)
        dogs = axes.scatter(*ANIMALS[~IS_CAT].T, color="C0", zorder=3)
    by_hand.set_ylabel("height")
    draw_line(by_hand, guess, color="0.5", ls="--", label="the guess")
    draw_line(by_hand, picked, color="C4", label="picked by hand")
    changed = np.flatnonzero((trail[1:] != trail[:-1]).any(axis=1))
    shown = changed[:: len(changed) // 60 + 1]
    for line, shade in zip(trail[shown], np.linspace(0.85, 0.35, len(shown)), strict=True):
        draw_line(moving, line, color=str(shade), lw=1)
    draw_line(moving, trail[-1], color="C2", lw=2, label="learned (darker greys came later)")
    for line in learned[:100]:
        draw_line(found, line, color="C2", lw=1, alpha=0.6)
    cats.set_label("cats")
    dogs.set_label("dogs")
    figure.suptitle("The line is where r = 0. A good one has the cats on one side")
    figure.legend(loc="outside lower center", ncols=5)


def cats_and_dogs(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """A perceptron tells cats from dogs by fur length and height, and learns from its mistakes.

    A perceptron is one neuron with a rule for learning. It says "cat" when r = w0 + w1 × fur + w2 ×
    height is 0 or more, so r = 0 is a line between its two answers. Here w0 is the bias, and w1 and
    w2 are the weights. If it takes a cat for a dog, the rule adds lr × 1 to w0, lr × fur to w1 and
    lr × height to w2. If it takes a dog for a cat, the rule subtracts them. The learning rate, lr,
    sets the size of these corrections. The nine animals are made up. Each seed starts at the same
    guess but meets them in its own order, so each stops at its own line.
    """
    runs = {
        name: neurons.try_weights(lab, ANIMALS, IS_CAT, line[1:], line[0], title=name, **NAMES)
        for name, line in (("guess", settings.guess), ("picked", settings.picked))
    }
    trail = neurons.Trail()
    runs["learned"] = result = lab.train(
        ANIMALS,
        IS_CAT,
        **neurons.perceptron(settings.guess[1:], settings.guess[0]),
        lr=settings.lr,
        epochs=settings.epochs,
        plugins=[trail, StopWhenRight()],
        title="the perceptron rule",
        **NAMES,
    )

    lines = {name: lines_of(run) for name, run in runs.items()}
    right = {name: (run.predict(ANIMALS)[..., 0] == IS_CAT).sum(1) for name, run in runs.items()}
    mistakes = np.nansum(1 - result.history["accuracy"], axis=1) * len(ANIMALS)
    is_valid, margin = right["learned"] == len(ANIMALS), margins(lines["learned"])
    rows = [
        (
            name,
            ", ".join(f"{weight:.3g}" for weight in line[0]),
            *(f"{r:.3g}" for r in scores(line[:1])[0, : len(NAMED)]),
            f"{right[name][0]} of {len(ANIMALS)}",
        )
        for name, line in lines.items()
    ]
    kinds = ("cat" if is_cat else "dog" for is_cat in IS_CAT[: len(NAMED)])
    rows[:0] = [
        ("", "really a:", *kinds, ""),
        ("", "fur, height:", *(f"{fur}, {height}" for fur, height in NAMED.values()), ""),
    ]
    caption = "The first seed's r for four of the animals; 0 or more means cat"
    findings: list[str | hookprop.Table] = [
        hookprop.Table(("weights", "w0, w1, w2", *NAMED, "right"), rows, caption),
        f"Starting at the guess, the perceptron rule got all {len(ANIMALS)} animals right in "
        f"{outcomes.how_many(is_valid)}. Mistakes made while learning: "
        f"{hookprop.Spread.of(mistakes).describe(outcomes.COUNT)}.",
    ]
    if (different := len(np.unique(lines["learned"][is_valid].round(9), axis=0))) > 1:
        findings.append(
            f"They found {different} different lines that work, which pass the nearest animal at "
            f"a distance of {outcomes.span(margin[is_valid], '{:.2g}')}. The rule stops at the "
            "first line that works, and does not look for the best."
        )
    shown = lines["guess"][0], lines["picked"][0], trail.points, lines["learned"]
    return hookprop.Report(
        results={"mistakes": mistakes.round(), "margin": margin}
        | {f"{name}_right": count for name, count in right.items()},
        findings=[*findings, *outcomes.divergence(result)],
        plots={"lines": hookprop.Plot(draw_lines, *shown)},
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            cats_and_dogs,
            name="cats-and-dogs",
            settings=Settings,
            seeds=16,
            order=30,
            trainings=3,
            question="How can a neuron find its own weights, just by being told when it is wrong?",
            to_try={
                "Start from a guess that has the cats and dogs the wrong way round. Does it "
                "recover?": {"guess": (0, -1, 1)},
                "Make each correction ten times smaller. How many more mistakes does it take?": {
                    "lr": 0.01
                },
            },
        )
    ]
