from functools import partial

import numpy as np
import pytest

import hookprop
from hookprop_plugins.optimizers import register_optimizers
from pytorch import torch
from support import plugin

optim = torch.optim

REFERENCES = {
    "sgd": partial(optim.SGD, lr=0.1),
    "sgd(momentum=0.8, weight_decay=0.1)": partial(
        optim.SGD, lr=0.1, momentum=0.8, weight_decay=0.1
    ),
    "nesterov": partial(optim.SGD, lr=0.01, momentum=0.9, nesterov=True),
    "adam": optim.Adam,
    "adam(beta1=0.5, weight_decay=0.1)": partial(optim.Adam, betas=(0.5, 0.999), weight_decay=0.1),
    "adamw": optim.AdamW,
    "rmsprop": optim.RMSprop,
    "rmsprop(momentum=0.5, weight_decay=1)": partial(optim.RMSprop, momentum=0.5, weight_decay=1),
    "rprop": optim.Rprop,
    "rprop(smallest=0.005, largest=0.02)": partial(optim.Rprop, step_sizes=(0.005, 0.02)),
}


def stepped(optimizer, rows, **options):
    """Weights that start at 1, after one step for each row of gradients."""

    def post_backprop(run, gradients):
        gradients.weights[0] = rows[run.step - 1]

    return hookprop.train(
        [0], np.zeros((1, len(rows[0]))), hidden=[], loss="mse", optimizer=optimizer,
        initializer="constant(value=1)", epochs=len(rows), dtype="float64",
        plugins=[plugin(post_backprop=post_backprop)], **options,
    ).weights[0][0, 0]  # fmt: skip


def test_every_built_in_has_a_reference():
    assert {each.name for each in register_optimizers()} <= set(REFERENCES)


@pytest.mark.parametrize("choice", REFERENCES)
def test_steps_and_defaults_are_pytorchs(pytorch, choice):
    gradients = np.random.default_rng(0).standard_normal((60, 6)) + np.arange(6) / 2
    gradients[::7, 1] = gradients[:, 2] = 0

    def in_pytorch():
        weights = torch.ones(6, dtype=float)
        rule = REFERENCES[choice]([weights])
        for gradient in gradients:
            weights.grad = torch.tensor(gradient)
            rule.step()
        return [weights]

    pytorch.assert_agrees([stepped(choice, gradients)], in_pytorch, rtol=1e-11)
    assert np.isnan(stepped(choice, np.full((1, 6), np.nan))).all()


def test_adam_adds_eps_after_the_bias_correction():
    assert 1 - stepped("adam", np.full((1, 6), 1e-8), lr=0.1) == pytest.approx(0.05)


def test_adamw_scales_its_decay_by_the_rate():
    assert stepped("adamw(weight_decay=0.1)", np.zeros((1, 6)), lr=0.1) == pytest.approx(0.99)


@pytest.mark.parametrize(
    "choice",
    ["sgd(momentum=9)", "adam(beta2=1)", "adam(eps=0)", "adamw(weight_decay=-1)",
     "rmsprop(alpha=1)", "rprop(grow=0.5)"],
)  # fmt: skip
def test_bad_parameters_are_refused(choice):
    with pytest.raises(hookprop.HookpropError, match="must be a finite number"):
        hookprop.train([0], [0], optimizer=choice)


def test_a_difference_that_is_zero_in_numpy_has_no_sign():
    def yogi_like(weight, gradient, lr, step, square):
        square = np.where(step == 1, gradient**2, square)
        return weight - lr * np.sign(square - gradient**2), square

    x = np.random.default_rng(0).normal(size=(8, 20))
    options = {"hidden": [], "optimizer": yogi_like, "lr": 0.1, "batch_size": None}
    before, after = (hookprop.train(x, x[:, 0], epochs=n, **options) for n in (0, 1))
    np.testing.assert_array_equal(after.weights[0], before.weights[0])
