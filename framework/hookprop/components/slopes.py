"""A slope that the author gives with `derivative=`: checking it, and using it inside formulas."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.probing import SUMS, agree, call, sums_for
from hookprop.components.records import Activation
from hookprop.errors import HookpropError

_STEPS = (1e-6, 1e-4, 1e-2)  # The wider ones serve a function that rounds, or uses a table.


def check_derivative(activation: Activation) -> None:
    """Refuse a `derivative=` that is not the function's slope, unless it is meant to differ."""
    given = activation.given_slope
    if given is None or activation.surrogate:
        return
    # np.vectorize takes its type from its first answer, so several inputs get to come first.
    sums = sums_for(activation)
    orders = [np.roll(sums, shift) for shift in range(0, SUMS.size, 8)]
    if call(activation, sums).shape != sums.shape:
        return  # It mixes units, for which tracing refuses any derivative=.
    differences = [_differences(activation, x) for x in orders]
    if not any(narrowest.any() for narrowest, *_ in differences):
        every_other = np.arange(sums.shape[-1]) % 2 == 0
        is_elementwise = agree(*(call(activation, x)[:, ::2] for x in (sums, sums * every_other)))
        if is_elementwise:
            return  # A staircase has no slope to learn by, so the given one must be a surrogate.
    for x, candidates in zip(orders, differences, strict=True):
        slopes = np.broadcast_to(call(given, x), x.shape)
        measured, is_defined = candidates[0], np.isfinite(candidates).all(axis=0)
        usual = np.max(abs(measured), initial=0, where=is_defined & (abs(x) < 2))
        errors = np.min(abs(candidates - slopes), axis=0) - 0.01 * abs(measured) - 0.002 * usual
        if (is_wrong := is_defined & ~(errors <= 1e-9)).any():
            at = np.argmin(np.where(is_wrong, abs(abs(x) - 1), np.inf))
            raise HookpropError(
                f"At x = {x.flat[at]:.3g}, derivative= of the activation {activation.name!r} gives "
                f"{slopes.flat[at]:.4g}, but the function's slope is {measured.flat[at]:.4g}. "
                "Remove derivative= to have the slope derived, or correct it: it is given x and "
                "not f(x), and np.vectorize needs otypes=[float]. If it is meant to differ, add "
                "surrogate=True."
            )


def _differences(activation: Activation, x: Array) -> Array:
    return np.array([(call(activation, x + h) - call(activation, x - h)) / (2 * h) for h in _STEPS])


def with_given_slope(activation: Activation) -> Activation:
    """The same values, spelled so that a formula which calls it is differentiated by that slope."""
    if activation.derivative is None:
        return activation

    def with_slope(x: Any, **values: Any) -> Any:
        if not hasattr(type(x), "is_stand_in"):
            return activation(x, **values)
        check_derivative(activation)
        return attach_slope(activation, x, values, lambda f, *args, **named: f(*args, **named))

    with_slope.__signature__ = activation.signature  # type: ignore[attr-defined]
    with_slope.__doc__ = activation.description
    return attrs.evolve(activation, function=with_slope)


def attach_slope(activation: Activation, x: Any, values: Any, follow: Callable[..., Any]) -> Any:
    """The traced activation, which is differentiated along `x` by its `derivative=` alone."""
    from hookprop.engine.graph.arrays import with_slope
    from hookprop.engine.trace.array import as_traced, combine
    from hookprop.engine.trace.elementwise import stop_gradient

    value = as_traced(follow(activation, stop_gradient(x), **values))
    return combine(with_slope, value, follow(activation.given_slope, x, **values), x)
