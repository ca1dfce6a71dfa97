"""The networks' own graph in ONNX, for all seeds side by side. It knows no layer by name."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from onnx import TensorProto, helper

import hookprop
from hookprop import HookpropError, Networks
from hookprop.tools.export import views
from hookprop.tools.export.graph import Graph
from hookprop.tools.export.tensors import ROWS, Shape, Tensor, Tensors, size_of

Expr = hookprop.formulas.Expr
Known = dict[str, Tensor]  # By the key of a node.


def mean_outputs(graph: Graph, networks: Networks, inputs: str) -> str:
    """From flat inputs, (rows, numbers), to the mean of the seeds' flat outputs."""
    _require_exportable(networks)
    network, tensors = hookprop.formulas.graph(networks), Tensors(graph, inputs)
    flat = ROWS, networks.sizes[0]
    known = {network.inputs.key: Tensor(inputs, flat, (1, *flat))}
    for name, array in networks.arrays.items():
        known[network.variables[name].key] = Tensor.of(
            graph.constant(array, name=name), array.shape
        )
    _write(tensors, network.logits, known, seeds := len(networks.weights[0]))
    tensors.has_stray_nans = False  # The last product spreads one over its whole row.
    _write(tensors, network.outputs, known, seeds)
    mean = tensors.reduced("ReduceMean", known[network.outputs.key], [0])
    mean = tensors.expanded(mean, (1, ROWS, *networks.shapes[-1]))
    return tensors.name(mean.reshaped((ROWS, networks.sizes[-1])))


def _require_exportable(networks: Networks) -> None:
    if (place := hookprop.formulas.layer_tied_to_row_count(networks)) is not None:
        raise HookpropError(
            f"Layer {place} computes differently for each number of rows, and an ONNX model takes "
            "any number. Keep the rows as an axis of their own: do not pick or pair rows, merge "
            "them with another axis, or branch on len(x)."
        )
    seen: set[str] = set()
    for place, signal in enumerate(hookprop.formulas.graph(networks).signals):
        nodes = list(
            hookprop.formulas.walk(
                signal.after, operands=lambda n: () if n.key in seen else _causes(n)
            )
        )
        seen.update(node.key for node in nodes)
        if any(node.op == "call" for node in nodes):
            raise HookpropError(
                f"The activation {networks.activations[place].name!r} runs in Python, so ONNX "
                "cannot hold it. Write it with NumPy functions that can be traced."
            )
        if any(node.op == "random" for node in nodes):
            raise HookpropError(
                f"Layer {place} draws random numbers when it predicts, which ONNX cannot repeat. "
                "Draw them only `if net.training`."
            )


def _operands(node: Expr) -> list[Expr]:
    """What its value is computed from. A product is no array, but two factors of a sum."""
    if node.op == "with_slope":
        return [node.args[0]]
    return [factor for arg in node.args for factor in _factors(arg)]


def _factors(node: Expr) -> Sequence[Expr]:
    return node.args if node.op == "product" else [node]


def _causes(node: Expr) -> list[Expr]:
    """Its operands, and for the state of a loop what becomes of it in a turn."""
    return [*node.args, node.value.following] if node.op == "carry" else _operands(node)


def _write(tensors: Tensors, root: Expr, known: Known, seeds: int) -> None:
    """A loop is written as a whole, once all that it reads is known."""
    needed = list(hookprop.formulas.walk(root, operands=_causes))
    cycles = hookprop.formulas.cycles(hookprop.formulas.all_nodes(root)).values()
    loops = [_Loop(cycle, needed, seeds) for cycle in cycles]
    loop_of = {key: loop for loop in loops for key in loop.inside}

    def operands(node: Expr) -> Iterable[Expr]:
        return loop_of[node.key].reads if node.key in loop_of else _operands(node)

    for node in hookprop.formulas.walk(root, operands=operands):
        if node.key in loop_of and node.key not in known:
            known |= loop_of[node.key].write(tensors, known)
        elif node.key not in known:
            known[node.key] = _tensor(tensors, node, known)


def _with_all_axes(x: Tensor, rank: int) -> Tensor:
    """A bare number has none."""
    return x if x.shape else x.reshaped((1,) * (1 + rank))


def _tensor(tensors: Tensors, node: Expr, known: Known) -> Tensor:
    graph, operands = tensors.graph, [known[each.key] for each in _operands(node)]
    match node.op:
        case "constant":
            return Tensor.of(graph.constant(node.value), ())
        case "array":
            return Tensor.of(graph.constant(node.value.values[None]), (1, *node.value.values.shape))
        case "variable":  # All others are known from the start.
            return tensors.count(ROWS)
        case "read":
            return views.read(tensors, operands[0], node.value)
        case "largest":
            return views.largest(tensors, operands[0], node.value[0])
        case "add_up":
            terms = []
            for term, view in zip(node.args, node.value, strict=True):
                factors = [_with_all_axes(known[f.key], len(view.axes)) for f in _factors(term)]
                terms.append(views.add_up(tensors, factors, view))
            return functools.reduce(functools.partial(tensors.elementwise, "Add"), terms)
        case "with_slope":
            result = operands[0]
        case _:
            names = {str(place): tensors.name(x.trimmed()) for place, x in enumerate(operands)}
            formula = Expr(node.op, tuple(Expr("variable", value=name) for name in names))
            result = tensors.result(graph.formula(formula, names), operands)
    return result if node.shape is None else _with_all_axes(result, len(node.shape))


def _port(name: str, shape: Shape) -> Any:
    sizes = ["rows" if size == ROWS else size for size in shape]
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, sizes)


class _Loop:
    """The nodes that have to be computed a turn at a time, as ONNX's Scan.

    The graph stacks them over the turns. In the body that axis has the size 1, as if they repeated
    along it, and so they are written like any other node.
    """

    def __init__(self, cycle: Sequence[Expr], needed: Sequence[Expr], seeds: int) -> None:
        keys = {node.key for node in cycle} & {node.key for node in needed}
        self.inside = {node.key: node for node in cycle if node.key in keys}
        self._carries = [node for node in self.inside.values() if node.op == "carry"]
        self._steps = [node for node in self.inside.values() if node.op != "carry"]
        in_turns = [each for node in self._steps for each in _operands(node)]
        in_turns += [carry.value.following for carry in self._carries]
        self._given = list({node.key: node for node in in_turns if node.key not in keys}.values())
        self.reads = [*self._given, *(carry.args[0] for carry in self._carries)]
        used_later = {cause.key for n in needed if n.key not in keys for cause in _causes(n)}
        self._results = [node for key, node in self.inside.items() if key in used_later]
        self._turns, self._seeds = cycle[0].value.loop.turns, seeds

    def write(self, tensors: Tensors, known: Known) -> Known:
        """Gives the nodes that are used after the loop."""
        graph, states = tensors.graph, {}
        for carry in self._carries:  # A state keeps its shape, so it repeats along no axis.
            shape = (self._seeds, *map(size_of, (carry.shape or ())[1:]))
            initial = _with_all_axes(known[carry.args[0].key], len(shape) - 1)
            states[carry.key] = tensors.expanded(initial, shape)
        given = {node.key: known[node.key] for node in self._given}
        scanned = {key: x for key, x in given.items() if x.shape and x.shape[1] != 1}
        if not scanned:  # Scan takes the number of turns from what it scans.
            zeros = Tensor(graph.constant(0), (), (1, 1))
            scanned[""] = tensors.expanded(zeros, (1, self._turns))
        operands = [tensors.name(x) for x in (*states.values(), *scanned.values())]
        shapes = {key: x.with_axis(1).shape for key, x in scanned.items()}
        shapes = {key: x.shape for key, x in states.items()} | shapes
        body, results = self._body(Tensors(Graph(graph), tensors.inputs), given, shapes)
        names = [graph.new_name("scan") for _ in body.output]
        how: dict[str, Any] = {
            "num_scan_inputs": len(scanned),
            "scan_input_axes": [1] * len(scanned),
            "scan_output_axes": [1] * len(results),
        }
        graph.nodes.append(helper.make_node("Scan", operands, names, body=body, **how))
        return {
            node.key: Tensor.of(name, x.with_axis(1, self._turns).shape)
            for node, name, x in zip(self._results, names[len(states) :], results, strict=True)
        }

    def _body(
        self, body: Tensors, given: Known, shapes: dict[str, Shape]
    ) -> tuple[Any, list[Tensor]]:
        """The graph of one turn, whose inputs have these `shapes`, and its results."""
        known, inputs, outputs = dict(given), [], []
        for key, shape in shapes.items():
            inputs.append(_port(name := body.graph.new_name("before"), shape))
            known[key] = Tensor(name, shape, (shape[0], 1, *shape[1:]))
        for node in self._steps:
            known[node.key] = _tensor(body, node, known)
        states = [
            body.expanded(known[carry.value.following.key], known[carry.key].shape)
            for carry in self._carries
        ]
        results = [known[node.key] for node in self._results]
        for x in (each.with_axis(1) for each in (*states, *results)):
            name = body.graph.node("Identity", body.name(x), name=body.graph.new_name("after"))
            outputs.append(_port(name, x.shape))
        return body.graph.finished("turn", inputs, outputs), results
