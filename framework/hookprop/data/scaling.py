"""Filling and standardising columns of numbers."""

from typing import Any

import attrs
import numpy as np
from numpy.typing import ArrayLike

from hookprop.arrays import Array


def _floats(values: ArrayLike) -> tuple[float, ...]:
    return tuple(np.ravel(np.asarray(values, np.float64)).tolist())


@attrs.frozen
class Scaler:
    """Each column's mean and standard deviation, over the cells that are not NaN."""

    mean: tuple[float, ...] = attrs.field(converter=_floats)
    spread: tuple[float, ...] = attrs.field(converter=_floats)

    @spread.validator
    def _check(self, _: Any, spread: tuple[float, ...]) -> None:
        if len(spread) != len(self.mean) or not np.isfinite([self.mean, spread]).all():
            raise ValueError("a scaler needs one finite mean and spread a column")

    @classmethod
    def fit(cls, values: ArrayLike) -> "Scaler":
        """`values` has shape (rows, columns), or is one column."""
        values = np.asarray(values, np.float64)
        # Measured from its least value a constant column is exactly 0, with no rounding to scale.
        least = np.nan_to_num(np.fmin.reduce(values, axis=0))
        offsets = (values - least).reshape(len(values), -1)
        absent = np.isnan(offsets)
        count = np.maximum(len(values) - absent.sum(axis=0), 1)
        offsets[absent] = 0
        mean = offsets.sum(axis=0) / count
        offsets -= mean
        offsets[absent] = 0
        spread = np.sqrt(np.einsum("ij,ij->j", offsets, offsets) / count)
        return cls(least + mean, spread)

    @classmethod
    def identity(cls, columns: int) -> "Scaler":
        return cls(np.zeros(columns), np.ones(columns))

    @property
    def changes_nothing(self) -> bool:
        return self == self.identity(len(self.mean))

    @property
    def divisor(self) -> Array:
        """The spread, but infinite for a column that never varied, which then scales to 0."""
        return np.where(np.array(self.spread) > 0, self.spread, np.inf)

    def scale(self, values: ArrayLike) -> Array:
        """Missing cells become 0, the mean. So does a column that never varied in training."""
        scaled = np.asarray(values, np.float64) - self.mean
        scaled /= self.divisor
        scaled[np.isnan(scaled)] = 0
        return scaled

    def unscale(self, scaled: ArrayLike) -> Array:
        return np.asarray(scaled, np.float64) * self.spread + self.mean
