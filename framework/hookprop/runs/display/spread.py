"""How a result varies over seeds."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np


@attrs.frozen
class Spread:
    """The median, and the range of the middle 90% of seeds.

    NaN stands for "never reached". Such seeds count as larger than all others and are never
    dropped, so a quantile is infinite if it falls among them.
    """

    low: float
    median: float
    high: float
    missing: int
    count: int

    @classmethod
    def of(cls, values: Any, higher_is_better: bool = False) -> "Spread":
        """If higher is better, NaN ranks lowest instead. A quantile among those is still inf."""
        values = np.asarray(values, float)
        if higher_is_better:
            flipped = cls.of(-values)
            ranked = flipped.high, flipped.median, flipped.low
            low, median, high = (value if value == np.inf else -value for value in ranked)
            return cls(low, median, high, flipped.missing, flipped.count)
        low, high = cls.bounds(values, percent=90)
        return cls(low, cls.median_of(values), high, int(np.isnan(values).sum()), len(values))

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
        self, show: Callable[[float], str] | str = "{:.3g}", missing: str = "never"
    ) -> str:
        """Such as "14 (median; 11 to 17 for 90% of seeds)"."""
        write = show.format if isinstance(show, str) else show
        low, median, high = (
            missing if value == np.inf else write(value)
            for value in (self.low, self.median, self.high)
        )
        if self.count == 1 or low == high:
            return median
        if self.count < 20:  # The quantiles are then the extremes.
            return f"{median} (median; seeds range from {low} to {high})"
        return f"{median} (median; {low} to {high} for 90% of seeds)"
