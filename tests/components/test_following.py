"""The tracer's edges: what it refuses, what it remembers, and what it leaves alone."""

import math

import numpy as np
import pytest

import hookprop
from hookprop import Activation, HookpropError
from hookprop.components.loss_traits import LossTraits
from hookprop.components.probing import sample_values
from hookprop.components.tracing import activate
from hookprop.engine.graph.backpropagate import gradients
from hookprop.engine.graph.expression import variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.views import RowCount
from hookprop.engine.trace.array import Traced
from hookprop.engine.trace.session import tracing

TABLE = np.array([10.0, 20, 30])
calls = 0


def graph(function, rows=4, width=3):
    with tracing(rows, np.float32) as trace:
        x = Traced(variable("x", (RowCount(rows), width)))
        return activate(Activation(function), x, {}).array, trace


def value(function, x):
    x = np.array(x, float)
    return interpret([graph(function, *x.shape)[0]], {"x": x, "rows": len(x)})[0]


def counting(x):
    global calls
    calls += 1
    return x * calls


def halving(x):
    while x > 1:
        x /= 2
    return x


def asserting(x):
    assert np.all(x < 100), "too large"
    return x


def swallowing(x):
    try:
        return np.fft.fft(x).real
    except TypeError:
        return x


def endless(x):
    while True:
        x = x + 1


def writing_into_constants(x):
    total = np.arange(3.0)
    total += x[0]
    return x * total


def writing_twice(x):
    y = np.zeros(x.shape)
    y[:, [0, 0, 1]] = x
    return y


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (counting, "another formula each time"),
        (lambda x: x * np.random.rand(), "line .* np.random"),  # noqa: NPY002
        (lambda x: x if type(x) is np.ndarray else -x, "differs from NumPy"),
        (swallowing, "differs from NumPy"),
        (lambda x: x / np.sum(x) if x > 0 else x, "differs from NumPy.*np.where"),
        (halving, "line .* more than 64 paths"),
        (writing_into_constants, "line .* np.zeros"),
        (lambda x: x * len(np.unique(x)), "line .* `unique`.*np.arange"),
        (lambda x: x[:, :2] if x.max() > 0 else x, r"shape \(4, 2\), and another \(4, 3\)"),
        (lambda x: x.sum(axis=1), r"\(4, 3\) into \(4,\).*keepdims"),
        (lambda x: x * np.ones(5), r"line \d+, the shapes \(4, 3\) and \(5,\)"),
        (lambda x: x @ np.eye(2), r"line \d+, the shapes \(4, 3\) and \(2, 2\)"),
        (lambda x: x.reshape(-1, 5), r"line \d+, the shape \(4, 3\) .* \(-1, 5\)"),
        (lambda x: np.hstack([x, x.T]), r"line \d+, the shapes \(4, 3\) and \(3, 4\)"),
        (lambda x: x[:, [3]], r"line \d+, the index 3 is outside the shape \(4, 3\)"),
    ],
)
def test_refusals(function, message):
    with pytest.raises(HookpropError, match=message):
        graph(function)


def test_a_failed_check_on_the_data_gives_nan():
    assert value(asserting, [[1, 2]]).tolist() == [[1, 2]]
    assert np.isnan(value(asserting, [[1, 200]])).all()


def test_an_error_that_the_author_did_not_raise_is_not_taken_for_a_check():
    with pytest.raises(HookpropError, match="needs real arrays"):
        graph(lambda x: x if x.sum() > 0 else np.frombuffer(memoryview(x)).reshape(x.shape))


def test_the_last_write_to_a_place_holds():
    assert value(writing_twice, [[1, 2, 3]]).tolist() == [[2, 3, 0]]


def test_a_graph_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("hookprop.engine.trace.session.MOST_ARRAYS", 2000)
    with pytest.raises(HookpropError, match=r"line .* more than 2,000 operations"):
        graph(endless)


def test_an_index_out_of_range_gives_nan_and_an_infinity_stays_in_its_place():
    found = value(lambda x: TABLE[x.astype(int)], [[0, 2, -1, -3, 3, -4, np.nan]])
    np.testing.assert_array_equal(found, [[10, 30, 30, 10, np.nan, np.nan, np.nan]])
    found = value(lambda x: np.take_along_axis(x, x.argmin(1)[:, None], 1), [[np.inf, 2, 5]])
    assert found.tolist() == [[2]]


@pytest.mark.parametrize("function", [np.argmax, np.argmin, np.median, np.sort, np.cumsum])
def test_ties_infinities_and_nan_are_ordered_as_in_numpy(function):
    x = np.array([[1, 1, 0, 0], [np.inf, 2, -np.inf, 2], [3, np.nan, 1, np.inf], [0, 0, 0, 0]])
    with np.errstate(all="ignore"):
        expected = function(x, axis=1).reshape(4, -1)
    np.testing.assert_array_equal(
        value(lambda x: function(x, axis=1).reshape(len(x), -1), x), expected
    )


def test_what_a_mask_leaves_out_cannot_spoil_the_gradient():
    root, _ = graph(lambda x: x * np.log(x[x > 0]).mean() + np.sqrt(x[x > 0]).sum(), rows=1)
    found = interpret(gradients(root, [variable("x", root.shape)]), {"x": np.array([[0, -1, 1.0]])})
    assert found[0].tolist() == [[0, 0, 1.5]]


@pytest.mark.parametrize(
    ("function", "has_seen"),
    [
        (lambda x: x.reshape(-1, 3) - x.mean(0), False),
        (lambda x: x * len(x), True),
        (lambda x: x[:100], True),
        (lambda x: x * np.ones((4, 1)), True),
        (lambda x: x.reshape(4, 3), True),
        (lambda x: x[..., None].squeeze(), True),
    ],
)
def test_the_trace_notices_whatever_depends_on_the_number_of_rows(function, has_seen):
    assert graph(function)[1].saw_rows == has_seen


def test_a_function_is_checked_only_once():
    kinds = []

    def noting(x):
        kinds.append(type(x))
        return x

    graph(noting)
    assert np.ndarray in kinds
    kinds.clear()
    graph(noting)
    assert kinds == [Traced]


def test_no_module_is_patched_while_tracing():
    originals = [(np, "zeros", np.zeros), (math, "exp", math.exp)]

    def looking(x):
        assert all(vars(module)[name] is real for module, name, real in originals)
        return x

    assert value(looking, [[2]]) == 2


def test_scalar_code_can_be_called_on_arrays_and_changes_none():
    def log(x):
        x *= 2
        return math.log(x)

    x = np.array([[0.5, -1.0]])
    np.testing.assert_array_equal(Activation(log)(x), [[0, np.nan]])
    assert x.tolist() == [[0.5, -1]]


@pytest.mark.parametrize(
    ("function", "outputs", "takes"),
    [
        (lambda o, t: -(t * np.log(o)) @ TABLE, 3, "probabilities"),
        (
            lambda o, t: -np.mean(t * np.log(o)) - np.corrcoef(o[:, 0], t[:, 0])[0, 1],
            3,
            "probabilities",
        ),
        (lambda o, t: 1 - np.sum((o - t) ** 2) / np.sum((t - t.mean(0)) ** 2), 1, "numbers"),
        (lambda o, t: (o.squeeze(1) - t.squeeze(1)) ** 2, 1, "numbers"),
        (lambda o, t: -math.log(o if t else 1 - o), 1, "probabilities"),
        (lambda o, t: -np.log(np.where(t[:, 0], o[:, 0], 1 - o[:, 0])), 1, "probabilities"),
    ],
)
def test_a_loss_is_probed_on_a_batch_that_fits_it(function, outputs, takes):
    traits = LossTraits.of(hookprop.Loss(function), outputs)
    assert traits.takes == takes
    assert outputs > 1 or not traits.ignores_zeros
    assert np.isfinite(sample_values(traits.loss)).any()


def test_a_function_may_need_the_very_width_of_its_layer():
    x = np.random.default_rng(0).normal(size=(8, 35))
    weights = np.linspace(1, 2, 35)
    result = hookprop.train(
        x,
        x,
        hidden=[35],
        activation=lambda x: x.reshape(len(x), 5, 7).max(axis=2),
        loss=lambda o, t: np.average((o - t) ** 2, axis=1, weights=weights),
    )
    assert result.history["loss"][0, -1] < result.history["loss"][0, 0]


def test_the_gain_of_an_activation_that_mixes_units():
    crelu = Activation(lambda x: np.maximum(np.hstack([x, -x]), 0))
    assert hookprop.formulas.gain(crelu) == pytest.approx(math.sqrt(2), rel=0.02)
    unit_length = Activation(lambda x: x / np.linalg.norm(x, axis=1, keepdims=True))
    assert hookprop.formulas.gain(unit_length, 100) == pytest.approx(10)


def test_scalar_code_serves_a_batch_of_one_number():
    assert value(lambda x: 2 * float(x) if x > 0 else 0, [[3]]).tolist() == [[6]]
