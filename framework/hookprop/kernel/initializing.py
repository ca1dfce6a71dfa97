"""Filling a new run's parameters and memories."""

import math
from collections.abc import Iterator
from typing import Any

import attrs

from hookprop.arrays import Array
from hookprop.components.records import Initializer, LayerInfo
from hookprop.errors import HookpropError
from hookprop.kernel.randomness import Random
from hookprop.kernel.run import Run
from hookprop.kernel.views import copy_into

NUMBERS_AT_ONCE = 2**20  # Initializers work in float64; in parts, that costs little memory.


def initialize(run: Run, initializer: Initializer) -> None:
    model, arrays = run.design.model, run.arrays
    depth, described = len(model.dense), f"The result of the initializer {initializer.name!r}"
    for index, dense in enumerate(model.dense):
        weights, activations = (
            arrays[dense.weights],
            (model.activations[dense.layer], dense.previous_activation),
        )
        layer = LayerInfo(index, depth, weights.shape[1], weights.shape[2], *activations, slice(0))
        for some, values, biases in _draws(run.seeds, initializer, layer, f"layer {index}"):
            copy_into(weights[some], values, described)
            if dense.biases:
                copy_into(arrays[dense.biases][some], biases, described)
    for name, (shape, place, start) in (model.parameters | model.memories).items():
        if isinstance(start, Initializer):
            # It is asked for a matrix, whose columns are the array's last axis.
            matrix = math.prod(shape[:-1]), math.prod(shape[-1:])
            layer = LayerInfo(0, 1, *matrix, model.activations[place], None, slice(0))
            for some, values, _ in _draws(run.seeds, start, layer, name):
                block = arrays[name][some].copy().reshape(-1, *matrix)
                copy_into(block, values, f"The result of the initializer {start.name!r}")
                arrays[name][some] = block.reshape(-1, *shape)
        elif start is not None:
            arrays[name] = start
    if not run.are_finite().all():
        raise HookpropError(f"{described} is not finite. Check its parameters.")


def _draws(
    seeds: Array, initializer: Initializer, layer: LayerInfo, purpose: str
) -> Iterator[tuple[slice, Any, Any]]:
    """Some of the seeds at a time, with their weights and biases."""
    part = max(1, NUMBERS_AT_ONCE // (layer.inputs * layer.outputs))
    for start in range(0, len(seeds), part):
        some = slice(start, start + part)
        values = initializer(attrs.evolve(layer, population=some), Random(seeds[some], purpose))
        weights, biases = values if isinstance(values, tuple) else (values, 0)
        yield some, weights, biases
