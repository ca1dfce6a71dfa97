"""A network learns the noise in its few rows, and four remedies are put to the test."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_plugins.visualizers.curves import draw_band, explain_bands
from hookprop_scenarios.common import outcomes
from hookprop_scenarios.common.histories import in_every_epoch

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLAIN, HELD_OUT, MORE, PATIENCE = "no remedy", 300, 10, 200
RISE = 0.02  # Of the held-out error. Less than this may be the jitter of training.
LINE = np.linspace(-1, 1, 200)


@attrs.frozen
class Settings:
    rows: int = setting(32, "Points to learn from.", at_least=4, at_most=1000)
    noise: float = setting(0.5, "How far points stray from the curve.", at_least=0, at_most=10)
    hidden: int = setting(32, "Units in each of two hidden layers.", at_least=1, at_most=256)
    activation: str = setting("relu", "Of the hidden units.", names=hookprop.Activation)
    lr: float = setting(0.01, "The learning rate.", at_least=0)
    epochs: int = setting(3000, "Times to go through the points.", at_least=1, at_most=10**5)
    weight_decay: float = setting(
        0.01, "How hard weights are pulled to 0.", at_least=0, at_most=100
    )
    dropout: float = setting(0.3, "The share of units switched off.", at_least=0, at_most=0.95)


def draw_errors(figure: Figure, training: Any, held_out: Any, floor: float) -> None:
    skipped = min(training.shape[1] // 100, 9)  # The first, large errors would dwarf the rest.
    training, held_out = training[:, skipped:], held_out[:, skipped:]
    axes, epochs = figure.subplots(), skipped + 1 + np.arange(training.shape[1])
    for label, errors in (("training points", training), ("held-out points", held_out)):
        draw_band(axes, errors, label, epochs)
    axes.axhline(floor, color="black", ls=":", lw=1, label="the noise alone")
    axes.set_xlim(epochs[0], epochs[-1] + 1)  # A log axis needs limits even if all diverged.
    axes.set(xscale="log", xlabel="epoch", ylabel="mean squared error", ylim=(0, None))
    axes.set_title("The two errors with no remedy")
    axes.legend(loc="lower left")
    explain_bands(figure)


def draw_fits(figure: Figure, fits: dict[str, Any], truth: Any) -> None:
    figure.set_size_inches(10, 5.8)
    *panels, spare = figure.subplots(2, 3, sharey=True).flat
    for axes, (name, (x, y, curve)) in zip(panels, fits.items(), strict=True):
        axes.plot(x, y, ".", color="0.55", ms=4, label="training points")
        axes.plot(*truth, "k:", label="the true curve")
        axes.plot(LINE, curve, "C1", lw=2, label="the network's answer")
        axes.set(title=name, xlabel="x", ylabel="y")
    spare.legend(*axes.get_legend_handles_labels(), loc="center")
    spare.set_axis_off()
    figure.suptitle("What the first seed learned: the curve, or the noise too?")


def draw_remedies(figure: Figure, errors: dict[str, Any], floor: float) -> None:
    axes, table = figure.subplots(), np.array(list(errors.values()))
    lines = np.arange(len(table))
    dots = axes.plot(table, lines, "o", color="C1", alpha=0.35, mew=0)
    dots[0].set_label("one seed")
    axes.plot(hookprop.Spread.median_of(table.T), lines, "k|", ms=20, mew=2, label="the median")
    axes.axvline(floor, color="black", ls=":", lw=1, label="the noise alone")
    axes.set_yticks(lines, list(errors))
    axes.set(xlabel="mean squared error on held-out points", ylabel="remedy")
    axes.set(title="What each remedy does: further left is better", ylim=(len(table) - 0.5, -0.5))
    figure.legend(loc="outside right center")


def has_overfitted(result: hookprop.Result, training: Any, held_out: Any) -> Any:
    """Whether the two errors parted after the epoch with the least held-out error."""
    history = {name: np.nan_to_num(each, nan=np.inf) for name, each in result.history.items()}
    best = np.arange(len(training)), history["val_loss"].argmin(axis=1)
    return (training < history["loss"][best]) & (held_out > history["val_loss"][best] + RISE)


def overfitting(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """A network learns its few points too well. Four remedies are compared.

    Each seed gets its own synthetic points: a smooth curve plus random noise. A network that bends
    to meet every point has learned the noise, and does worse on held-out (unseen) points, which it
    never trains on. That is overfitting. The error here is the mean of (answer - target) squared.
    One remedy is more data. Weight decay pulls every weight toward 0, which favours gentle curves.
    Dropout switches off random neurons at each step, so that none can be relied on. Early stopping
    sets some training points aside, and keeps the weights of the epoch (one round of training) that
    did best on those.
    """
    rows, width = settings.rows, settings.hidden
    points = lab.registry.find(hookprop.Dataset, "function_fit(frequency=1)")
    sets = [points(HELD_OUT + MORE * rows, settings.noise, seed=int(s) % 2**32) for s in lab.seeds]
    x, y = np.stack([each.x for each in sets]), np.stack([each.y for each in sets])
    unseen = x[:, -HELD_OUT:], y[:, -HELD_OUT:]

    def learn(title: str, count: int = rows, **remedy: Any) -> hookprop.Result:
        options: dict[str, Any] = {"hidden": [width, width], "activation": settings.activation}
        options |= {"loss": "mse", "lr": settings.lr, "epochs": settings.epochs, "batch_size": None}
        options |= remedy
        return lab.train(x[:, :count], y[:, :count], title=title, features=["x"], **options)

    kept = rows - rows // 4  # Early stopping pays for its check out of the same training points.
    remedies: dict[str, dict[str, Any]] = {
        PLAIN: {"validation": unseen},  # They are only scored, for the figure.
        "more data": {"count": MORE * rows},
        "weight decay": {"optimizer": f"adam(weight_decay={settings.weight_decay})"},
        "dropout": {"hidden": [width, f"dropout(rate={settings.dropout})"] * 2},
        "early stopping": {
            "count": kept,
            "validation": (x[:, kept:rows], y[:, kept:rows]),
            "plugins": [f"early_stopping(patience={PATIENCE})"],
        },
    }
    runs = {name: learn(name, **remedy) for name, remedy in remedies.items()}
    outcomes.require_an_epoch(*runs.values())
    training = {name: run.evaluate(run.data.x, run.data.y)["loss"] for name, run in runs.items()}
    held_out = {name: run.evaluate(*unseen)["loss"] for name, run in runs.items()}

    to_beat = np.nan_to_num(held_out[PLAIN], nan=np.inf)
    table = [
        (
            name,
            run.data.x.shape[1],
            outcomes.median(training[name], "{:.4f}", "diverged"),
            outcomes.median(held_out[name], "{:.4f}", "diverged"),
            "" if name == PLAIN else outcomes.how_many(held_out[name] < to_beat),
        )
        for name, run in runs.items()
    ]
    header = "remedy", "points", "training error", "held-out error", "better than no remedy in"
    floor, plain = settings.noise**2, runs[PLAIN]
    curves = [in_every_epoch(plain, name) for name in ("loss", "val_loss")]
    fits = {
        name: (run.data.x[0, :, 0], run.data.y[0, :, 0], run.predict(LINE)[0, :, 0])
        for name, run in runs.items()
    }
    is_overfitted = has_overfitted(plain, training[PLAIN], held_out[PLAIN])
    clean = points(400, 0)
    truth = np.c_[clean.x, clean.y][clean.x[:, 0].argsort()].T
    about_floor = (
        f"Noise cannot be predicted, so even the true curve would score about {floor:.3g} on "
        "held-out points."
        if floor
        else "With no noise, the true curve would score 0."
    )
    return hookprop.Report(
        results={
            f"{name}_{part}_error".replace(" ", "_"): errors[name]
            for name in runs
            for part, errors in (("training", training), ("held_out", held_out))
        },
        findings=[
            "A seed counts as overfitted if its training error went on falling while its held-out "
            f"error rose by over {RISE:g}. With no remedy, that happened in "
            f"{outcomes.how_many(is_overfitted)}.",
            hookprop.Table(header, table, f"Median errors; {HELD_OUT} points are held out"),
            f"{about_floor} Luck alone makes a useless remedy better in about half of the seeds, "
            "so believe only one that wins in most of many.",
            f"Early stopping learns from {kept} of the {rows} points, and chooses its epoch on the "
            f"other {rows - kept}. Choosing it on the held-out points would flatter its score.",
            *outcomes.divergence(*runs.values()),
        ],
        plots={
            "errors": hookprop.Plot(draw_errors, *curves, floor),
            "fits": hookprop.Plot(draw_fits, fits, truth),
            "remedies": hookprop.Plot(draw_remedies, held_out, floor),
        },
        result=plain,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            overfitting,
            settings=Settings,
            seeds=20,
            order=135,
            trainings=5,
            question="Can a network get better at its examples and worse at everything else?",
            to_try={
                "Take away the noise. Is there anything left to overfit?": {"noise": 0},
                "Overdo the weight decay. What happens to both errors?": {"weight_decay": 0.3},
            },
        )
    ]
