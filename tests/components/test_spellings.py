"""Components as authors really write them: each trains rightly, or gets the way out."""

import dataclasses
import functools

import attrs
import numpy as np
import pytest
import scipy.special

import hookprop
from hookprop import HookpropError
from support import assert_same, problem

X, Y = problem(3, 2, rows=8)


def train(**options):
    return hookprop.train(X, Y, **{"hidden": [4], "epochs": 3} | options)


def leaky(x, *, slope):
    """A ReLU that leaks."""
    return np.where(x > 0, x, slope * x)


@dataclasses.dataclass
class Leaky:
    slope: float = 0.01

    def __call__(self, x):
        return leaky(x, slope=self.slope)


def test_a_partial_and_an_instance_train_like_the_function():
    partial = functools.partial(leaky, slope=0.01)
    for each in (partial, Leaky()):
        assert_same(train(activation=each), train(activation="leaky_relu"))
    record = hookprop.Activation(partial)
    assert (record.name, record.summary) == ("leaky", "A ReLU that leaks.")


def test_an_optimizers_own_defaults_never_hide_the_runs_rate_and_step():
    def with_defaults(weight, gradient, lr=0.25, step=1):
        return [weight - lr / step * gradient]

    def without(weight, gradient, lr, step):
        return weight - lr / step * gradient

    assert_same(train(optimizer=with_defaults, lr=0.5), train(optimizer=without, lr=0.5))
    assert_same(train(optimizer=with_defaults), train(optimizer=without, lr=0.25))


def in_place(x):
    x *= 2
    return x


def transformed(x):
    return np.fft.fft(x).real


def test_a_refusal_names_the_authors_line():
    line = transformed.__code__.co_firstlineno + 1
    with pytest.raises(
        HookpropError, match=f"test_spellings.py, line {line}, .*`fft`.*derivative="
    ):
        train(activation=transformed)


def assert_close(a, b):
    np.testing.assert_allclose(a.history["loss"], b.history["loss"], rtol=1e-5)
    np.testing.assert_allclose(a.weights[0], b.weights[0], atol=1e-5)


@pytest.mark.parametrize(
    "option, written, plainly",
    [
        ("activation", in_place, "2 * x"),
        ("activation", lambda x: np.interp(x, [0, 1], [0, 1]), "clip(x, 0, 1)"),
        ("activation", lambda x: np.maximum(np.zeros(x.shape), x), "relu"),
        ("activation", lambda x: np.asarray(x) * (x > 0).astype(x.dtype), "relu"),
        ("activation", lambda x: max(x, 0), "relu"),
        ("loss", lambda o, t: np.linalg.norm(o - t) ** 2 / t.size, "mse"),
        ("loss", lambda o, t: (o - t).ravel() @ (o - t).ravel() / len(t) / 2, "mse"),
        ("loss", lambda o, t: np.array([1, 1.0]) * (o - t) ** 2, "mse"),
        ("loss", lambda o, t: scipy.special.logsumexp(o, 1) - np.sum(o * t, 1), "cross_entropy"),
    ],
)
def test_a_spelling_trains_like_the_plain_formula(option, written, plainly):
    assert_close(train(**{option: written}), train(**{option: plainly}))


def test_an_optimizer_may_work_in_place():
    def momentum(weight, gradient, lr, velocity):
        velocity *= 0.9
        velocity += gradient
        weight -= lr * velocity
        return weight, velocity

    assert_close(train(optimizer=momentum), train(optimizer="sgd(momentum=0.9)", lr=0.01))


def sized(size):
    return size


@pytest.mark.parametrize(
    "option, value, message",
    [
        ("activation", leaky, "'slope'.*a default for each"),
        ("activation", Leaky, "Pass an instance"),
        (
            "activation",
            hookprop.Activation(np.sort, derivative=np.sign, surrogate=True),
            "mixes units",
        ),
        ("loss", lambda o, t: np.array([1, 2, 3]) * (o - t), r"\(3,\) and \(8, 2\)"),
        ("loss", lambda o, t: (o - t) @ (o - t), r"\(8, 2\) and \(8, 2\)"),
        (
            "optimizer",
            lambda weight, gradient, lr: weight - lr * gradient / gradient.std(),
            "post_b",
        ),
        ("optimizer", lambda weight, gradient, lr: weight - lr * gradient * weight.ndim, "shape"),
        ("loss", lambda p, q: p * np.log(q), "Call them outputs and targets"),
        ("optimizer", lambda w, g, lr: w - lr * g, "lacks weight, gradient"),
        ("optimizer", lambda weight, gradient, eta=0.1: weight - gradient, "lacks lr"),
        ("optimizer", lambda weight, gradient, lr, t: weight - lr / t, "is called step"),
        ("optimizer", "adam(lr=0.1)", "--set lr="),
        ("initializer", lambda shape: np.zeros(shape), r"function\(layer, random"),
        ("plugins", [hookprop.Callback(sized)], "'size'.*a default for each"),
    ],
)
def test_the_way_out_is_named(option, value, message):
    with pytest.raises(HookpropError, match=message):
        train(**{option: value})


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda: hookprop.Activation(np.sin, learn=True), "names of parameters"),
        (lambda: hookprop.Loss(np.subtract, from_logits=True), "names the output activation"),
        (lambda: hookprop.Callback(object(), name="mine"), "a function or a class"),
        (lambda: hookprop.Callback(sized).using(size=1), "with a default"),
        (lambda: hookprop.Scenario(sized, settings=Leaky), "@attrs.frozen"),
    ],
)
def test_a_wrong_record_is_refused_when_it_is_made(mistake, message):
    with pytest.raises(HookpropError, match=message):
        mistake()


@pytest.mark.parametrize("declared", [None, list[int], tuple])
def test_a_setting_whose_text_would_be_misread_is_refused(declared):
    settings = attrs.make_class("Settings", {"sizes": attrs.field(default=1, type=declared)})
    with pytest.raises(HookpropError, match="type of its setting sizes"):
        hookprop.run(hookprop.Scenario(lambda lab, settings: None, settings=settings), sizes="34")
