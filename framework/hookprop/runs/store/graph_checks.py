"""What a graph from a file must satisfy, so that its machine code stays inside its arrays.

The compiler checks no index, since a traced graph is right by construction. These are the rules
that tracing keeps. Each raises a `ValueError`.
"""

import graphlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

from hookprop.components.inventory import MOST_NUMBERS, require_small
from hookprop.engine.graph.arrays import REDUCTIONS, SOURCES, shape_of
from hookprop.engine.graph.expression import ROW_COUNT, Expr
from hookprop.engine.graph.loops import Loop, cycles
from hookprop.engine.graph.views import Part, RowCount, Shape, View, row_axis
from hookprop.errors import HookpropError

MOST_AXES = 32
MOST_IN_A_VIEW = 100 * MOST_NUMBERS  # For each row. A product's view has one for each multiply.

# The format's operations but `add_up`, by their number of operands. The list is the format's own,
# and not the engine's: saved files need each of these for ever.
_OPERATIONS = {
    0: "constant variable array random",
    1: """read largest carry call copy stop_gradient negative absolute floor rint sqrt cbrt exp
        expm1 log log1p log2 log10 sin cos tan sinc arcsin arccos arctan sinh cosh tanh arcsinh
        arccosh arctanh expit erf erfc ndtr tanh_softplus""",
    2: """product add subtract multiply divide power copysign maximum minimum less less_equal equal
        not_equal logaddexp arctan2 hypot gate""",
    3: "where fma with_slope",
}
OPERANDS = {op: count for count, names in _OPERATIONS.items() for op in names.split()}


def require(is_kept: Any, fault: str) -> None:
    if not is_kept:
        raise ValueError(f"its graph {fault}")


def whole(number: Any, low: int, high: int) -> int:
    if type(number) is not int or not low <= number <= high:
        raise ValueError(f"it has {number!r:.30} where a whole number from {low} to {high} belongs")
    return number


def check_node(node: Expr, variables: Mapping[str, Shape | None]) -> None:
    """Its operands have been checked."""
    op, args = node.op, node.args
    count = len(node.value or ()) or 1 if op == "add_up" else OPERANDS.get(op)
    require(count is not None, f"has the unknown operation {op!r:.30}")
    require(len(args) == count, f"gives {op} {len(args)} operands")
    require(op == "add_up" or all(arg.op != "product" for arg in args), "misplaces a product")
    require(len(node.shape or ()) <= MOST_AXES, "has an array of too many axes")
    require(_fits_its_operands(node, variables), f"has a {op} of the wrong shape, {node.shape}")
    try:
        require_small([node], 1)
    except HookpropError:
        require(False, f"has too large an array, {node.shape}")
    for view in _views_of(node):
        _check_view(view)


def _views_of(node: Expr) -> Sequence[View]:
    return [node.value] if node.op == "read" else node.value if node.op in REDUCTIONS else []


def _fits_its_operands(node: Expr, variables: Mapping[str, Shape | None]) -> bool:
    """`==` takes a row axis for any other of its size, and `repr` tells the two apart."""
    shapes = [arg.shape for arg in node.args]
    if node.op == "variable":
        is_known = node.value in variables and repr(variables[node.value]) == repr(node.shape)
        return is_known or node.key == ROW_COUNT.key
    if node.shape is None:
        needs_shape = node.op in {*SOURCES, *REDUCTIONS, "read", "product", "carry", "call"}
        return not needs_shape and all(shape is None for shape in shapes)
    match node.op:
        case "constant":
            return False
        case "array":
            return row_axis(node.shape) is None
        case "random":
            return True
        case "read":
            return repr(node.shape) == repr(node.value.shape)
        case "add_up":
            return bool(node.value) and all(
                shape in (None, view.shape) for shape, view in zip(shapes, node.value, strict=True)
            )
        case "largest":
            return [view.shape for view in node.value] == shapes and _is_broadcast(node.value[0])
        case "carry":
            return bool(node.shape) and shapes[0] in (None, node.shape[1:])
        case "product" | "call":
            return all(shape == node.shape for shape in shapes)
    return all(shape in (None, node.shape) for shape in shapes)


def _is_broadcast(view: View) -> bool:
    parts = [part for part in view.parts if part.axis is not None]
    takes_each_once = len({part.axis for part in parts}) == len(parts)
    return takes_each_once and view.reached == math.prod(view.source)


def _check_view(view: View) -> None:
    require(max(len(view.axes), len(view.parts)) <= MOST_AXES, "has a view of too many axes")
    require(len(view.start) == len(view.source), "has a view that lacks its start")
    require(all((p.axis is None) == (p.step == 0) for p in view.parts), "has a step of no axis")
    require(_count(view.parts) <= MOST_IN_A_VIEW, "has too large a view")
    for axis, (first, size) in enumerate(zip(view.start, view.source, strict=True)):
        parts = [part for part in view.parts if part.axis == axis]
        reaches = [part.step * (part.size - 1) for part in parts]
        low = first + sum(reach for reach in reaches if reach < 0)
        high = first + sum(reach for reach in reaches if reach > 0)
        require(low >= 0 and high < size, f"has a view that leaves its array {view.source}")
        require(_count(parts) <= MOST_NUMBERS, "has too large a view")


def _count(parts: Sequence[Part]) -> int:
    return math.prod(part.size for part in parts if not isinstance(part.size, RowCount))


def check_loops(nodes: Sequence[Expr]) -> None:
    """The schedule takes a cycle a turn at a time, so each of its arrays must have every turn."""
    _require_an_order_of_loops(nodes)
    for loop, cycle in cycles(nodes).items():
        turns = (Part(loop.turns, 0, 1),) if loop.turns > 1 else ()
        require(not isinstance(loop.turns, RowCount), "has a loop over rows")
        for node in cycle:
            require(repr(shape_of(node)[:1]) == repr((loop.turns,)), "has a loop of two lengths")
            if node.op == "carry":
                require(node.value.following.shape == node.shape, "has a state of two shapes")
                require(node.value.following.op != "product", "misplaces a product")
            for view in _views_of(node):
                others = (part for parts in view.axes[1:] for part in parts)
                keeps_turns = repr(view.axes[:1]) == repr((turns,)) and view.start[:1] == (0,)
                is_whole = view.source[:1] == (loop.turns,)
                require(
                    keeps_turns and is_whole and all(part.axis != 0 for part in others),
                    "has a loop that mixes its turns",
                )


def _require_an_order_of_loops(nodes: Sequence[Expr]) -> None:
    """No loop may start from its own results, or wait for a loop that waits for it."""
    carries = [node for node in nodes if node.op == "carry"]
    needs: dict[Any, set[Any]] = {node.key: {arg.key for arg in node.args} for node in nodes}
    inside: dict[str, Loop] = {n.key: loop for loop, cycle in cycles(nodes).items() for n in cycle}
    for carry in carries:
        require(inside.get(carry.args[0].key) is not carry.value.loop, "starts a loop from itself")
        needs[carry.key].add(carry.value.following.key)
    # With each loop taken as one node, no circle may be left.
    order: graphlib.TopologicalSorter[Any] = graphlib.TopologicalSorter()
    for key, operands in needs.items():
        node = inside.get(key, key)
        order.add(node, *({inside.get(each, each) for each in operands} - {node}))
    try:
        order.prepare()
    except graphlib.CycleError:
        require(False, "has loops that wait for each other")
