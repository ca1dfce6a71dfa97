"""Rules that give each weight a step size of its own."""

from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.checks import require_number
from hookprop_plugins.optimizers.descent import with_decay, with_momentum


def _filled(beta: float, step: Any) -> Any:
    """1 - beta**step, the weight that a running mean has gathered, without cancellation."""
    return -np.expm1(step * np.log(beta)) if beta else 1


def adam(
    weight: Any, gradient: Any, lr: Any, step: Any, mean: Any, square: Any,
    beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8, weight_decay: float = 0.0,
) -> Any:  # fmt: skip
    """Steps by the gradient's running mean over its root mean square. Kingma and Ba, 2015.

    weight -= lr * m / (sqrt(v) + eps), where m and v are running means of the gradient and of its
    square, each divided by 1 - beta**step.
    """
    for beta in (beta1, beta2):
        require_number("Adam's betas", beta, at_least=0, below=1)
    require_number("eps", eps, above=0)
    gradient = with_decay(gradient, weight, weight_decay)
    mean = beta1 * mean + (1 - beta1) * gradient
    square = beta2 * square + (1 - beta2) * gradient * gradient
    # The bias corrections stand in brackets of their own, so they are computed once a step.
    spread = np.sqrt(square) * (1 / np.sqrt(_filled(beta2, step))) + eps
    return weight - (lr / _filled(beta1, step)) * (mean / spread), mean, square


def adamw(
    weight: Any, gradient: Any, lr: Any, step: Any, mean: Any, square: Any,
    beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8, weight_decay: float = 0.01,
) -> Any:  # fmt: skip
    """Adam, after weight *= 1 - lr * weight_decay. Loshchilov and Hutter, 2019."""
    require_number("weight_decay", weight_decay, at_least=0)
    decayed = weight * (1 - lr * weight_decay)
    return adam(decayed, gradient, lr, step, mean, square, beta1, beta2, eps)


def rmsprop(
    weight: Any, gradient: Any, lr: Any, square: Any, velocity: Any,
    alpha: float = 0.99, eps: float = 1e-8, momentum: float = 0.0, weight_decay: float = 0.0,
) -> Any:  # fmt: skip
    """Steps by the gradient over its running root mean square. Tieleman and Hinton, 2012.

    v = alpha * v + (1 - alpha) * gradient**2; weight -= lr * gradient / (sqrt(v) + eps).
    """
    require_number("rmsprop's alpha", alpha, at_least=0, below=1)
    require_number("eps", eps, above=0)
    gradient = with_decay(gradient, weight, weight_decay)
    square = alpha * square + (1 - alpha) * gradient * gradient
    velocity = with_momentum(gradient / (np.sqrt(square) + eps), velocity, momentum)
    return weight - lr * velocity, square, velocity


def rprop(
    weight: Any, gradient: Any, lr: Any, size: Any, last_sign: Any, first_lr: Any,
    shrink: float = 0.5, grow: float = 1.2, smallest: float = 1e-6, largest: float = 50.0,
) -> Any:  # fmt: skip
    """Steps against the gradient's sign, by a size that grows until the sign flips.

    It is meant for full batches. lr is the first size, and a later change of lr scales the steps.
    Riedmiller and Braun, 1993.
    """
    require_number("rprop's shrink", shrink, above=0, below=1)
    require_number("rprop's grow", grow, above=1)
    require_number("rprop's smallest", smallest, at_least=0)
    require_number("rprop's largest", largest, at_least=smallest)
    agreement = np.sign(gradient) * last_sign
    factor = np.where(agreement > 0, grow, np.where(agreement < 0, shrink, 1))
    size = np.clip(np.where(first_lr == 0, lr, size) * factor, smallest, largest)
    first_lr = np.where(first_lr == 0, lr, first_lr)
    share = np.where(lr == 0, 0, lr / first_lr)
    sign = np.where(agreement < 0, 0, np.sign(gradient))  # After a flip, the weight rests once.
    return weight - sign * size * share, size, sign, first_lr


OPTIMIZERS = [
    hookprop.Optimizer(adam, lr=1e-3),
    hookprop.Optimizer(adamw, lr=1e-3),
    hookprop.Optimizer(rmsprop, lr=0.01),
    hookprop.Optimizer(rprop, lr=0.01),
]
