import numpy as np
import pytest

import hookprop
from hookprop.components.layers import read_hidden
from hookprop.components.model import Model
from hookprop.components.outgoing import outgoing_weights
from support import assert_same, plugin

RNG = np.random.default_rng(0)
X, LABELS = RNG.normal(size=(24, 6, 2)), np.arange(24) % 3
TOKENS = RNG.integers(1, 5, (24, 6))


def shaky(x, net):
    """It draws random numbers when it predicts too."""
    scale = net.parameter("scale", x.shape[-1], start=1)
    return net.activation(net.dense(x * scale, 5)) * net.random.uniform((len(x), 5), 0.5, 1)


OPTIONS = {
    "hidden": ["conv(channels=4, size=3)", "batch_norm", "max_pool", "gru(units=3)", shaky],
    "input_shape": (6, 2), "loss": "cross_entropy", "bias": False, "optimizer": "adamw",
    "lr": 0.1, "batch_size": 8, "epochs": 4, "seeds": [5, 3],
}  # fmt: skip
ON_TOKENS = {"hidden": ["embedding(tokens=5, width=4)"], "input_shape": (6,), "bias": True}


def train(*plugins, x=X, y=LABELS, **options):
    return hookprop.train(x, y, plugins=plugins, **OPTIONS | options)


def collected(read, *plugins, event="epoch_end", **options):
    seen = []
    return seen, train(*plugins, plugin(**{event: lambda run: seen.append(read(run))}), **options)


@pytest.mark.parametrize(
    "choice",
    [
        "early_stopping(patience=3)", "clip_norm(limit=0.1)", "clip_value(limit=0.01)", "warmup",
        "input_noise", "interleave", "freeze(layers=[1, 3])", "lesion(share=0.5)", "record_layers",
    ],
)  # fmt: skip
def test_resumption_and_company_change_nothing(choice):
    snapshots, first = collected(hookprop.Run.snapshot, choice)
    if not choice.startswith("early"):
        assert np.array_equal(first.weights[0], train().weights[0]) == (choice == "record_layers")
    assert_same(first, train(choice, seeds=7), seeds_of_b=[5, 3])
    assert_same(first, train(plugin(run_start=lambda run: run.restore(snapshots[1])), choice))


def test_the_best_epochs_memories_come_back_with_its_weights():
    def epoch_end(run, metrics):
        metrics["my_loss"] = abs(run.epoch - np.array([2, 3]))

    scores = plugin(epoch_end=epoch_end)
    seen, result = collected(hookprop.Run.copy, scores, "keep_best(monitor=my_loss)")
    assert not np.array_equal(seen[1].memories["1.mean"], seen[3].memories["1.mean"])
    for name, array in result.arrays.items():
        np.testing.assert_array_equal(array, [seen[1].arrays[name][0], seen[2].arrays[name][1]])


def test_the_best_training_loss_is_the_weighted_one():
    x, y, weights = np.zeros((4, 1)), [1, -1, -1, -1], [1, 0, 0, 0]
    options = {"hidden": [], "loss": "mse", "output": "identity", "lr": 0.05, "epochs": 40}
    result = hookprop.train(x, y, sample_weight=weights, plugins=["keep_best"], **options)
    assert result.predict(x).min() > 0.9
    with pytest.raises(hookprop.HookpropError, match="trained with one"):
        hookprop.train(x, y, **options).evaluate(x, y, sample_weight=weights)


def test_a_frozen_layer_keeps_all_its_parameters_and_memories():
    seen, result = collected(hookprop.Run.copy, "freeze(layers=[1, 2, 3, -2], epoch=2)")
    for name, array in result.arrays.items():
        assert np.array_equal(array, seen[0].arrays[name]) == (name[0] in "134"), name
    with pytest.raises(hookprop.HookpropError, match="learn nothing"):
        train("freeze(layers=2)")


def test_a_lesion_of_a_convolution_silences_a_channel():
    result = train("lesion(units=[1])")
    before = result.predict(X)
    result.weights[0][:, :, 1] = 9
    np.testing.assert_array_equal(result.predict(X), before)
    result.weights[0][:, :, 2] = 9
    assert not np.array_equal(result.predict(X), before)


@pytest.mark.parametrize(
    "following, units",
    [
        (["flatten"], {"2.weights": [0, 1] * 6}),
        (["conv(channels=3, padding=1)", "flatten"], {"1.weights": [0, 1] * 3}),
        (["dropout", "mean_pool", "glu"], {"3.weights": [0, 1], "3.weights2": [0, 1]}),
        (["lstm(bidirectional=true)"], {"1.weights": [0, 1], "1.weights3": [0, 1]}),
        (["positions", "attention"], {"2.weights": [0, 1]}),
        ([lambda x, net: np.concatenate([x[:, 0, ::-1], net.dense(x[:, 1], 1)], -1)],
         {"1.weights": [0, 1], "2.weights": [1, 0, -1]}),
        (["layer_norm"], None),
        ([lambda x, net: x + net.dense(x, 2)], None),
        ([lambda x, net: net.scan(lambda h, x: h[:, ::-1] + x, 0 * x[:, 0], x)[0]], None),
    ],
)  # fmt: skip
def test_outgoing_weights_are_found_through_any_layer(following, units):

    hidden = read_hidden(hookprop.Registry(), [2, *following])
    activations = [hookprop.activation("relu")] * (len(hidden) + 1)
    found = outgoing_weights(Model(hidden, activations, (6, 2), (3,), True, float, 8), 0)
    assert (found and {name: each.tolist() for name, each in found.items()}) == units


def test_units_that_a_norm_mixes_are_silenced_by_their_own_weights():
    options = {"x": X[:, 0], "input_shape": None, "hidden": [4, "layer_norm"], "bias": True}
    result = train("lesion(units=[0, 3])", **options, activation="tanh")
    assert (result.signals(X[:, 0])[1][0].any(axis=1) == [False, True, True, False]).all()
    with pytest.raises(hookprop.HookpropError, match="cannot silence"):
        train("lesion", **options, activation="sigmoid")


def test_the_recorder_measures_what_each_layer_has():
    def run_start(run):
        run.weights[0][:, :, 0] = 0

    seen = []
    options = {"lr": 0, "epochs": 1, "activation": "relu"}
    watch = plugin(
        run_start=run_start,
        post_backprop=lambda gradients: seen.append(np.hstack(gradients.weights[1:3])),
    )
    history = train(watch, "record_layers", **options).history
    assert [name[5] for name in history if name.endswith("gradient")] == list("01345")
    assert [name[5] for name in history if name.endswith("dead")] == list("04")
    assert (history["layer0_dead"] == 1 / 4).all()
    expected = np.sqrt(np.square(seen).mean(axis=(0, 2, 3)))
    assert history["layer3_gradient"][:, 0] == pytest.approx(expected, rel=1e-5)


def test_noise_on_tokens_is_refused():
    with pytest.raises(hookprop.HookpropError, match="cannot be added to tokens"):
        train("input_noise", x=TOKENS, **ON_TOKENS)


def test_interleaved_tokens_are_whole_and_weigh_as_the_mean_row():
    weights = np.arange(24.0)
    options = ON_TOKENS | {"x": TOKENS, "y": TOKENS % 3, "sample_weight": weights}
    seen, _ = collected(lambda run: run.data, "interleave", "keep_best", **options)
    data = seen[0]
    assert np.unique(data.x[:, data.added]).tolist() == [1, 2, 3, 4]
    np.testing.assert_array_equal(data.weights, np.c_[weights, np.full(24, 11.5)].ravel())
    assert data.y[:, data.added].reshape(-1, 3).sum(axis=1) == pytest.approx(1, abs=1e-5)
