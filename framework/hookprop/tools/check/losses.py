"""A formula of whole rows gives the engine the values and gradients that NumPy implies."""

import functools
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Array, Loss
from hookprop.tools.check.outcomes import (
    Checks,
    Fault,
    NotApplicable,
    nearest_difference,
    worst_difference,
)

WIDTH, CASES = 3, 24


def _row(numbers: Array) -> str:
    return f"[{', '.join(f'{number:.4g}' for number in numbers.flat)}]"


@attrs.frozen(slots=False)
class RowChecks:
    """Feeds sums straight to a loss. Each case is a seed of its own, with one row if that will do.

    Arrays of cases are shaped (cases, rows, width).
    """

    loss: Loss

    def checks(self) -> Checks:
        return {"call": self.call, "values": self.values, "slope": self.slope, "tails": self.tails}

    @functools.cached_property
    def _shape(self) -> tuple[int, ...]:
        shape = hookprop.formulas.fitting_shape(self.loss, WIDTH)
        if len(shape) > 2:
            raise NotApplicable("It takes an answer at each token.")
        return shape

    def _between(self, low: float, high: float) -> Array:
        return np.random.default_rng(0).uniform(low, high, (CASES, *self._shape))

    def _each_with_each_class(self, *firsts: list[float]) -> Array:
        """Cases whose first row starts with these numbers, and goes on with zeros."""
        sums = self._between(0.05, 0.95)[: WIDTH * len(firsts)]
        sums[:, 0] = 0
        sums[:, 0, :2] = np.repeat(firsts, WIDTH, axis=0)[:, : self._shape[1]]
        return sums

    @property
    def _sums(self) -> Array:
        return np.concatenate([self._between(0.05, 0.95), self._between(-4, 4)])

    def _targets(self, sums: Array) -> Array:
        cases, rows, width = sums.shape
        classes = np.add.outer(np.arange(cases), np.arange(rows)) % max(width, 2)
        return np.array(np.equal.outer(classes, np.arange(width)), float)

    def _in_numpy(self, sums: Array) -> Array:
        pairs = zip(sums, self._targets(sums), strict=True)
        return np.array([np.mean(self.loss(*pair)) for pair in pairs])

    def _compiled(self, sums: Array, dtype: str) -> tuple[Array, Array]:
        """Each case's loss, and its gradient summed over the rows, which is that of the biases."""
        found = []

        @hookprop.hookimpl
        def post_backprop(gradients: hookprop.Gradients) -> None:
            found.append(gradients.biases[0].copy())

        identity = Activation(lambda x: x, name="identity")
        result = hookprop.train(
            sums,
            self._targets(sums),
            hidden=[],
            output=identity,
            loss=self.loss,
            initializer=lambda layer, random: np.eye(*layer.shape),
            optimizer=lambda weight, gradient, lr: weight - lr * gradient,
            epochs=1,
            batch_size=sums.shape[1],
            shuffle=False,
            dtype=dtype,
            seeds=len(sums),
            plugins=[post_backprop],
            threads=1,
        )
        return result.history["loss"][:, 0], found[0]

    @functools.cached_property
    def _usual(self) -> tuple[Array, Array]:
        return self._compiled(self._sums, "float64")

    def _where(self, sums: Array, row: Any) -> str:
        return f"For the row {_row(sums[row])} and the targets {_row(self._targets(sums)[row])}"

    def call(self) -> object:
        return hookprop.formulas.trace(self.loss), self._in_numpy(self._sums), self._usual

    def values(self) -> None:
        found, expected = self._usual[0], self._in_numpy(self._sums)
        if at := worst_difference(found, expected, 1e-6):
            raise Fault(
                f"{self._where(self._sums, at[0])}, training computes {found[at]:.7g} where NumPy "
                f"gives {expected[at]:.7g}. Let the type of its input make no difference."
            )

    def slope(self) -> None:
        def shifted(shift: float) -> Array:
            units = np.eye(self._shape[1])
            return np.column_stack([self._in_numpy(self._sums + shift * unit) for unit in units])

        found = self._usual[1]
        expected = nearest_difference(shifted, found)
        if at := worst_difference(found, expected, 1e-4):
            raise Fault(
                f"{self._where(self._sums, at[0])}, the gradient is {_row(found[at[0]])}, but "
                f"finite differences give {_row(expected[at[0]])}. Look at what stop_gradient "
                "holds still. If it is a surrogate on purpose, skip this check."
            )

    def tails(self) -> None:
        # A loss on probabilities need not be defined outside 0 to 1.
        takes_any = self.loss.from_logits or np.isfinite(self._in_numpy(self._between(-4, 4))).all()
        parts = [self._between(0.05, 0.95), self._each_with_each_class([0, 0], [1, 0])]
        if takes_any:
            parts += [self._between(-4, 4), self._each_with_each_class([100, -100], [1e4, -1e4])]
        sums = np.concatenate(parts)
        losses, gradients = self._compiled(sums, "float32")
        for row in np.flatnonzero(~np.isfinite(losses + gradients.sum(axis=1))):
            raise Fault(
                f"{self._where(sums, row)}, the loss is {losses[row]:.4g} and its gradient "
                f"{_row(gradients[row])} in float32. Keep log and sqrt away from 0 and exp from "
                "overflowing: use from_logits=, np.logaddexp or np.clip."
            )
