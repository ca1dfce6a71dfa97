"""What a component does, found by calling it on a few numbers. Its name could mislead."""

import contextlib
import math
import re
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.component import quietly
from hookprop.components.records import Activation, Component, Loss, Optimizer

# Dense near 0, and none of them round, so that none falls on a kink.
SUMS = np.sinh(np.linspace(-3.1, 3.2, 56))[None]
_SHARES = np.abs(np.sin(7 * SUMS)) * 0.98 + 0.01
_MIXED = np.arange(SUMS.size) * 23 % SUMS.size  # So that even a few of them differ widely.
OBJECTIONS = (ValueError, IndexError, AssertionError)  # To a probe's shape or to its numbers.
MOST_NOTED = 256
_row_shapes: dict[int, tuple[int, ...]] = {}  # By a function's address. They are only hints.


def _filling(numbers: Array, shape: tuple[int, ...]) -> Array:
    """With one number more before they repeat, so that no two rows are alike."""
    return np.resize(np.append(numbers, 0.37), shape)


def call(component: Component, *arrays: Array, **named: Array) -> Array:
    """Its result as floats. A component works on copies, so the arrays stay as they are."""
    with quietly():
        result = component(*arrays, **named)
    if isinstance(result, tuple):
        result = result[0]
    return np.asarray(result, float)


def agree(a: Any, b: Any) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-6, 1e-9, equal_nan=True)


def note_row_shape(component: Component, shape: tuple[int, ...]) -> None:
    """Remember the shape of a row that a network gives it, for `fitting_shape` to try."""
    if len(_row_shapes) >= MOST_NOTED:
        _row_shapes.clear()
    _row_shapes[id(component.function)] = tuple(map(int, shape))


def _shapes_to_try(component: Component, width: int, error: Exception) -> list[tuple[int, ...]]:
    """If it holds an array of another width, NumPy's complaint often names that."""
    named = [n for n in map(int, re.findall(r"\d+", str(error))) if 1 < n < 10**6]
    noted = _row_shapes.get(id(component.function), (width,))
    rows = [noted, *((n,) for n in (*named, 60, *range(2, 13), 1)), (2, width)]
    return [(count, *row) for row in rows for count in (1, 4)] + [(n, *noted) for n in named]


def fitting_shape(component: Activation | Loss, width: int = SUMS.size) -> tuple[int, ...]:
    """The shape of a small batch that it works on: one row of this width, if that will do."""
    shapes: list[tuple[int, ...]] = [(1, width), (4, width)]
    working = []
    errors: list[Exception] = []
    for shape in shapes:
        try:
            is_finite = np.isfinite(_try_on(component, shape)).all()
            working.append(shape)
            if shape[0] == 1 and isinstance(component, Loss):  # One row broadcasts too well.
                _try_on(component, (3, *shape[1:]))
            if is_finite:
                return shape
        except OBJECTIONS as error:
            shapes += [] if errors else _shapes_to_try(component, width, error)
            errors.append(error)
    if not working:
        raise errors[0]
    return working[0]


def _try_on(component: Activation | Loss, shape: tuple[int, ...]) -> Array:
    shares = _filling(_SHARES[0, _MIXED], shape)
    if isinstance(component, Activation):
        return call(component, shares)
    ones, is_largest = np.resize([1.0, 0, 0, 1, 0], shape), shares == shares.max(-1, keepdims=True)
    with contextlib.suppress(Exception):
        return call(component, shares, ones)
    with contextlib.suppress(Exception):  # It may insist on signs,
        return call(component, shares, 2 * ones - 1)
    # or that each row sums to 1.
    return call(component, shares / shares.sum(-1, keepdims=True), 1.0 * is_largest)


def call_or_nan(loss: Loss, outputs: Array, targets: Array) -> Array:
    try:
        return call(loss, outputs, targets)
    except Exception:  # It checks its data, or it picks by the targets and these pick nothing.
        return np.array(np.nan)


def sums_for(component: Activation | Loss) -> Array:
    """All of `SUMS`, in a shape that it works on."""
    rows, *others = fitting_shape(component)
    return _filling(SUMS, (max(rows, math.ceil(SUMS.size / math.prod(others))), *others))


def sample_values(component: Activation | Loss | Optimizer) -> Array:
    """Numbers that tell its formula and its parameters from others."""
    if isinstance(component, Activation):
        return call(component, sums_for(component)).ravel()
    if isinstance(component, Loss):
        sums = sums_for(component)
        shares = _filling(_SHARES, sums.shape)
        pairs = [(outputs, np.flip(shares)) for outputs in (shares, sums)]
        return np.concatenate([call_or_nan(component, *pair).ravel() for pair in pairs])
    inputs = {name: np.roll(_SHARES, place) for place, name in enumerate(component.inputs)}
    if "step" in inputs:
        inputs["step"] = np.arange(1.0, 1 + SUMS.size)[None]
    return call(component, **inputs).ravel()


def acts_like(activation: Activation, other: Activation) -> bool:
    """Whether the two are one function, however each is spelt or named."""
    if activation.function is other.function and not (activation.chosen or other.chosen):
        return True
    if activation.learn or other.learn:
        return False
    try:
        sums = sums_for(activation)
    except OBJECTIONS:  # It needs some width of its own, or tracing will refuse it.
        return False
    return agree(call(activation, sums), call(other, sums))


def is_curve(activation: Activation) -> bool:
    """Whether each value follows from its own sum alone, wherever that stands."""
    sums = sums_for(activation)
    values = call(activation, sums)
    try:
        some = call(activation, sums[:1, ::-3])  # Fewer of them, in another order.
    except OBJECTIONS:
        return False
    return values.shape == sums.shape and agree(values[:1, ::-3], some)


def pairs_all_rows(loss: Loss) -> bool:
    """Whether it takes no notice of which target is whose, unless one array comes flat."""
    outputs, targets = _SHARES[:, _MIXED[:5]].T, np.array([[1.0], [1], [0], [1], [0]])

    def heeds_the_order(outputs: Array, targets: Array) -> bool:
        return not agree(*(call_or_nan(loss, outputs, t).mean() for t in (targets, targets[::-1])))

    return not heeds_the_order(outputs, targets) and (
        heeds_the_order(outputs, targets.ravel()) or heeds_the_order(outputs.ravel(), targets)
    )


def is_symmetric(loss: Loss, row_shape: tuple[int, ...]) -> bool:
    """Whether outputs and targets can change places."""
    shape = max(4, SUMS.size // math.prod(row_shape)), *row_shape
    shares, sums = (_filling(each[0, _MIXED], shape) for each in (_SHARES, SUMS))
    pairs = [(shares, np.flip(shares)), (sums, np.flip(sums) / 2), (shares, 1.0 * (sums > 1))]
    return all(agree(call_or_nan(loss, a, b), call_or_nan(loss, b, a)) for a, b in pairs)
