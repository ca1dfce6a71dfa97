"""A network apart from its numbers: the layers, their shapes and parameters, and its graphs."""

import contextlib
import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import numpy as np

from hookprop.arrays import Array
from hookprop.components.blame import describe_failure, is_from_plugin, place_of
from hookprop.components.inventory import Inventory, Unsteady
from hookprop.components.layer_check import NumPyRun, check_layer
from hookprop.components.layer_trace import LayerTrace, Pass, in_shape
from hookprop.components.net import Net
from hookprop.components.net_backend import Context
from hookprop.components.records import Activation, Layer
from hookprop.components.row_counts import ForEachRowCount
from hookprop.components.tokens import column_limits, computed_tables
from hookprop.components.tracing import trace_activation
from hookprop.engine.graph.arrays import reshape, shape_of
from hookprop.engine.graph.expression import Expr, variable, walk
from hookprop.engine.graph.network import Network, Signal
from hookprop.engine.graph.views import RowCount, Shape, row_axis
from hookprop.engine.trace.array import Traced, as_traced
from hookprop.engine.trace.session import current
from hookprop.errors import HookpropError


def outline(input_shape: Shape, labels: Sequence[str], output_shape: Shape) -> str:
    """A network in one line, such as 2-16-2 or 8×8×1-conv(channels=4)-flatten-10."""
    first, last = ("×".join(map(str, shape)) for shape in (input_shape, output_shape))
    return "-".join([first, *labels, last])


def _failed_indices(output: Expr, in_range: Sequence[Expr]) -> Iterator[Expr]:
    """NaN in each row whose index was out of range, which the layer itself may have dropped."""
    used = {node.key for node in walk(output)}
    for check in (each for each in in_range if each.key in used):
        if (rows := row_axis(shape_of(check))) is not None:
            by_row: Any = np.moveaxis(cast(Any, Traced(check)), rows, 0)
            yield as_traced(np.where(by_row, 0, np.nan)).array


class Model:
    """`activations` has one for each of `hidden`, then the output's. `rows` is the batch size.

    `training` and `predicting` hold the graphs, and are one object unless a layer tells them apart.
    `shapes` are those of one row: the input's, then each layer's output.
    """

    def __init__(
        self,
        hidden: Sequence[int | Layer],
        activations: Sequence[Activation],
        input_shape: Shape,
        output_shape: Shape,
        bias: bool,
        dtype: Any,
        rows: int,
        trains: bool = True,
    ) -> None:
        self.layers, self.activations = tuple(hidden), tuple(activations)
        self.input_shape, self.output_shape = tuple(input_shape), tuple(output_shape)
        self.bias, self.rows = bias, rows
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        sizes = (*self.layers, self.output_shape[-1])
        self.labels = [each.label if isinstance(each, Layer) else str(each) for each in sizes]
        self.shapes: list[Shape] = []  # The first trace fills in these five.
        self._inventory, self._has_two_modes = Inventory(), False
        self.token_limits: Any = None
        self.computed_tables: list[int] = []

        self.training = self.predicting = self._graphs(training=trains)
        if trains and self._has_two_modes:
            self.predicting = self._graphs(training=False)
        if self.output_shape[-1] == 1 and trace_activation(activations[-1]).mixes_units:
            raise HookpropError(
                f"{activations[-1].name} of a single output is constant. Give one column of y to "
                "each class, as np.eye(classes)[labels] does."
            )
        self.parameters, self.memories = self._inventory.parameters, self._inventory.memories
        self.dense = list(self._inventory.dense.values())

    def _graphs(self, training: bool) -> ForEachRowCount[Network]:
        graphs = ForEachRowCount(functools.partial(self._trace, training), self.rows, self.dtype)
        if isinstance(graphs.other_error, Unsteady):
            raise graphs.other_error
        checked = set()
        for place, layer in enumerate(self.layers):
            if isinstance(layer, Layer):
                case = id(layer.function), layer.label, self.shapes[place], self.activations[place]
                if case not in checked:
                    checked.add(case)
                    with self._naming(place, self.shapes[place]):
                        check_layer(layer, self._context(place, training), self.shapes[place])
        return graphs

    def _context(self, place: int, training: bool) -> Context:
        return Context(place, self.activations[place], self.bias, self.rows, training)

    def _trace(self, training: bool, rows: int) -> Network:
        shared = Pass(RowCount(rows))
        inputs = variable("inputs", (shared.rows, math.prod(self.input_shape)))
        x, signals = reshape(inputs, (shared.rows, *self.input_shape)), []
        trace, computed = current(), list[int]()
        for place in range(len(self.activations)):
            risks, lookups = len(trace.raised) + trace.data_indices, len(trace.token_limits)
            with self._naming(place, shape_of(x)[1:]):
                signals.append(self._trace_layer(self._context(place, training), shared, x))
            x = signals[-1].after
            tables = trace.token_limits[lookups:]
            computed += (own := computed_tables(inputs, tables))
            tokens = len(tables) - len(own)  # Checked beforehand.
            if len(trace.raised) + trace.data_indices - tokens > risks:
                shared.fallible += [x, *_failed_indices(x, trace.in_range)]
            trace.in_range.clear()
        if not self.shapes:
            self.shapes = [self.input_shape, *(shape_of(each.after)[1:] for each in signals)]
            self._inventory, self._has_two_modes = shared.inventory, shared.saw_training
            self.token_limits = column_limits(inputs, trace.token_limits)
            self.computed_tables = computed
        elif difference := self._inventory.difference(shared.inventory):
            place, how = difference
            cause = "net.training" if rows == self.rows else "the number of rows in a batch"
            with self._naming(place, self.shapes[place]):
                raise Unsteady(f"Its arrays depend on {cause}: {how}. Always make the same ones.")
        parameters = {
            name: variable(name, each.shape) for name, each in self._inventory.parameters.items()
        }
        memories = {name: shared.memories[name] for name in self._inventory.memories}
        return Network(inputs, parameters, memories, tuple(signals))

    def _trace_layer(self, context: Context, shared: Pass, node: Expr) -> Signal:
        place, backend, x = context.place, LayerTrace(context, shared), Traced(node)
        net = Net(backend, f"{place}.")
        if place == len(self.layers):
            y = self._output_layer(x, net, shared.fallible)
        elif isinstance(layer := self.layers[place], Layer):
            y = backend.call(layer, x, net)
        else:
            y = net.activation(net.dense(x, layer))
        backend.finish()
        sizes = shared.with_rows(y.sizes)
        if len(sizes) < 2 or row_axis(sizes) != 0 or row_axis(sizes[1:]) is not None:
            raise Unsteady(
                f"It returns the shape {sizes}, but must keep the rows as the first axis alone, "
                "with at least one axis after it. Sum along the others, with keepdims=True."
            )
        if self.shapes and sizes[1:] != self.shapes[place + 1]:
            raise Unsteady(
                f"It gives each row the shape {self.shapes[place + 1]} or {sizes[1:]}, by the "
                "number of rows or by net.training. It must always be the same."
            )
        after, before = in_shape(y, sizes).array, backend.activated
        shared.require_small(after)
        if before is None or before.shape != sizes:
            return Signal(after, after)
        return Signal(in_shape(Traced(before), sizes).array, after)

    def _output_layer(self, x: Traced, net: Net, fallible: Sequence[Expr]) -> Traced:
        rows, *shape = x.sizes
        if len(self.output_shape) == 1:
            x = Traced(reshape(x.array, (rows, math.prod(shape))))
        elif tuple(shape[:-1]) != self.output_shape[:-1]:
            wanted = ", ".join(map(str, self.output_shape[:-1]))
            raise HookpropError(
                f"The targets have an answer at each token, so it needs (rows, {wanted}, width). "
                "Keep the tokens' axis in the hidden layers, as sequences=true does."
            )
        logits = net.dense(x, self.output_shape[-1])
        for output in map(Traced, fallible):  # A later np.where may have dropped their NaN.
            has_failed = (output != output).any(tuple(range(1, output.ndim)))
            logits = np.where(has_failed[(..., *[None] * (logits.ndim - 1))], np.nan, logits)
        outputs: Traced = net.activation(logits)
        if outputs.sizes != logits.sizes:
            raise HookpropError(
                f"The output activation {self.activations[-1].name!r} turns the shape "
                f"{logits.sizes} into {outputs.sizes}. Choose one that keeps it."
            )
        return outputs

    def run_in_numpy(self, arrays: Mapping[str, Array], x: Array) -> None:
        """Raise what NumPy does for one seed's arrays and flat rows, where the graph gives NaN."""
        x = x.reshape(len(x), *self.input_shape)
        for place, layer in enumerate((*self.layers, self.output_shape[-1])):
            backend = NumPyRun(self._context(place, training=False), arrays)
            net = Net(backend, f"{place}.")
            if place == len(self.layers):
                x = x.reshape(len(x), *self.output_shape[:-1], -1)
            with self._naming(place, self.shapes[place]), np.errstate(all="ignore"):
                try:
                    if isinstance(layer, Layer):
                        x = backend.call(layer, x, net)
                    else:
                        x = net.activation(net.dense(x, layer))
                except Exception as error:
                    raise HookpropError(
                        f"On these rows it fails{describe_failure(error)}"
                    ) from None

    @contextlib.contextmanager
    def _naming(self, place: int, row_shape: Shape) -> Iterator[None]:
        """Starts any refusal with the layer, the line and the shape of the layer's input."""
        try:
            yield
        except Exception as error:
            name = "the output layer" if place == len(self.layers) else self.labels[place]
            # A layer that refuses in its own words needs no line to be understood.
            is_its_own = isinstance(error, HookpropError) and is_from_plugin(error)
            line = "" if is_its_own or ", line " in str(error) else place_of(error)
            where = f"Layer {place} ({name}){line}, given {(RowCount(0), *row_shape)}"
            if not isinstance(error, HookpropError):
                error.add_note(f"{where}.")
                raise
            message = str(error).replace(f"The layer {name.partition('(')[0]!r} ", "It ", 1)
            raise type(error)(f"{where}: {message}") from None

    @property
    def outline(self) -> str:
        return outline(self.input_shape, self.labels[:-1], self.output_shape)

    def table_rows(self) -> list[tuple[str, str, str, str]]:
        """A header, and then each layer's output shape and number of parameters."""
        counts: Counter[int] = Counter()
        for info in self.parameters.values():
            counts[info.layer] += math.prod(info.shape)
        names = [
            label if isinstance(layer, Layer) else f"dense({label}), {activation.label}"
            for layer, label, activation in zip(
                (*self.layers, None), self.labels, self.activations, strict=True
            )
        ]
        shapes = [" × ".join(map(str, shape)) for shape in self.shapes]
        lines = [("", "layer", "output", "parameters"), ("", "input", shapes[0], "")]
        lines += [(str(i), name, shapes[i + 1], f"{counts[i]:,}") for i, name in enumerate(names)]
        return [*lines, ("", "total", "", f"{counts.total():,}")]

    def table(self) -> str:
        lines = self.table_rows()
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        form = "  ".join(f"{{:{side}{n}}}" for side, n in zip("><<>", widths, strict=True))
        return "\n".join(form.format(*line).rstrip() for line in lines)

    def __getstate__(self) -> Any:
        # Pickle recurses into each node's operands, unless it has met them before.
        return self.training.first.nodes, self.predicting.first.nodes, vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state[-1])
