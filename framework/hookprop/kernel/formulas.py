"""The functions that a run has compiled, and the checks that no change to them is ignored."""

from collections.abc import Callable
from typing import Any

from hookprop.components.model import Model
from hookprop.components.optimizer_trace import trace_optimizer
from hookprop.components.records import Activation, Component, Layer, Loss, Optimizer
from hookprop.components.registry import installed
from hookprop.components.score_trace import trace_score
from hookprop.components.tracing import shape_for, trace_activation
from hookprop.engine.trace.session import tracing
from hookprop.errors import HookpropError


def _trace_loss(loss: Loss) -> Any:
    shape = shape_for(loss)
    with tracing(shape[0], float):
        return trace_score(loss, shape, float)


_TRACERS: dict[str, Callable[[Any], Any]] = {
    Activation.kind: trace_activation,
    Loss.kind: _trace_loss,
    Optimizer.kind: trace_optimizer,
}
_TO_VARY = " To vary an activation's parameter, name it in learn= and set run.learned in a hook."


def trace(component: Component) -> Any:
    """What training compiles for an activation, a loss or an optimizer. None for other kinds.

    It raises the error that training would. Its `repr` changes whenever a formula does.
    """
    tracer = _TRACERS.get(component.kind)
    return tracer(component) if tracer else None


class CompiledFormulas:
    """A number that a function reads from outside becomes a constant of its machine code.

    People change such numbers during a run, to anneal a parameter. Tracing the user's own
    functions again notices that. It is done ever more rarely, so that it costs next to nothing.
    """

    def __init__(self, model: Model, loss: Loss, optimizer: Optimizer) -> None:
        packaged = {id(entry.component.function) for entry in installed().entries}
        layers = [layer for layer in model.layers if isinstance(layer, Layer)]
        components = dict.fromkeys([*model.activations, loss, optimizer, *layers])
        own = [each for each in components if id(each.function) not in packaged]
        self._formulas = {each: repr(trace(each)) for each in own if each not in layers}
        self._own_layers, self._graphs = [each for each in own if each in layers], model.training
        self._next_step = 1

    def check_if_due(self, step: int) -> None:
        if step >= self._next_step:
            self._next_step = 16 * step
            self.check()

    def check(self) -> None:
        changed = [each for each, formula in self._formulas.items() if repr(trace(each)) != formula]
        if not changed and self._own_layers and self._graphs.has_changed():
            changed = [*self._own_layers]
        if changed:
            names = " or ".join(dict.fromkeys(repr(each.name) for each in changed))
            advice = _TO_VARY if isinstance(changed[0], Activation) else ""
            raise HookpropError(
                f"A value that the {changed[0].kind} {names} reads has changed since it was "
                f"compiled, and training cannot follow that. Leave it as it is.{advice}"
            )
