"""An activation compiles to what NumPy computes, has the right slope, and stays finite."""

from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Array, Loss
from hookprop.tools.check.losses import RowChecks
from hookprop.tools.check.outcomes import (
    Checks,
    Fault,
    NotApplicable,
    nearest_difference,
    worst_difference,
)

_SIZES = np.array([1e-20, 1e-6, 0.5, 1, 2, 3, 6, 10, 20, 50, 100, 1e3, 1e4])
TAILS = np.append(0, np.column_stack([_SIZES, -_SIZES]))
# These miss the round numbers, where kinks tend to be.
_NEAR, _FAR = np.linspace(-8, 8, 401) + 8 / 401 / np.pi, np.linspace(-30, 30, 41) + 30 / 41 / np.pi
# Rounded to float32, so that both precisions are given the very same inputs.
USUAL = np.append(_NEAR, _FAR).astype("float32").astype(float)[None]


@attrs.define
class ActivationChecks:
    activation: Activation
    traced: Any = attrs.field(init=False)
    rows: RowChecks | None = None  # For one that mixes units, as softmax does.

    def checks(self) -> Checks:
        return {
            "call": self.call,
            "repeatability": self.repeatability,
            "values": lambda: (self.rows or self).values(),
            "slope": self.slope,
            "tails": lambda: (self.rows or self).tails(),
        }

    def _in_numpy(self, x: Array) -> Array:
        return np.asarray(self.activation(x.copy()), float)

    def call(self) -> None:
        self.traced = hookprop.formulas.trace(self.activation)
        if self.traced.mixes_units:
            self.rows = RowChecks(Loss(self._weighted_sum, name=self.activation.name))

    def _weighted_sum(self, outputs: Any, targets: Any) -> Any:
        values = self.activation(outputs)
        return np.sum(values * np.cos(np.arange(values.shape[-1])), axis=-1)

    def repeatability(self) -> None:
        x = np.resize(USUAL, hookprop.formulas.fitting_shape(self.activation, USUAL.size))
        if not np.array_equal(self._in_numpy(x), self._in_numpy(x), equal_nan=True):
            raise Fault("Two calls give different values. Add noise in a hook, from run.random.")

    def values(self) -> None:
        x, expected = USUAL[:, ::2], self._in_numpy(USUAL)[:, ::2]
        for dtype, tolerance, fix in (
            ("float64", 1e-6, "Let each value depend on its own x alone, whatever the type of x."),
            ("float32", 1e-3, "Avoid differences of nearly equal numbers; see np.expm1, np.log1p."),
        ):
            found = hookprop.formulas.values_and_slopes(self.traced, x.astype(dtype))[0]
            if at := worst_difference(found, expected, tolerance):
                raise Fault(
                    f"At x = {x[at]:.4g}, training in {dtype} computes {found[at]:.7g} where "
                    f"NumPy gives {expected[at]:.7g}. {fix}"
                )

    def slope(self) -> None:
        if self.activation.surrogate:
            raise NotApplicable("It says surrogate=True.")
        if self.rows:
            self.rows.slope()
            return
        found = hookprop.formulas.values_and_slopes(self.traced, USUAL)[1]
        expected = nearest_difference(lambda shift: self._in_numpy(USUAL + shift), found)
        if at := worst_difference(found, expected, 1e-4):
            if not self.activation.derivative:
                fix = "Look at what stop_gradient holds still."
            elif self.traced.in_python:
                fix = "Correct derivative=, which is given x and not f(x)."
            else:
                fix = "Remove derivative=, and the right slope is derived for you."
            raise Fault(
                f"At x = {USUAL[at]:.4g} the slope is {found[at]:.6g}, but finite differences "
                f"give {expected[at]:.6g}. {fix} If it is a surrogate on purpose, give the "
                "Activation surrogate=True."
            )

    def tails(self) -> None:
        for dtype in ("float32", "float64"):
            both = hookprop.formulas.values_and_slopes(self.traced, TAILS.astype(dtype))
            for name, numbers in zip(("value", "slope"), both, strict=True):
                for at in np.flatnonzero(~np.isfinite(numbers)):
                    fix = (
                        "Keep exp from overflowing: use np.tanh or np.logaddexp, or clip its input."
                        if abs(TAILS[at]) >= 10
                        else "Give that input a branch of its own with np.where."
                    )
                    raise Fault(
                        f"At x = {TAILS[at]:g} the {name} is {numbers[at]} in {dtype}. {fix}"
                    )
