"""The functions that a run has compiled, and the checks that no change to them is ignored."""

from collections.abc import Callable, Iterable
from typing import Any

from hookprop.components.records import Activation, Component, Loss, Optimizer
from hookprop.components.registry import installed
from hookprop.components.tracing import trace_activation, trace_optimizer, trace_score
from hookprop.errors import HookpropError

_TRACERS: dict[str, Callable[[Any], Any]] = {
    Activation.kind: trace_activation,
    Loss.kind: trace_score,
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

    def __init__(self, components: Iterable[Component]) -> None:
        packaged = {id(entry.component.function) for entry in installed().entries}
        own = (each for each in components if id(each.function) not in packaged)
        self._formulas = {each: repr(trace(each)) for each in dict.fromkeys(own)}
        self._next_step = 1

    def check_if_due(self, step: int) -> None:
        if step >= self._next_step:
            self._next_step = 16 * step
            self.check()

    def check(self) -> None:
        for component, formula in self._formulas.items():
            if repr(trace(component)) != formula:
                advice = _TO_VARY if isinstance(component, Activation) else ""
                raise HookpropError(
                    f"A value that the {component.kind} {component.name!r} reads has changed since "
                    f"it was compiled, and training cannot follow that. Leave it as it is.{advice}"
                )
