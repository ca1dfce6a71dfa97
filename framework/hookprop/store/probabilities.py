"""What a classifier's outputs mean, told from what its output activation and its loss do."""

from typing import Any

import numpy as np

from hookprop.components.records import Activation, Loss
from hookprop.engine.network import Array
from hookprop.kernel.networks import Networks

_SUMS = np.array([-30, -4, -1, -0.2, 0, 0.3, 1, 5, 30])


def _sample_outputs(output: Activation, classes: int) -> Array:
    # The windows wrap around, so that each unit meets each sum.
    places = np.arange(len(_SUMS))[:, None] + np.arange(classes)
    return np.asarray(output(_SUMS[places % len(_SUMS)]), float)


def gives_distribution(output: Activation, classes: int) -> bool:
    """Whether a row of outputs is never negative and always adds up to one, as a softmax's is."""
    outputs = _sample_outputs(output, classes)
    return bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=1e-4))


def remaining_activation(output: Activation, loss: Loss, classes: int) -> Any:
    """What turns the outputs into estimates of their 0/1 targets: "identity" if they are that."""
    outputs = _sample_outputs(output, classes)
    if ((outputs >= 0) & (outputs <= 1)).all():
        return "identity"
    if np.allclose(np.exp(outputs).sum(axis=1), 1, atol=1e-4):
        return "softmax"  # The outputs are the logarithms of probabilities.
    if loss.from_logits:
        is_applied = np.allclose(outputs, _sample_outputs(_named(loss), classes))
        return "identity" if is_applied else loss.from_logits
    target = np.eye(1, classes)
    if not _loss_of(3 * target - 1, target, loss) < _loss_of(target, target, loss):
        return "identity"  # Nothing is gained by overshooting a target, as under a squared error.
    ignores_shift = np.isclose(_loss_of(target + 1, target, loss), _loss_of(target, target, loss))
    return "softmax" if ignores_shift else "sigmoid"


def _named(loss: Loss) -> Activation:
    found: Activation = loss.registry.find(Activation, loss.from_logits)
    return found


def _loss_of(outputs: Array, targets: Array, loss: Loss) -> float:
    """Through the engine, which knows in what order the loss takes its arguments."""
    networks = Networks.from_weights([np.zeros_like(outputs)], [outputs], ["identity"])
    return float(networks.evaluate([[0]], targets, {"loss": loss})["loss"][0])
