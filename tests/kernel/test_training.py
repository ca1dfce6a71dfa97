import gc
import pickle
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

import hookprop
from hookprop import HookpropError
from hookprop.engine.runtime import memory
from support import assert_same, plugin, problem

X, Y = problem(4, 3)


def constant(layer, random):
    return 1.0


def test_result_has_the_documented_shapes_and_learns():
    validation = problem(4, 3, rows=50)[0][:20], Y[:20]
    result = hookprop.train(X, Y, hidden=[8, 6], seeds=5, epochs=60, lr=0.02, validation=validation)
    assert [w.shape for w in result.weights] == [(5, 4, 8), (5, 8, 6), (5, 6, 3)]
    assert [b.shape for b in result.biases] == [(5, 8), (5, 6), (5, 3)]
    assert {name: h.shape for name, h in result.history.items()} == dict.fromkeys(
        ["loss", "accuracy", "val_loss", "val_accuracy"], (5, 60)
    )
    assert result.history["accuracy"][:, -1].min() > 0.9
    outputs = result.predict(validation[0])
    right = outputs.argmax(-1) == validation[1].argmax(-1)
    np.testing.assert_allclose(result.history["val_accuracy"][:, -1], right.mean(axis=1))
    losses = -np.log((outputs * validation[1]).sum(-1)).mean(axis=1)
    np.testing.assert_allclose(result.history["val_loss"][:, -1], losses, atol=1e-6)


def test_an_epochs_loss_is_the_mean_over_rows():
    result = hookprop.train(
        [0, 0, 1], [0, 0, 1 + 3**0.5], hidden=[], initializer=constant, lr=0, batch_size=2,
        shuffle=False, epochs=1, dtype="float64",
    )  # fmt: skip
    assert result.history["loss"][0, 0] == pytest.approx(1)


def test_flat_targets_are_a_column_and_never_broadcast():
    x = np.array([[2.0], [3.0], [4.0]])
    result = hookprop.train(x, x[:, 0], hidden=[], initializer=constant, epochs=1)
    assert result.history["loss"][0, 0] == 0


def test_a_sure_mistake_has_a_finite_loss_and_full_slope():
    result = hookprop.train(
        [-50], [1], hidden=[], initializer=constant, optimizer="sgd", lr=1, epochs=1
    )
    assert result.options["loss"] == "binary_cross_entropy"
    assert (result.history["loss"][0, 0], result.biases[0][0, 0]) == (50, 1)


def test_each_seed_has_its_own_rate():
    both = hookprop.train(X, Y, seeds=[3, 3], lr=[0.01, 0.1])
    assert_same(hookprop.train(X, Y, seeds=[3], lr=0.1), both, [0], [1])


def test_strided_and_per_seed_data():
    plain = hookprop.train(X, Y, seeds=2, dtype="float64")
    reversed_twice = np.ascontiguousarray(X[::-1])[::-1]
    for x in (np.asfortranarray(X), reversed_twice, np.stack([X, X]), X.tolist()):
        assert_same(plain, hookprop.train(x, Y, seeds=2, dtype="float64"))


def test_shuffles_are_uniform_and_new_in_each_epoch():
    orders = []
    watch = plugin(pre_forward=lambda batch: orders.append(batch.indices))
    hookprop.train(X[:4], Y[:4], hidden=2, batch_size=4, seeds=6000, epochs=2, plugins=[watch])
    assert (np.sort(orders, axis=-1) == np.arange(4)).all()
    pairs = np.concatenate(orders, axis=1)
    counts = np.unique(pairs, axis=0, return_counts=True)[1]
    assert len(counts) == 24 * 24 and stats.chisquare(counts).pvalue > 0.001


def test_random_streams_are_sound_and_independent():
    random = hookprop.Random(range(200), "a")
    first, second = random.uniform(200), random.uniform(200)
    other = hookprop.Random(range(200), "b").uniform(200)
    assert stats.kstest(first.ravel(), "uniform").pvalue > 0.001
    assert stats.kstest(random.normal(200, 1, 2).ravel(), stats.norm(1, 2).cdf).pvalue > 0.001
    assert random.bernoulli(200, 0.2).mean() == pytest.approx(0.2, abs=0.01)
    for a, b in ((first, second), (first, other), (first[1:], first[:-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.02


def test_each_column_may_have_its_own_probability():
    chances = [0, 0.2, 0.9, 1]
    together = hookprop.Random(range(3), "a").bernoulli((50, 4), chances)
    for column, chance in enumerate(chances):
        alone = hookprop.Random(range(3), "a").bernoulli((50, 4), chance)
        assert np.array_equal(together[..., column], alone[..., column])


def test_an_untraceable_function_trains_with_its_derivative():
    def indexed(x, leak=0.1):
        return np.frombuffer(np.where(x < 0, leak * x, x).tobytes()).reshape(x.shape)

    def slope(x, leak=0.1):
        return np.where(x < 0, leak, 1)

    options = {"hidden": [9, 20], "seeds": 3, "dtype": "float64", "batch_size": 16}
    slow = hookprop.train(
        X, Y, activation=hookprop.Activation(indexed, derivative=slope), **options
    )
    fast = hookprop.train(X, Y, activation=lambda x: np.where(x < 0, 0.1 * x, x), **options)
    np.testing.assert_allclose(slow.predict(X), fast.predict(X), atol=1e-12)
    with pytest.raises(HookpropError, match=r"tobytes.*derivative="):
        hookprop.train(X, Y, activation=indexed)
    with pytest.raises(HookpropError, match="`j0`"):
        hookprop.train(X, Y, activation=special.j0)


def test_a_function_that_visits_each_element_runs_in_python_with_its_derivative():
    def one_by_one(x):
        return np.reshape([2 * each for each in x.flat], x.shape)

    visiting = hookprop.Activation(one_by_one, derivative=lambda x: np.full_like(x, 2))
    slow, fast = (hookprop.train(X, Y, hidden=2, activation=f) for f in (visiting, "2 * x"))
    np.testing.assert_allclose(slow.predict(X), fast.predict(X), atol=1e-6)


def test_an_error_in_an_untraceable_function_reaches_the_caller():
    calls = []

    def tiring(x):
        calls.append(1)
        return special.j0(x) if len(calls) < 20 else 1 / 0

    with pytest.raises(ZeroDivisionError):
        hookprop.train(X, Y, activation=hookprop.Activation(tiring, derivative=special.j1))


def test_a_formula_can_call_registered_activations():
    def composed(x):
        return x * hookprop.activation("sigmoid")(x)

    assert_same(
        hookprop.train(X, Y, activation=composed),
        hookprop.train(X, Y, activation=lambda x: x / (1 + np.exp(-x))),
    )


def test_networks_from_given_weights():
    link = hookprop.Networks.from_weights([[[0.7]]], [[5]], ["identity"])
    assert link.predict([[80]])[0, 0, 0] == pytest.approx(61)
    sums, outputs = hookprop.Networks.from_weights([[[1, -1]]], [[0, 0]], ["relu"]).signals([2])
    assert (sums[0].tolist(), outputs[0].tolist()) == ([[[2, -2]]], [[[2, 0]]])
    assert (
        hookprop.train(np.zeros((1, 784)), np.eye(10)[:1], hidden=[16, 16]).parameter_count == 13002
    )


@pytest.mark.parametrize(
    "options, message",
    [
        ({"x": np.where(X > 2, np.nan, X)}, r"x\[\d+, \d\] is nan"),
        ({"x": X * 1e39}, "inf in float32"),
        ({"x": X[:9]}, "9 rows and y has 50"),
        ({"x": [["a"]]}, "real numbers"),
        ({"x": np.zeros((50, 2, 2))}, "reshape"),
        ({"x": X[:0]}, "empty"),
        ({"y": Y.argmax(1) + 0.5, "loss": "cross_entropy"}, "one-hot"),
        ({"y": Y.argmax(1) - 1, "loss": "cross_entropy"}, "holds -1, but class labels are"),
        ({"y": Y.argmax(1) * 10**7, "loss": "cross_entropy"}, "Number them anew"),
        ({"y": Y[:, 0] / 2, "output": "softmax"}, "one column of y for each class"),
        ({"validation": (X[:, :2], Y)}, "validation x has 2 columns"),
        ({"activation": "rleu"}, "Did you mean 'relu'"),
        ({"input_shape": (2, 7)}, r"each row must have the shape \(2, 7\)"),
        ({"input_shape": (0,)}, "Each size in input_shape"),
        ({"bias": "no"}, "bias must be True or False"),
        ({"sample_weight": [1, 2]}, r"sample_weight must have the shape \(50,\)"),
        ({"sample_weight": -np.ones(50)}, "from 0 up"),
        ({"class_weight": {9: 2}}, "names the class 9"),
        ({"class_weight": "even"}, "balanced"),
        ({"y": X, "class_weight": "balanced"}, "each row one class"),
        ({"loss": lambda o, t: np.sum((o - t) ** 2), "class_weight": "balanced"}, "whole batch"),
        ({"activation": ["relu", "tanh"]}, "2 functions for 1 hidden"),
        ({"output": "sigmoid", "loss": "cross_entropy"}, "assumes the output 'softmax'"),
        ({"optimizer": "sgd(momentun=0.9)"}, "Did you mean 'momentum'"),
        ({"optimizer": lambda w, g: w - g}, "named weight and gradient"),
        ({"initializer": lambda layer, random: np.zeros(7)}, "initializer"),
        ({"epoch": 3}, "Did you mean 'epochs'"),
        ({"hidden": [0]}, "Each size in hidden"),
        ({"hidden": [10**6, 10**6]}, "The limit is 1,000,000,000"),
        ({"hidden": [10**4, 10**4], "seeds": 10**4}, "GiB of memory"),
        ({"seeds": 10**7, "epochs": 10**6}, "GiB of memory"),
        ({"seeds": [-1]}, "whole numbers"),
        ({"lr": [0.1, 0.2]}, "one for each of the 1 seeds"),
        ({"lr": np.nan}, "lr must be"),
        ({"batch_size": 0}, "batch_size"),
        ({"dtype": "int8"}, "float32"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(HookpropError, match=message):
        hookprop.train(**({"x": X, "y": Y} | options))


def test_masked_numbers_are_not_trained_on():
    with pytest.raises(hookprop.HookpropError, match=r"x\[1, 0\] is nan"):
        hookprop.train(np.ma.masked_equal([1, -999, 3], -999), [0, 1, 0])


def test_a_finished_run_frees_its_memory_at_once():
    def pre_forward(run, batch):
        batch.x += run.random("noise").normal(batch.x.shape[1:])
        engines.append(weakref.ref(run._state.engine))

    engines = []
    gc.disable()
    try:
        result = hookprop.train(*problem(3, 2), epochs=1, plugins=[plugin(pre_forward=pre_forward)])
        assert result.epochs_run == 1 and engines[0]() is None
    finally:
        gc.enable()


def test_plugins_may_be_none():
    x, y = problem(3, 2)
    assert_same(hookprop.train(x, y, epochs=1, plugins=None), hookprop.train(x, y, epochs=1))


@pytest.mark.parametrize("activation", ["relu", "prelu(per=unit)"])
def test_a_few_rows_are_predicted_without_a_copy_of_the_weights(activation):
    x, y = problem(301, 7, rows=200)
    with hookprop.start(x, y, hidden=[403, 19], activation=activation, seeds=8) as training:
        training.epoch()
        live, result = training.run, training.run.result()
        for networks in (live, result, result.copy([3, 1]), pickle.loads(pickle.dumps(result))):
            networks.biases[0] += 0.25  # No earlier copy can stand in for them.
            np.testing.assert_array_equal(networks.predict(x[:5]), networks.predict(x)[:, :5])

    if activation == "relu":
        result.predict(x[:1])  # Compiling takes memory of its own.
        tracemalloc.start()
        result.predict(x[:1])
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < result.weights[0].nbytes / 10
    assert all(array.flags.c_contiguous for array in result.arrays.values())


def test_metrics_may_be_a_list_of_names():
    x, y = problem(3, 2)
    listed = hookprop.train(x, y, epochs=1, metrics=["accuracy", "mae"])
    named = hookprop.train(x, y, epochs=1, metrics={"mae": "mae"})
    assert list(listed.history) == ["loss", "accuracy", "mae"]
    assert_same(listed, named)


@pytest.mark.parametrize(
    ("options", "offered"),
    [
        ({"loss": "mean_squared_error"}, "Did you mean 'mse'"),
        ({"loss": "bce"}, "Did you mean 'binary_cross_entropy'"),
        ({"learning_rate": 0.1}, "Did you mean 'lr'"),
        ({"activation": "linear"}, "Choose from: .*identity"),
    ],
)
def test_names_from_other_libraries_lead_to_ours(options, offered):
    with pytest.raises(hookprop.HookpropError, match=offered):
        hookprop.train(*problem(3, 2), **options)


def test_a_containers_limit_on_memory_counts(monkeypatch, write):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", Path(write("memory.max", "1000000\n")))
    with pytest.raises(HookpropError, match=r"0\.0 GiB are free"):
        hookprop.start(X, Y, seeds=100_000)
