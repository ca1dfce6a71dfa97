"""One step of training as lists of nests: forward, backward, each gradient and its update."""

from collections.abc import Mapping

import attrs

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import SOURCES, filled, own_copy, read, shape_of
from hookprop.engine.graph.backpropagate import gradients
from hookprop.engine.graph.expression import ROW_COUNT, Expr, apply, substitute, variable, walk
from hookprop.engine.graph.fusion import Fusion
from hookprop.engine.graph.merging import merged, storing_only
from hookprop.engine.graph.nests import Nest, NestBuilder, Operand
from hookprop.engine.graph.network import Task, UpdateRule

ACTIVE = variable("active")  # Whether a seed still trains.


class Step:
    """`shown` are the arrays that a listener can look at, by kind. Their memory is `kept`."""

    def __init__(self, task: Task) -> None:
        network = task.network
        nodes = {
            "data": list(task.data),
            "before": [signal.before for signal in network.signals],
            "after": [signal.after for signal in network.signals],
            "deltas": [],
        }
        self.gradients: dict[str, Expr] = {}
        if task.loss is not None:
            self.gradients, nodes["deltas"] = _differentiate(task, task.loss)
        self.shown = {kind: [_shown(node, task) for node in group] for kind, group in nodes.items()}
        stored = {kind: [each.array for each in group] for kind, group in self.shown.items()}
        self.results = [network.outputs, network.logits, *task.scores.values()]
        following = [own_copy(name, each.following) for name, each in network.memories.items()]
        forward = [*stored["before"], *stored["after"], *self.results, *following]
        self.kept = [*self.gradients.values(), *task.data, *forward, *stored["deltas"]]

        fusion = Fusion(self.kept, can_look_up=bool(task.lookups))
        forward_nests = merged(fusion.compute(forward))
        # A gradient's last nest waits until the end, because the update may become a part of it.
        self.finishing = {name: fusion.nests_of(each)[0] for name, each in self.gradients.items()}
        needed = [operand.array for nest in self.finishing.values() for operand in nest.reads]
        backward_nests = merged(fusion.compute(needed))
        self.further_deltas = fusion.compute(stored["deltas"])
        nests = [*forward_nests, *backward_nests, *self.further_deltas]
        used = [each.array for nest in nests for each in nest.reads]
        wanted = {array.key for array in (*self.kept, *needed, *used)}
        self.forward = [storing_only(wanted, nest) for nest in forward_nests]
        self.backward = [storing_only(wanted, nest) for nest in backward_nests]
        self.remembering = [
            copying(new, memory.variable)
            for new, memory in zip(following, network.memories.values(), strict=True)
        ]


def _differentiate(task: Task, loss: Expr) -> tuple[dict[str, Expr], list[Expr]]:
    """The gradient of each parameter, and each layer's deltas."""
    parameters, signals = task.network.parameters, task.network.signals
    sources = [_source(node) for side in zip(*signals, strict=True) for node in side]
    found = gradients(loss, [*parameters.values(), *sources], _shares(task, loss))
    by_name = {
        name: own_copy(name, gradient, parameter.shape)
        for (name, parameter), gradient in zip(parameters.items(), found, strict=False)
    }
    deltas = []
    for (before, _), delta in zip(signals, found[len(parameters) :], strict=False):
        delta = read(delta, before.value) if before.op == "read" else delta
        deltas.append(filled(delta, shape_of(before)))
    return by_name, deltas


def _source(node: Expr) -> Expr:
    return node.args[0] if node.op == "read" else node


def _shown(node: Expr, task: Task) -> Operand:
    """A view, such as a flattened picture, need not be stored to be seen."""
    source, whole = _source(node), views.identity(shape_of(node))
    if source.op in SOURCES and all(source.key != each.key for each in task.data):
        return Operand(own_copy("shown", node), whole)
    return Operand(source, node.value if node.op == "read" else whole)


def _shares(task: Task, loss: Expr) -> dict[str, Expr]:
    """A mean's 1 / rows is applied where the gradient leaves the loss and enters the network."""
    if not shape_of(loss):
        return {}
    logits = task.network.logits
    above = walk(loss, operands=lambda node: () if node.key == logits.key else node.args)
    entries = [logits, *(node for node in above if node.op == "variable")]
    return dict.fromkeys((node.key for node in entries), apply("divide", 1, ROW_COUNT))


def copying(source: Expr, target: Expr) -> Nest:
    builder = NestBuilder(views.identity(shape_of(target)))
    return builder.build([target], [builder.in_term(source)])


def optimizer_state(parameter: Expr, rule: UpdateRule) -> Mapping[str, Expr]:
    """The variables in which the optimizer remembers something of each number of a parameter."""
    return {name: variable(f"{parameter.value}.{name}", parameter.shape) for name in rule.state}


def updating(nest: Nest, parameter: Expr, rule: UpdateRule) -> Nest:
    """In place of storing a gradient, the same nest applies the optimizer's rule to it."""
    (gradient,), ((_, view),) = nest.formulas, nest.writes
    arrays = {"weight": parameter, **optimizer_state(parameter, rule)}
    names = {name: variable(str(place)) for place, name in enumerate(arrays, len(nest.reads))}
    formulas = (rule.weight, *rule.state.values())
    changed = tuple(Operand(array, view) for array in arrays.values())
    return attrs.evolve(
        nest,
        reads=nest.reads + changed,
        writes=changed,
        formulas=tuple(substitute(each, names | {"gradient": gradient}) for each in formulas),
    )


def adding_up(nest: Nest) -> Nest:
    """The same nest, adding its gradient to that of the batch's earlier pieces."""
    (gradient,), so_far = nest.formulas, variable(str(len(nest.reads)))
    total = apply("where", variable("rows before"), so_far + gradient, gradient)
    return attrs.evolve(nest, reads=nest.reads + nest.writes, formulas=(total,))


def unless_stopped(nest: Nest) -> Nest:
    """The same nest, leaving a seed's arrays as they are once it has stopped."""
    before = (variable(str(len(nest.reads) + place)) for place in range(len(nest.writes)))
    formulas = map(lambda new, old: apply("where", ACTIVE, new, old), nest.formulas, before)
    return attrs.evolve(nest, reads=nest.reads + nest.writes, formulas=tuple(formulas))
