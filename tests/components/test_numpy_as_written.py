"""Public spellings have NumPy's value, and the gradient that differences give."""

import numpy as np
import pytest

import hookprop
from components import public_activations, public_losses
from hookprop.components.model import Model
from hookprop.components.score_trace import trace_score
from hookprop.components.tracing import activate
from hookprop.engine.graph.backpropagate import gradients
from hookprop.engine.graph.expression import variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.loops import all_nodes
from hookprop.engine.graph.rows import is_regular
from hookprop.engine.graph.views import RowCount
from hookprop.engine.trace.array import Traced
from hookprop.engine.trace.session import tracing

WIDTH = 6
X = np.random.default_rng(0).normal(size=(7, WIDTH))
ONE_HOT = np.eye(WIDTH)[X.argmax(axis=1)]
IMPORTED = {"erf", "exp", "asarray", "zeros", "sliding_window_view", "logsumexp", "softmax", "norm"}


def cases(module, kind):
    found = {name: f for name, f in vars(module).items() if callable(f) and name[0] != "_"}
    return {name: kind(f, name=name) for name, f in found.items() if name not in IMPORTED}


ACTIVATIONS = cases(public_activations, hookprop.Activation)
LOSSES = cases(public_losses, hookprop.Loss)


def graph_of(component, rows):
    shape = RowCount(rows), WIDTH
    with tracing(rows, float):
        if isinstance(component, hookprop.Loss):
            return trace_score(component, shape, float)
        return activate(component, Traced(variable("outputs", shape)), {}).array


def assert_gradient(root, function, x, **others):
    """Of the sum of squares, along a random direction."""
    (gradient,) = gradients(root * root, [variable("outputs", (RowCount(len(x)), WIDTH))])
    (found,) = interpret([gradient], {"outputs": x, "rows": len(x), **others})
    step = 1e-6 * np.random.default_rng(1).normal(size=x.shape)
    above, below = (np.sum(function(x + each) ** 2) for each in (step, -step))
    assert np.sum(found * step) == pytest.approx((above - below) / 2, rel=1e-5, abs=1e-12)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name):
    activation = ACTIVATIONS[name]
    for rows in (5, WIDTH):
        root, x = graph_of(activation, rows), np.random.default_rng(0).normal(0, 1.5, (rows, WIDTH))
        (found,) = interpret([root], {"outputs": x, "rows": rows})
        np.testing.assert_allclose(found, activation(x), rtol=1e-10, atol=1e-13)
    assert_gradient(root, activation, x)


@pytest.mark.parametrize("name", LOSSES)
def test_losses(name):
    loss, random = LOSSES[name], np.random.default_rng(0)
    for rows in (5, WIDTH):
        root, x = graph_of(loss, rows), random.uniform(0.05, 0.95, (rows, WIDTH))
        targets = np.eye(WIDTH)[random.integers(WIDTH, size=rows)]

        def expected(x, root=root, targets=targets):
            return np.reshape(loss(x, targets), (*root.shape, -1)).mean(-1)

        (found,) = interpret([root], {"outputs": x, "targets": targets, "rows": rows})
        np.testing.assert_allclose(found, expected(x), rtol=1e-10, atol=1e-13)
    assert_gradient(root, expected, x, targets=targets)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_same_spellings_in_a_layer(name):
    function, identity = ACTIVATIONS[name].function, hookprop.activation("identity")
    if name.startswith("scalar") or name == "partial":
        function = np.vectorize(function, otypes=[float])
    layer = hookprop.Layer(lambda x, net: function(x))
    graph = Model([layer], [identity] * 2, (WIDTH,), (2,), True, float, len(X)).training.first
    (found,) = interpret([graph.signals[0].after], {"inputs": X, "rows": len(X)})
    np.testing.assert_allclose(found, ACTIVATIONS[name](X), rtol=1e-10, atol=1e-13)


# These pick, merge or pair rows, or take their number into Python's own arithmetic.
BY_THE_SIZE_OF_THE_BATCH = {
    "clipped_cross_entropy", "comprehension", "contrastive", "correlation", "dice_with_a_guard",
    "hardest_half", "loop_over_pairs", "loop_over_rows", "median_error", "mse_by_dot",
    "mse_by_trace", "ranking", "smooth",
}  # fmt: skip


@pytest.mark.parametrize("name", sorted({*ACTIVATIONS, *LOSSES} - BY_THE_SIZE_OF_THE_BATCH))
def test_one_graph_serves_every_size_of_batch(name):
    roots = [graph_of((ACTIVATIONS | LOSSES)[name], rows) for rows in (4, WIDTH)]
    assert is_regular(all_nodes(*roots))
    assert roots[0].key == roots[1].key


def first_step(x, y, **options):
    """The loss and the first layer's gradient, from the compiled engine, and where it started."""
    options |= {"dtype": "float64", "optimizer": "sgd", "lr": 1.0, "batch_size": len(x)}
    start, after = (hookprop.train(x, y, epochs=n, shuffle=False, **options) for n in (0, 1))
    return after.history["loss"][0, 0], start.weights[0][0] - after.weights[0][0], start


def assert_first_step(loss_at, found, gradient, start):
    weights = start.weights[0][0]
    step = 1e-6 * np.random.default_rng(1).normal(size=weights.shape)
    assert found == pytest.approx(loss_at(weights), rel=1e-10)
    difference = (loss_at(weights + step) - loss_at(weights - step)) / 2
    assert np.sum(gradient * step) == pytest.approx(difference, rel=1e-5, abs=1e-13)


def assert_activation_trains(name):
    activation = ACTIVATIONS[name]
    found, gradient, start = first_step(X, X, hidden=[WIDTH], activation=activation, loss="mse")

    def loss_at(weights):
        return np.mean((activation(X @ weights) @ start.weights[1][0] - X) ** 2)

    assert_first_step(loss_at, found, gradient, start)


def assert_loss_trains(name):
    loss, sigmoid = LOSSES[name], hookprop.activation("sigmoid")
    step = first_step(X, ONE_HOT, hidden=[], output="sigmoid", loss=loss)
    assert_first_step(lambda weights: np.mean(loss(sigmoid(X @ weights), ONE_HOT)), *step)


@pytest.mark.parametrize("name", ["scalar_branches", "maxout", "sparsemax", "group_sort"])
def test_activations_when_compiled(name):
    assert_activation_trains(name)


@pytest.mark.parametrize("name", ["weighted_mse", "masked_counts", "correlation"])
def test_losses_when_compiled(name):
    assert_loss_trains(name)


def test_a_root_mean_square_is_of_the_batch_and_so_fits_the_mean():
    options = {"hidden": [], "loss": public_losses.rmse, "lr": 0.02, "epochs": 1000}
    result = hookprop.train(np.zeros(5), [0, 0, 0, 0, 10], batch_size=5, **options)
    assert result.predict([0]).item() == pytest.approx(2, abs=0.01)


def scored(metric, outputs, targets):
    """In training with batches of 2, in validation and by `evaluate`."""
    options = {"initializer": lambda layer, random: np.ones((1, 1)), "output": "identity"}
    options |= {"hidden": [], "loss": "mse", "lr": 0, "epochs": 1, "batch_size": 2}
    data, metrics = (outputs, targets), {"mine": metric}
    result = hookprop.train(*data, metrics=metrics, validation=data, **options)
    in_history = [result.history[name].item() for name in ("mine", "val_mine")]
    return [*in_history, result.evaluate(*data, metrics)["mine"].item()]


def test_a_metric_that_couples_rows_is_taken_over_the_whole_set():
    assert scored(public_losses.dice, [1, 1, 0, 0], [1, 0, 0, 0]) == pytest.approx([1 / 3] * 3)
    assert scored(public_losses.r_squared, [1, 2, 3, 5], [1, 2, 3, 4]) == pytest.approx([0.8] * 3)
