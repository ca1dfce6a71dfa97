"""All that a network with one or two inputs does, drawn over its data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers import classes as rules
from hookprop_plugins.visualizers.common import Seed, evenly, finite, has_several_rows, short_names
from hookprop_plugins.visualizers.structure import answers_tokens, takes_tokens

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GRID, MOST_POINTS, MOST_IN_LEGEND, MOST_CURVES = 140, 1500, 12, 8
LONGEST_LABEL, MOST_MARKS = 50, 250  # More marks than these would hide a surface.
MARKERS = "o^sDvPX"  # Shapes tell the classes apart in grey print too.


def _span(values: Any, points: int) -> Any:
    low, high = float(values.min()), float(values.max())
    margin = 0.1 * (high - low) or 1
    return np.linspace(low - margin, high + margin, points)


def outputs_at(network: hookprop.Networks, points: Any, x: Any) -> Any:
    """Of one seed. If a layer's check refuses the margin around the rows `x`, that is left NaN."""
    try:
        return finite(network.predict(points)[0])
    except hookprop.HookpropError:
        is_inside = ((x.min(axis=0) <= points) & (points <= x.max(axis=0))).all(axis=1)
        outputs = np.full((len(points), network.sizes[-1]), np.nan)
        outputs[is_inside] = network.predict(points[is_inside])[0]
        return finite(outputs)


def _curves(axes: Axes, shown: Seed, x: Any, y: Any, names: Sequence[str]) -> None:
    line = _span(x, 400)
    outputs = outputs_at(shown.network, line[:, None], x)
    size, alpha = (3, 0.35) if len(x) > 200 else (5, 0.6)
    for unit, name in enumerate(short_names(names, y.shape[1])[:MOST_CURVES]):
        colour = f"C{unit}"
        axes.plot(x[:, 0], y[:, unit], "o", color=colour, ms=size, alpha=alpha, mew=0)
        axes.plot(line, outputs[:, unit], color=colour, lw=2, label=name)
    axes.set_ylabel("target (dots) and output (line)")
    if y.shape[1] > 1:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _regions(axes: Axes, plane: Any, chosen: Any, scores: Any) -> None:
    """Each class's colour, paler where the runner-up is close, and a line between classes."""
    from matplotlib.colors import to_rgba_array

    runner_up, best = np.sort(scores, axis=-1)[..., -2:].transpose(2, 0, 1)
    strength = (chosen != rules.UNDECIDED) * (
        0.08 + 0.3 * np.nan_to_num(best - runner_up).clip(0, 1)
    )
    palette = to_rgba_array([f"C{each}" for each in range(scores.shape[-1])])[:, :3]
    axes.pcolorfast(
        *(side[[0, -1]] for side in plane), 1 - strength[..., None] * (1 - palette[chosen])
    )
    present = np.unique(chosen[chosen != rules.UNDECIDED])
    for each in present[:-1][:MOST_IN_LEGEND]:
        lead = scores[..., each] - np.delete(scores, each, axis=-1).max(axis=-1)
        if (lead > 0).any() and (lead < 0).any():
            axes.contour(*plane, lead, [0], colors="0.2", linewidths=1)


def _points(axes: Axes, x: Any, labels: Any, names: Sequence[str]) -> None:
    size, present = 9 if len(x) < 30 else 5.5, np.unique(labels)
    marks = [
        axes.plot(
            *x[labels == each].T,
            MARKERS[each % len(MARKERS)],
            color=f"C{each}",
            ms=size,
            mec="white",
            mew=0.4,
        )[0]
        for each in present
    ]
    if len(present) <= MOST_IN_LEGEND:
        legend = [names[each] for each in present]
        beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        axes.legend(marks, legend, title="true class", handletextpad=0, **beside)


def decision_boundary(
    figure: Figure,
    result: hookprop.Result,
    features: Sequence[str] = (),
    classes: Sequence[str] = (),
    seed: int | None = None,
    title: str = "The network's answer for every input",
) -> None:
    """The answer everywhere in a plane of two inputs, or the curve along one, with the data."""
    if not has_few_inputs(result):
        raise hookprop.HookpropError(
            "A decision boundary needs one or two inputs that are not tokens. The visualizers "
            "'confusion_matrix' and 'predictions' show the answers of other networks."
        )
    figure.set_size_inches(6.2, 4.8)
    if not (shown := Seed.shown(figure, result, seed, title)):
        return
    x, y = shown.own(result.data.x), shown.own(result.data.y)
    features, classes = shown.names("features", features), shown.names("classes", classes)
    plane = [_span(column, GRID) for column in x.T]
    x, y = (rows[evenly(len(rows), MOST_POINTS)] for rows in (x, y))
    unnamed = ["input"] if x.shape[1] == 1 else ["first input", "second input"]
    names = short_names(features or unnamed, x.shape[1], LONGEST_LABEL)
    axes = figure.subplots()
    axes.set_xlabel(names[0])
    if x.shape[1] == 1:
        _curves(axes, shown, x, y, classes if y.shape[1] > 1 else ())
        shown.footnote("Dots: training rows. Line: what the network answers.")
        return
    axes.set_ylabel(names[1])
    points = np.stack(np.meshgrid(*plane), axis=-1).reshape(-1, 2)
    outputs = outputs_at(shown.network, points, x)
    if rules.classifies(result):
        chosen = rules.chosen_classes(result, outputs).reshape(GRID, GRID)
        _regions(axes, plane, chosen, rules.class_scores(result, outputs).reshape(GRID, GRID, -1))
        _points(axes, x, rules.true_classes(y), shown.class_names(classes))
        shown.footnote("Marks: training rows. Colour: the answer, paler where unsure.")
        return
    scale = {"vmin": y[:, 0].min(), "vmax": y[:, 0].max()}
    image = axes.pcolorfast(
        *(s[[0, -1]] for s in plane), outputs[:, 0].reshape(GRID, GRID), **scale
    )
    x, y = (rows[evenly(len(rows), MOST_MARKS)] for rows in (x, y))
    axes.scatter(x[:, 0], x[:, 1], 22, y[:, 0], edgecolors="white", linewidths=0.5, **scale)
    figure.colorbar(image, label="first output (background) and its target (marks)")
    shown.footnote("Marks: training rows. Where the answer is right, a mark blends in.")


def has_few_inputs(networks: hookprop.Networks) -> bool:
    """Whether one answer for each point of a line or a plane says all."""
    return networks.sizes[0] <= 2 and not takes_tokens(networks) and not answers_tokens(networks)


VISUALIZERS = [
    hookprop.Visualizer(decision_boundary, fits=lambda r: has_few_inputs(r) and has_several_rows(r))
]
