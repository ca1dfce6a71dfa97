"""A population of networks with given weights, and what can be asked of it without training."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation
from hookprop.components.registry import Registry
from hookprop.components.tracing import trace_activation
from hookprop.engine.codegen.structs import FORWARD, FORWARD_ONLY, LOAD
from hookprop.engine.graph.architecture import Architecture, Layer
from hookprop.engine.runtime.engine import PREDICTION_BATCH, Engine, Setup
from hookprop.engine.runtime.in_place import padded_copy
from hookprop.engine.runtime.memory import ParameterViews
from hookprop.engine.runtime.rows import Rows
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError
from hookprop.kernel.checking import read_dtype
from hookprop.kernel.data import Data, as_data, as_rows, require_finite
from hookprop.kernel.objective import Scores, named_metrics, trace_scores
from hookprop.kernel.views import ParameterArrays


def trace_network(
    sizes: Sequence[int], activations: Sequence[Activation], dtype: Any
) -> Architecture:
    traced = {each: trace_activation(each) for each in dict.fromkeys(activations)}
    for activation in activations[:-1]:
        if traced[activation].mixes_units:
            raise HookpropError(
                f"The activation {activation.name!r} mixes units, so only the output layer can "
                "have it. Choose an elementwise one for the hidden layers."
            )
    if traced[activations[-1]].mixes_units and sizes[-1] == 1:
        raise HookpropError(
            f"{activations[-1].name} of a single output is constant. Give one column of y to "
            "each class, as np.eye(classes)[labels] does."
        )
    layers = map(Layer, sizes[:-1], sizes[1:], (traced[each] for each in activations))
    return Architecture(tuple(layers), np.dtype(dtype))


def _initial_learned(layer: Layer, seeds: int, dtype: np.dtype[Any]) -> dict[str, Array]:
    return {
        each.name: np.full((seeds, layer.outputs if each.per_unit else 1), each.initial, dtype)
        for each in layer.nonlinearity.learned
    }


@attrs.define(eq=False)
class Design:
    """What networks have apart from their parameters. All seeds share it."""

    activations: tuple[Activation, ...]
    architecture: Architecture
    scores: Scores = attrs.Factory(Scores)
    threads: int = attrs.Factory(lambda: thread_count(None))
    preprocessing: Any = None


class Networks(ParameterArrays):
    """One network for each seed. `Run` and `Result` are both of this kind."""

    __slots__ = ("_design",)

    def __init__(self, arrays: ParameterArrays, design: Design) -> None:
        super().__init__(arrays.weights, arrays.biases, arrays.learned)
        self._design = design

    @staticmethod
    def from_weights(
        weights: Sequence[Any],
        biases: Sequence[Any],
        activations: Sequence[Any],
        *,
        dtype: Any = "float64",
        plugins: Iterable[Any] = (),
    ) -> "Networks":
        """From one matrix, bias vector and activation a layer. The seed axis is optional."""
        dtype = read_dtype(dtype)
        try:
            matrices = [padded_copy(np.array(w, dtype, ndmin=3, copy=None)) for w in weights]
            vectors = [padded_copy(np.array(b, dtype, ndmin=2, copy=None)) for b in biases]
            seeds, sizes = len(matrices[0]), [matrices[0].shape[1], *(m.shape[2] for m in matrices)]
            expected: list[tuple[int, ...]] = [(seeds, *pair) for pair in itertools.pairwise(sizes)]
            expected += [(seeds, size) for size in sizes[1:]]
            do_fit = [a.shape for a in matrices + vectors] == expected and min(seeds, *sizes) > 0
        except (TypeError, ValueError, IndexError):
            do_fit = False
        if not do_fit or len(activations) != len(matrices):
            raise HookpropError(
                "Give each layer an activation, weights (inputs, outputs) and biases (outputs), "
                "with as many inputs as the layer before it has outputs."
            )
        registry = Registry(plugins)
        chosen = [registry.find(Activation, each) for each in activations]
        network = trace_network(sizes, chosen, dtype)
        learned = [_initial_learned(layer, seeds, dtype) for layer in network.layers]
        arrays = ParameterArrays(matrices, vectors, learned)
        return Networks(arrays, Design(tuple(chosen), network))

    @property
    def design(self) -> Design:
        """For the framework's own use."""
        return self._design

    @property
    def activations(self) -> tuple[Activation, ...]:
        return self._design.activations

    @property
    def preprocessing(self) -> Any:
        """The `Preprocessing` between raw rows and these networks, if any. Copies keep it."""
        return self._design.preprocessing

    @preprocessing.setter
    def preprocessing(self, fitted: Any) -> None:
        self._design.preprocessing = fitted

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, then of units in each layer."""
        layers = self._design.architecture.layers
        return [layers[0].inputs, *(layer.outputs for layer in layers)]

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._design.architecture.dtype

    @property
    def parameter_count(self) -> int:
        return sum(array[0].size for array in self.arrays.values())

    def copy(self, which: Any = slice(None)) -> "Networks":
        """Independent networks with these weights. `which` picks by position, slice or mask."""
        try:
            picked = np.arange(self._count)[which].reshape(-1)
        except IndexError:
            picked = np.arange(0)
        if not len(picked):
            raise HookpropError(
                f"copy needs at least one of the {self._count:,} networks. Pick by position from "
                "0, by a slice, or by a mask with a truth value for each."
            )
        arrays = ParameterArrays(
            [padded_copy(array, picked) for array in self.weights],
            [padded_copy(array, picked) for array in self.biases],
            [{name: array[picked] for name, array in layer.items()} for layer in self.learned],
        )
        return Networks(arrays, attrs.evolve(self._design))

    def _engine_for(self, rows: Rows, scores: Scores, batch_size: int | None) -> Engine:
        seeds, design = np.arange(self._count), self._design
        setup = Setup(
            design.architecture, scores, None, seeds, batch_size, 1, False, design.threads
        )
        return Engine(setup, rows, given=ParameterViews(self.weights, self.biases, self.learned))

    def _as_data(self, x: Any, y: Any, prefix: str = "") -> Data:
        return as_data(x, y, self.dtype, self._count, (self.sizes[0], self.sizes[-1]), prefix)

    def _without_targets(self, x: Any) -> Rows:
        x = as_rows("x", x, self.dtype, self._count, self.sizes[0])
        zeros = np.zeros(self.sizes[-1], self.dtype)
        return Rows(x, np.broadcast_to(zeros, (x.shape[-2], len(zeros))))

    def _forward(self, rows: Rows, scores: Scores) -> Engine:
        with closing(self._engine_for(rows, scores, PREDICTION_BATCH)) as engine:
            engine.perform(FORWARD_ONLY, engine.steps_per_epoch)
        return engine

    def predict(self, x: Any) -> Array:
        """The outputs, (seeds, rows, outputs)."""
        rows = self._without_targets(x)
        outputs = rows.keep("outputs", self._count, self.sizes[-1])
        self._forward(rows, Scores())
        return outputs

    def evaluate(
        self, x: Any, y: Any, metrics: Mapping[str, Callable[..., Any] | str] | None = None
    ) -> dict[str, Array]:
        """The mean over rows of the run's loss and metrics, or of these, one value a seed."""
        scores = self._design.scores
        if metrics is not None:
            scores = trace_scores(named_metrics(metrics), self.activations[-1], self.sizes[-1])
        elif not scores:
            raise HookpropError(
                "These networks do not know their loss. Say what to measure, as in "
                "metrics={'loss': 'mse'}."
            )
        data = self._as_data(x, y)
        require_finite("y", data.y)
        scores.check_targets(data.y, "y")
        engine = self._forward(Rows(data.x, data.y), scores)
        return dict(zip(scores, engine.history[0], strict=True))

    def signals(self, x: Any) -> tuple[list[Array], list[Array]]:
        """Each layer's pre-activations and activations, (seeds, rows, units)."""
        rows = self._without_targets(x)
        with closing(self._engine_for(rows, Scores(), None)) as engine:
            engine.perform(LOAD | FORWARD)
        sums, outputs = (engine.workspace.views(name, rows.count) for name in ("sums", "outputs"))
        return sums, outputs
