"""Integer labels, weights of rows and classes, and scores that look at more than one row."""

import numpy as np
import pytest

import hookprop
from hookprop import HookpropError
from support import assert_same, plugin, problem

X, Y = problem(5, 3, rows=30)
LABELS = Y.argmax(axis=1)
OPTIONS = {"hidden": [4], "loss": "cross_entropy", "dtype": "float64", "epochs": 3, "seeds": 2}


def test_labels_train_as_their_one_hot_rows_do():
    def relabel(run):
        run.data = X, LABELS

    plugins = [plugin(epoch_start=relabel)]
    by_label = hookprop.train(X, LABELS, validation=(X[:7], LABELS[:7]), plugins=plugins, **OPTIONS)
    one_hot = hookprop.train(X, Y, validation=(X[:7], Y[:7]), **OPTIONS)
    assert_same(by_label, one_hot)
    np.testing.assert_array_equal(
        by_label.evaluate(X, LABELS)["loss"], one_hot.evaluate(X, Y)["loss"]
    )
    with pytest.raises(HookpropError, match=r"y holds 3, but class labels are .* from 0 to 2"):
        by_label.evaluate(X, LABELS + 1)


def test_a_class_that_only_the_validation_rows_have_gets_an_output():
    result = hookprop.train(X, LABELS.clip(max=1), validation=(X, LABELS), **OPTIONS)
    assert result.sizes[-1] == 3


def test_a_row_of_weight_two_counts_as_two_rows():
    weights = np.arange(30) % 3
    options = OPTIONS | {"batch_size": None}
    weighted = hookprop.train(X, Y, sample_weight=weights, **options)
    repeated = hookprop.train(X.repeat(weights, 0), Y.repeat(weights, 0), **options)
    np.testing.assert_allclose(weighted.weights[0], repeated.weights[0], rtol=1e-10)
    np.testing.assert_allclose(weighted.history["loss"], repeated.history["loss"], rtol=1e-12)


@pytest.mark.parametrize(
    "given, weights",
    [({2: 5}, [1, 1, 5]), ([2, 0, 1], [2, 0, 1]), ("balanced", 1 / np.bincount(LABELS))],
)
def test_a_class_weight_is_the_weight_of_its_rows(given, weights):
    of_rows = np.array(weights)[LABELS]
    by_class = hookprop.train(X, LABELS, class_weight=given, validation=(X, LABELS), **OPTIONS)
    by_row = hookprop.train(X, LABELS, sample_weight=of_rows, **OPTIONS)
    np.testing.assert_allclose(by_class.weights[0], by_row.weights[0], rtol=1e-10)
    losses = -np.log(by_class.predict(X)[:, np.arange(30), LABELS])
    expected = np.average(losses, axis=1, weights=of_rows)
    np.testing.assert_allclose(by_class.history["val_loss"][:, -1], expected)
    np.testing.assert_allclose(by_class.evaluate(X, LABELS)["loss"], expected)


def test_replaced_rows_must_bring_their_weights():
    def replace(run):
        run.data = X, Y

    with pytest.raises(HookpropError, match="weights="):
        hookprop.train(X, Y, sample_weight=np.ones(30), plugins=[plugin(epoch_start=replace)])


def r2(outputs, targets):
    return 1 - np.sum((outputs - targets) ** 2) / np.sum((targets - targets.mean()) ** 2)


def rmse(outputs, targets):
    return np.sqrt(np.mean((outputs - targets) ** 2))


def test_what_couples_rows_is_measured_on_the_whole_set():
    x, y = problem(5, 1, rows=130, kind="real")
    options = OPTIONS | {
        "loss": rmse,
        "lr": 0,
        "batch_size": 8,
        "metrics": {"r2": r2, "mae": "mae"},
    }
    result = hookprop.train(x, y, validation=(x[:70], y[:70]), **options)
    assert list(result.history) == ["loss", "r2", "mae", "val_loss", "val_r2", "val_mae"]
    for seed, outputs in enumerate(result.predict(x)):
        np.testing.assert_allclose(result.history["r2"][seed], r2(outputs, y))
        np.testing.assert_allclose(result.history["val_r2"][seed], r2(outputs[:70], y[:70]))
        np.testing.assert_allclose(result.history["val_loss"][seed], rmse(outputs[:70], y[:70]))
        np.testing.assert_allclose(result.evaluate(x, y)["r2"][seed], r2(outputs, y))


def test_a_mean_over_the_batch_still_scores_each_row():
    def epoch_end(outputs, scores):
        seen.append((scores["loss"].copy(), ((outputs - Y) ** 2).mean(axis=-1)))

    seen = []
    options = OPTIONS | {"loss": lambda o, t: np.mean((o - t) ** 2), "output": "identity"}
    hookprop.train(X, Y, plugins=[plugin(epoch_end=epoch_end)], **options)
    np.testing.assert_allclose(*seen[0])


def test_deltas_and_activations_make_up_the_gradients():
    def post_backprop(batch, gradients, deltas, activations):
        for layer, inputs in enumerate([batch.x, *activations[:-1]]):
            np.testing.assert_allclose(
                gradients.weights[layer], inputs.mT @ deltas[layer], atol=1e-14
            )
        np.testing.assert_allclose(deltas[-1], (activations[-1] - batch.y) / batch.y.shape[1])
        steps.append(len(deltas))

    steps, options = [], OPTIONS | {"batch_size": 16}
    watched = hookprop.train(X, Y, plugins=[plugin(post_backprop=post_backprop)], **options)
    assert steps == [2] * 6
    assert_same(watched, hookprop.train(X, Y, **options))


def test_a_network_without_biases_keeps_zero_at_zero():
    result = hookprop.train(X, X, hidden=[4], bias=False, epochs=2)
    assert list(result.parameters) == ["0.weights", "1.weights"]
    assert not result.predict(np.zeros((1, 5))).any()
    with pytest.raises(HookpropError, match="bias=False"):
        result.biases[0] = 1


def test_a_layer_that_asks_how_many_rows_there_are_is_told_when_predicting():
    result = hookprop.train(X, X, hidden=[lambda x, net: x if len(x) > 1 else -x], epochs=0)
    np.testing.assert_allclose(result.predict(X[:1]), -result.predict(X)[:, :1], rtol=1e-6)
