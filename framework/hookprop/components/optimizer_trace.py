"""From an optimizer to the formulas that update one weight."""

import functools
from collections.abc import Callable
from typing import Any

from hookprop.components.checking import (
    check_once,
    is_checked,
    require_steady,
)
from hookprop.components.records import Optimizer
from hookprop.components.refusals import cannot_compile
from hookprop.components.tracing import for_one_element, result_of
from hookprop.engine.graph.expression import (
    Expr,
    Untraceable,
    constant,
    substitute,
    variable,
    variables,
)
from hookprop.engine.graph.network import UpdateRule
from hookprop.engine.graph.views import Shape
from hookprop.engine.trace.array import Traced, as_traced
from hookprop.engine.trace.session import tracing
from hookprop.errors import HookpropError


def trace_optimizer(optimizer: Optimizer) -> UpdateRule:
    inputs, memories = optimizer.inputs, optimizer.memories
    # Without lr, it would ignore the run's rate and every schedule in silence.
    if lacking := [name for name in ("weight", "gradient", "lr") if name not in inputs]:
        raise HookpropError(
            f"The optimizer {optimizer.name!r} must take arguments named weight and gradient, "
            f"and its rate as lr. It lacks {', '.join(lacking)}."
        )
    weight, *updates = _update_formulas(optimizer)
    # A memory that never reaches the weight, as without momentum, is not kept at all.
    state, needed = dict(zip(memories, updates, strict=True)), variables(weight)
    for _ in range(len(state.keys() - needed)):
        needed |= variables(*(formula for name, formula in state.items() if name in needed))
    state = {name: formula for name, formula in state.items() if name in needed}
    late_step = {"step": constant(2**30)}  # Rprop, for one, reads lr in its first step only.
    later = (substitute(formula, late_step) for formula in (weight, *state.values()))
    return UpdateRule(weight, state, uses_lr=any("lr" in variables(each) for each in later))


def _update_formulas(optimizer: Optimizer) -> list[Expr]:
    """The next weight, and then each memory's next value."""
    inputs, memories = optimizer.inputs, optimizer.memories

    def call(function: Callable[..., Any], *given: Any) -> list[Any]:
        result = function(**dict(zip(inputs, given, strict=True)))
        return list(result) if isinstance(result, tuple | list) else [result]

    def on_stand_ins(*given: Traced) -> list[Traced]:
        try:
            return [*map(as_traced, call(functools.partial(result_of, optimizer), *given))]
        except Untraceable as error:
            other_way = ", and leave any norm of a whole layer to a post_backprop hook"
            raise cannot_compile(optimizer, error, other_way) from None

    def formulas(shape: Shape) -> list[Expr] | None:
        results = on_stand_ins(*(Traced(variable(name, shape)) for name in inputs))
        if len(results) != 1 + len(memories):
            raise HookpropError(
                f"The optimizer {optimizer.name!r} must return {', '.join(['weight', *memories])}. "
                "The count of updates is called step. Any other argument is a memory to return if "
                "it has no default, and a parameter if it has one."
            )
        return for_one_element(*(result.node for result in results))

    with tracing(1, float):
        found = formulas((4, 5))
        key = repr(found)
        if found is None or not (is_checked(optimizer, key) or repr(formulas((3,))) == key):
            require_steady(optimizer, key, repr(formulas((4, 5))))
            raise HookpropError(
                f"The optimizer {optimizer.name!r} sums over weights or looks at their shape, but "
                "sees one at a time. Do that in a post_backprop hook."
            )
        shapes = [(4, 5)] * len(inputs)
        check_once(optimizer, key, shapes, on_stand_ins, functools.partial(call, optimizer))
    return found
