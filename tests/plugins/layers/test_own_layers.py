"""Noise, and layers and activations of a user's own, in training."""

import pickle

import numpy as np
import pytest
from scipy.special import ndtr

import hookprop
from pytorch import F, torch
from support import plugin, problem


def first_layer_at_each_step(x, layer, **options):
    seen = []
    watch = plugin(post_forward=lambda activations: seen.append(activations[0].copy()))
    result = hookprop.train(
        x, np.linspace(0, 1, len(x)), hidden=[layer], epochs=2, seeds=2, batch_size=None,
        plugins=[watch], **options,
    )  # fmt: skip
    return np.array(seen), result


def test_dropout_drops_its_share_anew_for_each_step_and_seed_but_not_in_predicting():
    x = np.ones((200, 50))
    seen, result = first_layer_at_each_step(x, "dropout(rate=0.2)")
    np.testing.assert_allclose(np.unique(seen), [0, 1.25])
    dropped = (seen == 0).reshape(4, -1)
    np.testing.assert_allclose(dropped.mean(1), 0.2, atol=0.015)
    np.testing.assert_allclose(np.corrcoef(dropped), np.eye(4), atol=0.04)
    np.testing.assert_array_equal(result.signals(x)[1][0], 1)


def test_dropout_has_the_gradient_of_its_mask(pytorch):
    (x, y), seen = problem(3, 2, rows=7, kind="real"), {}

    def post_forward(run, activations):
        seen["mask"] = activations[1][0] != 0
        seen["arrays"] = [array[0].copy() for array in run.parameters.values()]

    def post_backprop(gradients):
        seen["gradients"] = [array[0].copy() for array in gradients.parameters.values()]

    hookprop.train(
        x, y, hidden=["linear(units=5)", "dropout(rate=0.3)"], loss="mse", epochs=1, shuffle=False,
        dtype="float64", plugins=[plugin(post_forward=post_forward, post_backprop=post_backprop)],
    )  # fmt: skip

    def theirs():
        w, b, v, c = leaves = [torch.tensor(each, requires_grad=True) for each in seen["arrays"]]
        kept = (torch.tensor(x) @ w + b) * torch.tensor(seen["mask"]) / 0.7
        return torch.autograd.grad(F.mse_loss(kept @ v + c, torch.tensor(y)), leaves)

    assert 0 < seen["mask"].mean() < 1
    pytorch.assert_agrees(seen["gradients"], theirs, atol=1e-9)


def test_normal_noise_is_normal_and_fresh_at_each_turn_of_a_scan():
    def noise(x, net):
        return net.scan(lambda state, each: net.random.normal(state.shape, 1, 2), x[:, 0], x)[1]

    seen, _ = first_layer_at_each_step(np.zeros((500, 3, 4)), noise, input_shape=(3, 4))
    shares = ndtr((np.sort(seen.ravel()) - 1) / 2)
    np.testing.assert_allclose(shares, np.linspace(0, 1, seen.size), atol=0.012)
    by_turn = np.moveaxis(seen, 3, 0).reshape(3, -1)
    np.testing.assert_allclose(np.corrcoef(by_turn), np.eye(3), atol=0.04)


def crelu(x):
    return np.maximum(np.concatenate([x, -x], -1), 0)


def maxout(x):
    return x.reshape(len(x), -1, 3).max(-1)


@pytest.mark.parametrize("activation", ["softmax", crelu, maxout])
def test_an_activation_that_mixes_units_starts_well_and_learns(activation):
    x, y = problem(4, 3, rows=64)
    result = hookprop.train(x, y, hidden=[12], activation=activation, lr=0.03, epochs=60)
    first, *_, last = result.history["loss"][0]
    assert first < 2 and last < 0.2


def test_a_result_with_layers_predicts_the_same_after_pickling():
    x, y = problem(6, 2)
    hidden = ["conv(channels=2)", "batch_norm", "rnn(units=2)"]
    result = hookprop.train(x, y, input_shape=(6, 1), hidden=hidden, epochs=1)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result)).predict(x), result.predict(x))


def test_a_state_as_long_as_the_batch_is_not_taken_for_its_rows():
    def clocked(x, net):
        def step(clock, x):
            return clock + 1, x * np.cos(clock)

        return net.scan(step, np.zeros(x.shape[-1]), x)[1]

    x = np.random.default_rng(0).normal(size=(4, 5, 4))
    result = hookprop.train(x, x[:, 0], input_shape=(5, 4), hidden=[clocked], epochs=1)
    np.testing.assert_allclose(result.signals(x)[1][0][0], x * np.cos(np.arange(5))[:, None], 1e-5)
