"""What a component does, found by calling it on a few numbers. Its name could mislead."""

from typing import Any, Literal

import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation, Component, Loss, Optimizer

# Dense near 0, and none of them round, so that none falls on a kink.
SUMS = np.sinh(np.linspace(-3.1, 3.2, 56))[None]
_SHARES = np.abs(np.sin(7 * SUMS)) * 0.98 + 0.01
_FAR_SUMS = np.array([-30, -4, -1, -0.2, 0, 0.3, 1, 5, 30])

Wants = Literal["probabilities", "logits", "positive numbers", "any numbers"]


def call(component: Component, *arrays: Array, **named: Array) -> Array:
    """On copies, as floats, and with no warning about the NaNs that a probe may meet."""
    with np.errstate(all="ignore"):
        result = component(*(array.copy() for array in arrays), **named)
    if isinstance(result, tuple):
        result = result[0]
    return np.asarray(result, float)


def agree(a: Any, b: Any) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, 1e-6, 1e-9, equal_nan=True)


def sample_values(component: Activation | Loss | Optimizer) -> Array:
    """Numbers that tell its formula and its parameters from others."""
    if isinstance(component, Activation):
        return call(component, SUMS).ravel()
    if isinstance(component, Loss):
        pairs = [(outputs, _SHARES[:, ::-1]) for outputs in (_SHARES, SUMS)]
        return np.concatenate([call(component, *pair).ravel() for pair in pairs])
    inputs = {name: np.roll(_SHARES, place) for place, name in enumerate(component.inputs)}
    if "step" in inputs:
        inputs["step"] = np.arange(1.0, 1 + SUMS.size)[None]
    return call(component, **inputs).ravel()


def acts_like(activation: Activation, other: Activation) -> bool:
    """Whether the two are one function, however each is spelt or named."""
    if activation.learn or other.learn:
        return False
    return agree(sample_values(activation), sample_values(other))


def is_symmetric(loss: Loss) -> bool:
    """Whether outputs and targets can change places."""
    pairs = [(_SHARES, _SHARES[:, ::-1]), (SUMS, SUMS[:, ::-1] / 2), (_SHARES, 1.0 * (SUMS > 1))]
    return all(agree(call(loss, a, b), call(loss, b, a)) for a, b in pairs)


def wants_of(loss: Loss, width: int, are_shares: bool) -> Wants:
    """The outputs that a loss makes sense of. `are_shares` says that the targets are 0 to 1."""
    right = np.eye(1, width)

    def at(outputs: Array, targets: Array) -> float:
        return float(np.mean(call(loss, outputs, targets)))

    if not are_shares:
        ones = np.ones_like(right)
        is_undefined = np.isnan(at(-0.01 * ones, ones)) and np.isfinite(at(ones / 2, ones))
        return "positive numbers" if is_undefined else "any numbers"

    def beyond(distance: float) -> float:
        """The loss of outputs that overshoot their targets. At -1 they are the opposite answer."""
        rows = [right, 1 - right] if width == 1 else [right]
        return sum(at(targets + distance * (2 * targets - 1), targets) for targets in rows)

    very_wrong, wrong, unsure, close = map(beyond, (-4, -2, -0.6, -0.1))
    over, far, further = map(beyond, (2, 8, 16))
    if not np.isfinite([unsure, close]).all() or unsure <= close:
        return "any numbers"
    is_undefined = np.isnan([very_wrong, wrong, over, far]).any()
    is_clipped = very_wrong == wrong
    has_no_floor = far - further > 0.01 * (unsure - close)
    if is_undefined or is_clipped or has_no_floor:
        return "probabilities"
    return "logits" if close > over > far else "any numbers"


def _class_outputs(output: Activation, classes: int) -> Array:
    # The windows wrap around, so that each unit meets each sum.
    places = np.arange(len(_FAR_SUMS))[:, None] + np.arange(classes)
    return call(output, _FAR_SUMS.take(places, mode="wrap"))


def _add_up_to_one(rows: Array) -> bool:
    return bool((rows >= 0).all() and np.allclose(rows.sum(axis=1), 1, atol=1e-4))


def gives_distribution(output: Activation, classes: int) -> bool:
    """Whether a row of outputs is never negative and always adds up to one, as a softmax's is."""
    return _add_up_to_one(_class_outputs(output, classes))


def remaining_activation(output: Activation, loss: Loss, classes: int) -> str:
    """What turns a classifier's outputs into probabilities: "identity" if they are that already."""
    outputs = _class_outputs(output, classes)
    if ((outputs >= 0) & (outputs <= 1)).all():
        return "identity"
    if _add_up_to_one(np.exp(outputs)):
        return "softmax"  # The outputs are the logarithms of probabilities.
    if loss.from_logits:
        is_applied = acts_like(output, loss.registry.find(Activation, loss.from_logits))
        return "identity" if is_applied else loss.from_logits
    if wants_of(loss, classes, are_shares=True) != "logits":
        return "identity"
    target = np.eye(1, classes)
    ignores_shift = agree(call(loss, target + 1, target), call(loss, target, target))
    return "softmax" if ignores_shift else "sigmoid"
