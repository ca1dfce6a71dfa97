"""From a component's NumPy function to the formulas that the engine compiles."""

import functools
import inspect
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.probing import is_symmetric
from hookprop.components.records import Activation, Component, Loss, Optimizer
from hookprop.components.refusals import cannot_compile
from hookprop.engine.graph.architecture import IDENTITY, Learned, Nonlinearity, UpdateRule
from hookprop.engine.graph.differentiate import derivative
from hookprop.engine.graph.expression import (
    Expr,
    Untraceable,
    as_expr,
    constant,
    is_per_row,
    mixes_units,
    substitute,
    variable,
    variables,
)
from hookprop.errors import HookpropError


def _error_on_arrays(component: Component, *args: Any, **values: Any) -> Exception | None:
    """What the function raises if each variable is a small array, or None."""

    def sample(value: Any) -> Any:
        return np.full((2, 1), 0.5) if isinstance(value, Expr) else value

    try:
        component(*map(sample, args), **{name: sample(v) for name, v in values.items()})
    except Exception as error:
        return error
    return None


def _trace_twice(component: Component, *args: Any, **values: Any) -> Any:
    """The two must agree: a number drawn while tracing would become a constant of the run."""
    first, second = (_trace_once(component, *args, **values) for _ in range(2))
    if repr(first) != repr(second):
        raise HookpropError(
            f"The {component.kind} {component.name!r} gives another formula each time it is "
            "called, but training compiles only one. Take random numbers and counters out of it; "
            "add noise in a hook, from run.random."
        )
    return first


def _trace_once(component: Component, *args: Any, **values: Any) -> Any:
    what = f"{component.kind} {component.name!r}"
    if inspect.isclass(component.function):
        raise HookpropError(f"The {what} is a class. Pass an instance that can be called.")
    try:
        result = component(*args, **values)
    except (Untraceable, HookpropError):
        raise
    except Exception as error:
        # A library that chokes on the tracer may well work on arrays. If not, that error shows.
        if fault := _error_on_arrays(component, *args, **values):
            fault.add_note(f"In the {what}, which must work on NumPy arrays.")
            raise fault from None
        cause = Untraceable(f"something that needs real arrays ({error})")
        raise cause.with_traceback(error.__traceback__) from None
    if result is None:
        raise HookpropError(f"The {what} returns nothing. End it with a return statement.")
    return tuple(map(as_expr, result)) if isinstance(result, tuple | list) else as_expr(result)


def _one_formula(component: Component, *args: Any, **values: Any) -> Expr:
    result = _trace_twice(component, *args, **values)
    if not isinstance(result, Expr):
        raise HookpropError(
            f"The {component.kind} {component.name!r} must return one array. Its slope is derived."
        )
    return result


def trace_activation(activation: Activation) -> Nonlinearity:
    x, start = variable("x"), activation.parameters
    learned = tuple(Learned(n, float(start[n]), activation.per == "unit") for n in activation.learn)
    unknowns = {parameter.name: variable(parameter.variable) for parameter in learned}
    given_slope = activation.given_slope
    try:
        value = _one_formula(activation, x, **unknowns)
        slope = _one_formula(given_slope, x, **unknowns) if given_slope else derivative(value, x)
    except Untraceable as error:
        if learned:
            raise cannot_compile(activation, error, ", as learned parameters require") from None
        if any(_error_on_arrays(each, x) for each in (activation, given_slope) if each):
            raise cannot_compile(activation, error, ", for a whole array at once") from None
        if not given_slope:
            other_way = ", or give its slope with derivative= to have it run in Python"
            raise cannot_compile(activation, error, other_way) from None
        return attrs.evolve(IDENTITY, in_python=functools.partial(_in_python, activation))
    if (mixes_units(value) and (learned or given_slope)) or (mixes_units(slope) and given_slope):
        raise HookpropError(
            f"The activation {activation.name!r} mixes units, so it cannot take learn= or "
            "derivative=. Remove them."
        )
    return Nonlinearity(value, slope, learned)


def _in_python(activation: Any, sums: Array) -> tuple[Array, Array]:
    try:
        return activation(sums.copy()), activation.given_slope(sums.copy())
    except Exception as error:
        error.add_note(f"In the activation {activation.name!r}.")
        raise


def trace_score(score: Loss) -> Expr:
    """A loss or a metric, as one number for a row."""
    first = variable("logits" if score.from_logits else "outputs")
    try:
        formula = _one_formula(score, first, variable("targets"))
    except Untraceable as error:
        raise cannot_compile(score, error, " and sums along the last axis") from None
    if score.targets_first is None and not is_symmetric(score):
        names = list(score.signature.parameters)[:2]
        raise HookpropError(
            f"The loss {score.name!r} takes ({', '.join(names)}), which "
            "does not say which are the network's outputs, and the order changes its value. Call "
            "them outputs and targets, or y_pred and y_true, in either order."
        )
    return formula if is_per_row(formula) else as_expr(formula.mean())


def trace_optimizer(optimizer: Optimizer) -> UpdateRule:
    inputs, memories = optimizer.inputs, optimizer.memories
    # Without lr, it would ignore the run's rate and every schedule in silence.
    if lacking := [name for name in ("weight", "gradient", "lr") if name not in inputs]:
        raise HookpropError(
            f"The optimizer {optimizer.name!r} must take arguments named weight and gradient, "
            f"and its rate as lr. It lacks {', '.join(lacking)}."
        )
    try:
        result = _trace_twice(optimizer, **{name: variable(name) for name in inputs})
    except Untraceable as error:
        other_way = ", and leave any norm of a whole layer to a post_backprop hook"
        raise cannot_compile(optimizer, error, other_way) from None
    weight, *updates = result if isinstance(result, tuple) else (result,)
    if len(updates) != len(memories):
        raise HookpropError(
            f"The optimizer {optimizer.name!r} must return {', '.join(['weight', *memories])}. "
            "The count of updates is called step. Any other argument is a memory to return if it "
            "has no default, and a parameter if it has one."
        )
    if any(map(mixes_units, (weight, *updates))):
        raise HookpropError(
            f"The optimizer {optimizer.name!r} sums over weights, but sees one at a time. "
            "Do that in a post_backprop hook."
        )
    # A memory that never reaches the weight, as without momentum, is not kept at all.
    state, needed = dict(zip(memories, updates, strict=True)), variables(weight)
    for _ in memories:
        needed |= variables(*(formula for name, formula in state.items() if name in needed))
    state = {name: formula for name, formula in state.items() if name in needed}
    late_step = {"step": constant(2**30)}  # Rprop, for one, reads lr in its first step only.
    later = [substitute(formula, late_step) for formula in (weight, *state.values())]
    return UpdateRule(weight, state, uses_lr="lr" in variables(*later))
