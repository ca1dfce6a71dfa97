import json
import math

import mpmath
import numpy as np
import pytest

import hookprop
from hookprop.tools.inspect.curve import Curve
from hookprop.tools.inspect.shape import find_shape


def profile(activation, layers=2, **options):
    return hookprop.inspect(activation, layers=layers, **options).profiles[0]


def test_a_pole_leaves_its_panel_and_a_narrow_peak_does_not():
    inspection = hookprop.inspect("log(x)", "sigmoid(20*x)", layers=2)
    with inspection.plots["activations"].drawn() as figure:
        slopes = figure.axes[1]
        assert 5 <= slopes.get_ylim()[1] < 10
        x, y = slopes.lines[0].get_data()
        assert x.min() < 0 and np.isnan(y[x < 0]).all() and np.nanmax(y) > 1000


def shape(text):
    with np.errstate(all="ignore"):
        return find_shape(Curve(hookprop.activation(text)))


def test_published_constants():
    relu, tanh, selu = hookprop.inspect("relu", "tanh", "selu").profiles
    assert relu.gain == pytest.approx(math.sqrt(2), abs=1e-12)
    assert tanh.gain == pytest.approx(1.5925, abs=5e-5)
    # SELU's two constants were solved for exactly this.
    assert (selu.mean, selu.gain) == pytest.approx((0, 1), abs=1e-12)
    assert selu.shape.low == pytest.approx(-1.6732632423543773 * 1.0507009873554805)
    assert tanh.edge_of_chaos == pytest.approx({0: 1, 0.05: 1.761}, abs=5e-4)
    assert relu.edge_of_chaos == {0: pytest.approx(2), 0.05: None}
    assert relu.signal[2][50] == pytest.approx(2) and relu.gradient[1][0] == pytest.approx(1)


def test_the_gradient_dies_on_one_side_of_the_edge_and_explodes_on_the_other():
    ordered, edge, chaotic = (
        profile("tanh", 50, weight_variance=variance, bias_variance=0.05).gradient[1]
        for variance in (1, 1.761, 3)
    )
    assert ordered[0] < 0.01 and chaotic[0] > 10
    assert edge[30] == pytest.approx(1, abs=0.002)


def test_depth_agrees_with_a_wide_network():
    normal, width, layers = np.random.default_rng(0).standard_normal, 400, []
    sums = 2 * normal((64, width))
    for _ in range(8):
        weights = normal((width, width)) * math.sqrt(3 / width)
        layers.append((weights, 1 / np.cosh(sums) ** 2))
        sums = np.tanh(sums) @ weights + normal(width) * 0.5
    gradient = normal((64, width))
    for weights, slopes in reversed(layers):
        gradient = gradient @ weights.T * slopes
    found = profile("tanh", 8, weight_variance=3, bias_variance=0.25)
    assert found.signal[2][8] == pytest.approx(np.mean(sums**2) ** 0.5, rel=0.05)
    assert found.gradient[2][0] == pytest.approx(np.mean(gradient**2) ** 0.5, rel=0.1)


def test_the_gain_is_exact_across_a_kink_that_is_not_round():
    square = mpmath.quad(lambda x: (x - 0.3137) ** 2 * mpmath.npdf(x), [0.3137, mpmath.inf])
    assert profile("relu(x - 0.3137)").gain == pytest.approx(float(square**-0.5), rel=1e-10)


@pytest.mark.parametrize("text", ["relu", "selu", "hardtanh", "step", "relu(x - 0.3137)"])
def test_the_gain_is_the_one_that_the_default_initializer_uses(text):
    used = hookprop.formulas.gain(hookprop.activation(text))
    assert profile(text).gain == pytest.approx(used, rel=2e-6)


@pytest.mark.parametrize(
    "text, low, high, kinks, jumps, monotonic",
    [
        ("relu", 0, math.inf, (0,), (), True),
        ("clip(x, -1.25, 6)", -1.25, 6, (-1.25, 6), (), True),
        ("x*clip(x + 3, 0, 6)/6", -0.375, math.inf, (-3, 3), (), False),
        ("x if x > 0 else expm1(x)", -1, math.inf, (), (), True),
        ("x*(abs(x) > 0.5)", -math.inf, math.inf, (), (-0.5, 0.5), True),
        ("x/(1 + abs(x))", -1, 1, (), (), True),
        ("asinh(x)", -math.inf, math.inf, (), (), True),
        ("sin(30*x)", -1, 1, (), (), False),
    ],
)
def test_shapes(text, low, high, kinks, jumps, monotonic):
    found = shape(text)
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-5)
    assert (found.kinks, found.jumps, found.monotonic) == (kinks, jumps, monotonic)


def test_saturation():
    edge = math.acosh(10)  # Where the slope of tanh is 1%.
    assert (shape("tanh").flat_below, shape("tanh").flat_above) == pytest.approx(
        (-edge, edge), abs=0.01
    )
    assert (shape("relu").flat_below, shape("relu").flat_above) == (0, None)
    assert shape("relu").flat_share == pytest.approx(0.5, abs=1e-3)
    assert shape("sin(30*x)").flat_above is None


def test_what_has_no_answer_is_given_none():
    found = hookprop.inspect("1/x", "log(x)", "cbrt(x)", "x^2", layers=20)
    pole, partial, steep, square = json.loads(found.to_json())["profiles"]
    assert pole["gain"] is partial["gain"] is None
    assert "1/x is not a finite number at x = 0" in str(found)
    assert steep["gradient"]["1"][0] is steep["edge_of_chaos"]["0.05"] is None
    assert square["edge_of_chaos"]["0"] is square["signal"]["2"][-1] is None


def test_a_function_that_runs_in_python_is_measured_alike():
    in_python = hookprop.Activation(
        lambda x: np.tanh(np.asarray(x)), derivative=lambda x: 1 - np.tanh(x) ** 2
    )
    found = profile(in_python)
    assert found.edge_of_chaos[0.05] == pytest.approx(1.761, abs=5e-4)
    x = np.linspace(-2, 2, 9)
    expected = -2 * np.tanh(x) / np.cosh(x) ** 2
    np.testing.assert_allclose(found.curve.second_derivative(x), expected, atol=1e-8)


def test_code_for_one_number_with_several_branches_is_measured():
    def steps(x):
        return -1 if x < -1 else x if x < 1 else 1

    assert hookprop.inspect(steps).profiles[0].shape.kinks == pytest.approx([-1, 1], abs=1e-3)


def test_the_command(cli, write, tmp_path):
    write(
        "mine.py",
        """
        import hookprop
        print("noise")
        @hookprop.hookimpl
        def register_activations():
            return [hookprop.Activation(lambda x, a=2.0: a * x, name="mine", learn=["a"])]
        """,
    )
    done = cli("inspect", "mine", "x*(x<1)", "--plugin", "mine.py", "--json", "--out", "seen")
    mine, _ = json.loads(done.stdout)["profiles"]
    assert mine["gain"] == pytest.approx(0.5) and len(mine["signal"]["1"]) == 51
    assert (tmp_path / "seen/activations.png").read_bytes().startswith(b"\x89PNG")
    assert "x*(x&lt;1)" in (tmp_path / "seen/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["softmax"], "mixes units"),
        (["rleu"], "Did you mean 'relu'"),
        (["relu", "--layers", 10**6], "from 1 to 1,000"),
        (["relu", "--bias-variance", "nan"], "bias variance must be"),
        (["relu", "--out", "taken"], "not an empty folder"),
    ],
)
def test_refusals(cli, write, tmp_path, arguments, message):
    write("taken/notes.txt", "")
    done = cli("inspect", *arguments)
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "runs").exists()
