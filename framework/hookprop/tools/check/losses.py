"""A formula of whole rows gives the engine the values and gradients that NumPy implies."""

import functools
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Array, Loss
from hookprop.tools.check.outcomes import Checks, Fault, nearest_difference, worst_difference
from hookprop.tools.check.recorder import Recorder

WIDTH, ROWS = 3, 24
_UNIT = np.eye(WIDTH)
_RANDOM = np.random.default_rng(0)
PROBABLE, WIDE = _RANDOM.uniform(0.05, 0.95, (ROWS, WIDTH)), _RANDOM.uniform(-4, 4, (ROWS, WIDTH))
USUAL = np.concatenate([PROBABLE, WIDE])
CERTAIN = np.repeat([np.zeros(WIDTH), _UNIT[0]], WIDTH, axis=0)
HUGE = np.repeat([[100, -100, 0], [1e4, -1e4, 0]], WIDTH, axis=0)


def _targets(sums: Array) -> Array:
    return np.resize(_UNIT, sums.shape)


def _row(numbers: Array) -> str:
    return f"[{', '.join(f'{number:.4g}' for number in numbers)}]"


@attrs.frozen(slots=False)
class RowChecks:
    """Feeds rows straight to an output activation and a loss. Each row is a seed of its own."""

    loss: Loss
    output: Activation | None = None

    def checks(self) -> Checks:
        return {"call": self.call, "values": self.values, "slope": self.slope, "tails": self.tails}

    def _in_numpy(self, sums: Array) -> Array:
        activate: Any = self.output or np.copy
        pairs = zip(sums[:, None], _targets(sums)[:, None], strict=True)
        return np.array([np.mean(self.loss(activate(row), target)) for row, target in pairs])

    def _compiled(self, sums: Array, dtype: str) -> tuple[Array, Array]:
        """Each row's loss and gradient. With unit weights, that is the gradient of the biases."""
        recorder = Recorder("post_backprop")
        identity = Activation(lambda x: x, name="identity")
        result = hookprop.train(
            sums[:, None],
            _targets(sums)[:, None],
            hidden=[],
            output=self.output or identity,
            loss=self.loss,
            initializer=lambda layer, random: _UNIT,
            optimizer=lambda weight, gradient, lr: weight - lr * gradient,
            epochs=1,
            dtype=dtype,
            seeds=len(sums),
            plugins=[recorder],
            threads=1,
        )
        return result.history["loss"][:, 0], recorder.events[0].values["gradients"].biases[0]

    @functools.cached_property
    def _usual(self) -> tuple[Array, Array]:
        return self._compiled(USUAL, "float64")

    def _where(self, sums: Array, row: Any) -> str:
        return f"For the row {_row(sums[row])} and the targets {_row(_targets(sums)[row])}"

    def call(self) -> object:
        return hookprop.formulas.trace(self.loss), self._in_numpy(USUAL), self._usual

    def values(self) -> None:
        found, expected = self._usual[0], self._in_numpy(USUAL)
        if at := worst_difference(found, expected, 1e-6):
            raise Fault(
                f"{self._where(USUAL, at[0])}, training computes {found[at]:.7g} where NumPy "
                f"gives {expected[at]:.7g}. Let the type of its input make no difference."
            )

    def slope(self) -> None:
        def shifted(shift: float) -> Array:
            return np.column_stack([self._in_numpy(USUAL + shift * unit) for unit in _UNIT])

        found = self._usual[1]
        expected = nearest_difference(shifted, found)
        if at := worst_difference(found, expected, 1e-4):
            raise Fault(
                f"{self._where(USUAL, at[0])}, the gradient is {_row(found[at[0]])}, but finite "
                f"differences give {_row(expected[at[0]])}. Look at what stop_gradient holds "
                "still. If it is a surrogate on purpose, skip this check."
            )

    def tails(self) -> None:
        # A loss on probabilities need not be defined outside 0 to 1.
        takes_any = self.loss.from_logits or np.isfinite(self._in_numpy(WIDE)).all()
        sums = np.concatenate([PROBABLE, CERTAIN, *([WIDE, HUGE] if takes_any else [])])
        losses, gradients = self._compiled(sums, "float32")
        for row in np.flatnonzero(~np.isfinite(losses + gradients.sum(axis=1))):
            raise Fault(
                f"{self._where(sums, row)}, the loss is {losses[row]:.4g} and its gradient "
                f"{_row(gradients[row])} in float32. Keep log and sqrt away from 0 and exp from "
                "overflowing: use from_logits=, np.logaddexp or np.clip."
            )
