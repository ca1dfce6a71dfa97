"""An update rule compiles to what NumPy computes, goes downhill, and stays finite."""

from collections.abc import Callable

import attrs
import numpy as np

import hookprop
from hookprop import Array, Optimizer
from hookprop.tools.check.outcomes import Checks, Fault, worst_difference

STEPS = 30
START = np.array([-2, -0.7, 0.3, 1.5])
Slope = Callable[[Array], Array]


@attrs.frozen
class OptimizerChecks:
    optimizer: Optimizer

    def checks(self) -> Checks:
        return {
            "call": lambda: hookprop.formulas.trace(self.optimizer),
            "values": self.values,
            "descent": self.descent,
            "tails": self.tails,
        }

    def _compiled(self, weight: Array, slope: Slope) -> Array:
        rule = hookprop.formulas.trace(self.optimizer)
        state = {"weight": weight} | {name: np.zeros_like(weight) for name in rule.state}
        for step in range(1, STEPS + 1):
            given = {"gradient": slope(state["weight"]), "lr": self.optimizer.lr, "step": step}
            inputs = state | {name: np.full_like(weight, value) for name, value in given.items()}
            following = hookprop.formulas.evaluate([rule.weight, *rule.state.values()], **inputs)
            state = dict(zip(state, following, strict=True))
        return state["weight"]

    def _in_numpy(self, weight: Array, slope: Slope) -> Array:
        asked, memories = self.optimizer.inputs, self.optimizer.memories
        state = {"weight": weight} | {name: np.zeros_like(weight) for name in memories}
        for step in range(1, STEPS + 1):
            given = {"gradient": slope(state["weight"]), "lr": self.optimizer.lr, "step": step}
            result = self.optimizer(**{name: (state | given)[name] for name in asked})
            state = dict(zip(state, result if memories else [result], strict=True))
        return state["weight"]

    def values(self) -> None:
        found, expected = self._compiled(START, np.sin), self._in_numpy(START, np.sin)
        if at := worst_difference(found, expected, 1e-6):
            raise Fault(
                f"After {STEPS} steps, training has the weight {found[at]:.7g} where NumPy has "
                f"{expected[at]:.7g}. Keep what it remembers in arguments, and return them."
            )

    def descent(self) -> None:
        before, after = np.sum(START**2) / 2, np.sum(self._compiled(START, np.copy) ** 2) / 2
        if not after < before:
            raise Fault(
                f"{STEPS} steps at lr = {self.optimizer.lr:g} take weight**2 / 2 from {before:.4g} "
                f"to {after:.4g}. Subtract the step, or give the Optimizer a smaller lr=."
            )

    def tails(self) -> None:
        gradients = np.array([0, 1e-30, -1e-8, 1e4, -1e8], "float32")
        weights = self._compiled(np.ones_like(gradients), lambda weight: gradients)
        for at in np.flatnonzero(~np.isfinite(weights)):
            raise Fault(
                f"A gradient of {gradients[at]:g} makes the weight {weights[at]} in float32. "
                "Add a small eps to whatever it divides by, and clip what may overflow."
            )
