"""How far a target may be standardised without changing what the output and the loss mean."""

from typing import Any

import numpy as np

from hookprop.components.probing import agree, call, sums_for
from hookprop.components.records import Activation, Loss
from hookprop.components.registry import Registry
from hookprop.kernel.formulas import trace


def allowed_changes(registry: Registry, output: Any, loss: Any, width: int) -> tuple[bool, bool]:
    """Whether targets may be centred, and whether they may be scaled. None is the usual choice.

    A `relu` could never answer below a mean of 0, and a relative error would divide by z-scores.
    """
    output = registry.find(Activation, "identity" if output is None else output)
    loss = registry.find(Loss, "mse" if loss is None else loss)
    for component in output, loss:
        trace(component)  # A function that does not work gets the tracer's message.
    targets = np.linspace(2, 9, 8 * width).reshape(8, width)
    outputs = targets[::-1] * 0.7
    usual, shifted = call(loss, outputs, targets), call(loss, outputs + 5, targets + 5)
    sums = sums_for(output)
    is_identity = not output.learn and agree(call(output, sums), sums)
    if is_identity and np.isfinite(usual).all() and agree(shifted, usual):
        return True, True
    is_unbounded = call(output, np.full((1, width), 1e6)).max() > 1e3
    stretched = call(loss, 3 * outputs, 3 * targets)
    is_rescaled = np.allclose(stretched * usual.sum(), usual * stretched.sum(), rtol=1e-3, atol=0)
    return False, bool(is_unbounded and is_rescaled)
