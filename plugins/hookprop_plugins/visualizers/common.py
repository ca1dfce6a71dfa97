"""What the visualizers share: one seed's network and rows, and the marks of one look."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

SIGNED = "RdBu"
POSITIVE, NEGATIVE = "#2166ac", "#c9402f"  # Near its two ends.
LONGEST_NAME = 22


@attrs.frozen(eq=False)
class Seed:
    """The one seed of a result that a figure shows."""

    figure: Figure
    result: Any
    position: int
    network: hookprop.Networks

    @classmethod
    def shown(cls, figure: Figure, result: Any, seed: int | None, title: str) -> Seed | None:
        """The first seed, or the one named. If it diverged, the figure says so and this is None."""
        seeds = np.asarray(getattr(result, "seeds", range(len(result.biases[0]))))
        if seed is not None and seed not in seeds:
            raise hookprop.HookpropError(
                f"This run has no seed {seed!r}. Its seeds lie from {seeds.min()} to {seeds.max()}."
            )
        position = 0 if seed is None else int(np.argmax(seeds == seed))
        network = result.copy(position)
        if title:
            figure.suptitle(title)
        if network.are_finite()[0] and not (hasattr(result, "seeds") and result.diverged[position]):
            return cls(figure, result, position, network)
        message = f"Seed {seeds[position]} diverged, so there is nothing to draw."
        figure.text(0.5, 0.5, message, ha="center")
        return None

    def footnote(self, text: str) -> None:
        seeds = getattr(self.result, "seeds", ())
        which = f"Seed {seeds[self.position]}. " if len(seeds) > 1 else ""
        footnote(self.figure, which + text)

    def names(self, kind: str, given: Sequence[str]) -> Sequence[str]:
        """The "features" or "classes" given, or else those that the run's data has."""
        data = data_of(self.result)
        return given if len(given) or not data else getattr(data, kind)

    def input_names(self, given: Sequence[str] = ()) -> tuple[list[str], str]:
        """Short names, if there are any, and an ending that all share, such as ", standardised"."""
        names = [str(name) for name in self.names("features", given)]
        if not names:
            return [], ""
        _, comma, last = names[0].rpartition(", ")
        ending = comma + last if comma and all(n.endswith(comma + last) for n in names) else ""
        return short_names([n.removesuffix(ending) for n in names], self.network.sizes[0]), ending

    def output_names(self, given: Sequence[str] = ()) -> list[str]:
        """Short names, if there are any. A single output stands for the second of two classes."""
        names, count = self.names("classes", given), self.network.shapes[-1][-1]
        if count == 1 and len(names) == 2:
            names = names[1:]
        return short_names(names, count) if len(names) else []

    def class_names(self, given: Sequence[str] = (), longest: int = LONGEST_NAME) -> list[str]:
        """Short names, or numbers. A single output makes two classes, and may name only its own."""
        names, count = self.names("classes", given), self.network.shapes[-1][-1]
        if count == len(names) == 1:
            names = [f"not {names[0]}", names[0]]
        return short_names(names, max(count, 2), longest)

    def say(self, message: str) -> None:
        """In place of axes that would be empty."""
        self.figure.text(0.5, 0.5, message, ha="center")

    def own(self, rows: Any) -> Any:
        """This seed's part of flat rows that are shared or that have a seed axis."""
        return rows[self.position] if rows.ndim == 3 else rows

    def inputs(self, x: Any, most: int) -> Any:
        """At most so many rows of `x`, or else of the training data."""
        rows = self.own(self.result.data.x if x is None else self.result.read_inputs(x))
        return rows[evenly(len(rows), most)]

    def one_row(self, x: Any) -> Any:
        """As (1, inputs): `x` if it is one row, or else its first, or the training data's."""
        inputs = self.network.sizes[0]
        is_one = x is not None and (np.size(x) == inputs or (np.ndim(x) == 1 and inputs > 1))
        return self.inputs(np.reshape(x, (1, -1)) if is_one else x, 1)

    def judged_on(self, x: Any, y: Any) -> tuple[Any, Any, str]:
        """The rows given, or else the validation rows, or else the training rows; and which."""
        if (x is None) != (y is None):
            raise hookprop.HookpropError("Give a figure both x and y, or neither.")
        if x is not None:
            x, y = self.result.read_inputs(x), self.result.read_targets(y)
            if x.shape[-2] != y.shape[-2]:
                raise hookprop.HookpropError(
                    f"x has {x.shape[-2]} rows and y has {y.shape[-2]}. Give a target for each row."
                )
            return self.own(x), self.own(y), "rows"
        data = self.result.validation or self.result.data
        which = "validation rows" if self.result.validation else "training rows"
        return self.own(data.x), self.own(data.y), which

    def outputs(self, x: Any) -> Any:
        """Flat for each row, as the targets are."""
        return _flat(self.network.predict(x))

    def signals(self, x: Any) -> tuple[list[Any], list[Any]]:
        """Each layer's values before and after its activation, as (rows, units)."""
        sums, activations = self.network.signals(x)
        return list(map(_flat, sums)), list(map(_flat, activations))


def footnote(figure: Figure, *lines: str) -> None:
    figure.supxlabel("\n".join(filter(None, lines)), fontsize=8, color="0.35")


def data_of(networks: Any) -> hookprop.Data | None:
    """The training rows of a result or a run, with their names and shape. Networks have none."""
    data = getattr(networks, "given_data", None) or getattr(networks, "data", None)
    return data if isinstance(data, hookprop.Data) else None


def has_several_rows(networks: Any) -> bool:
    """A run on a single row has no range of inputs, and no answers to set against each other."""
    data = data_of(networks)
    return data is None or data.rows > 1


def _flat(of_one_seed: Any) -> Any:
    return finite(of_one_seed).reshape(of_one_seed.shape[1], -1)


def finite(values: Any) -> Any:
    """In double precision, with NaN for whatever overflowed or is too large for an axis."""
    values = np.asarray(values, float)
    return np.where(np.abs(values) < 1e150, values, np.nan)


def largest(*arrays: Any) -> float:
    """The greatest finite magnitude, or 1 if there is none, to scale a drawing by."""
    return max(float(np.abs(np.nan_to_num(finite(a))).max(initial=0)) for a in arrays) or 1.0


def evenly(count: int, most: int) -> Any:
    """At most so many positions, spread from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def strided(count: int, most: int) -> Any:
    """At most so many positions with equal gaps, as the ticks of an axis have."""
    return np.arange(0, count, math.ceil(count / most))


def name_ticks(axis: Axis, places: Any, names: Sequence[str], letters: int = 45) -> None:
    """Names along an axis. Those below it stand upright if they need more than so many letters."""
    is_crowded = axis is axis.axes.xaxis and len(names) * max(map(len, names)) > letters
    size = 10 if len(names) <= 16 else 7
    axis.set_ticks(places, names, rotation=90 * is_crowded, fontsize=size)


def part_of(count: int, most: int, things: str) -> str:
    if count > most:
        return f"{most} of {count:,} {things}"
    return f"{count} {things.removesuffix('s') if count == 1 else things}"


def short_names(names: Sequence[Any], count: int, longest: int = LONGEST_NAME) -> list[str]:
    """Names that fit beside an axis, or numbers from 0 if there are none."""
    if len(names) not in (0, count):
        raise hookprop.HookpropError(f"This figure needs {count} names, not {len(names)}.")
    return [shortened(str(name), longest) for name in (names if len(names) else range(count))]


def shortened(text: str, longest: int = LONGEST_NAME) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"


def loss_of(result: hookprop.Result) -> hookprop.Loss | None:
    """The run's loss, if it has a name by which to find it again."""
    try:
        loss: hookprop.Loss = result.activations[0].registry.find(
            hookprop.Loss, result.options["loss"]
        )
    except hookprop.HookpropError:
        return None
    return loss
