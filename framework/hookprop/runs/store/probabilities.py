"""What a classifier's outputs mean, told from what its output activation and its loss do."""

import numpy as np

from hookprop.components.probing import acts_like, agree, call, wants_of
from hookprop.components.records import Activation, Loss
from hookprop.arrays import Array

_SUMS = np.array([-30, -4, -1, -0.2, 0, 0.3, 1, 5, 30])


def _sample_outputs(output: Activation, classes: int) -> Array:
    # The windows wrap around, so that each unit meets each sum.
    places = np.arange(len(_SUMS))[:, None] + np.arange(classes)
    return np.asarray(output(_SUMS[places % len(_SUMS)]), float)


def gives_distribution(output: Activation, classes: int) -> bool:
    """Whether a row of outputs is never negative and always adds up to one, as a softmax's is."""
    outputs = _sample_outputs(output, classes)
    return bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=1e-4))


def remaining_activation(output: Activation, loss: Loss, classes: int) -> str:
    """What turns the outputs into estimates of their 0/1 targets: "identity" if they are that."""
    outputs = _sample_outputs(output, classes)
    if ((outputs >= 0) & (outputs <= 1)).all():
        return "identity"
    if np.allclose(np.exp(outputs).sum(axis=1), 1, atol=1e-4):
        return "softmax"  # The outputs are the logarithms of probabilities.
    if loss.from_logits:
        is_applied = acts_like(output, loss.registry.find(Activation, loss.from_logits))
        return "identity" if is_applied else loss.from_logits
    if wants_of(loss, classes, are_shares=True) != "logits":
        return "identity"
    target = np.eye(1, classes)
    ignores_shift = agree(call(loss, target + 1, target), call(loss, target, target))
    return "softmax" if ignores_shift else "sigmoid"
