"""`hookprop.formulas`: what a component computes, as the engine sees it.

`trace` turns a component into formulas, which the other functions take:

- An activation gives `value` and `slope`, formulas of the variable `x`, and says whether it
  `mixes_units`, what it has `learned`, and whether it runs `in_python` for want of a formula.
- A loss gives one graph, of `targets` and of `outputs` or `logits`.
- An optimizer gives the next `weight`, and in `state` the next value of each memory.
"""

from hookprop.components.gain import gain
from hookprop.components.nonlinearity import values_and_slopes
from hookprop.components.probabilities import gives_distribution, remaining_activation
from hookprop.components.probing import fitting_shape
from hookprop.engine.codegen.portable import in_basic_operations, steps
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.kernel.formulas import trace

__all__ = [
    "evaluate", "fitting_shape", "gain", "gives_distribution", "in_basic_operations",
    "remaining_activation", "steps", "trace", "values_and_slopes",
]  # fmt: skip
