"""Calling a component on stand-ins, and from an activation to its graph."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components import calling
from hookprop.components.checking import (
    FEW_ROWS,
    check_once,
    real_results,
)
from hookprop.components.nonlinearity import IDENTITY, Learned, Nonlinearity
from hookprop.components.probing import (
    SUMS,
    fitting_shape,
    is_curve,
    note_row_shape,
)
from hookprop.components.records import Activation, Component, Loss
from hookprop.components.refusals import cannot_compile, does_not_fit
from hookprop.components.slopes import attach_slope
from hookprop.engine.graph import arrays
from hookprop.engine.graph.arrays import PythonFunction, is_elementwise
from hookprop.engine.graph.differentiate import derivative
from hookprop.engine.graph.expression import (
    ROW_COUNT,
    Expr,
    Untraceable,
    apply,
    constant,
    variable,
    variables,
    walk,
)
from hookprop.engine.graph.views import RowCount, Shape, row_axis
from hookprop.engine.trace.array import Traced, as_traced, plain
from hookprop.engine.trace.dispatch import ShapeError
from hookprop.engine.trace.masks import Selection
from hookprop.engine.trace.session import tracing
from hookprop.errors import HookpropError


def follow(
    component: Component, *args: Any, around_each_path: Callable[[], Any] = contextlib.nullcontext
) -> Traced:
    """What a component gives for copies of these stand-ins."""
    token = calling.around_each_path.set(around_each_path)
    try:
        return _one_array(component, *args)
    except Untraceable as error:
        raise cannot_compile(component, error) from None
    finally:
        calling.around_each_path.reset(token)


def _one_array(component: Component, /, *args: Any, **values: Any) -> Traced:
    result = result_of(component, *args, **values)
    if isinstance(result, Selection) and isinstance(component, Loss):
        return as_traced(result.mean())
    if isinstance(result, tuple):
        raise HookpropError(
            f"The {component.kind} {component.name!r} must return one array. Its slope is derived."
        )
    return as_traced(result)


def result_of(component: Component, /, *args: Any, **values: Any) -> Any:
    what = f"{component.kind} {component.name!r}"
    if inspect.isclass(component.function):
        raise HookpropError(f"The {what} is a class. Pass an instance that can be called.")
    try:
        result = component(*args, **values)
    except (Untraceable, HookpropError):
        raise
    except ShapeError as error:
        raise does_not_fit(component, error) from None
    except Exception as error:
        if not component.may_be_scalar_code:
            error.add_note(f"In the {what}.")
            raise
        # A library that chokes on the tracer may well work on arrays. If not, that error shows.
        if fault := error_on_arrays(component, *args, **values):
            fault.add_note(f"In the {what}, which must work on NumPy arrays.")
            raise fault from None
        cause = Untraceable(f"something that needs real arrays ({error})")
        raise cause.with_traceback(error.__traceback__) from None
    if result is None:
        raise HookpropError(f"The {what} returns nothing. End it with a return statement.")
    return result


def error_on_arrays(component: Component, /, *args: Traced, **values: Traced) -> Exception | None:
    def on_arrays(*given: Array) -> Any:
        return component(*given[: len(args)], **dict(zip(values, given[len(args) :], strict=True)))

    try:
        real_results(on_arrays, [x.sizes for x in (*args, *values.values())])
    except Exception as error:
        return error
    return None


def activate(activation: Activation, x: Traced, learned: Mapping[str, Traced]) -> Traced:
    """The activation of `x`, which stays as it is. The result is checked against NumPy."""
    note_row_shape(activation, x.sizes[1:] or x.sizes)
    parts = [activation, *filter(None, [activation.given_slope])]

    def on_stand_ins(x: Traced, *values: Traced) -> list[Traced]:
        return [_of_units(each, x, **dict(zip(learned, values, strict=True))) for each in parts]

    def on_arrays(x: Array, *values: Array) -> list[Array]:
        return [each(x, **dict(zip(learned, values, strict=True))) for each in parts]

    try:
        if activation.derivative:
            result: Traced = attach_slope(activation, x, learned, _unmixed)
        else:
            result = _of_units(activation, x, **learned)
    except Untraceable as error:
        _require_python_to_serve(activation, x, error)
        value, slope = (arrays.call(each, x.array) for each in in_python(activation))
        return Traced(arrays.with_slope(value, slope, x.array))
    shapes = [x.sizes, *(value.sizes for value in learned.values())]
    check_once(activation, result.node.key, shapes, on_stand_ins, on_arrays)
    return result


def _of_units(activation: Activation, x: Traced, /, **learned: Traced) -> Traced:
    result = _one_array(activation, x, **learned)
    if not result.ndim and result.is_known:
        result = result + np.zeros_like(x)
    if result.ndim < min(2, x.ndim) or (row_axis(x.sizes) == 0 and result.sizes[0] != x.sizes[0]):
        raise HookpropError(
            f"The activation {activation.name!r} turns the shape {plain(x.sizes)} into "
            f"{plain(result.sizes)}, but must give units for each row. Sum with axis=-1 and "
            "keepdims=True."
        )
    return as_traced(result.astype(float))


def _unmixed(activation: Activation, x: Traced, /, **learned: Traced) -> Traced:
    result = _of_units(activation, x, **learned)
    mixed = {x.node.key}
    for node in walk(result.node, operands=lambda node: () if node.key in mixed else node.args):
        if any(arg.key in mixed for arg in node.args):
            mixed.add(node.key)
            if not is_elementwise(node) and node.key != x.node.key:
                if is_curve(activation):  # It only goes through the elements one by one.
                    raise Untraceable("single elements of its input")
                raise HookpropError(
                    f"The activation {activation.name!r} mixes units, so it cannot take "
                    "derivative=. Remove that, to have the gradient derived."
                )
    return result


def _require_python_to_serve(activation: Activation, x: Traced, error: Untraceable) -> None:
    """A function that cannot be followed runs in Python, if its author gave its slope."""
    given_slope = activation.given_slope
    if activation.learn:
        raise cannot_compile(activation, error, ", as learned parameters require") from None
    if not given_slope:
        other_way = ", or give its slope with derivative= to have it run in Python"
        raise cannot_compile(activation, error, other_way) from None
    if any(error_on_arrays(each, x) for each in (activation, given_slope)):
        raise cannot_compile(activation, error, ", or make it work on real arrays") from None
    if not is_curve(activation):
        other_way = ", or let each value follow from its own x alone to have it run in Python"
        raise cannot_compile(activation, error, other_way) from None


@functools.lru_cache(256)  # A graph knows these by their addresses, which must not change.
def in_python(activation: Activation) -> list[PythonFunction]:
    run = functools.partial(_run_in_python, activation)
    return [PythonFunction(functools.partial(run, is_slope)) for is_slope in (False, True)]


def _run_in_python(activation: Any, is_slope: bool, sums: Array) -> Array:
    try:
        function = activation.given_slope if is_slope else activation
        return np.broadcast_to(function(sums), sums.shape)
    except Exception as error:
        error.add_note(f"In the activation {activation.name!r}.")
        raise


def _has_only_learned(formula: Expr) -> bool:
    return all(name.startswith("learned ") for name in variables(formula))


def for_one_element(*roots: Expr) -> list[Expr] | None:
    """Graphs as formulas of single numbers, if they do the same to every element."""
    done: dict[str, Expr] = {}
    for node in walk(*roots):
        args = [done[arg.key] for arg in node.args]
        # A learned value, or a formula of such alone, is the same for every element.
        is_learned = node.op == "read" and _has_only_learned(args[0])
        if node.op == "variable" and node.key != ROW_COUNT.key:
            done[node.key] = variable(node.value)
        elif is_learned or node.op == "copy":
            done[node.key] = args[0]
        elif node.is_constant():
            done[node.key] = node
        elif node.op != "variable" and (is_elementwise(node) or node.shape is None):
            done[node.key] = apply(node.op, *args)
        else:
            return None
    return [done[root.key] for root in roots]


def shape_for(component: Activation | Loss) -> Shape:
    """A batch to trace it on, where no network gives one."""
    try:
        return RowCount(FEW_ROWS), *fitting_shape(component)[1:]
    except Exception:  # Tracing tells what is wrong with it.
        return RowCount(FEW_ROWS), SUMS.size


def trace_activation(activation: Activation) -> Nonlinearity:
    """For tools that look at an activation apart from any network."""
    start = activation.parameters
    learned = tuple(Learned(n, float(start[n]), activation.per == "unit") for n in activation.learn)
    with tracing(FEW_ROWS, float):
        unknowns = {each.name: Traced(variable(each.variable, (1,))) for each in learned}
        x = Traced(variable("x", shape_for(activation)))
        root = activate(activation, x, unknowns).node
    if root.op == "with_slope" and root.args[0].op == "call":
        functions = [each.function for each in in_python(activation)]
        return attrs.evolve(IDENTITY, in_python=lambda x: (functions[0](x), functions[1](x)))
    if (formulas := for_one_element(root)) is None:
        return Nonlinearity(root, constant(math.nan), learned, mixes_units=True)
    return Nonlinearity(formulas[0], derivative(formulas[0], variable("x")), learned)
