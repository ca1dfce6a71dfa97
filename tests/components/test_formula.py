import contextlib

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hookprop
from hookprop import Activation, HookpropError
from hookprop.components.formula import FUNCTIONS
from hookprop.components.tracing import trace_activation
from hookprop.engine.runtime.elementwise import evaluate
from support import assert_same, plugin, problem

X = np.linspace(-3, 3, 24)


def compiled(activation):
    traced = trace_activation(activation)
    return evaluate([traced.value, traced.slope], x=X)


def test_a_formula_trains_like_the_activation_that_it_spells():
    x, y = problem(3, 2)
    named, spelled = (
        hookprop.train(x, y, hidden=[4], activation=each, epochs=2)
        for each in ("mish", "x*tanh(softplus(x))")
    )
    np.testing.assert_allclose(named.weights[0], spelled.weights[0], rtol=1e-5)
    again = hookprop.train(x, y, hidden=[4], activation=spelled.options["activation"], epochs=2)
    assert_same(spelled, again)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("x", X),
        ("x-1", X - 1),
        ("-x", -X),
        (" 2*x^2 + 1\n", 2 * X**2 + 1),
        ("np.exp(-x**2) * math.pi", np.exp(-(X**2)) * np.pi),
        ("x if x > 0 else e**x - 1", np.where(X > 0, X, np.expm1(X))),
        ("(x > 0) - (x < 0)", np.sign(X)),
        ("(x > 0) + (x > 1)", (X > 0) * 1 + (X > 1)),
        ("x * (-1 < x <= 2)", X * ((X > -1) & (X <= 2))),
        ("leaky_relu(x - 1, slope=0.25)", np.maximum(X - 1, (X - 1) / 4)),
        ("x * sigmoid(0)", X / 2),
    ],
)
def test_spellings(text, expected):
    np.testing.assert_allclose(hookprop.activation(text)(X), expected)
    np.testing.assert_allclose(compiled(hookprop.activation(text))[0], expected)


def test_every_allowed_function_can_be_traced():
    for name, (_, count) in FUNCTIONS.items():
        text = f"{name}({', '.join(['x', 'x/2', '1'][:count])})"
        assert not trace_activation(hookprop.activation(text)).value.is_constant(), text


def combine(parts):
    calls = st.builds("{}({})".format, st.sampled_from(list(IN_MPMATH)), parts)
    return calls | st.builds("({} {} {})".format, parts, st.sampled_from("+-*"), parts)


IN_MPMATH = {name: getattr(mpmath, name) for name in ("tanh", "sin", "sigmoid", "erf", "atan")}


@settings(max_examples=20)
@given(st.recursive(st.sampled_from(["x", "0.5"]), combine, max_leaves=6))
def test_values_and_slopes_agree_with_mpmath(formula):
    exact = eval(f"lambda x: x + {formula}", dict(IN_MPMATH))
    with mpmath.workdps(30):
        expected = [[float(mpmath.diff(exact, mpmath.mpf(x), n)) for x in X] for n in (0, 1)]
    both = compiled(hookprop.activation(f"x + {formula}"))
    np.testing.assert_allclose(both, expected, rtol=1e-9, atol=1e-12)


operands = st.sampled_from(["x", "-x", "2.0", "0.5", "-1.5", "abs(x)"])


@given(st.lists(st.tuples(st.sampled_from("+-*/^%"), operands).map("".join), max_size=4))
def test_operators_bind_as_in_python(rest):
    text = "x" + "".join(rest)
    try:
        found = hookprop.activation(text)(X)
    except HookpropError as error:  # As (-1.5)**0.5 is.
        assert "not a finite number" in str(error)
    else:
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(found, eval(text.replace("^", "**"), {"x": X}))


pieces = [*"x()+-*/^%,.<=[]'09e_ ", "tanh(", "relu(", "max(", " if ", " else ", "slope="]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(pieces), max_size=8).map("".join) | st.text(max_size=8))
def test_any_text_gives_an_activation_or_a_message(text):
    with contextlib.suppress(HookpropError):
        assert hookprop.activation(text)(X).shape == X.shape


@pytest.mark.parametrize(
    "text, message",
    [
        ("open('made', 'w') * x", "no function 'open'"),
        ("x.__class__.__name__ * x", "not allowed"),
        ("(lambda: x)()", "not allowed"),
        ("[x for x in x]", "not allowed"),
        ("x * 'a'", "not allowed"),
        ("x * 2j", "not allowed"),
        ("leaky_relu(x, slope=open('made', 'w'))", "Cannot read"),
        ("x*tanh(sofplus(x))", "Did you mean 'softplus'"),
        ("leaky-relu", "Did you mean 'leaky_relu'"),
        ("leaky_relu(0.2)", "must use x"),
        ("z*tanh(z)", "'z' has no value"),
        ("x*tanh", r"tanh\(x\)"),
        ("2x", "each [*]"),
        ("x # 2", "each [*]"),
        ("max(x)", "takes 2"),
        ("exp(x, x)", "takes 1"),
        ("x * 9**9**9**9", "exponent may be"),
        ("pow(x, 1e9)", "exponent may be"),
        ("x * (99**99)**99", "not a finite number"),
        ("x + 1/0", "not a finite number"),
        ("x * " + "9" * 400, "not a finite number"),
        ("-" * 400 + "x", "nested 40 deep"),
        ("(" * 240 + "x" + ")" * 240, "bracket"),
        ("x+" * 10**6 + "x", "500 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_refused(text, message, tmp_path):
    with pytest.raises(HookpropError, match=message):
        hookprop.activation(text)
    assert not list(tmp_path.iterdir())


def test_the_deepest_formula_compiles():
    both = compiled(hookprop.activation("*".join(["x"] * 40)))
    np.testing.assert_allclose(both, [X**40, 40 * X**39])


def test_a_plugins_activation_keeps_its_slope_and_is_never_silently_frozen():
    offered = [
        Activation(np.sign, name="spike", derivative=lambda x: 1 / (1 + x * x)),
        Activation(lambda x, a=2.0: a * x, name="scaled", learn=["a"]),
        Activation(np.cos, name="x-1"),
    ]
    registry = hookprop.Registry([plugin(register_activations=lambda: offered)])
    both = compiled(registry.find(Activation, "3*spike(2*x)"))
    np.testing.assert_allclose(both, [3 * np.sign(X), 6 / (1 + 4 * X * X)])
    with pytest.raises(HookpropError, match=r"scaled\(x, learn=\[\]\)"):
        registry.find(Activation, "1 + scaled(x)")
    assert registry.find(Activation, "1 + scaled(x, learn=[])")(1.0) == 3
    assert registry.find(Activation, "x-1").function is np.cos
