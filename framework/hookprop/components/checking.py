"""Trust, then check: a graph must give what its function gives on real arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.component import Component, quietly
from hookprop.engine.graph.expression import Expr, variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.views import RowCount, Shape, with_rows
from hookprop.engine.trace.array import Traced, plain
from hookprop.engine.trace.session import current, tracing
from hookprop.errors import HookpropError

FEW_ROWS, MOST_REMEMBERED = 3, 1024
# Each function is held, so that no other can take its address.
_checked: dict[tuple[int, str], object] = {}


@np.errstate(all="ignore")
def require_same(component: Component, traced: Array, real: Array) -> None:
    """Where NumPy overflows, the graph's stabler form may still have an answer."""
    traced, real = np.asarray(traced, float), np.asarray(real, float)
    if traced.shape != real.shape:
        found = f"has the shape {traced.shape}, where NumPy's has {real.shape}"
    else:
        is_finite = np.isfinite(real)
        # A function may work in float32 on the way.
        margin = 1e-5 * np.median(abs(real[is_finite])) + 1e-6 if is_finite.any() else 0
        is_wrong = is_finite & ~np.isclose(traced, real, 1e-4, margin)
        if not is_wrong.any():
            return
        found = f"is {traced[is_wrong][0]:.6g}, where NumPy's is {real[is_wrong][0]:.6g}"
    raise HookpropError(
        f"The {component.kind} {component.name!r} differs from NumPy when compiled: its result "
        f"{found}. Take out random numbers, counters and tests of an array's type. Beside "
        "sums, write np.where for `if`; and give np.vectorize otypes=[float]."
    )


def require_steady(component: Component, first_key: str, second_key: str) -> None:
    """Two traces must agree: a number drawn while tracing would become a constant of the run."""
    if first_key != second_key:
        raise HookpropError(
            f"The {component.kind} {component.name!r} gives another formula each time it is "
            "called, but training compiles only one. Take random numbers and counters out of it; "
            "add noise in a layer, from net.random, or in a hook, from run.random."
        )


def spread_evenly(shape: Shape, variant: int) -> Array:
    """From 0 to 1. Being multiples of an irrational number, they never tie or meet a kink."""
    counts = np.arange(1, math.prod(shape) + 1).reshape(plain(shape))
    numbers: Array = (counts * counts * math.sqrt(2) + counts * math.sqrt(3 + 4 * variant)) % 1
    return numbers


def samples(shapes: Sequence[Shape]) -> list[list[Array]]:
    """Arrays of these shapes: any numbers, from 0 to 1, and the later ones one-hot or signs."""
    numbers, shares, labels = [], [], []
    for place, shape in enumerate(map(plain, shapes)):
        share = spread_evenly(shape, place)
        numbers.append(np.array(np.sinh(5.1 * share - 2.55)))
        shares.append(np.array(0.02 + 0.96 * share))
        is_class = share == share.max(-1, keepdims=True) if shape[-1:] > (1,) else share > 0.5
        total = shares[0].sum(-1, keepdims=True) if shape[-1:] > (1,) and not place else 1
        labels.append(1.0 * is_class if place else shares[0] / total)
    return [numbers, shares, labels, [*numbers[:1], *map(np.sign, numbers[1:])]]


def real_results(on_arrays: Callable[..., Any], shapes: Sequence[Shape]) -> list[tuple[Any, Any]]:
    """Each sample that the function accepts, and its result. If it accepts none, its error."""
    results, errors = [], []
    for sample in samples(shapes):
        try:
            with quietly():
                results.append((sample, on_arrays(*sample)))
        except Exception as error:
            errors.append(error)
    if not results:
        raise errors[1]
    return results


def is_checked(component: Component, key: str) -> bool:
    return (id(component.function), key) in _checked


def note_checked(component: Component, key: str) -> None:
    if len(_checked) >= MOST_REMEMBERED:
        _checked.clear()
    _checked[id(component.function), key] = component.function


def check_once(
    component: Component,
    key: str,
    shapes: Sequence[Shape],
    on_stand_ins: Callable[..., Sequence[Traced]],
    on_arrays: Callable[..., Sequence[Any]],
) -> None:
    """Compare the two ways to call a component, unless it has given the graph `key` before."""
    if is_checked(component, key):
        return

    def shapes_for(rows: int) -> list[Shape]:
        return [with_rows(shape, RowCount(rows)) for shape in shapes]

    def trace(rows: int) -> list[Expr]:
        with tracing(rows, float):
            given = [variable(str(i), shape) for i, shape in enumerate(shapes_for(rows))]
            return [result.array for result in on_stand_ins(*map(Traced, given))]

    try:
        roots = trace(rows := FEW_ROWS)
    except Exception:  # It is written for one size of batch.
        roots = trace(rows := current().rows)
    try:
        results = real_results(on_arrays, shapes_for(rows))
    except Exception as error:
        error.add_note(
            f"In the {component.kind} {component.name!r}, which must work on NumPy arrays."
        )
        raise
    require_steady(component, repr(roots), repr(trace(rows)))
    for sample, reals in results:
        given = {str(i): array for i, array in enumerate(sample)}
        for traced, real in zip(interpret(roots, given | {"rows": rows}), reals, strict=True):
            is_one_number = np.ndim(real) == 0  # As a path of an `if` may give.
            require_same(component, traced, np.full(traced.shape, real) if is_one_number else real)
    note_checked(component, key)
