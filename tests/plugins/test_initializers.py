import numpy as np
import pytest
from scipy import integrate, stats

import hookprop
from hookprop.formulas import gain
from hookprop_plugins.activations import register_activations
from hookprop_plugins.initializers.frequency import frequency


def filled(choice, inputs=1000, outputs=10, index=0, activation="identity", seeds=8):
    f = hookprop.activation(activation) if isinstance(activation, str) else activation
    layer = hookprop.LayerInfo(index, 3, inputs, outputs, f, f if index else None, slice(0, seeds))
    initializer = hookprop.Registry().find(hookprop.Initializer, choice)
    return initializer(layer, hookprop.Random(range(seeds), "test"))


def started(initializer, **options):
    x = np.zeros((1, 2))
    return hookprop.train(x, [0], initializer=initializer, epochs=0, **{"hidden": [3]} | options)


def even(std):
    return stats.uniform(-(3**0.5) * std, 12**0.5 * std)


@pytest.mark.parametrize(
    "choice, expected",
    [
        ("normal(std=3)", stats.norm(0, 3)),
        ("truncated_normal(std=1)", stats.truncnorm(-2, 2, scale=1 / stats.truncnorm(-2, 2).std())),
        ("lecun_normal", stats.norm(0, 0.0316)),
        ("lecun_uniform", even(0.0316)),
        ("glorot_normal", stats.norm(0, 0.0445)),
        ("glorot_uniform", even(0.0445)),
        ("he_normal", stats.norm(0, 0.0447)),
        ("he_uniform", even(0.0447)),
        ("auto", even(0.0316)),
    ],
)
def test_distributions_for_1000_inputs_and_10_outputs(choice, expected):
    weights = filled(choice).ravel()
    assert weights.std() == pytest.approx(expected.std(), rel=0.01)
    assert stats.kstest(weights, expected.cdf).pvalue > 0.001


@pytest.mark.parametrize("shape", [(7, 3), (3, 7), (4, 4)])
def test_orthogonal(shape):
    weights = filled("orthogonal(gain=2)", *shape, seeds=500)
    assert weights.shape == (500, *shape)
    np.testing.assert_allclose(np.linalg.svd(weights, compute_uv=False), 2)
    assert 0.4 < (weights[:, 0, 0] > 0).mean() < 0.6
    np.testing.assert_array_equal(filled("orthogonal(gain=2)", *shape, seeds=1)[0], weights[0])


@pytest.mark.parametrize(
    "name, expected",
    [("relu", 2**0.5), ("tanh", 1.5925), ("selu", 1), ("step", 2**0.5), ("gaussian", 5**0.25),
     ("identity", 1), ("prelu(slope=0.5)", (2 / 1.25) ** 0.5)],
)  # fmt: skip
def test_known_gains(name, expected):
    assert gain(hookprop.activation(name)) == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    "f", [f for f in register_activations() if f.name != "softmax"], ids=lambda f: f.name
)
def test_auto_keeps_the_mean_square_for_every_activation(f):
    def term(z):
        return float(f(np.float64(z))) ** 2 * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)

    moment, _ = integrate.quad(term, -12, 12, points=[-3, -1, -0.5, 0, 0.5, 1, 3, 6])
    weights = filled("auto", 50, index=1, activation=f)
    np.testing.assert_allclose(weights * moment**0.5, filled("lecun_uniform", 50), rtol=1e-5)


@pytest.mark.parametrize(
    "f",
    [lambda x: 0 * x, lambda x: 0, np.log, lambda x: np.exp(x * x), lambda x: np.exp(x**4),
     lambda x: 1e-60 * x, lambda x: 1e200 * x],
)  # fmt: skip
def test_a_moment_that_is_zero_infinite_or_undefined_gives_gain_one(f):
    assert gain(hookprop.Activation(f)) == 1


def test_truth_values_and_heavy_tails_have_their_gain():
    assert gain(hookprop.Activation(lambda x: x > 0)) == pytest.approx(2**0.5)
    assert gain(hookprop.Activation(np.exp)) == pytest.approx(1 / np.e)


def test_scaling_an_activation_leaves_the_networks_function_alone():
    x = np.random.default_rng(0).standard_normal((5, 2))
    plain, doubled = (
        started("auto", activation=f, hidden=[3, 3]).predict(x)
        for f in ("relu", lambda x: 2 * np.maximum(x, 0))
    )
    assert np.ptp(plain) > 0
    np.testing.assert_array_equal(plain, doubled)


def test_siren_has_the_papers_limits_and_one_function_at_any_frequency():
    paper = "sine(frequency=30)"
    for index, limit in enumerate([1 / 1000, 0.006**0.5 / 30, 0.006**0.5 / 30]):
        weights, _ = filled("siren", index=index, activation=paper)
        assert abs(weights).max() == pytest.approx(limit, rel=1e-3)
    ours, theirs = (started("siren", activation=f) for f in ("sine", paper))
    np.testing.assert_allclose(ours.weights[0], 30 * theirs.weights[0], rtol=1e-6)
    np.testing.assert_allclose(ours.biases[0], 30 * theirs.biases[0], rtol=1e-6)
    np.testing.assert_array_equal(ours.weights[1], theirs.weights[1])


def test_constant():
    result = started("constant(value=2, bias=-1)")
    assert (result.weights[1] == 2).all() and (result.biases[0] == -1).all()


def test_given_values_shared_or_by_seed(monkeypatch):
    monkeypatch.setattr("hookprop.kernel.initializing.NUMBERS_AT_ONCE", 12)
    own = np.arange(30).reshape(5, 2, 3)
    given = hookprop.Registry().find(hookprop.Initializer, "given")
    result = started(given.using(weights=[own, [7, 8, 9]], biases=[[1, 2, 3], 4]), seeds=5)
    np.testing.assert_array_equal(result.weights[0], own)
    np.testing.assert_array_equal(result.weights[1][4], [[7], [8], [9]])
    assert result.biases[0][2].tolist() == [1, 2, 3] and (result.biases[1] == 4).all()
    for seeds in (3, 6):
        with pytest.raises(hookprop.HookpropError, match="for each seed"):
            started(given.using(weights=[own, [7, 8, 9]]), seeds=seeds)


@pytest.mark.parametrize(
    "choice, message",
    [
        ("given", "one array for each of the 2 layers"),
        ("given(weights=[[1, 2, 3], [1, 2, 3]])", r"weights\[0\] must have the shape \(2, 3\)"),
        ("given(weights=[[[1], [1, 2]], 0])", "rows of equal length"),
        ("normal(std=-1)", "at least 0"),
        ("constant(value=inf)", "finite"),
    ],
)
def test_bad_parameters_are_refused(choice, message):
    with pytest.raises(hookprop.HookpropError, match=message):
        started(choice)


@pytest.mark.parametrize(
    "formula, omega",
    [("sin(30*x)", 30), ("2*cos(0.5*x)", 0.5), ("sin(x)**2", 2), ("sin(1000*x + 1)", 1000)],
)
def test_siren_measures_the_frequency(formula, omega):
    named = f"sine(frequency={omega})"
    ours, theirs = (started("siren", activation=f) for f in (formula, named))
    for name, array in ours.arrays.items():
        np.testing.assert_array_equal(array, theirs.arrays[name])
    limit = 30 / omega / ours.sizes[0]
    assert 0.5 * limit < abs(ours.weights[0]).max() <= limit


@pytest.mark.parametrize("name", ["identity", "relu", "tanh", "gelu", "mish", "snake", "floor(x)"])
def test_what_does_not_oscillate_has_no_frequency(name):
    assert frequency(hookprop.activation(name)) is None
