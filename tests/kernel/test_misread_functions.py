"""A user's loss, metric or slope means what its author meant, or is refused."""

import math

import numpy as np
import pytest

import hookprop
from hookprop import Activation, HookpropError, Networks
from hookprop.components.loss_traits import LossTraits
from support import assert_same, problem

X, CLASSES = problem(4, 3, rows=90)
_, FLAGS = problem(4, 2, rows=90, kind="binary")


def softmax(x):
    powers = np.exp(x - np.max(x, axis=-1, keepdims=True))
    return powers / np.sum(powers, axis=-1, keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def quantile_loss(names, outputs, targets):
    error = f"({targets} - {outputs})"
    return eval(f"lambda {names}: np.maximum(0.9 * {error}, -0.1 * {error})")


@pytest.mark.parametrize(
    "outputs, targets",
    [
        ("predicted", "actual"), ("p", "y"), ("f", "y"), ("Y_hat", "Y"), ("yPred", "yTrue"),
        ("y", "t"), ("a", "y"), ("y_pred", "y_true"), ("input", "target"), ("AL", "Y"),
        ("actual_output", "desired_output"), ("pred_labels", "labels"), ("x_hat", "x"),
    ],
)  # fmt: skip
def test_arguments_are_bound_by_name_in_either_order(outputs, targets):
    x, y = np.ones(101), np.linspace(0, 1, 101)
    for names in (f"{outputs}, {targets}", f"{targets}, {outputs}"):
        loss = quantile_loss(names, outputs, targets)
        result = hookprop.train(x, y, hidden=[], loss=loss, lr=0.01, epochs=200)
        assert result.predict([1]).item() == pytest.approx(0.9, abs=0.05)
        one = Networks.from_weights([[[0]]], [[1]], ["identity"])
        assert one.evaluate([0], [3], {"metric": loss})["metric"] == pytest.approx(1.8)


@pytest.mark.parametrize("names", ["a, b", "p, q", "u, v", "x, y", "y, y_", "observed, expected"])
def test_names_that_settle_nothing_are_refused_only_if_the_order_matters(names):
    first, second = names.split(", ")
    lopsided = quantile_loss(names, first, second)
    for options in ({"loss": lopsided}, {"metrics": {"mine": lopsided}}):
        with pytest.raises(HookpropError, match=rf"\({names}\).*outputs and targets"):
            hookprop.train(X, X, **options)
    even = eval(f"lambda {names}: ({first} - {second}) ** 2")
    assert_same(hookprop.train(X, X, loss=even), hookprop.train(X, X))


def cross_entropy(p, t):
    return -np.sum(t * np.log(p), axis=-1)


def binary(p, t):
    return -t * np.log(p) - (1 - t) * np.log(1 - p)


@pytest.mark.parametrize(
    "loss, y, output",
    [
        (cross_entropy, CLASSES, "softmax"),
        (cross_entropy, 0.9 * CLASSES + 0.1 / 3, "softmax"),
        (lambda p, t: cross_entropy(np.clip(p, 1e-7, 1), t), CLASSES, "softmax"),
        (lambda p, t: cross_entropy(p + 1e-9, t), CLASSES, "softmax"),
        (lambda o, t: 1 - 2 * np.sum(o * t, axis=-1) / np.sum(o + t, axis=-1), CLASSES, "softmax"),
        (binary, FLAGS, "sigmoid"),
        (binary, FLAGS[:, 0], "sigmoid"),
        (lambda p, t: binary(np.clip(p, 1e-6, 1 - 1e-6), t), FLAGS, "sigmoid"),
        (lambda z, t: cross_entropy(softmax(z), t), CLASSES, "identity"),
        (lambda z, t: binary(sigmoid(z), t), FLAGS, "identity"),
        *((name, CLASSES, "identity") for name in ("mse", "mae", "huber", "log_cosh", "hinge")),
    ],
)
def test_the_output_is_the_one_that_the_loss_needs(loss, y, output):
    result = hookprop.train(X, y, loss=loss, lr=0.003, epochs=40)
    assert result.options["output"] == output
    assert 0 <= result.history["loss"][0, -1] < result.history["loss"][0, 0]


@pytest.mark.parametrize(
    "own, y, output",
    [
        (lambda z, t: cross_entropy(softmax(z), t), CLASSES, "softmax"),
        (lambda z, t: binary(sigmoid(z), t), FLAGS, "sigmoid"),
    ],
)
def test_an_output_that_the_loss_applies_itself_is_not_applied_twice(own, y, output):
    options = {"dtype": "float64", "epochs": 5, "lr": 0.01}
    usual = hookprop.train(X, y, **options).history
    for chosen in (output, None):
        history = hookprop.train(X, y, loss=own, output=chosen, **options).history
        np.testing.assert_allclose(history["loss"], usual["loss"], rtol=1e-9)
        np.testing.assert_array_equal(history["accuracy"], usual["accuracy"])


def test_an_output_is_known_by_its_values_and_not_by_its_name():
    own = hookprop.train(X, CLASSES, output=Activation(softmax, name="mine"), epochs=1)
    assert own.options["loss"] == "cross_entropy"
    warm = Activation(lambda x: softmax(x / 5), name="softmax")
    with pytest.raises(HookpropError, match="gives other values"):
        hookprop.train(X, CLASSES, output=warm, loss="cross_entropy")


def test_a_loss_on_positive_outputs_asks_for_such_an_output():
    def poisson(outputs, targets):
        return outputs - targets * np.log(outputs)

    counts = np.round(np.exp(X[:, 0]))
    with pytest.raises(HookpropError, match="softplus"):
        hookprop.train(X, counts, loss=poisson)
    assert not hookprop.train(X, counts, loss=poisson, output="softplus").diverged.any()


@pytest.mark.parametrize(
    "labels", [np.arange(90) % 10, np.arange(90) % 2 * 2.0 + 2, np.arange(90) % 26 + 1, range(10)]
)
def test_class_labels_are_not_regressed_on_unasked(labels):
    x = X[: len(labels)]
    with pytest.raises(HookpropError, match=r"loss='cross_entropy'.*loss='mse'"):
        hookprop.train(x, labels)
    assert hookprop.train(x, labels, loss="mse", epochs=1).options["output"] == "identity"


def test_whole_amounts_are_regressed_on():
    assert hookprop.train(X, np.round(100 * X[:, 0]), epochs=0).options["loss"] == "mse"


@pytest.mark.parametrize("loss", [None, binary])
def test_all_targets_must_be_ones_that_the_loss_takes(loss):
    @hookprop.hookimpl
    def epoch_start(run):
        run.data = X, 5 * FLAGS

    result = hookprop.train(X, FLAGS, loss=loss, epochs=1)
    for name, misuse in {
        "validation y": lambda: hookprop.train(X, FLAGS, loss=loss, validation=(X, 5 * FLAGS)),
        "y": lambda: result.copy(0).evaluate(X, 2 * FLAGS - 1),
        "run.data.y": lambda: hookprop.train(X, FLAGS, loss=loss, plugins=[epoch_start]),
    }.items():
        with pytest.raises(HookpropError, match=f"from 0 to 1, but {name} runs from"):
            misuse()
    with pytest.raises(HookpropError, match="nan"):
        result.evaluate(X, FLAGS * np.nan)


@pytest.mark.parametrize(
    "function, derivative",
    [
        (sigmoid, lambda s: s * (1 - s)),
        (lambda x: sigmoid(np.asarray(x)), lambda s: s * (1 - s)),
        (lambda x: np.maximum(x, 0.01 * x), lambda x: 1.0 * (x > 0)),
    ],
)
def test_a_wrong_derivative_is_refused_with_both_slopes(function, derivative):
    with pytest.raises(HookpropError, match=r"gives \S+, but the function's slope is \S+"):
        hookprop.train(X, CLASSES, activation=Activation(function, derivative=derivative))


@pytest.mark.parametrize(
    "activation",
    [
        Activation(np.vectorize(math.tanh), derivative=lambda x: 1 - np.tanh(x) ** 2),
        Activation(lambda x: np.tanh(np.float32(x)), derivative=lambda x: np.cosh(x) ** -2),
        Activation(lambda x: np.sin(30 * x), derivative=lambda x: 30 * np.cos(30 * x)),
        Activation(lambda x: x, derivative=lambda x: 1),
        Activation(math.sin, derivative=math.cos),
        Activation(np.sign, derivative=lambda x: 1 / (1 + x * x)),
        Activation(lambda x: np.maximum(x, 0), derivative=sigmoid, surrogate=True),
    ],
)
def test_right_and_deliberate_derivatives_train(activation):
    options = {"activation": activation, "optimizer": "sgd", "lr": 1e-3}
    before, after = (hookprop.train(X, CLASSES, epochs=n, **options) for n in (0, 1))
    assert (before.weights[0] != after.weights[0]).mean() > 0.9


def test_an_activation_that_mixes_units_cannot_take_a_derivative():
    usual_mistake = Activation(softmax, derivative=lambda x: softmax(x) * (1 - softmax(x)))
    with pytest.raises(HookpropError, match=r"mixes units.*derivative="):
        hookprop.train(X, CLASSES, activation=usual_mistake)


def test_vectorize_gives_floats_even_if_its_first_answer_is_a_whole_number():
    relu = np.vectorize(lambda x: 0 if x < 0 else x)
    step = np.vectorize(lambda x: float(x > 0))
    for activation, same in [
        (Activation(relu, derivative=step), "relu"),
        (Activation(lambda x: np.maximum(x, 0) ** 2 / 2, derivative=relu), "relu(x)**2 / 2"),
    ]:
        found, expected = (hookprop.train(X, CLASSES, activation=f) for f in (activation, same))
        np.testing.assert_allclose(found.weights[0], expected.weights[0], atol=1e-5)


def test_a_given_slope_holds_inside_another_function():
    spike = Activation(np.sign, name="spike", derivative=lambda x: 1 / (1 + x * x))

    @hookprop.hookimpl
    def register_activations():
        return [spike]

    options = {"plugins": [register_activations], "epochs": 2}
    inside = hookprop.train(X, X, activation=lambda x: hookprop.activation("spike")(x), **options)
    assert_same(inside, hookprop.train(X, X, activation=spike, **options))


def clipped(p):
    return np.clip(p, 1e-7, 1 - 1e-7)


def on_logits(z, t):
    return np.logaddexp(0, z) - z * t


def hinge(outputs, targets):
    return np.maximum(0, 1 - outputs * targets)


LABELS = CLASSES.argmax(axis=1)


@pytest.mark.parametrize(
    "loss, y, output, message",
    [
        (cross_entropy, sigmoid(X[:, 0]), None, "one column of y for each"),
        (lambda p, t: binary(clipped(p), t), 2 * FLAGS - 1, None, "from 0 to 1"),
        (lambda p, t: binary(clipped(p), t), LABELS, "sigmoid", "from 0 to 1"),
        (on_logits, 2 * FLAGS - 1, None, "from 0 to 1"),
        (cross_entropy, 2 * CLASSES - 1, None, "from 0 to 1"),
        (lambda p, t: cross_entropy(clipped(p), t), X, None, "from 0 to 1"),
        (hinge, FLAGS[:, 0], None, "targets of -1 and 1"),
        (lambda o, t: np.log1p(np.exp(-o * t)), CLASSES, None, "targets of -1 and 1"),
        (lambda o, t: -np.sum(t * o, axis=-1), CLASSES, None, "or their logarithms"),
        (on_logits, FLAGS, "sigmoid(x / 2)", "gives other values"),
    ],
)
def test_an_own_loss_is_refused_what_it_cannot_take(loss, y, output, message):
    with pytest.raises(HookpropError, match=message):
        hookprop.train(X, y, loss=loss, output=output)


@pytest.mark.parametrize(
    "loss, y, output",
    [
        (cross_entropy, 0.9 * CLASSES + 0.03, "softmax"),
        (lambda p, t: -t * np.log(clipped(p)) + (p - t) ** 2, CLASSES, "softmax"),
        (hinge, 2 * FLAGS - 1, "identity"),
        (lambda o, t: np.log1p(np.exp(-o * t)), 2 * FLAGS - 1, "identity"),
        (lambda o, t: (np.log1p(np.maximum(o, 0)) - np.log1p(t)) ** 2, np.exp(X), "identity"),
        (lambda o, t: np.minimum((o - t) ** 2, 1), 3 * X, "identity"),
        (lambda o, t: np.maximum(0.99 * (t - o), 0.01 * (o - t)), 3 * X, "identity"),
    ],
)
def test_further_losses_get_their_output(loss, y, output):
    assert hookprop.train(X, y, loss=loss, epochs=1).options["output"] == output


@pytest.mark.parametrize(
    "loss",
    [lambda p, t: cross_entropy(clipped(p), t), lambda z, t: cross_entropy(softmax(z), t)],
)
def test_an_own_loss_on_classes_takes_labels(loss):
    for labels in (LABELS, FLAGS[:, 0].astype(int)):
        one_hot = np.eye(labels.max() + 1)[labels]
        assert_same(*(hookprop.train(X, y, loss=loss, epochs=2) for y in (labels, one_hot)))


def test_a_metric_is_given_what_it_takes():
    result = hookprop.train(X, FLAGS, metrics={"own": on_logits}, dtype="float64", epochs=3)
    np.testing.assert_allclose(result.history["own"], result.history["loss"])
    assert result.evaluate(X, FLAGS, {"loss": on_logits})["loss"] == pytest.approx(
        result.evaluate(X, FLAGS)["loss"]
    )
    with pytest.raises(HookpropError, match=r"outputs are logits.*output='sigmoid'"):
        hookprop.train(X, FLAGS, loss=on_logits, metrics={"own": binary})


def test_accuracy_divides_the_classes_where_the_loss_does():
    result = hookprop.train(X, FLAGS[:, :1], loss=lambda o, t: hinge(o, 2 * t - 1), epochs=5)
    expected = np.mean((result.predict(X)[0] >= 0) == FLAGS[:, :1])
    assert result.evaluate(X, FLAGS[:, :1])["accuracy"] == pytest.approx(expected)


@pytest.mark.parametrize(
    "loss, y",
    [
        (lambda o, t: np.minimum((o - t) ** 2, 1), sigmoid(X)),
        (lambda o, t: np.clip(1 - o * (2 * t - 1), 0, 2), FLAGS),
        (lambda o, t: o + t * np.exp(-o), np.exp(X)),
        (lambda o, t: np.where(t != 0, (o - t) ** 2, 0), np.round(np.exp(X))),
        (lambda o, t: np.max(abs(o - t), axis=-1), CLASSES),
        (lambda o, t: -o * t, X[:, 0]),
        (lambda z, t: on_logits(z, t > 0), 2 * FLAGS - 1),
    ],
    ids=["truncated", "ramp", "gamma", "masked", "largest error", "gain", "thresholded"],
)
def test_a_loss_on_any_number_is_not_taken_for_one_on_probabilities(loss, y):
    result = hookprop.train(X, y, loss=loss)
    assert result.options["output"] == "identity"
    assert result.history["loss"][0, -1] < result.history["loss"][0, 0]


@pytest.mark.parametrize(
    "loss, y, output",
    [
        (lambda p, t: (t >= 0) * binary(p, t), np.where(X[:, :2] > 1, -1, FLAGS), "sigmoid"),
        (lambda z, t: (t >= 0) * on_logits(z, t), np.where(X[:, :2] > 1, -100, FLAGS), "sigmoid"),
        (cross_entropy, CLASSES * [1, 2, 5], "softmax"),
        (cross_entropy, CLASSES * X[:, :1], "softmax"),
        (lambda p, t: -np.sum(p * t, axis=-1), X, "softmax"),
        (lambda p, t: -np.sum(p * t, axis=-1), np.exp(X), "softmax"),
    ],
    ids=["masked", "masked logits", "class weights", "advantages", "gains and losses", "gains"],
)
def test_targets_beyond_0_and_1_serve_a_loss_that_is_written_for_them(loss, y, output):
    result = hookprop.train(X, y, loss=loss, output=output, validation=(X, y))
    assert result.history["val_loss"][0, -1] < result.history["val_loss"][0, 0]


@pytest.mark.parametrize(
    "loss, middle",
    [
        (lambda o, t: 1 - 2 * np.sum(o * t) / (np.sum(o * o + t * t) + 1e-6), 0.5),
        (lambda o, t: np.maximum(0, -o * (2 * t - 1)), 0),
    ],
    ids=["dice of squares", "perceptron"],
)
def test_accuracy_divides_at_zero_only_for_a_loss_that_mirrors_there(loss, middle):
    result = hookprop.train(X, FLAGS, loss=loss, lr=0.01)
    expected = np.mean(((result.predict(X)[0] >= middle) == FLAGS).all(axis=1))
    assert result.evaluate(X, FLAGS)["accuracy"] == pytest.approx(expected)


def test_evaluate_needs_names_for_its_metrics():
    with pytest.raises(HookpropError, match="give each a name"):
        hookprop.train(X, FLAGS, epochs=0).evaluate(X, FLAGS, [np.abs])


def contrastive(outputs, targets):
    i, j = np.triu_indices(len(outputs), 1)
    apart = np.linalg.norm(outputs[i] - outputs[j], axis=1)
    are_alike = (targets[i] * targets[j]).sum(1)
    return np.mean(are_alike * apart**2 + (1 - are_alike) * np.maximum(1 - apart, 0) ** 2)


@pytest.mark.parametrize(
    "loss",
    [
        contrastive,
        lambda o, t: 1 - np.corrcoef(o.ravel(), t.ravel())[0, 1],
        lambda o, t: 1 - np.mean((o - o.mean()) * (t - t.mean())) / (o.std() * t.std() + 1e-6),
    ],
)
def test_a_loss_that_ignores_the_size_of_the_outputs_takes_any_number(loss):
    assert LossTraits.of(hookprop.Loss(loss, name="own"), 3).takes == "numbers"
