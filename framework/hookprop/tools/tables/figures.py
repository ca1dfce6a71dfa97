"""How the networks answer the test rows."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hookprop import Array

MOST_NAMED_CLASSES = 25


def _short(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=2, placeholder="…")


def draw_classes(figure: Figure, counts: Array, labels: Sequence[str], target: str) -> None:
    """`counts[i, j]` rows of class i were given class j."""
    side = min(4 + 0.25 * len(labels), 10)
    figure.set_size_inches(side + 0.6, side)
    axes = figure.subplots()
    axes.imshow(counts, cmap="Blues", vmin=0)
    axes.set(xlabel="predicted", ylabel="true", title=f"{_short(target, 40)}: the test rows")
    if len(labels) <= MOST_NAMED_CLASSES:
        names = [_short(label, 20) for label in labels]
        axes.set_yticks(range(len(names)), names)
        axes.set_xticks(range(len(names)), names)
        if sum(map(len, names)) > 30:
            axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if count > counts.max() / 2 else "black"
            axes.text(column, row, str(count or ""), ha="center", va="center", color=colour)


def draw_quantities(figure: Figure, true: Array, predicted: Array, target: str) -> None:
    figure.set_size_inches(5, 4.6)
    axes = figure.subplots()
    axes.scatter(true, predicted, s=14, alpha=0.5, lw=0, rasterized=len(true) > 5000)
    axes.axline((true[0], true[0]), slope=1, color="0.4", lw=1, label="exactly right")
    axes.set(xlabel="true", ylabel="predicted", title=f"{_short(target, 40)}: the test rows")
    axes.legend()
