"""An elementwise activation as training sees it: compiled values and slopes."""

import time
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Array, HookpropError

TIMED_ELEMENTS, TIMED_COPIES, TIMED_ROUNDS, TIMED_SECONDS = 2**14, 4, 200, 0.2
SHORT_FORMULA = 25  # Operations.


def offset_grid(reach: float, count: int) -> Array:
    """Even steps across ±reach that miss the round numbers, where kinks tend to be."""
    return np.linspace(-reach, reach, count) + reach / count / np.pi


def _sum_of_copies(activation: Activation, copies: int) -> Activation:
    """Each copy has an input of its own, so that the compiler cannot merge them."""

    def summed(part: Activation) -> Callable[..., Any]:
        def total(x: Any, **values: Any) -> Any:
            return sum(part(x + copy / 8, **values) for copy in range(copies))

        total.__signature__ = activation.signature  # type: ignore[attr-defined]
        return total

    derivative = activation.given_slope and summed(activation.given_slope)
    return attrs.evolve(activation, function=summed(activation), derivative=derivative)


class Curve:
    """Learned parameters stand at their first values."""

    def __init__(self, activation: Activation) -> None:
        self.activation, self.traced = activation, hookprop.formulas.trace(activation)
        if self.traced.mixes_units:
            raise HookpropError(
                f"The activation {activation.name!r} mixes units, so it has no curve of its own. "
                "Choose an elementwise one."
            )

    def __call__(self, x: Array) -> list[Array]:
        """The values and the slopes, in the dtype of `x`."""
        return hookprop.formulas.values_and_slopes(self.traced, x)

    def defined(self, x: Array) -> tuple[Array, Array]:
        """The same, with no slope where there is no value, as log has none below zero."""
        values, slopes = self(x)
        return values, np.where(np.isnan(values), np.nan, slopes)

    def second_derivative(self, x: Array, step: float = 1e-6) -> Array:
        """From differences of the slope, so that it needs no formula."""
        return np.asarray((self.defined(x + step)[1] - self.defined(x - step)[1]) / (2 * step))

    def cost(self) -> float:
        """Nanoseconds for one float32 value and slope, beyond those of moving the numbers."""
        x = np.random.default_rng(0).standard_normal(TIMED_ELEMENTS, np.float32)
        # One compiled copy of a short formula would hide behind the wait for memory.
        is_short = len(list(hookprop.formulas.walk(self.traced.value))) <= SHORT_FORMULA
        copies = TIMED_COPIES if is_short and not self.traced.in_python else 1
        working = Curve(_sum_of_copies(self.activation, copies)) if copies > 1 else self
        copying = Curve(_sum_of_copies(self.activation, 0))
        best, spent = {working: np.inf, copying: np.inf}, 0.0
        for round_ in range(TIMED_ROUNDS):
            for curve in best:
                start = time.perf_counter()
                curve(x)
                seconds = time.perf_counter() - start
                best[curve] = min(best[curve], seconds)
                spent += seconds if round_ else 0  # The first round compiles.
            if spent > TIMED_SECONDS:
                break
        return max(0.0, best[working] - best[copying]) / copies / TIMED_ELEMENTS * 1e9
