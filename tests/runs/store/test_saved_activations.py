"""Networks open again with the activations that they were trained with, however those were given.

`format-1-formulas.safetensors` was written by `save_weights` of version 0.1.0.
"""

from pathlib import Path

import attrs
import numpy as np
import pytest
from scipy import special

import hookprop
from support import plugin, problem

FIXTURES = Path(__file__).parent / "fixtures"
X, Y = problem(3, 2)
CUBE = """
    import hookprop

    @hookprop.hookimpl
    def register_activations():
        return [hookprop.Activation(lambda x: x**3, name="cube")]
"""


def relu(x):
    """Unlike the built-in one only far from zero."""
    return np.clip(x, 0, 100)


def wiggle(x, a=1.0, b=2.0):
    return x + np.sin(a * x) ** 2 / b


def sharpened(x, sharpness=2.0):
    return special.softmax(sharpness * x, axis=-1)


def rare_operations(x):
    return x % 3 + special.xlogy(x * x, 2) + special.ndtr(x) * np.sinc(x) + np.ones_like(x)


@pytest.mark.parametrize(
    "options",
    [
        {"activation": ["x * tanh(x)", "max(x, 0.1*x)"], "output": "expit(2*x)"},
        {"activation": hookprop.activation("leaky_relu").using(slope=np.float32(0.25))},
        {"activation": hookprop.activation("prelu").using(per="unit")},
        {"activation": attrs.evolve(hookprop.activation("prelu"), per="unit")},
        {"activation": lambda x: x * np.tanh(np.log1p(np.exp(x / 20)))},
        {"activation": [relu, rare_operations]},
        {"activation": hookprop.Activation(wiggle, name="tanh", learn="a").using(b=3)},
        {"activation": hookprop.Activation(np.sign, derivative=lambda x: 1 / (1 + x * x))},
        {"output": lambda x: (x - np.mean(x, axis=-1, keepdims=True)) / 2, "loss": "mse"},
        {"activation": lambda x: np.maximum(x, x * np.array([0.1, 0.2, 0.3]))},
        {"activation": lambda x: np.concatenate([np.tanh(x), x[:, :1] * x[:, 1:2]], axis=1)},
        {"activation": hookprop.Activation(sharpened, learn="sharpness", per="unit")},
    ],
)
def test_any_activation_opens_again(options):
    result = hookprop.train(X, Y, hidden=[3, 3], epochs=1, **options)
    hookprop.save_weights(result, "first")
    hookprop.save_weights(hookprop.load_weights("first"), "second")
    loaded = hookprop.load_weights("second")
    np.testing.assert_array_equal(loaded.predict(X * 300), result.predict(X * 300))
    for ours, theirs in zip(loaded.activations, result.activations, strict=True):
        assert ours.name.partition("(")[0] == theirs.name.partition("(")[0]
        sums = X[:, :2] * 300 if theirs is result.activations[-1] else X * 300
        np.testing.assert_allclose(ours(sums), theirs(sums))
        if theirs.derivative:
            np.testing.assert_allclose(ours.given_slope(X), theirs.given_slope(X))


def test_formulas_that_the_first_version_saved_open():
    outputs = hookprop.load_weights(FIXTURES / "format-1-formulas.safetensors").predict(
        [[0, 0], [0, 1], [1, 0], [1, 1]]
    )
    np.testing.assert_allclose(
        outputs.ravel(), [0.4963154, 0.9956014, 0.8571538, 0.999634], rtol=1e-5
    )


def test_a_run_with_a_formula_of_a_plugin_s_activation_serves_every_command(cli, write):
    def interrupt(run):
        raise KeyboardInterrupt

    cube = ["--plugin", write("cube.py", CUBE)]
    settings = {"activation": "max(x, cube(x / 4))", "hidden": [3], "epochs": 2, "frames": 0}
    watcher = plugin(epoch_end=interrupt)
    watcher.only_watches = True
    with pytest.raises(KeyboardInterrupt):
        hookprop.run("spirals", seeds=1, plugins=["cube.py", watcher], out="run", **settings)
    predict = ["predict", "run", write("rows.csv", "1,2\n3,4\n")]
    for command in (["resume", "run"], predict, ["report", "run"]):
        assert cli(*command, *cube).returncode == 0
    assert cli(*predict).stdout == cli(*predict, *cube).stdout != ""


def test_a_function_that_runs_in_python_is_not_taken_for_its_namesake():
    own = hookprop.Activation(relu_in_python, name="relu", derivative=slope_of_relu)
    hookprop.save_weights(hookprop.train(X, Y, activation=own, epochs=0), "w")
    with pytest.raises(hookprop.HookpropError, match="'relu', whose plugin is missing"):
        hookprop.load_weights("w")


def relu_in_python(x):
    return relu(np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape))


def test_a_function_that_runs_in_python_is_called_from_a_saved_graph():
    own = hookprop.Activation(relu_in_python, derivative=slope_of_relu)
    plugins = [plugin(register_activations=lambda: [own])]
    options = {"hidden": [3, lambda x, net: net.activation(x - 1)], "epochs": 0, "plugins": plugins}
    hookprop.save_weights(result := hookprop.train(X, Y, activation=own.name, **options), "w")
    loaded = hookprop.load_weights("w", plugins=plugins)
    np.testing.assert_array_equal(loaded.predict(X), result.predict(X))
    with pytest.raises(hookprop.HookpropError, match=r"'relu_in_python'.*again with --plugin"):
        hookprop.load_weights("w")


def slope_of_relu(x):
    return (x > 0) * (x < 100) * 1.0


@pytest.mark.parametrize("output, is_allowed", [("x * 0 + softmax(x)", True), ("sigmoid", False)])
def test_probabilities_go_by_what_the_output_does(cli, monkeypatch, output, is_allowed):
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments: None)
    birds = FIXTURES / "birds.csv"
    hookprop.train_table(birds, "kind", output=output, loss="mse", seeds=1, epochs=1, out="run")
    done = cli("predict", "run", birds, "--probabilities")
    assert ("p(gull)" in done.stdout) == is_allowed == ("adds up to 1" not in done.stderr)
