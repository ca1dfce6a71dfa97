"""Trust, then check: a layer function's graph must give what the function gives in NumPy."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.blame import describe_failure
from hookprop.components.checking import FEW_ROWS, is_checked, note_checked, require_same
from hookprop.components.inventory import is_stored
from hookprop.components.layer_trace import LayerTrace, Pass
from hookprop.components.net import Net
from hookprop.components.net_backend import Backend, Context, Turn
from hookprop.components.records import Layer
from hookprop.components.tokens import column_limits
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import ROW_COUNT, Expr, variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.loops import all_nodes
from hookprop.engine.graph.views import RowCount, Shape
from hookprop.engine.runtime.memory import require_memory
from hookprop.engine.trace.array import Traced
from hookprop.engine.trace.session import tracing
from hookprop.errors import HookpropError

TURNS = 3


class FewTurns(Backend):
    """Ends each scan early and repeats its last output, so that a long one takes no longer."""

    def scan(self, prefix: str, step: Any, state: Any, xs: Any) -> tuple[Any, Any]:
        skipped = xs.shape[1] - TURNS if np.ndim(xs) > 1 else 0
        if skipped <= 0:
            return super().scan(prefix, step, state, xs)

        def lengthened(each: Any) -> Any:
            axis = min(1, each.ndim - 1)
            last = each[:, -1:] if axis else each[-1:]
            rest = np.broadcast_to(last, (*last.shape[:axis], skipped, *last.shape[axis + 1 :]))
            return np.concatenate([each, rest], axis)

        state, outputs = super().scan(prefix, step, state, xs[:, :TURNS])
        is_many = isinstance(outputs, tuple)
        return state, tuple(map(lengthened, outputs)) if is_many else lengthened(outputs)


class ShortTrace(FewTurns, LayerTrace):
    pass


class NumPyRun(Backend):
    """The backend whose arrays are real. `values` has each parameter, memory and noise by name."""

    def __init__(self, context: Context, values: Mapping[str, Array]) -> None:
        super().__init__(context)
        self._values, self._turn = values, 0
        self.memories: dict[str, Array] = {}

    def as_array(self, value: Any) -> Array:
        return np.array(value)

    def parameter(self, name: str, shape: Shape, start: Any) -> Array:
        return self._values[name].copy()

    def memory(self, name: str, shape: Shape, start: Any) -> Array:
        self.memories[name] = self._values[name].copy()
        return self.memories[name]

    def uniform(self, name: str, shape: Shape) -> Array:
        if name not in self._values:
            return np.full(shape, 0.5)
        return np.array(self._values[name][self._turn] if self.is_scanning else self._values[name])

    def activate(self, x: Array, learned: Mapping[str, Array]) -> Array:
        return np.array(self.context.activation(x.astype(float), **learned), float)

    def call(self, layer: Layer, x: Array, net: Any) -> Array:
        return np.array(layer(x.copy(), net))

    def loop(self, name: str, turn: Turn, states: list[Array], xs: Array) -> tuple[Any, Any]:
        outputs = []
        for self._turn in range(xs.shape[1]):
            states, output = turn([state.astype(float) for state in states], xs[:, self._turn])
            outputs.append(output)
        states = [state.astype(float) for state in states]
        return states, [np.stack(each, min(1, each[0].ndim)) for each in zip(*outputs, strict=True)]


class ShortRun(FewTurns, NumPyRun):
    pass


def check_layer(layer: Layer, context: Context, row_shape: Shape) -> None:
    try:
        traced = _trace_alone(layer, context, (RowCount(FEW_ROWS), *row_shape))
    except Exception:  # It may need the batch that it was written for.
        traced = _trace_alone(layer, context, (RowCount(context.batch_size), *row_shape))
    inputs, roots, shared, lookups = traced
    nodes = all_nodes(*roots)
    key = repr((layer.label, roots, shared.loops))
    if is_checked(layer, key):
        return
    numbers = sum(math.prod(shape_of(node)) for node in nodes if is_stored(node))
    require_memory(3 * 8 * numbers, "Checking it against NumPy", "Make the layer smaller.")
    values = _samples(shared, inputs, lookups)
    if any(node.op == "variable" and node.value not in values for node in nodes):
        raise HookpropError(
            "It takes an array out of the step of net.scan by a side door, such as a list, += or "
            "an `if` or `assert` on the data. Return it from the step, as part of the state or "
            "the output, and choose with np.where."
        )
    values, real = _first_accepted(
        layer, context, _variants(values, lookups), list(shared.memories)
    )
    noises = {node.value: values[name] for name, node in shared.noises.items()}
    found = interpret(roots, values, lambda node: noises[node.value])
    for ours, theirs in zip(found, real, strict=True):
        require_same(layer, ours, theirs)
    note_checked(layer, key)


def _trace_alone(
    layer: Layer, context: Context, shape: Shape
) -> tuple[Expr, list[Expr], Pass, list[tuple[Expr, int]]]:
    inputs, shared = variable("x", shape), Pass(RowCount(shape[0]))
    with tracing(int(shape[0]), np.dtype(float)) as trace:
        backend = ShortTrace(context, shared)
        output = backend.call(layer, Traced(inputs), Net(backend, f"{context.place}."))
        backend.finish()
    roots = [output.array, *(memory.following for memory in shared.memories.values())]
    return inputs, roots, shared, trace.token_limits


def _samples(shared: Pass, inputs: Expr, lookups: list[tuple[Expr, int]]) -> dict[str, Any]:
    """Numbers of a size that keeps sums near 1. Memories are positive, as variances must be."""
    rng, inventory = np.random.default_rng(0), shared.inventory
    values: dict[str, Any] = {ROW_COUNT.value: int(shared.rows)}
    for name, (shape, *_) in inventory.parameters.items():
        values[name] = rng.uniform(-1, 1, shape) / math.sqrt(math.prod(shape[:-1]))
    for name, (shape, *_) in inventory.memories.items():
        values[name] = rng.uniform(0.5, 1, shape)
    for name, node in shared.noises.items():
        values[name] = rng.random(shape_of(node))
    x = rng.standard_normal(shape_of(inputs))
    if (limits := column_limits(inputs, lookups)) is not None:
        limits = limits.reshape(x.shape[1:])
        x = np.where(np.isfinite(limits), np.floor(rng.uniform(1e-9, 1, x.shape) * limits), x)
    return values | {"x": x}


def _variants(values: dict[str, Any], lookups: list[tuple[Expr, int]]) -> Iterator[dict[str, Any]]:
    """Ever tamer inputs, for a layer that checks its data or computes an index from them."""
    x = values["x"]
    yield values
    for size in (1, 0.01):
        yield values | {"x": size * np.tanh(abs(x))}
    if lookups:  # Aim at the table's start, as for table[x - 97].
        zeros = np.zeros_like(x)
        yield values | {"x": zeros - interpret([lookups[0][0]], values | {"x": zeros})[0].min()}
    yield {
        name: each if name == ROW_COUNT.value else 0.01 * abs(each) for name, each in values.items()
    }


def _first_accepted(
    layer: Layer, context: Context, variants: Iterable[dict[str, Any]], memories: list[str]
) -> tuple[dict[str, Any], list[Array]]:
    """The first values that it runs on, and its output and memories then."""
    errors = []
    for values in variants:
        backend = ShortRun(context, values)
        try:
            with np.errstate(all="ignore"):
                output = backend.call(layer, values["x"], Net(backend, f"{context.place}."))
        except Exception as error:
            errors.append(error)
        else:
            kept = values | backend.memories if context.training else values
            return values, [output.astype(float), *(kept[name] for name in memories)]
    raise HookpropError(f"On real NumPy arrays it fails{describe_failure(errors[0])}")
