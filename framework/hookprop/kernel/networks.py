"""A population of networks with given weights, and what can be asked of it without training."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.layers import read_hidden
from hookprop.components.model import Model
from hookprop.components.records import Activation, Layer
from hookprop.components.registry import Registry
from hookprop.engine.runtime.engine import PREDICTION_BATCH, Engine, Pass
from hookprop.engine.runtime.in_place import padded_copy
from hookprop.engine.runtime.rows import Rows
from hookprop.errors import HookpropError
from hookprop.kernel.checking import hidden_activations, read_dtype
from hookprop.kernel.data import require_finite
from hookprop.kernel.design import Design
from hookprop.kernel.objective import choose_metrics, named_metrics
from hookprop.kernel.parameters import ParameterArrays
from hookprop.kernel.predicting import Predictor, forward
from hookprop.kernel.targets import read_row_weights


class Networks(ParameterArrays):
    """One network for each seed. `Run` and `Result` are both of this kind."""

    __slots__ = ("_design", "_predictor", "_seeds")

    def __init__(
        self, arrays: Mapping[str, Array], design: Design, seeds: Array | None = None
    ) -> None:
        super().__init__(arrays, design.model)
        self._design, self._seeds = design, np.arange(self._count) if seeds is None else seeds
        self._predictor = Predictor()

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
        if do_fit and len(activations) == len(matrices):
            registry = Registry(plugins)
            chosen = [registry.find(Activation, each) for each in activations]
            shapes = (sizes[0],), (sizes[-1],)
            model = Model(sizes[1:-1], chosen, *shapes, True, dtype, PREDICTION_BATCH, trains=False)
            if [math.prod(shape) for shape in model.shapes] == sizes:
                arrays = {
                    name: padded_copy(np.full((seeds, *info.shape), info.start, dtype))
                    for name, info in model.parameters.items()
                    if info.start is not None
                }
                for dense, matrix, vector in zip(model.dense, matrices, vectors, strict=True):
                    arrays |= {dense.weights: matrix, str(dense.biases): vector}
                return Networks(arrays, Design(model))
        raise HookpropError(
            "Give each layer an activation, weights (inputs, outputs) and biases (outputs), "
            "with as many inputs as the layer before it has outputs."
        )

    @staticmethod
    def from_arrays(
        arrays: Mapping[str, Any],
        hidden: Any,
        activations: Sequence[Any],
        input_shape: tuple[int, ...],
        output_shape: tuple[int, ...],
        *,
        bias: bool = True,
        dtype: Any = "float64",
        plugins: Iterable[Any] = (),
    ) -> "Networks":
        """From any layers, an activation for each and the output's, and `arrays` by name."""
        registry, dtype = Registry(plugins), read_dtype(dtype)
        layers = read_hidden(registry, hidden)
        chosen = hidden_activations(registry, list(activations[:-1]), len(layers))
        chosen.append(registry.find(Activation, activations[-1]))
        shapes = input_shape, output_shape
        model = Model(layers, chosen, *shapes, bias, dtype, PREDICTION_BATCH, trains=False)
        seeds = np.shape(arrays.get(model.dense[-1].weights, ()))[:1]
        own = {}
        for name, info in (model.parameters | model.memories).items():
            if name not in arrays or np.shape(arrays[name]) != (*seeds, *info.shape):
                raise HookpropError(f"These layers need {name}, {info.shape} for each seed.")
            own[name] = padded_copy(np.asarray(arrays[name], dtype))
        return Networks(own, Design(model))

    @property
    def design(self) -> Design:
        """For the framework's own use."""
        return self._design

    @property
    def layers(self) -> tuple[int | Layer, ...]:
        """The hidden layers, as `hidden` takes them."""
        return self._model.layers

    @property
    def activations(self) -> tuple[Activation, ...]:
        """What `net.activation` is in each layer, the output layer's last."""
        return self._model.activations

    @property
    def preprocessing(self) -> Any:
        """The `Preprocessing` between raw rows and these networks, if any. Copies keep it."""
        return self._design.preprocessing

    @preprocessing.setter
    def preprocessing(self, fitted: Any) -> None:
        self._design.preprocessing = fitted

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self._model.input_shape

    @property
    def token_counts(self) -> Array:
        """For each number in a flat row of inputs, how many tokens it chooses from, or else 0."""
        limits = self._model.token_limits
        counts = np.zeros(self.sizes[0]) if limits is None else np.nan_to_num(limits, posinf=0)
        return counts.astype(int)

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """The shape of one row of inputs, then of what each layer makes of it."""
        return list(self._model.shapes)

    @property
    def sizes(self) -> list[int]:
        """The number of inputs, then of units in each layer."""
        return [math.prod(shape) for shape in self._model.shapes]

    @property
    def is_dense(self) -> bool:
        """Whether each layer is one matrix, from all units before it to all of its own."""
        has_numbers_only = all(isinstance(layer, int) for layer in self.layers)
        matrices = [matrix.shape[1:] for matrix in self.weights]
        return has_numbers_only and matrices == list(itertools.pairwise(self.sizes))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._model.dtype

    @property
    def parameter_count(self) -> int:
        return sum(array[0].size for array in self.parameters.values())

    def __str__(self) -> str:
        return self._model.table()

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
        arrays = {name: padded_copy(array, picked) for name, array in self.arrays.items()}
        return Networks(arrays, attrs.evolve(self._design), self._noise_seeds[picked])

    @property
    def _noise_seeds(self) -> Array:
        """Whose random numbers a layer gets if it draws any while predicting."""
        return np.ascontiguousarray(getattr(self, "seeds", self._seeds), np.int64)

    def read_inputs(self, x: Any) -> Array:
        """`x` in any form that `predict` takes, as the checked, flat rows that `Data` holds."""
        return self._design.inputs("x", x, self._count)

    def read_targets(self, y: Any) -> Array:
        """The same for `y`. Class labels become one-hot."""
        return self._design.targets("y", y, self._count)

    def _forward(self, how: Pass, rows: Rows, pauses: bool = False) -> Engine:
        return forward(self._design, self.arrays, self._noise_seeds, how, rows, pauses)

    def predict(self, x: Any) -> Array:
        """The outputs, (seeds, rows, outputs), or with tokens (seeds, rows, tokens, classes)."""
        if (outputs := self._predictor.again(x)) is not None:
            return outputs
        outputs = self._predictor.predict(self._design, self.arrays, self._noise_seeds, x)
        if self._model.predicting.may_fail:
            self._raise_any_failure(x, np.isnan(outputs).reshape(*outputs.shape[:2], -1).any(-1))
        return outputs

    def _sound_among(self, seeds: Any) -> Array:
        """The positions in a mask of those seeds that have not diverged."""
        if seeds.any():
            seeds = seeds & self.are_finite() & ~getattr(self, "diverged", np.False_)
        return np.flatnonzero(seeds)

    def _raise_any_failure(self, x: Any, is_nan: Any) -> None:
        """Compiled code answers a failed check with NaN. NumPy raises the error behind it."""
        for seed in self._sound_among(is_nan.any(axis=1))[:1]:
            rows = self.read_inputs(x)
            arrays = {name: np.asarray(each[seed]) for name, each in self.arrays.items()}
            self._model.run_in_numpy(arrays, (rows[seed] if rows.ndim == 3 else rows)[is_nan[seed]])

    def evaluate(
        self,
        x: Any,
        y: Any,
        metrics: Mapping[str, Callable[..., Any] | str] | Sequence[str] | None = None,
        *,
        sample_weight: Any = None,
    ) -> dict[str, Array]:
        """The run's loss and metrics, or these, over all the rows: one value a seed.

        The loss of a run that weighted its rows may be given a `sample_weight` for these.
        """
        design = self._design
        if metrics is not None:
            chosen = choose_metrics(
                named_metrics(metrics), self.activations[-1], self.shapes[-1][-1]
            )
            design = attrs.evolve(design, scores=chosen, is_weighted=False)
        elif not design.scores:
            raise HookpropError(
                "These networks do not know their loss. Say what to measure, as in "
                "metrics={'loss': 'mse'}."
            )
        data, tasks = design.data(x, y, self._count), design.tasks()
        require_finite("y", data.y)
        design.scores.check_targets(data.y, "y")
        if sample_weight is not None and not design.is_weighted:
            raise HookpropError(
                "sample_weight is for the loss of a run that was trained with one. Leave it out."
            )
        weights = read_row_weights("sample_weight", sample_weight, data.rows, self._count)
        rows = design.rows(attrs.evolve(data, weights=weights))
        kept = {what: rows.keep(what, self._count, self.sizes[-1]) for what in tasks.needs()}
        engine = self._forward(tasks.predicting(rows.count), rows)
        found = dict(zip(engine.task.scores, engine.history[0], strict=True))
        if len(self._sound_among(np.isnan(engine.history[0]).any(axis=0))):
            self.predict(x)  # This raises a layer's failure.
            if tasks.loss and tasks.loss.checks and np.isnan(found["loss"]).any():
                checks = " or ".join(tasks.loss.checks)
                raise HookpropError(f"The loss is NaN on these rows. It may have met {checks}.")
        found |= tasks.measure(kept, data.y, np.ones(self._count, bool))
        return {name: found[name] for name in design.scores}

    def signals(self, x: Any) -> tuple[list[Array], list[Array]]:
        """Each layer's pre-activations and activations, (seeds, rows, *the layer's shape)."""
        rows = Rows(self.read_inputs(x))
        how = self._design.tasks(are_scored=False).predicting(rows.count, in_pieces=False)
        engine = self._forward(how, rows, pauses=True)
        return engine.shown("before"), engine.shown("after")
