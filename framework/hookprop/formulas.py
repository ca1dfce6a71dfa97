"""`hookprop.formulas`: what a component computes, as the engine sees it.

`trace` turns a component into formulas, which the other functions take:

- An activation gives `value` and `slope`, formulas of the variable `x`, and says whether it
  `mixes_units`, what it has `learned`, and whether it runs `in_python` for want of a formula.
- A loss gives one graph, of `targets` and of `outputs` or `logits`.
- An optimizer gives the next `weight`, and in `state` the next value of each memory.

`graph` does the same for whole networks.
"""

from hookprop.arrays import Array
from hookprop.components import outgoing
from hookprop.components.gain import gain
from hookprop.components.nonlinearity import values_and_slopes
from hookprop.components.probabilities import gives_distribution, remaining_activation
from hookprop.components.probing import fitting_shape
from hookprop.engine.codegen.portable import in_basic_operations, steps
from hookprop.engine.graph.network import Network
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.kernel.formulas import trace
from hookprop.kernel.networks import Networks

__all__ = [
    "evaluate", "fitting_shape", "gain", "gives_distribution", "graph", "in_basic_operations",
    "outgoing_weights", "remaining_activation", "steps", "trace", "values_and_slopes",
]  # fmt: skip


def graph(networks: Networks) -> Network:
    """What one seed computes from a batch when it predicts: `inputs`, `signals` and `outputs`."""
    return networks.design.model.predicting.first


def outgoing_weights(networks: Networks, layer: int) -> dict[str, Array] | None:
    """For each matrix that reads a hidden layer's output, the unit behind each of its rows, or -1.

    Units are the places along the last axis. It is None if one is mixed with anything else before
    it meets the weights of a `net.dense`, as in a layer norm or a skip connection.
    """
    return outgoing.outgoing_weights(networks.design.model, layer)
