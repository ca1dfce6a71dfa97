"""Filling a new run's parameters."""

from hookprop.components.records import Initializer, LayerInfo
from hookprop.errors import HookpropError
from hookprop.kernel.randomness import Random
from hookprop.kernel.run import Run
from hookprop.kernel.views import copy_into

NUMBERS_AT_ONCE = 2**20  # Initializers work in float64; in parts, that costs little memory.


def initialize(run: Run, initializer: Initializer) -> None:
    layers = run.design.architecture.layers
    name = f"The result of the initializer {initializer.name!r}"
    for index, layer in enumerate(layers):
        for parameter in layer.nonlinearity.learned:
            run.learned[index][parameter.name] = parameter.initial
        activations = run.activations[index], run.activations[index - 1] if index else None
        part = max(1, NUMBERS_AT_ONCE // (layer.inputs * layer.outputs))
        for start in range(0, len(run.seeds), part):
            some = slice(start, start + part)
            info = LayerInfo(index, len(layers), layer.inputs, layer.outputs, *activations, some)
            values = initializer(info, Random(run.seeds[some], f"layer {index}"))
            weights, biases = values if isinstance(values, tuple) else (values, 0)
            copy_into(run.weights[index][some], weights, name)
            copy_into(run.biases[index][some], biases, name)
    if not run.are_finite().all():
        raise HookpropError(f"{name} is not finite. Check its parameters.")
