"""Three ways down the same loss surface."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import neurons, outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ROWS, START = 64, (2, -2)  # The start is a bias and a weight.
NEAR = 0.1  # How far above the lowest loss still counts as the bottom.


@attrs.frozen
class Settings:
    batch_size: int = setting(8, "Rows in a mini-batch.", at_least=2, at_most=ROWS - 1)
    optimizer: str = setting("sgd", "The update rule.", names=hookprop.Optimizer)
    lr: float = setting(0.05, "The learning rate of all three.", at_least=0)
    epochs: int = setting(100, f"Times to go through the {ROWS} rows.", at_least=1, at_most=1000)


def noisy_line() -> tuple[Any, Any]:
    """Synthetic points near y = 2x - 1. With x off centre, the surface is a slanting valley."""
    random = np.random.default_rng(0)
    x = random.normal(1, 1, ROWS)
    return x, 2 * x - 1 + random.normal(0, 0.7, ROWS)


def losses_at(points: Any, x: Any, y: Any) -> Any:
    """The mean squared error over all rows, for each (bias, weight)."""
    with np.errstate(all="ignore"):  # A diverging path overflows.
        return np.mean((points[..., :1] + points[..., 1:] * x - y) ** 2, axis=-1)


class LossOnAllRows:
    """The usual `loss` is measured while the weights move. This is with an epoch's last ones."""

    @hookprop.hookimpl
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics) -> None:
        points = np.hstack([run.biases[0], run.weights[0][:, 0]])
        metrics["loss_on_all_rows"] = losses_at(
            points, run.given_data.x[:, 0], run.given_data.y[:, 0]
        )


def draw_descents(figure: Figure, paths: dict[str, tuple[int, Any]], best: Any) -> None:
    """`paths` holds each method's batch size and the points that it visited."""
    figure.set_size_inches(10.5, 4.6)
    surface, work = figure.subplots(1, 2)
    x, y = noisy_line()
    biases, weights = np.meshgrid(np.linspace(-3, 3, 80), np.linspace(-2.5, 3.5, 80))
    heights = losses_at(np.stack([biases, weights], axis=-1), x, y)
    surface.contour(weights, biases, heights, np.geomspace(0.6, 60, 12), colors="0.8", zorder=0)
    surface.set(xlim=(-2.5, 3.5), ylim=(-3, 3), xlabel="weight", ylabel="bias")
    for place, (name, (batch_size, points)) in enumerate(paths.items()):
        style: dict[str, Any] = {"lw": 1.8 / (1 + place), "zorder": 5 - place}
        losses = losses_at(points, x, y)
        is_shown = losses < 1e12
        updates = np.arange(len(points))
        epochs, batches = np.divmod(updates, -(-ROWS // batch_size))
        surface.plot(*points[is_shown].T[::-1], ".-", ms=2 * style["lw"], label=name, **style)
        work.plot((epochs * ROWS + batches * batch_size)[is_shown], losses[is_shown], **style)
    surface.plot(*best[::-1], "k*", ms=10, zorder=6, label="lowest loss")
    surface.set_title("Paths down the loss (grey rings join equal losses)")
    work.axhline(losses_at(best, x, y), color="black", ls=":", lw=1)
    work.set_xscale("symlog", linthresh=1, linscale=0.3)
    work.set(yscale="log", xlabel="work: rows used so far", ylabel=f"loss on all {ROWS} rows")
    work.set(xlim=(0, None), title="Loss against work")
    figure.legend(loc="outside lower center", ncols=4, title="The first seed")


def gradient_descent(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """Fit a line by full-batch, mini-batch and stochastic descent, and compare the work.

    We fit y = weight × x + bias to 64 synthetic points, or rows. The loss is the average of
    (prediction - y)² over those same rows. Picture it as a valley with a height for each weight and
    bias. The gradient is its slope, and each step goes downhill by the slope times the learning
    rate, lr. The full batch reads every row to take one exact step. Stochastic (random) descent
    takes a rough step after each row, so it arrives sooner and then cannot stand still. A
    mini-batch of a few rows lies between them. An epoch is one round of all the rows.
    """
    x, y = noisy_line()
    best = np.polyfit(x, y, 1)[::-1]
    lowest = losses_at(best, x, y)
    sizes = {"full batch": ROWS, "mini-batch": settings.batch_size, "stochastic": 1}
    runs, paths, work, excess = {}, {}, {}, {}
    for name, batch_size in sizes.items():
        trail = neurons.Trail()
        runs[name] = run = lab.train(
            x,
            y,
            hidden=[],
            loss="mse",
            initializer="given(biases=[[{}]], weights=[[[{}]]])".format(*START),
            optimizer=settings.optimizer,
            lr=settings.lr,
            batch_size=batch_size,
            epochs=settings.epochs,
            dtype="float64",
            plugins=[trail, LossOnAllRows()],
            title=name,
        )
        paths[name] = batch_size, trail.points
        outcomes.require_an_epoch(run)
        is_at_bottom = run.history["loss_on_all_rows"] < (1 + NEAR) * lowest
        work[name] = ROWS * outcomes.first_epoch(is_at_bottom)
        loss = run.evaluate(x, y)["loss"]
        has_climbed = run.diverged | (loss > 1.001 * losses_at(np.array(START), x, y))
        excess[name] = np.where(has_climbed, np.nan, np.maximum(loss / lowest - 1, 0))

    rows = [
        (
            name,
            size,
            outcomes.median(work[name], outcomes.COUNT),
            outcomes.median(100 * excess[name], "{:,.2f}%", "worse than at the start"),
        )
        for name, size in sizes.items()
    ]
    header = (
        "method",
        "rows a step",
        "rows read to reach the bottom",
        "ends above the lowest loss by",
    )
    caption = f"The median seed. Within {NEAR:.0%} of the lowest possible loss counts as the bottom"
    return hookprop.Report(
        results={
            f"{name.replace(' ', '_').replace('-', '_')}_{measure}": values[name]
            for measure, values in (("excess_loss", excess), ("rows_used", work))
            for name in sizes
        },
        findings=[
            hookprop.Table(header, rows, caption),
            f"Least work to reach the bottom: {least(work) or 'none got there'}. "
            f"Lowest loss at the end: {least(excess) or 'none, for all went uphill'}.",
            *outcomes.divergence(*runs.values()),
        ],
        plots={"descents": hookprop.Plot(draw_descents, paths, best)},
        result=runs["mini-batch"],
    )


def least(values: dict[str, Any]) -> str:
    """The methods whose median seed has the smallest value, if any has one."""
    medians = {name: round(hookprop.Spread.of(each).median, 12) for name, each in values.items()}
    smallest = min(medians.values())
    if not np.isfinite(smallest):
        return ""
    return outcomes.listed(name for name in medians if medians[name] == smallest)


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            gradient_descent,
            name="gradient-descent",
            settings=Settings,
            seeds=32,
            order=40,
            trainings=3,
            question="Is it better to take a few careful steps downhill, or many rough ones?",
            to_try={
                "Take steps four times as long. Which method gains, and which suffers?": {
                    "lr": 0.2
                },
                "Take steps a fifth as long. Does stochastic descent settle down?": {"lr": 0.01},
            },
        )
    ]
