"""Values and slopes, in NumPy and compiled, against PyTorch."""

import numpy as np
import pytest

import hookprop
from hookprop.components.tracing import trace_activation
from hookprop.engine.runtime.elementwise import evaluate
from hookprop_plugins.activations import register_activations
from pytorch import F, torch


def rational(x, a0=0.0218, a1=0.5, a2=1.5957, a3=1.1915, b1=0.0, b2=2.383):
    return (a0 + a1 * x + a2 * x**2 + a3 * x**3) / (1 + abs(b1 * x + b2 * x**2))


SAME_NAME = """relu relu6 leaky_relu elu celu selu gelu silu mish softplus logsigmoid sigmoid tanh
    softsign hardtanh hardsigmoid hardswish hardshrink softshrink tanhshrink"""
REFERENCES = {name: getattr(F, name) for name in SAME_NAME.split()} | {
    "identity": lambda x: x * 1,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "prelu": lambda x: torch.nn.PReLU(dtype=x.dtype)(x),
    "threshold": lambda x: F.threshold(x, 1, 0),
    "step": lambda x: (x >= 0) + 0 * x,
    "gaussian": lambda x: torch.exp(-(x**2)),
    "sine": torch.sin,
    "snake": lambda x, a=1.0: x + torch.sin(a * x) ** 2 / a,
    "squared_relu": lambda x: F.relu(x) ** 2,
    "swish": lambda x, beta=1.0: x * torch.sigmoid(beta * x),
    "rational": rational,
    "leaky_relu(slope=0.2)": lambda x: F.leaky_relu(x, 0.2),
    "elu(alpha=2)": lambda x: F.elu(x, 2),
    "celu(alpha=2)": lambda x: F.celu(x, 2),
    "softplus(beta=3)": lambda x: F.softplus(x, 3),
    "hardtanh(low=-3, high=0.5)": lambda x: F.hardtanh(x, -3, 0.5),
    "threshold(at=0.5, value=20)": lambda x: F.threshold(x, 0.5, 20),
    "softshrink(width=1)": lambda x: F.softshrink(x, 1),
}
KINKS = [0, 0.5, -0.5, 1, -1, 3, -3, 6]
X = np.concatenate([np.linspace(-9, 9, 200), KINKS, [-40, 40]])


def compiled(choice, x):
    f = trace_activation(hookprop.activation(choice))
    learned = {each.variable: np.full_like(x, each.initial) for each in f.learned}
    return evaluate([f.value, f.slope], x=x, **learned)


def test_every_built_in_has_a_reference():
    assert {each.name for each in register_activations()} - set(REFERENCES) == {"softmax"}


@pytest.mark.parametrize("choice", REFERENCES)
def test_values_and_slopes_even_at_kinks(pytorch, choice):
    def in_pytorch():
        x = torch.tensor(X, requires_grad=True)
        y = REFERENCES[choice](x)
        y.sum().backward()
        return y, y, x.grad

    ours = [hookprop.activation(choice)(X), *compiled(choice, X)]
    # PyTorch cuts softplus off at 20, and holds the 1/6 of hardsigmoid in single precision.
    pytorch.assert_agrees(ours, in_pytorch, rtol=1e-7, atol=1e-12)


@pytest.mark.parametrize("name", [name for name in REFERENCES if "(" not in name])
def test_tails_are_finite_and_nan_passes(name):
    huge = 1e18 if name == "squared_relu" else 1e37
    x = np.float32([np.nan, -huge, -1e13, -1000, -100, 100, 1000, 1e13, huge])
    value, slope = compiled(name, x)
    for values in (value, hookprop.activation(name)(x)):
        assert np.isnan(values[0]) and np.isfinite(values[1:]).all()
    assert np.isfinite(slope[1:]).all()


@pytest.mark.parametrize(
    "name, x, value, slope",
    [
        ("elu", 1000, 1000, 1),
        ("relu", 0, 0, 0),
        ("relu6", 0, 0, 0),
        ("softplus", 0, np.log(2), 0.5),
        ("softplus", 100, 100, 1),
        ("tanh", 200, 1, 0),
        ("gelu", -6, -5.9195e-9, -3.5469e-8),
        ("step", 0, 1, 0),
        ("selu", -100, -1.6732632423543773 * 1.0507009873554805, 0),
    ],
)
def test_where_other_libraries_have_slipped(name, x, value, slope):
    found = np.ravel(compiled(name, np.float32([x])))
    np.testing.assert_allclose(found, [value, slope], rtol=2e-5, atol=1e-30)


@pytest.mark.parametrize("name", ["prelu", "swish", "snake", "rational"])
def test_learned_parameters_get_pytorchs_gradient(pytorch, name):
    start = hookprop.activation(name).parameters

    def in_pytorch():
        theirs = {k: torch.tensor([v], dtype=float, requires_grad=True) for k, v in start.items()}
        reference = (lambda x, slope: F.prelu(x, slope)) if name == "prelu" else REFERENCES[name]
        (reference(torch.tensor(X), **theirs) ** 2).mean().backward()
        return [value.grad for value in theirs.values()]

    result = hookprop.train(
        X, 0 * X, hidden=[], output=name, loss="mse", initializer="constant(value=1)",
        optimizer="sgd", lr=1, batch_size=None, epochs=1, dtype="float64",
    )  # fmt: skip
    assert set(result.learned[0]) == set(start)
    steps = [value - result.learned[0][key][0] for key, value in start.items()]
    pytorch.assert_agrees(steps, in_pytorch, rtol=1e-9)


def test_rational_starts_close_to_relu():
    x = np.linspace(-1, 1, 1001)
    assert abs(hookprop.activation("rational")(x) - np.maximum(x, 0)).max() < 0.022


def test_a_users_snake_replaces_ours():
    own = hookprop.Activation(np.cos, name="snake")

    @hookprop.hookimpl
    def register_activations():
        return [own]

    registry = hookprop.Registry([register_activations])
    assert registry.find(hookprop.Activation, "snake").function is np.cos


@pytest.mark.parametrize(
    "choice",
    ["celu(alpha=0)", "softplus(beta=0)", "hardtanh(low=2)", "leaky_relu(slope=none)",
     "snake(a=0)", "softshrink(width=-1)", "elu(alpha=inf)"],
)  # fmt: skip
def test_bad_parameters_are_refused(choice):
    with pytest.raises(hookprop.HookpropError, match="must be a finite number"):
        hookprop.train([0], [0], activation=choice)
