"""A network's arrays by name, and the same arrays listed by dense product and by layer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.model import Model
from hookprop.kernel.views import Layers, Named, read_only


class ParameterArrays:
    """Each array has the seed axis first. Assigning to one copies into it."""

    __slots__ = ("_arrays", "_biases", "_model", "_weights")

    def __init__(self, arrays: Mapping[str, Array], model: Model) -> None:
        names = [name for name in (*model.parameters, *model.memories) if name in arrays]
        self._arrays, self._model = Named({name: arrays[name] for name in names}), model
        weights = [arrays[dense.weights] for dense in model.dense]
        biases = [
            arrays[dense.biases] if dense.biases else read_only(np.zeros_like(matrix[:, 0]))
            for dense, matrix in zip(model.dense, weights, strict=True)
        ]
        self._weights, self._biases = Layers("weights", weights), Layers("biases", biases)

    @property
    def arrays(self) -> Named:
        """All that a network's answers depend on: the parameters, then the memories."""
        return self._arrays

    @property
    def parameters(self) -> Named:
        """What is learned, under names such as "0.weights", "0.biases" and "0.learned.slope"."""
        return Named({name: self._arrays[name] for name in self._model.parameters})

    @property
    def memories(self) -> Named:
        """What is kept and not learned, such as running means."""
        return Named({n: a for n, a in self._arrays.items() if n in self._model.memories})

    @property
    def weights(self) -> Layers:
        """Those of each `net.dense`, (seeds, inputs, outputs)."""
        return self._weights

    @weights.setter
    def weights(self, values: Sequence[Any]) -> None:
        self._weights.assign(values)

    @property
    def biases(self) -> Layers:
        """Those of each `net.dense`, (seeds, outputs). Where there are none, read-only zeros."""
        return self._biases

    @biases.setter
    def biases(self, values: Sequence[Any]) -> None:
        self._biases.assign(values)

    @property
    def learned(self) -> tuple[Named, ...]:
        """For each layer, what its activation learns, (seeds, 1 or units)."""
        by_layer: list[dict[str, Array]] = [{} for _ in self._model.activations]
        for name, info in self._model.parameters.items():
            if name.startswith(prefix := f"{info.layer}.learned."):
                by_layer[info.layer][name.removeprefix(prefix)] = self._arrays[name]
        return tuple(map(Named, by_layer))

    @property
    def _count(self) -> int:
        return len(self._weights[0])

    def are_finite(self) -> Array:
        """For each seed, whether all its numbers are."""
        finite = np.ones(self._count, bool)
        for array in self._arrays.values():
            finite &= np.isfinite(array).all(axis=tuple(range(1, array.ndim)))
        return finite
