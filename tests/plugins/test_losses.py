import numpy as np
import pytest

import hookprop
from hookprop_plugins.losses import register_losses
from pytorch import F, torch
from support import plugin, problem


def focal(z, t, gamma=2):
    surprise = F.cross_entropy(z, t, reduction="none")
    return ((1 - torch.exp(-surprise)) ** gamma * surprise).mean()


def binary_focal(z, t):
    surprise = F.binary_cross_entropy_with_logits(z, t, reduction="none")
    return ((1 - torch.exp(-surprise)) ** 2 * surprise).mean()


REFERENCES = {  # The kind of targets, and the mean loss.
    "squared_error": ("real", lambda z, t: F.mse_loss(z, t, reduction="sum") / 2 / len(z)),
    "mse": ("real", F.mse_loss),
    "mae": ("real", F.l1_loss),
    "huber": ("real", F.huber_loss),
    "huber(delta=2.5)": ("real", lambda z, t: F.huber_loss(z, t, delta=2.5)),
    "log_cosh": ("real", lambda z, t: (z - t).cosh().log().mean()),
    "cross_entropy": ("one-hot", F.cross_entropy),
    "label_smoothing": ("one-hot", lambda z, t: F.cross_entropy(z, t, label_smoothing=0.1)),
    "focal": ("one-hot", focal),
    "focal(gamma=0.5)": ("one-hot", lambda z, t: focal(z, t, 0.5)),
    "binary_cross_entropy": ("binary", F.binary_cross_entropy_with_logits),
    "binary_focal": ("binary", binary_focal),
    "hinge": ("signs", lambda z, t: F.margin_ranking_loss(z, 0 * z, t, margin=1)),
    "perceptron": ("binary", lambda z, t: F.relu((1 - 2 * t) * z).sum(1).mean()),
}


def in_the_engine(loss, z, targets):
    """Each row's loss and slopes. Every row has a seed of its own, whose biases are its sums."""
    slopes = []

    def run_start(run):
        run.biases[0] = z

    watch = plugin(
        run_start=run_start, post_backprop=lambda gradients: slopes.append(gradients.biases[0] + 0)
    )
    result = hookprop.train(
        np.zeros((1, 1)), targets[:, None], hidden=[], loss=loss, seeds=len(z), epochs=1,
        optimizer="sgd", dtype=z.dtype, plugins=[watch],
    )  # fmt: skip
    return result.history["loss"][:, 0], slopes[0]


def test_every_built_in_has_a_reference():
    assert {each.name for each in register_losses()} <= set(REFERENCES)


@pytest.mark.parametrize("choice", REFERENCES)
def test_values_slopes_and_tails(pytorch, choice):
    kind, reference = REFERENCES[choice]
    _, t = problem(4, 3, rows=24, kind=kind.replace("signs", "binary"))
    t = 2 * t - 1 if kind == "signs" else t
    z = 3 * np.random.default_rng(1).standard_normal(t.shape)
    z[0] = t[0] if kind == "real" else z[0]  # An exact answer.
    z[20:] = [[1e30, -1e30, 0], [-1e30, 1e30, 0], [-1e3, 0, 1e3], [np.nan, 0, 0]]

    def in_pytorch():
        theirs = torch.tensor(z[:20], requires_grad=True)
        expected = reference(theirs, torch.tensor(t[:20]))
        expected.backward()
        return expected.log(), theirs.grad  # The logarithm makes its tolerance a relative one.

    values, slopes = in_the_engine(choice, z, t)
    pytorch.assert_agrees([np.log(values[:20].mean()), slopes[:20] / 20], in_pytorch, atol=1e-12)
    assert np.isfinite(values[:-1]).all() and np.isfinite(slopes[:-1]).all()
    assert np.isnan(values[-1])
    in_numpy = hookprop.Registry().find(hookprop.Loss, choice)(z[:-1], t[:-1])
    np.testing.assert_allclose(in_numpy, values[:-1], rtol=1e-9, atol=1e-15)


def test_a_sure_mistake_costs_its_logit():
    value, slope = in_the_engine("binary_cross_entropy", np.float32([[-50]]), np.ones((1, 1)))
    assert (value.item(), slope.item()) == (50, -1)


def test_log_cosh_keeps_small_errors():
    log_cosh = hookprop.Registry().find(hookprop.Loss, "log_cosh")
    assert log_cosh(np.float32([1e-5]), 0) == pytest.approx(5e-11, rel=1e-5, abs=0)


def test_the_perceptron_rule():
    x, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 0, 0, 1])
    weights, bias = np.zeros(2), 0
    for row, target in [*zip(x, y, strict=True)] * 8:
        error = target - (row @ weights + bias >= 0)
        weights, bias = weights + error * row, bias + error
    result = hookprop.train(
        x, y, hidden=[], loss="perceptron", initializer="constant", optimizer="sgd", lr=1,
        batch_size=1, shuffle=False, epochs=8,
    )  # fmt: skip
    assert [*result.weights[0].ravel(), result.biases[0].item()] == [*weights, bias]
    assert result.predict(x).ravel().tolist() == y.tolist()


def test_hinge_puts_the_boundary_midway_between_0_and_1():
    hinge = hookprop.Registry().find(hookprop.Loss, "hinge")
    outputs, targets = problem(3, 3, kind="binary")
    np.testing.assert_allclose(2 * hinge(outputs, targets), hinge(2 * outputs - 1, 2 * targets - 1))


@pytest.mark.parametrize("loss", ["huber(delta=0)", "focal(gamma=-1)", "label_smoothing(amount=2)"])
def test_bad_parameters_are_refused(loss):
    with pytest.raises(hookprop.HookpropError, match="must be a finite number"):
        hookprop.train(*problem(2, 2), loss=loss)
