"""Each check is shown a plugin that is broken in just that way."""

import itertools
import json

import attrs
import numpy as np
import pytest

import hookprop
from hookprop import Activation, Dataset, Initializer, Loss, Optimizer, Visualizer, testing
from support import plugin

unseeded = np.random.default_rng(0)  # Shared, so that every call draws other numbers.
still = hookprop.stop_gradient


def faults(subject, **options):
    return {fault.check: fault.message for fault in testing.check(subject, **options).faults}


def untraceable_tanh(x):
    return np.tanh(np.ldexp(x, 0))


def differs_when_traced(x):
    """Only on arrays unlike the few rows on which tracing checks it."""
    return x * (2 if type(x) is np.ndarray and (x.ndim == 1 or len(x) == 1) else 1)


def forgetful(weight, gradient, lr):
    return weight - differs_when_traced(gradient) * lr


def held_softmax(x):
    return np.exp(x) / still(np.sum(np.exp(x), axis=-1, keepdims=True))


def scribble(figure, result):
    figure.subplots()
    result.weights[0][...] = 0


@attrs.frozen
class Mistyped:
    rounds: int = hookprop.setting("3", "")


def lucky(lab, settings):
    return hookprop.Report({"luck": unseeded.random(len(lab.seeds))})


def takes_a_grid(rows: list[list[int]]): ...


BROKEN = [
    (Activation(np.tanh, derivative=lambda y: 1 - y * y), "slope", "Remove derivative="),
    (Activation(np.tanh, derivative=lambda x: 1.001 / np.cosh(x) ** 2), "slope", "differences"),
    (Activation(untraceable_tanh, derivative=np.cos), "slope", "Correct derivative="),
    (Activation(lambda x: x * still(np.tanh(x))), "slope", "stop_gradient"),
    (Activation(held_softmax), "slope", "stop_gradient"),
    (Activation(lambda x: np.sinh(x) / np.cosh(x)), "tails", "x = 100 the value is nan in float32"),
    (Activation(lambda x: np.sin(x) / x), "tails", "x = 0 the value is nan"),
    (Activation(np.cbrt), "tails", "x = 0 the slope is inf"),
    (Activation(differs_when_traced), "values", "where NumPy gives"),
    (Activation(lambda x: (x + 1e6) - 1e6), "values", "training in float32"),
    (Activation(lambda x: np.ldexp(x, 0) - x.min(), derivative=np.sign), "call", "alone"),
    (Activation(lambda x: x if type(x) is np.ndarray else -x), "call", "differs from NumPy"),
    (Activation(lambda x: x + unseeded.random()), "call", "run.random"),
    (
        Activation(lambda x: np.ldexp(x, 0) + 1e-12 * unseeded.random(), derivative=np.ones_like),
        "repeatability",
        "run.random",
    ),
    (Activation(untraceable_tanh), "call", "derivative="),
    (Activation(lambda x: np.sum(x)), "call", "units for each row"),
    (Activation(lambda x: np.tahn(x)), "call", "AttributeError at test_checks.py, line"),
    (Loss(lambda o, t: -t * np.log(o)), "tails", "from_logits="),
    (Loss(lambda o, t: (o - t) * still(o - t)), "slope", "finite differences"),
    (Loss(lambda o, t: differs_when_traced(o - t)), "values", "where NumPy gives"),
    (Loss(lambda outputs: outputs), "call", "function(outputs, targets"),
    (Optimizer(lambda weight, gradient, lr: weight + lr * gradient), "descent", "Subtract"),
    (
        Optimizer(lambda weight, gradient, lr: weight - lr * gradient / abs(gradient)),
        "tails",
        "eps",
    ),
    (Optimizer(forgetful), "values", "where NumPy has"),
    (Initializer(lambda layer, random: unseeded.random(layer.shape)), "repeatability", "random"),
    (Initializer(lambda layer, random: np.ones((7, 7))), "call", "shape"),
    (Dataset(lambda: (np.ones(3), np.ones(3))), "call", "hookprop.Data"),
    (Dataset(lambda: hookprop.Data([1, np.nan], [0, 1])), "call", "nan"),
    (Dataset(lambda: hookprop.Data([1, 2], [0, 1], classes=("a", "b"))), "call", "one-hot"),
    (Dataset(lambda: hookprop.Data(unseeded.random(3), [0, 1, 2])), "repeatability", "seed"),
    (Visualizer(lambda figure, result: None), "call", "empty"),
    (Visualizer(scribble), "call", "changes"),
    (hookprop.Scenario(lambda lab: None), "settings", "two arguments"),
    (hookprop.Scenario(lucky, settings=Mistyped), "settings", "declared type"),
    (hookprop.Scenario(lucky), "run", "lab.random"),
    (hookprop.Command(takes_a_grid), "call", "Annotate"),
]


@pytest.mark.parametrize(
    "component, check, words", BROKEN, ids=[f"{c.kind}-{check}" for c, check, _ in BROKEN]
)
def test_a_broken_component_is_caught(component, check, words):
    assert words in faults(component).get(check, "")


@pytest.mark.parametrize(
    "component",
    [
        Activation(np.tanh, derivative=lambda x: 1 - np.tanh(x) ** 2),
        Activation(untraceable_tanh, derivative=lambda x: 1 - np.tanh(x) ** 2),
        "x*tanh(log(1 + exp(x)))",
        Activation(lambda x: x.reshape(len(x), -1, 2).max(axis=-1)),
        Loss(lambda o, t: (o - t) ** 2 @ [1, 2, 3, 4, 5]),
        Loss(lambda o, t: np.mean((o - t) ** 2) / np.var(t, axis=0).sum()),
    ],
)
def test_a_sound_one_is_not_accused(component):
    assert {outcome.status for outcome in testing.check(component).outcomes} == {"passed"}


def test_a_surrogate_slope_may_be_excused():
    spike = Activation(np.sign, derivative=lambda x: 1 / (1 + x * x))
    with pytest.raises(AssertionError, match="surrogate on purpose"):
        testing.assert_passes(spike)
    testing.assert_passes(spike, skip=["slope"])
    testing.assert_passes(Activation(np.sign, derivative=spike.derivative, surrogate=True))


def test_a_trial_that_diverges_is_reported_without_a_warning(recwarn):
    assert not testing.check(Loss(lambda outputs, targets: -targets * np.log(outputs))).passed
    assert not recwarn


def test_a_component_that_declines_is_neither_accused_nor_passed():
    checkup = testing.check("given")
    assert not checkup.faults and not checkup.passed and "needs weights" in str(checkup)


class Counter:
    count = 0

    @hookprop.hookimpl
    def epoch_end(self, metrics):
        self.count += 1
        metrics["count"], metrics["clock"] = self.count, unseeded.random()


def test_a_metric_that_a_resume_would_lose_is_caught():
    assert "other values of count than" in faults(hookprop.Callback(Counter))["resume"]


def jitter(batch):
    batch.x += unseeded.random(batch.x.shape)


def normalise_across_seeds(gradients):
    gradients.weights[0] /= np.linalg.norm(gradients.weights[0])


def poison(run):
    run.weights[0] /= 0


class Counting:
    @hookprop.hookimpl
    def run_start(self):
        self.count = itertools.count(1)

    @hookprop.hookimpl
    def epoch_start(self, run):
        run.lr = 0.1 / next(self.count)


@pytest.mark.parametrize(
    "subject, check",
    [
        (plugin(pre_forward=jitter), "repeatability"),
        (plugin(post_backprop=normalise_across_seeds), "seeds"),
        (Counting(), "resume"),
        (plugin(post_update=poison), "call"),
        (plugin(every=50, epoch_end=lambda metrics: metrics["los"]), "call"),
        (plugin(epoch_end=lambda metric: None), "hooks"),
        (plugin(register_losses=lambda: [np.abs]), "hooks"),
    ],
)
def test_a_broken_hook_fails_one_check_only(subject, check):
    assert list(faults(subject)) == [check]


def test_the_command_gives_a_verdict_and_leaves_no_files(cli, write, tmp_path):
    source = """
        import hookprop, numpy as np, pathlib
        @hookprop.hookimpl
        def register_activations():
            return [hookprop.Activation(np.sin, name="wave", derivative=np.{})]
        @hookprop.hookimpl
        def run_end():
            print("noise")
            pathlib.Path("log.txt").write_text("")
        """
    done = cli("check", write("RIGHT.PY", source.format("cos")), "--json")
    assert done.returncode == 0 and json.loads(done.stdout)["passed"]
    done = cli("check", write("wrong.py", source.format("sin")))
    assert done.returncode == 1 and "FAILED   slope" in done.stdout
    assert cli("check", "wrong.py", "--skip", "slope").returncode == 0
    assert not (tmp_path / "log.txt").exists()


@pytest.mark.parametrize(
    "source, words",
    [
        ("def f(:\n", "SyntaxError"),
        ("\nimport not_installed\n", "ModuleNotFoundError at p.py, line 2"),
        ("raise SystemExit(0)\n", "SystemExit"),
        ("def epoch_end(run): ...\n", "@hookprop.hookimpl"),
    ],
)
def test_a_file_that_does_not_load_is_a_fault(cli, write, source, words):
    done = cli("check", write("p.py", source))
    assert done.returncode == 1 and words in done.stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["absent.py"], "no file absent.py"),
        (["no/where"], "not a .py file"),
        (["./"], "is a folder"),
        (["rleu"], "Did you mean 'relu'"),
        (["relu", "--skip", "slopes"], "Did you mean 'slope'"),
    ],
)
def test_refusals(cli, arguments, message):
    done = cli("check", *arguments)
    assert done.returncode == 2 and message in done.stderr
