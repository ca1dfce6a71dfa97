"""Tracing layers: the backend that gives a `Net` stand-ins, and so builds the network's graph."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.components.inventory import DenseInfo, Inventory, ParameterInfo, require_small
from hookprop.components.net_backend import Backend, Context, Turn
from hookprop.components.records import Activation, Layer
from hookprop.components.tracing import activate, follow
from hookprop.engine.graph import arrays, views
from hookprop.engine.graph.expression import Expr, variable, walk
from hookprop.engine.graph.loops import Scan
from hookprop.engine.graph.network import Memory
from hookprop.engine.graph.views import RowCount, Shape
from hookprop.engine.trace.array import Traced, as_sizes, as_traced
from hookprop.engine.trace.session import current
from hookprop.errors import HookpropError


@attrs.define
class Pass:
    """What the layers of one traced pass share."""

    rows: RowCount
    inventory: Inventory = attrs.Factory(Inventory)
    memories: dict[str, Memory] = attrs.Factory(dict)
    noises: dict[str, Expr] = attrs.Factory(dict)
    loops: dict[str, list[str]] = attrs.Factory(dict)  # The keys of the states after a turn.
    came_through: dict[str, Activation | None] = attrs.Factory(dict)  # By a node's key.
    fallible: list[Expr] = attrs.Factory(list)  # Layers' outputs that are NaN if a check fails.
    saw_training: bool = False
    _measured: set[str] = attrs.Factory(set)

    def activation_before(self, x: Expr) -> Activation | None:
        """The activation that an array came through since the last dense. No node is met twice."""
        known = self.came_through
        for node in walk(x, operands=lambda node: () if node.key in known else node.args):
            if node.key not in known:
                known[node.key] = next(filter(None, (known[arg.key] for arg in node.args)), None)
        return known[x.key]

    def require_small(self, *roots: Expr) -> None:
        seen = self._measured
        nodes = list(walk(*roots, operands=lambda node: () if node.key in seen else node.args))
        seen.update(node.key for node in nodes)
        require_small(nodes, len(seen))

    def with_rows(self, shape: Shape) -> Shape:
        """The shape, whose first size is taken for the rows if it is as large."""
        if shape[:1] != (self.rows,) or views.row_axis(shape) is not None:
            return shape
        current().saw_rows = True  # So a trace of another number of rows will show a coincidence.
        return (self.rows, *shape[1:])


def in_shape(x: Traced, sizes: Shape) -> Traced:
    """The same numbers, with the row axis marked as in `sizes`."""
    return Traced(arrays.read(x.node, views.broadcast(x.sizes, sizes)), sizes)


class LayerTrace(Backend):
    def __init__(self, context: Context, shared: Pass) -> None:
        super().__init__(context)
        self._pass, self._inventory = shared, shared.inventory
        self.activated: Expr | None = None  # The input of the last activation outside a scan.
        self._parameters: list[tuple[Expr, Traced]] = []
        self._memories: dict[str, Traced] = {}
        self._scan: tuple[Scan, int] | None = None

    def is_training(self) -> bool:
        self._pass.saw_training = True
        return super().is_training()

    def as_array(self, value: Any) -> Traced:
        return as_traced(value)

    def parameter(self, name: str, shape: Shape, start: Any) -> Traced:
        info = ParameterInfo(shape, self.context.place, start)
        self._inventory.add(self._inventory.parameters, name, info)
        node = variable(name, shape)
        self._parameters.append((node, stand_in := Traced(node)))
        return stand_in

    def memory(self, name: str, shape: Shape, start: Any) -> Traced:
        info = ParameterInfo(shape, self.context.place, start)
        self._inventory.add(self._inventory.memories, name, info)
        self._memories[name] = Traced(variable(name, shape))
        return self._memories[name]

    def _written(self) -> dict[str, str]:
        """The key of each memory that has been changed."""
        changed = (
            (name, memory.node.key)
            for name, memory in self._memories.items()
            if memory.node.key != variable(name, memory.sizes).key
        )
        return dict(changed)

    def finish(self) -> None:
        """Once the layer has returned: keep what it wrote into its memories."""
        for node, stand_in in self._parameters:
            if stand_in.node.key != node.key:
                raise HookpropError(
                    f"It changes the parameter {node.value!r} in place, which only the optimizer "
                    "and hooks may do. Change a copy, or use net.memory."
                )
        self._pass.saw_training |= bool(self._written())
        for name, info in self._inventory.memories.items():
            if info.layer == self.context.place:
                before = variable(name, info.shape)
                is_kept = self.context.training and name in self._memories
                after = self._memories[name].array if is_kept else before
                self._pass.memories[name] = Memory(before, after)

    def _marked(self, shape: Shape) -> Shape:
        """A size can only have come from the batch if some code has looked at that."""
        return self._pass.with_rows(shape) if current().saw_rows else shape

    def uniform(self, name: str, shape: Shape) -> Traced:
        noises, shape = self._pass.noises, self._marked(as_sizes(shape))
        number = noises[name].value if name in noises else len(noises)
        if self._scan is None:
            noises[name] = arrays.random(number, shape)
            return Traced(noises[name])
        scan, turns = self._scan
        noises[name] = arrays.random(number, (turns, *shape))
        return Traced(scan.each(noises[name]))

    def note_dense(self, weights: str, biases: str | None, x: Traced, y: Traced) -> None:
        previous = self._pass.activation_before(x.array)
        self._inventory.dense[weights] = DenseInfo(weights, biases, self.context.place, previous)
        self._pass.came_through[y.array.key] = None

    def activate(self, x: Traced, learned: Mapping[str, Traced]) -> Traced:
        self._pass.require_small(x.array)  # Checking the activation takes real arrays of this size.
        y = activate(self.context.activation, x, learned)
        self._pass.came_through[y.array.key] = self.context.activation
        if not self.is_scanning:
            self.activated = x.array
        return y

    def call(self, layer: Layer, x: Traced, net: Any) -> Traced:
        """An `if` on the data has the function run once for each path, from the same start."""
        counts, memories, activated = self._counts, self._memories, self.activated
        ends = []  # Of the paths that return.

        @contextlib.contextmanager
        def around_each_path() -> Iterator[None]:
            self._counts, self._memories, self.activated = counts.copy(), memories.copy(), activated
            yield
            ends.append((self._written(), self._counts, self._memories, self.activated))

        y = follow(layer, x, net, around_each_path=around_each_path)
        written, self._counts, self._memories, self.activated = ends[-1]
        if any(other != written for other, *_ in ends):
            raise HookpropError("It writes a memory under an `if` on the data. Use np.where.")
        if len({repr(last_activated) for *_, last_activated in ends}) > 1:
            self.activated = None
        return y

    def loop(self, name: str, turn: Turn, states: list[Traced], xs: Traced) -> tuple[Any, Any]:
        """The step is traced once, whatever the number of turns."""
        turns, written, shared = xs.sizes[1], self._written(), self._pass
        scan = Scan(name, turns)
        shapes = [state.sizes for state in states]
        before = [
            Traced(scan.state(in_shape(state, shape).node, shape))
            for state, shape in zip(states, shapes, strict=True)
        ]
        x = scan.each(as_traced(np.swapaxes(xs, 0, 1)).array)
        shared.came_through[x.key] = shared.activation_before(xs.array)
        self._scan = scan, turns
        after, outputs = turn(before, Traced(x, kind=xs.kind))
        self._scan = None
        if self._written() != written:
            raise HookpropError(
                "It writes a memory inside net.scan. Return the value from the step, and write "
                "it afterwards."
            )
        after = list(map(in_shape, after, shapes))
        keys = [node.key for node in scan.close([state.node for state in after])]
        if shared.loops.setdefault(name, keys) != keys:
            raise HookpropError("Its net.scan depends on an `if` on the data. Use np.where.")
        limits = current().token_limits
        limits[:] = [(_stacked_if_inside(scan, index), size) for index, size in limits]

        def stacked(each: Traced) -> Any:
            whole = Traced(scan.stack(each.node), (turns, *each.sizes), each.kind)
            shared.came_through[whole.array.key] = shared.activation_before(each.array)
            return whole

        last = [stacked(state)[-1].copy() for state in after]
        return last, [np.moveaxis(stacked(each), 0, min(1, each.ndim)) for each in outputs]


def _stacked_if_inside(scan: Scan, node: Expr) -> Expr:
    stacked = scan.stack(node)
    return node if stacked.op == "read" and stacked.args[0].key == node.key else stacked
