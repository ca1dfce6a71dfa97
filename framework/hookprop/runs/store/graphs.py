"""Graphs as plain data, for JSON. A node is `[operation, operands, shape, detail]`.

Operands are the places of earlier nodes. A size is a number or "rows", and a bare number's shape is
null. What is read may have been edited, so it all passes `graph_checks` before anything uses it.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from hookprop.arrays import Array
from hookprop.components.inventory import MOST_NODES
from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import Numbers, PythonFunction, shape_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.loops import Carry, Loop, all_nodes
from hookprop.engine.graph.views import Part, RowCount, Shape, View
from hookprop.runs.store.graph_checks import MOST_AXES, check_loops, check_node, require, whole

ROWS = "rows"
LARGEST_SIZE = 2**31 - 1


def write_graph(
    roots: Sequence[Expr],
    constants: dict[str, Array],
    name_function: Callable[[PythonFunction], Any] = lambda function: None,
) -> dict[str, Any]:
    """Constant arrays are added to `constants`. A function that runs in Python is only named."""
    nodes = all_nodes(*roots)
    places = {node.key: place for place, node in enumerate(nodes)}
    loops: dict[str, int] = {}

    def detail(node: Expr) -> Any:
        match node.op:
            case "constant":
                return node.value if math.isfinite(node.value) else repr(node.value)
            case "variable" | "random":
                return node.value
            case "array":
                constants[name := f"constants/{node.value!r}"] = node.value.values.ravel()
                return name
            case "read":
                return _plain_view(node.value)
            case "add_up" | "largest":
                return list(map(_plain_view, node.value))
            case "carry":
                loop = loops.setdefault(node.value.loop.name, len(loops))
                return {"loop": loop, "following": places[node.value.following.key]}
            case "call":
                return name_function(node.value)
        return None

    return {
        "nodes": [
            [node.op, [places[arg.key] for arg in node.args], _plain(node.shape), detail(node)]
            for node in nodes
        ],
        "roots": [places[root.key] for root in roots],
    }


def _plain(shape: Shape | None) -> list[Any] | None:
    if shape is None:
        return None
    return [ROWS if isinstance(size, RowCount) else int(size) for size in shape]


def _plain_view(view: View) -> dict[str, Any]:
    def plain_part(part: Part) -> list[Any]:
        axis = None if part.axis is None else int(part.axis)
        return [*(_plain((part.size,)) or ()), axis, int(part.step)]

    axes = [list(map(plain_part, parts)) for parts in view.axes]
    return {"axes": axes, "start": list(map(int, view.start))}


def _no_function(name: Any) -> PythonFunction:
    raise ValueError("its graph calls a function")


class GraphReader:
    """Builds a saved graph for a number of `rows`. It may use only these `variables`, by shape.

    A damaged graph raises one of the errors that `files.reading` turns into a message.
    """

    def __init__(
        self,
        rows: int,
        variables: Mapping[str, Shape | None],
        constants: Mapping[str, Array],
        find_function: Callable[[Any], PythonFunction] = _no_function,
    ) -> None:
        self._rows, self._variables, self._constants = RowCount(rows), variables, constants
        self._find_function = find_function
        self._nodes: list[Expr] = []
        self._loops: dict[int, Loop] = {}
        self._followings: list[tuple[Carry, Any]] = []
        self._arrays: dict[tuple[str, Shape], Numbers] = {}

    def read(self, saved: Mapping[str, Any]) -> list[Expr]:
        """The roots."""
        require(len(saved["nodes"]) <= MOST_NODES, f"has over {MOST_NODES:,} operations")
        for op, operands, sizes, detail in saved["nodes"]:
            args = tuple(map(self._node_at, operands))
            shape = None if sizes is None else tuple(map(self._size, sizes))
            node = Expr(op, args, self._value(op, args, shape, detail), shape)
            check_node(node, self._variables)
            self._nodes.append(node)
        for carry, place in self._followings:
            carry.loop.following[carry.number] = self._node_at(place)
        roots = list(map(self._node_at, saved["roots"]))
        require(all(root.op != "product" for root in roots), "ends in a product")
        check_loops(all_nodes(*roots))
        return roots

    def _node_at(self, place: Any) -> Expr:
        return self._nodes[whole(place, 0, len(self._nodes) - 1)]

    def _size(self, size: Any) -> int:
        return self._rows if size == ROWS else whole(size, 1, LARGEST_SIZE)

    def _value(self, op: str, args: tuple[Expr, ...], shape: Shape | None, detail: Any) -> Any:
        match op, shape:
            case "constant", _:
                return float(detail)
            case "variable", _:
                return detail
            case "random", _:
                return whole(detail, 0, MOST_NODES)
            case "array", tuple(sizes):
                if (detail, sizes) not in self._arrays:
                    self._arrays[detail, sizes] = Numbers(self._constants[detail].reshape(sizes))
                return self._arrays[detail, sizes]
            case "read", _:
                require(args[0].shape is not None, "takes a view of a bare number")
                return self._view(shape_of(args[0]), detail)
            case "add_up" | "largest", tuple(sizes):
                return tuple(self._view(sizes, each) for each in detail)
            case "carry", (turns, *_):
                number = whole(detail["loop"], 0, MOST_NODES)
                loop = self._loops.setdefault(number, Loop(f"loop {number}", turns))
                carry = Carry(loop, len(self._followings))
                self._followings.append((carry, detail["following"]))
                return carry
            case "call", _:
                return self._find_function(detail)
        return None

    def _view(self, source: Shape, saved: Mapping[str, Any]) -> View:
        def part(size: Any, axis: Any, step: Any) -> Part:
            axis = None if axis is None else whole(axis, 0, len(source) - 1)
            return Part(self._size(size), axis, whole(step, -LARGEST_SIZE, LARGEST_SIZE))

        require(sum(map(len, saved["axes"])) <= MOST_AXES, "has a view of too many parts")
        axes = [[part(*each) for each in parts] for parts in saved["axes"]]
        start = [whole(first, 0, LARGEST_SIZE) for first in saved["start"]]
        return views.view(source, axes, start)
