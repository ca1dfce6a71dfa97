"""How signals and gradients change from one layer to the next."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop_plugins.sums import root_mean_squares
from hookprop_plugins.visualizers.common import Seed, evenly, finite, loss_of, strided

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_ROWS, MOST_LAYERS, MOST_VALUES, MOST_BINS = 512, 16, 100_000, 40


def _upright_histogram(axes: Axes, place: int, values: Any, colour: str) -> None:
    values = finite(values.ravel()[evenly(values.size, MOST_VALUES)])
    if not len(values := values[~np.isnan(values)]):
        return
    if np.ptp(values) <= 1e-9 * np.abs(values).max():
        axes.plot([place - 0.45, place + 0.45], [values[0]] * 2, color=colour)
        return
    counts, edges = np.histogram(values, min(int(len(values) ** 0.5) + 1, MOST_BINS))
    # The root keeps the rest visible beside a spike, such as ReLU's zeros.
    reach = np.repeat(0.45 * np.sqrt(counts / counts.max()), 2)
    heights = np.repeat(edges, 2)[1:-1]
    outline = np.r_[place + reach, place - reach[::-1]], np.r_[heights, heights[::-1]]
    axes.fill(*outline, color=colour, lw=0.5)


def histograms(
    figure: Figure,
    result: hookprop.Networks,
    x: Any = None,
    seed: int | None = None,
    title: str = "",
) -> None:
    """For each layer, the spread of its weights, its weighted sums and its activations."""
    layers = evenly(len(result.weights), MOST_LAYERS)
    figure.set_size_inches(9 if len(layers) <= 8 else 12, 3.6)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    sums, activations = shown.signals(rows := shown.inputs(x, MOST_ROWS))
    panels = {"weights": shown.network.weights, "weighted sums": sums, "activations": activations}
    ticks = strided(len(layers), 8)
    for panel, (axes, (name, arrays)) in enumerate(
        zip(figure.subplots(1, 3), panels.items(), strict=True)
    ):
        for place, layer in enumerate(layers):
            _upright_histogram(axes, place, arrays[layer], f"C{panel}")
        axes.set(xlabel="layer", ylabel=name, xlim=(-0.6, len(layers) - 0.4))
        axes.set_xticks(ticks, [str(layer + 1) for layer in layers[ticks]])
        axes.locator_params(axis="y", nbins=5)
    shown.footnote(f"Over {len(rows):,} rows. Width: the square root of the count in each bin.")


@attrs.define(eq=False)
class _Probe:
    """Puts a network's parameters into a run, and keeps the gradients of its first step."""

    network: hookprop.Networks
    gradients: dict[str, Any] = attrs.Factory(dict)

    @hookprop.hookimpl
    def run_start(self, run: hookprop.Run) -> None:
        for name, array in run.arrays.items():
            array[...] = self.network.arrays[name]

    @hookprop.hookimpl
    def post_backprop(self, gradients: hookprop.Gradients) -> None:
        self.gradients = {name: finite(array[0]) for name, array in gradients.arrays.items()}


def gradients_of(network: hookprop.Networks, loss: Any, x: Any, y: Any) -> dict[str, Any]:
    """One network's gradients of the mean loss over these rows, named as its `arrays` are."""
    probe = _Probe(network)
    # The update that follows the gradients is thrown away, and so is whatever came of it.
    with warnings.catch_warnings(action="ignore", category=hookprop.DivergenceWarning):
        hookprop.train(
            x,
            y,
            hidden=network.sizes[1:-1],
            activation=network.activations[:-1],
            output=network.activations[-1],
            loss=loss,
            initializer=lambda layer, random: np.zeros(layer.shape),
            batch_size=None,
            epochs=1,
            dtype=network.dtype,
            plugins=[probe],
        )
    return probe.gradients


def gradient_flow(
    figure: Figure,
    result: hookprop.Result,
    loss: Any = None,
    seed: int | None = None,
    title: str = "",
) -> None:
    """The size of the gradient in each layer, which shows whether it vanishes or explodes."""
    figure.set_size_inches(6.2, 3.8)
    if not (loss := loss or loss_of(result)):
        raise hookprop.HookpropError("This run's loss is not registered. Pass it as loss=.")
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y = (shown.inputs(rows, MOST_ROWS) for rows in (result.data.x, result.data.y))
    gradients, layers = gradients_of(shown.network, loss, x, y), np.arange(len(result.weights))
    axes, is_drawn = figure.subplots(), np.zeros(len(layers), bool)
    for kind, marker in (("weights", "o"), ("biases", "s")):
        rows = (gradients[f"{each}.{kind}"].reshape(1, -1) for each in layers)
        sizes = np.concatenate([root_mean_squares(row) for row in rows])
        axes.plot(layers + 1, np.where(sizes > 0, sizes, np.nan), marker=marker, ms=5, label=kind)
        is_drawn |= sizes > 0
    axes.set(xlabel="layer, from input to output", ylabel="gradient (root mean square)")
    axes.set(xlim=(0.5, len(layers) + 0.5), xticks=strided(len(layers), 16) + 1)
    if is_drawn.any():
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        if (slack := np.sqrt(10 * low / high)) > 1:  # A narrow axis would make a cliff of a ripple.
            axes.set_ylim(low / slack, high * slack)
    axes.legend()
    gaps = "" if is_drawn.all() else " A gap is a gradient of zero, or one that overflowed."
    shown.footnote(f"Of the mean loss over {len(x):,} training rows.{gaps}")


VISUALIZERS = [
    hookprop.Visualizer(histograms),
    hookprop.Visualizer(gradient_flow, fits=lambda result: loss_of(result) is not None),
]
