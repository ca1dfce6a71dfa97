"""Losses, metrics and layers as researchers write them, through a whole training."""

import numpy as np
import pytest
import sklearn.metrics
from scipy.special import logsumexp, softmax

import hookprop
from hookprop import HookpropError

X = np.random.default_rng(0).normal(size=(9, 4))
LABELS, AMOUNTS = np.arange(9) % 4, X @ [1, 2, 0, -1]


def train(y=AMOUNTS, **options):
    usual = {"hidden": [], "epochs": 2, "batch_size": 4, "dtype": "float64", "lr": 0.01}
    return hookprop.train(X, y, **(usual | options))


def assert_same_training(one, other):
    np.testing.assert_allclose(one.history["loss"], other.history["loss"], rtol=1e-9)
    for name, values in one.parameters.items():
        np.testing.assert_allclose(values, other.parameters[name], atol=1e-9)


def test_a_layer_sees_how_many_rows_are_predicted():
    result = train(hidden=[lambda x, net: 2 * x if len(x) > 100 else x], bias=False)
    for rows, factor in (49, 1), (1000, 2):
        x = np.resize(X, (rows, 4))
        np.testing.assert_allclose(result.predict(x), factor * x @ result.weights[0])
        np.testing.assert_allclose(result.signals(x)[1][0][0], factor * x)


@pytest.mark.parametrize(
    "loss",
    [
        lambda logits, labels: logsumexp(logits, 1) - logits[np.arange(len(labels)), labels],
        lambda labels, probs: -np.log(probs[range(len(labels)), labels.astype(int)]).mean(),
        lambda probs, labels: -np.log(np.take_along_axis(probs, labels.astype(int), 1)),
        lambda probs, labels: -np.sum(np.eye(4)[labels] * np.log(probs), axis=1),
    ],
)
def test_a_loss_may_index_by_labels(loss):
    assert_same_training(train(LABELS, loss=loss), train(LABELS, loss="cross_entropy"))
    with pytest.raises(HookpropError, match="takes class labels"):
        train(softmax(X, axis=1), loss=loss)


def test_amounts_are_not_taken_for_labels():
    assert not hookprop.Loss(lambda outputs, targets: (outputs[:, 0] - targets) ** 2).takes_labels


def test_metrics_may_take_labels_and_come_from_a_library():
    def f1(y_true, y_pred):
        return sklearn.metrics.f1_score(y_true, y_pred.argmax(1), average="macro")

    metrics = {"f1": f1, "hits": lambda y_true, y_pred: np.mean(y_pred.argmax(1) == y_true)}
    result = train(LABELS, loss="cross_entropy", metrics=metrics, validation=(X, LABELS))
    for name, metric in metrics.items():
        expected = metric(LABELS, result.predict(X)[0])
        assert result.history[f"val_{name}"][0, -1] == pytest.approx(expected)
    result = train()
    expected = sklearn.metrics.r2_score(AMOUNTS, result.predict(X)[0])
    assert result.evaluate(X, AMOUNTS, {"r2": sklearn.metrics.r2_score})["r2"] == expected


def test_refusals_about_a_library():
    with pytest.raises(HookpropError, match=r"metric 'accuracy_score' fails .*argmax"):
        train(LABELS, loss="cross_entropy", metrics={"hits": sklearn.metrics.accuracy_score})
    with pytest.raises(HookpropError, match=r"cannot be compiled: at test_research_code\.py"):
        train(loss=lambda o, t: sklearn.metrics.mean_squared_error(t, o))


def test_a_ranking_loss_on_one_column():
    def pairs(outputs, targets):
        return np.logaddexp(0, -np.sign(targets - targets.T) * (outputs - outputs.T)).mean()

    for loss in pairs, lambda o, t: pairs(o.reshape(-1, 1), t.reshape(-1, 1)):
        result = train(loss=loss, epochs=100, lr=0.1, batch_size=None)
        assert np.corrcoef(result.predict(X).ravel(), AMOUNTS)[0, 1] > 0.9


def test_a_flat_array_beside_a_column():
    assert_same_training(train(loss=lambda o, t: (o.ravel() - t[:, 0]) ** 2), train(loss="mse"))
    for loss in lambda o, t: np.mean((o.ravel() - t) ** 2), lambda o, t: abs(o - t[:, 0]):
        with pytest.raises(HookpropError, match="flatten both, or neither"):
            train(loss=loss)


def test_a_loss_may_check_its_data():
    def checking(outputs, targets):
        assert np.all((outputs >= 0) & (outputs <= 1))
        if not np.allclose(targets.sum(axis=1), 1):
            raise ValueError(f"The targets sum to {targets.sum():.2f}")
        return -np.sum(targets * np.log(outputs), axis=1)

    assert_same_training(train(LABELS, loss=checking), train(LABELS, loss="cross_entropy"))
    with pytest.warns(hookprop.DivergenceWarning, match=r"The targets sum .* line \d+"):
        train(np.full((9, 4), 0.3), loss=checking)
    with pytest.raises(HookpropError, match=r"The targets sum .* line \d+"):
        train(LABELS, loss=checking).evaluate(X, np.full((9, 4), 0.3))


@pytest.mark.parametrize(
    ("y", "is_fit"),
    [(abs(AMOUNTS), lambda o, t: (o > 0) & (t >= 0)), (np.sign(AMOUNTS), lambda o, t: abs(t) == 1)],
)
def test_a_loss_may_insist_on_its_own_kind_of_numbers(y, is_fit):
    def checking(outputs, targets):
        if not is_fit(outputs, targets).all():
            raise RuntimeError
        return (outputs - targets) ** 2

    assert_same_training(*(train(y, output="softplus", loss=loss) for loss in (checking, "mse")))


def test_a_library_is_not_asked_to_measure_a_diverged_seed():
    with pytest.warns(hookprop.DivergenceWarning):
        metrics = {"r2": sklearn.metrics.r2_score}
        result = train(optimizer="sgd", lr=1e30, dtype="float32", metrics=metrics)
    assert np.isnan(result.history["r2"]).all()


def test_a_layer_may_check_its_data():
    def checking(x, net):
        assert np.isfinite(x).all()
        return net.apply("batch_norm", x)

    checked, plain = (
        train(hidden=[checking], batch_size=3),
        train(hidden=["batch_norm"], batch_size=3),
    )
    np.testing.assert_allclose(checked.predict(X), plain.predict(X), atol=1e-9)


def test_a_computed_index_is_named_as_a_cause_of_divergence():
    with pytest.warns(hookprop.DivergenceWarning, match="index into a table of 3"):
        train(hidden=[lambda x, net: net.parameter("table", (3, 2))[(10 * x).astype(int)]])


def test_keeping_the_two_best_experts():
    def putting(x, net):
        gates, kept = net.dense(x, 4), np.zeros_like(x)
        best = np.argsort(gates, axis=1)[:, -2:]
        np.put_along_axis(kept, best, np.take_along_axis(gates, best, 1), 1)
        return kept

    def choosing(x, net):
        gates = net.dense(x, 4)
        return np.where(gates >= np.partition(gates, -2, axis=1)[:, -2:-1], gates, 0)

    assert_same_training(train(hidden=[putting]), train(hidden=[choosing]))


@pytest.mark.parametrize("draw", ["normal", "uniform"])
def test_numpys_order_of_arguments_for_noise_is_refused(draw):
    with pytest.raises(HookpropError, match="shape first"):
        train(hidden=[lambda x, net: x * getattr(net.random, draw)(1, 2, x.shape)])


def looking_up(x, net):
    return net.parameter("table", (8, 2))[(x + 4).astype(int)]


def marking(x, net):
    marks = np.zeros((len(x), 8))
    marks[np.arange(len(x)), (x[:, 0] + 4).astype(int)] = 1
    return marks


def insisting(x, net):
    assert (x > -4).all() and (x[:, 0] < 1.5).all(), "far out"
    return x


@pytest.mark.parametrize(
    ("layer", "error"),
    [(looking_up, "IndexError"), (marking, "IndexError"), (insisting, "AssertionError: far out")],
)
def test_rows_that_numpy_would_fail_on_are_refused_with_its_error(layer, error):
    with pytest.warns(hookprop.DivergenceWarning, match="val_loss is NaN.*(index|far out)"):
        result = train(hidden=[layer], validation=(X + 9, AMOUNTS))
    assert np.isfinite(result.predict(X)).all()
    for use in (result.predict, lambda x: result.evaluate(x, AMOUNTS)):
        with pytest.raises(HookpropError, match=rf"Layer 0 .* line \d+: {error}"):
            use(X + 9)


def rectifying(x, net):
    return np.where((found := looking_up(x, net)) > 0, found, 0)


@pytest.mark.parametrize("layer", [looking_up, marking, insisting, rectifying])
def test_a_failure_is_not_hidden_by_a_later_where(layer):
    result = train(hidden=[layer, 3], activation=lambda x: np.where(x > 0, x, 0))
    with pytest.raises(HookpropError, match=r"Layer 0 .* fails"):
        result.predict(X + 9)


def test_a_layer_that_takes_few_inputs_is_checked_on_such():
    def logarithm(x, net):
        assert (x > 0).all()
        return np.log(x)

    result = hookprop.train(abs(X), AMOUNTS, hidden=[logarithm], epochs=0)
    np.testing.assert_allclose(result.signals(abs(X))[1][0][0], np.log(abs(X)), atol=1e-6)


def test_a_scan_may_go_through_several_sequences():
    def sequences(x):
        return np.exp(-abs(x))[..., None] * [1, 0.5], x, x > 0

    def scanning(x, net):
        def step(h, turn):
            decay, drive, is_on = turn
            return decay * h + (drive * ~is_on)[:, None]

        return net.scan(step, np.zeros((len(x), 2)), sequences(x))[0]

    decay, drive, is_on = sequences(X)
    h = np.zeros((9, 2))
    for t in range(4):
        h = decay[:, t] * h + (drive * ~is_on)[:, t, None]
    np.testing.assert_allclose(train(hidden=[scanning]).signals(X)[1][0][0], h)
