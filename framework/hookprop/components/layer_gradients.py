"""One layer's output and gradients in training, from the interpreter, with nothing compiled."""

import math
from collections.abc import Mapping

import numpy as np

from hookprop.arrays import Array
from hookprop.components.model import Model
from hookprop.components.records import Activation, Layer
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.backpropagate import gradients
from hookprop.engine.graph.expression import ROW_COUNT, Expr, variable
from hookprop.engine.graph.interpret import interpret

ROWS = 5


class InterpretedLayer:
    """A layer on a few random rows, in float64, with its outputs in a random weighted sum.

    Making one traces the layer and compares it with NumPy. `start` has the "inputs", unless they
    are tokens, and each parameter.
    """

    def __init__(self, layer: Layer, activation: Activation, row_shape: tuple[int, ...]) -> None:
        activations = activation, Activation(np.positive)
        model = Model([layer], activations, row_shape, (1,), True, "float64", ROWS)
        network, rng = model.training.first, np.random.default_rng(0)
        output = network.signals[0].after
        self._terms = output * variable("factors", shape_of(output))
        self._fixed = {ROW_COUNT.value: ROWS, "factors": rng.standard_normal(shape_of(output))}
        for name, memory in model.memories.items():
            self._fixed[name] = rng.uniform(0.5, 1, memory.shape)
        self.start: dict[str, Array] = {}
        if model.token_limits is None:
            self.start["inputs"] = rng.standard_normal(shape_of(network.inputs))
        else:
            limits = np.where(np.isfinite(model.token_limits), model.token_limits, 2)
            self._fixed["inputs"] = np.floor(rng.random(shape_of(network.inputs)) * limits)
        for name, (shape, place, _) in model.parameters.items():
            if place == 0:
                self.start[name] = rng.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[:-1]))
        self._variables = {"inputs": network.inputs, **network.parameters}

    def _values(self, roots: list[Expr], values: Mapping[str, Array]) -> list[Array]:
        def same_noise(node: Expr) -> Array:
            return np.random.default_rng(0).random(shape_of(node))

        return interpret(roots, {**self._fixed, **values}, same_noise)

    def total(self, values: Mapping[str, Array]) -> float:
        """The weighted sum, with these values in place of `start`."""
        return float(self._values([self._terms], values)[0].sum())

    def gradients(self) -> dict[str, Array]:
        """Those of `total` at `start`, as backpropagation finds them."""
        roots = gradients(self._terms, [self._variables[name] for name in self.start])
        return dict(zip(self.start, self._values(roots, self.start), strict=True))
