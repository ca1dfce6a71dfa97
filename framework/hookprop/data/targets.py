"""What a network is to answer: classes as one-hot rows, or quantities on a standard scale."""

from typing import Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike

from hookprop.arrays import Array
from hookprop.data.scaling import Scaler
from hookprop.kernel.data import kind_of_targets

Label = str | int | float | bool


def is_one_hot(y: Array) -> bool:
    return y.ndim == 2 and y.dtype.kind in "biuf" and kind_of_targets(y) == "one-hot"


@attrs.frozen
class Classes:
    """Answers are indices into `labels`, of shape (rows,)."""

    labels: tuple[Label, ...]
    commonest: int
    task: Literal["classification"] = "classification"

    metric = "accuracy"

    @property
    def outputs(self) -> int:
        return len(self.labels)

    def encode(self, answers: Array) -> Array:
        return np.asarray(answers[:, None] == np.arange(self.outputs))

    def decode(self, outputs: ArrayLike) -> Array:
        return np.asarray(np.array(self.labels)[np.argmax(outputs, axis=-1)])

    def score(self, outputs: Array, answers: Array, weights: Array | None = None) -> Array:
        accuracy = np.average(outputs.argmax(axis=-1) == answers, axis=-1, weights=weights)
        # argmax reads NaN as the first class, which would give a diverged network a score.
        return np.where(np.isnan(outputs).any(axis=(-2, -1)), np.nan, accuracy)

    def guess(self) -> Array:
        return self.encode(np.array([self.commonest])).astype(np.float64)


@attrs.frozen
class _Scaled:
    """Answers are in the user's units, of shape (rows, outputs). `scaler` makes the targets."""

    scaler: Scaler

    @property
    def outputs(self) -> int:
        return len(self.scaler.mean)

    def encode(self, answers: Array) -> Array:
        return self.scaler.scale(answers)

    def score(self, outputs: Array, answers: Array, weights: Array | None = None) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):  # a diverged network scores inf or NaN
            squares = np.mean((self.scaler.unscale(outputs) - answers) ** 2, axis=-1)
            return np.asarray(np.sqrt(np.average(squares, axis=-1, weights=weights)))


@attrs.frozen
class Quantities(_Scaled):
    task: Literal["regression"] = "regression"

    metric = "rmse"

    def decode(self, outputs: ArrayLike) -> Array:
        values = self.scaler.unscale(outputs)
        return values[..., 0] if self.outputs == 1 else values

    def guess(self) -> Array:
        return np.zeros((1, self.outputs))


@attrs.frozen
class Outputs(_Scaled):
    """A scenario's: the outputs themselves. One alone may have `labels` for off and on."""

    labels: tuple[str, ...]
    task: Literal["outputs"] = "outputs"

    def decode(self, outputs: ArrayLike) -> Array:
        return np.asarray(outputs) if self.scaler.changes_nothing else self.scaler.unscale(outputs)
