"""How a result varies over seeds."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from hookprop.errors import HookpropError


@attrs.frozen
class Spread:
    """The median, and the range of the middle 90% of seeds.

    NaN stands for "never reached". Such seeds count as larger than all others and are never
    dropped, so a quantile is infinite if it falls among them. `finite` holds the others' values.
    """

    low: float
    median: float
    high: float
    missing: int
    count: int
    finite: tuple[float, ...] = attrs.field(default=(), repr=False)

    @classmethod
    def of(cls, values: Any, higher_is_better: bool = False) -> "Spread":
        """If higher is better, NaN ranks lowest instead. A quantile among those is still inf."""
        values = np.asarray(values, float)
        if values.ndim != 1 or not len(values):
            raise HookpropError(
                f"A spread needs one number for each seed, not the shape {values.shape}. Of a "
                'history, take one epoch, as in result.history["loss"][:, -1].'
            )
        finite = tuple(values[np.isfinite(values)].tolist())
        if higher_is_better:
            flipped = cls.of(-values)
            ranked = flipped.high, flipped.median, flipped.low
            low, median, high = (value if value == np.inf else -value for value in ranked)
            return cls(low, median, high, flipped.missing, flipped.count, finite)
        low, high = cls.bounds(values, percent=90)
        missing = int(np.isnan(values).sum())
        return cls(low, cls.median_of(values), high, missing, len(values), finite)

    @staticmethod
    def bounds(values: Any, percent: int) -> tuple[Any, Any]:
        """The least and greatest value of the middle `percent` of seeds, along the first axis."""
        ranked = np.sort(np.where(np.isnan(values), np.inf, values), axis=0)
        left_out = min(len(ranked) * (100 - percent) // 200, (len(ranked) - 1) // 2)  # At each end.
        return ranked[left_out], ranked[-1 - left_out]

    @classmethod
    def median_of(cls, values: Any) -> Any:
        """The middle seed's value, or the mean of the middle two, along the first axis."""
        lower, upper = cls.bounds(values, percent=0)
        lower = np.where(upper == np.inf, upper, lower)  # Else -inf and "never" would give NaN.
        return lower / 2 + upper / 2

    def describe(
        self, show: Callable[[float], str] | str = "{:.3g}", missing: str = "not reached"
    ) -> str:
        """Such as "14 (median of 32 seeds; 90% are between 11 and 17)".

        If the range would end among seeds with no value, those are counted and called `missing`.
        """
        write = show.format if isinstance(show, str) else show
        if np.inf in (self.low, self.high):
            return self._describe_with_missing(write, missing)
        low, median, high = map(write, (self.low, self.median, self.high))
        if low == high:
            are_alike = sum(write(value) == median for value in self.finite) == self.count
            return median if are_alike else f"{median} (in at least 90% of {self.count:,} seeds)"
        share = "all" if self.count < 20 else "90%"  # Of few seeds, the quantiles are the extremes.
        return f"{median} (median of {self.count:,} seeds; {share} are between {low} and {high})"

    def __str__(self) -> str:
        return self.describe()

    def _describe_with_missing(self, write: Callable[[float], str], missing: str) -> str:
        if not self.finite:
            return missing
        least, most = write(min(self.finite)), write(max(self.finite))
        span = least if least == most else f"between {least} and {most}"
        others, lacking = len(self.finite), self.count - len(self.finite)
        rest = f"{span} in the other {others:,}" if others > 1 else f"{span} in the other"
        if self.median == np.inf:
            return f"{missing} in {lacking:,} of {self.count:,} seeds ({rest})"
        median = f"median of {self.count:,} seeds"
        return f"{write(self.median)} ({median}; {missing} in {lacking:,}, and {rest})"
