"""An elementwise activation as training sees it: compiled values and slopes."""

import time

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation
from hookprop.components.tracing import trace_activation
from hookprop.engine.graph.architecture import IDENTITY, Nonlinearity
from hookprop.engine.graph.expression import as_expr, substitute, variable, walk
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.errors import HookpropError

TIMED_ELEMENTS, TIMED_COPIES, TIMED_ROUNDS, TIMED_SECONDS = 2**14, 4, 200, 0.2
SHORT_FORMULA = 25  # Operations.


def off_round(reach: float, count: int) -> Array:
    """Even steps across ±reach that miss the round numbers, where kinks tend to be."""
    return np.linspace(-reach, reach, count) + reach / count / np.pi


class Curve:
    """Learned parameters stand at their first values."""

    def __init__(self, traced: Nonlinearity) -> None:
        self.traced = traced

    @classmethod
    def of(cls, activation: Activation) -> "Curve":
        traced = trace_activation(activation)
        if traced.mixes_units:
            raise HookpropError(
                f"The activation {activation.name!r} mixes units, so it has no curve of its own. "
                "Choose an elementwise one."
            )
        return cls(traced)

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """The values and the slopes, in the dtype of `x`."""
        traced = self.traced
        if traced.in_python:
            values, slopes = (np.broadcast_to(each, x.shape) for each in traced.in_python(x))
            return values.astype(x.dtype), slopes.astype(x.dtype)
        learned = {each.variable: np.full_like(x, each.initial) for each in traced.learned}
        values, slopes = evaluate([traced.value, traced.slope], x=x, **learned)
        return values, slopes

    def defined(self, x: Array) -> tuple[Array, Array]:
        """The same, with no slope where there is no value, as log has none below zero."""
        values, slopes = self(x)
        return values, np.where(np.isnan(values), np.nan, slopes)

    def bend(self, x: Array, step: float = 1e-6) -> Array:
        """The second derivative, from differences so that it needs no formula."""
        return np.asarray((self.defined(x + step)[1] - self.defined(x - step)[1]) / (2 * step))

    def cost(self) -> float:
        """Nanoseconds for one float32 value and slope, beyond those of moving the numbers."""
        x = np.random.default_rng(0).standard_normal(TIMED_ELEMENTS, np.float32)
        traced = self.traced
        # One compiled copy of a short formula would hide behind the wait for memory.
        is_short = not traced.in_python and len(list(walk(traced.value))) <= SHORT_FORMULA
        copies = TIMED_COPIES if is_short else 1
        inputs = [{"x": as_expr(variable("x") + copy / 8)} for copy in range(copies)]
        value, slope = (
            as_expr(sum(substitute(formula, each) for each in inputs))
            for formula in (traced.value, traced.slope)
        )
        working = Curve(attrs.evolve(traced, value=value, slope=slope))
        copying = Curve(attrs.evolve(IDENTITY, learned=traced.learned))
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
