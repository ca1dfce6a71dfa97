"""One step of training as lists of nests: forward, backward, each gradient and its update."""

from collections.abc import Mapping

import attrs

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import read, shape_of
from hookprop.engine.graph.backpropagate import gradients
from hookprop.engine.graph.expression import ROW_COUNT, Expr, apply, substitute, variable, walk
from hookprop.engine.graph.fusion import Fusion
from hookprop.engine.graph.nests import Nest, NestBuilder, Operand
from hookprop.engine.graph.network import Task, UpdateRule

ACTIVE = variable("active")  # Whether a seed still trains.


class Step:
    """`kept` are the arrays that somebody may look at, so their memory serves nothing else."""

    def __init__(self, task: Task) -> None:
        network = task.network
        signals = [source_of(node) for signal in network.signals for node in signal]
        following = [_own(name, each.following) for name, each in network.memories.items()]
        forward = [*signals, network.logits, network.outputs, *task.scores.values(), *following]
        self.gradients: dict[str, Expr] = {}
        self.deltas: list[Expr] = []
        if task.loss is not None:
            self._differentiate(task, task.loss, signals)
        deltas = [source_of(delta) for delta in self.deltas]
        self.kept = [*self.gradients.values(), *task.data, *forward, *deltas]

        fusion = Fusion([*forward, *self.gradients.values(), *deltas])
        self.forward = fusion.compute(forward)
        # A gradient's last nest waits until the end, because the update may become a part of it.
        self.finishing = {name: fusion.nests_of(each)[0] for name, each in self.gradients.items()}
        needed = [operand.array for nest in self.finishing.values() for operand in nest.reads]
        self.backward = fusion.compute(needed)
        self.further_deltas = fusion.compute(deltas)
        self.remembering = [
            copying(new, memory.variable)
            for new, memory in zip(following, network.memories.values(), strict=True)
        ]

    def _differentiate(self, task: Task, loss: Expr, signals: list[Expr]) -> None:
        network = task.network
        parameters = list(network.parameters.values())
        found = gradients(loss, [*parameters, *signals], _shares(task, loss))
        for (name, parameter), gradient in zip(network.parameters.items(), found, strict=False):
            self.gradients[name] = _own(name, gradient, parameter.shape)
        befores = signals[::2], found[len(parameters) :: 2]
        for signal, source, delta in zip(network.signals, *befores, strict=True):
            delta = _own("delta", delta, source.shape) if delta.shape is None else delta
            is_view = signal.before.op == "read"
            self.deltas.append(read(delta, signal.before.value) if is_view else delta)


def source_of(node: Expr) -> Expr:
    """The array that has to be stored for a node to be seen."""
    return node.args[0] if node.op == "read" else node


def _own(name: str, node: Expr, shape: views.Shape | None = None) -> Expr:
    """A copy that nothing else in the graph uses."""
    return Expr("copy", (node,), name, node.shape if shape is None else shape)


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


def unless_stopped(nest: Nest) -> Nest:
    """The same nest, leaving a seed's arrays as they are once it has stopped."""
    before = (variable(str(len(nest.reads) + place)) for place in range(len(nest.writes)))
    formulas = map(lambda new, old: apply("where", ACTIVE, new, old), nest.formulas, before)
    return attrs.evolve(nest, reads=nest.reads + nest.writes, formulas=tuple(formulas))
