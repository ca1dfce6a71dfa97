"""What a classifier's outputs mean, told from what its output activation and its loss do."""

import numpy as np

from hookprop.arrays import Array
from hookprop.components.loss_traits import LossTraits
from hookprop.components.probing import call
from hookprop.components.records import Activation, Loss

_SUMS = np.array([-30, -4, -1, -0.2, 0, 0.3, 1, 5, 30])


def _sample_outputs(output: Activation, classes: int) -> Array:
    # The windows wrap around, so that each unit meets each sum.
    places = np.arange(len(_SUMS))[:, None] + np.arange(classes)
    return call(output, _SUMS[places % len(_SUMS)])


def gives_distribution(output: Activation, classes: int) -> bool:
    """Whether a row of outputs is never negative and always adds up to one, as a softmax's is."""
    outputs = _sample_outputs(output, classes)
    return bool((outputs >= 0).all() and np.allclose(outputs.sum(axis=1), 1, atol=1e-4))


def remaining_activation(output: Activation, loss: Loss, classes: int) -> str:
    """What turns a classifier's outputs into probabilities: "identity" if they are that already."""
    outputs, traits = _sample_outputs(output, classes), LossTraits.of(loss, classes)
    if ((outputs >= 0) & (outputs <= 1)).all():
        return "identity"
    if np.allclose(np.exp(outputs).sum(axis=1), 1, atol=1e-4):
        return "softmax"  # The outputs are the logarithms of probabilities.
    gives_logits = traits.takes == "logits" and not traits.includes(output)
    return traits.applies if gives_logits else "identity"
