"""Which weights carry each unit of a layer onward, found by following it through the graph."""

import functools
from collections.abc import Sequence

import numpy as np

from hookprop.arrays import Array
from hookprop.components.model import Model
from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import REDUCTIONS, shape_of, terms_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.views import View

# Each element is marked with the highest unit that it depends on, and the negative of the lowest.
# A maximum then joins two marks. What has been through weights counts as the unit -1.
NOTHING, WEIGHTED = -np.inf, np.array([-1, 1], np.float32)


def outgoing_weights(model: Model, layer: int) -> dict[str, Array] | None:
    """The later layers are traced alone, so that this layer's output is their input."""
    after = layer + 1
    parts = model.layers[after:], model.activations[after:], model.shapes[after], model.output_shape
    rest = Model(*parts, model.bias, model.dtype, rows=2, trains=False)
    own = [dense.weights for dense in model.dense if dense.layer >= after]
    names = dict(zip((dense.weights for dense in rest.dense), own, strict=True))
    network = rest.predicting.first
    units = np.indices(rest.input_shape, np.float32)[-1].reshape(1, -1)
    marks = {network.inputs.key: np.stack([units, -units])}
    found: dict[str, Array] = {}
    for node in network.nodes:
        if node.op == "product" and (pair := _as_dense(node, names)):
            x, name, view = pair
            if x.key in marks:
                marks[node.key] = WEIGHTED
                found[names[name]] = _by_row(_spread(marks[x.key], x), view)
        elif node.op == "carry":
            marks[node.key] = WEIGHTED
        elif any(arg.key in marks for arg in node.args):
            marks[node.key] = _joined(node, [marks.get(arg.key) for arg in node.args])
    carries = [node for node in network.nodes if node.op == "carry"]
    states = [state for carry in carries for state in (*carry.args, carry.value.following)]
    if any((marks.get(state.key, WEIGHTED)[0] >= 0).any() for state in states):
        return None  # A loop takes a unit into its state as it is.
    if any(((high >= 0) & (high != -low)).any() for high, low in found.values()):
        return None
    return {
        name: np.maximum(high, -1).astype(int)
        for name, (high, _) in found.items()
        if high.max() >= 0
    }


def _as_dense(product: Expr, names: dict[str, str]) -> tuple[Expr, str, View] | None:
    """The input of a `net.dense`, the name of its weights, and the view that reads them."""
    x, weights = product.args
    view = weights.value if weights.op == "read" else views.identity(shape_of(weights))
    source = weights.args[0] if weights.op == "read" else weights
    return (x, source.value, view) if source.op == "variable" and source.value in names else None


def _spread(marks: Array, node: Expr) -> Array:
    shape = shape_of(node)
    padded = marks.reshape(*marks.shape, *[1] * (1 + len(shape) - marks.ndim))
    return np.broadcast_to(padded, (2, *shape))


def _by_row(marks: Array, weights: View) -> Array:
    is_along_rows = [any(part.axis == 0 for part in parts) for parts in weights.axes]
    others = tuple(1 + axis for axis, is_kept in enumerate(is_along_rows) if not is_kept)
    by_row: Array = marks.max(others).reshape(2, -1)
    return by_row


def _joined(node: Expr, operands: Sequence[Array | None]) -> Array:
    if all(marks is None or marks is WEIGHTED for marks in operands):
        return WEIGHTED
    known = {i: _spread(m, node.args[i]) for i, m in enumerate(operands) if m is not None}
    if node.op == "read":  # Axes that only repeat are left at one element, to spare memory.
        axes = [p if any(each.axis is not None for each in p) else () for p in node.value.axes]
        seen: Array = node.value._replace(axes=tuple(axes)).of(known[0])
        return seen
    if node.op not in REDUCTIONS:
        return functools.reduce(np.maximum, known.values())
    total = np.full((2, *shape_of(node)), NOTHING, np.float32)
    places = np.arange(total.size).reshape(total.shape)
    for index, marks in known.items():
        np.maximum.at(total.reshape(-1), terms_of(node)[index].view.of(places), marks)
    return total
