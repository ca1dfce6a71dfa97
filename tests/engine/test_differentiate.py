"""Compiled slopes against mpmath's numerical ones."""

import operator

import mpmath as mp
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import special

from hookprop import Activation, stop_gradient
from hookprop.components.tracing import trace_activation
from hookprop.engine.graph.differentiate import FLAT, derivative
from hookprop.engine.graph.expression import variable
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.engine.trace.vocabulary import OPERATIONS

X = variable("x")
both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])

# Each NumPy function and its exact twin.
EVERYWHERE = {
    np.negative: operator.neg, np.absolute: abs, np.exp: mp.exp, np.expm1: mp.expm1,
    special.expit: mp.sigmoid, special.erf: mp.erf, special.erfc: mp.erfc, special.ndtr: mp.ncdf,
    np.sin: mp.sin, np.cos: mp.cos, np.sinc: mp.sincpi, np.arctan: mp.atan,
    np.sinh: mp.sinh, np.cosh: mp.cosh, np.tanh: mp.tanh, np.arcsinh: mp.asinh,
}  # fmt: skip
BETWEEN_ZERO_AND_ONE = {
    np.sqrt: mp.sqrt, np.cbrt: mp.cbrt, np.log: mp.log, np.log1p: mp.log1p, np.log10: mp.log10,
    np.log2: lambda x: mp.log(x, 2), np.tan: mp.tan, np.arcsin: mp.asin, np.arccos: mp.acos,
    np.arctanh: mp.atanh, special.logit: lambda x: mp.log(x / (1 - x)),
}  # fmt: skip
UNARY = {**EVERYWHERE, **BETWEEN_ZERO_AND_ONE, np.arccosh: mp.acosh}
ANY_PAIR = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul,
    np.maximum: max, np.minimum: min, np.hypot: mp.hypot,
    np.logaddexp: lambda a, b: mp.log(mp.exp(a) + mp.exp(b)),
}  # fmt: skip
BINARY = {
    **ANY_PAIR, np.divide: operator.truediv, np.power: mp.power, np.arctan2: mp.atan2,
    np.copysign: lambda a, b: abs(a) * mp.sign(b), np.remainder: operator.mod,
    special.xlogy: lambda a, b: a * mp.log(b),
}  # fmt: skip


def mish(x):
    return x * np.tanh(np.logaddexp(0, x))


def exact_mish(x):
    return x * mp.tanh(mp.log1p(mp.exp(x)))


def compiled(function, x, orders, dtype=np.float64):
    """The value and the first `orders` derivatives."""
    formulas = [trace_activation(Activation(function)).value]
    for _ in range(orders):
        formulas.append(derivative(formulas[-1], X))
    return np.array(evaluate(formulas, x=np.array(x, dtype)))


def exact(function, x, orders, digits=30):
    with mp.workdps(digits):
        return np.array([list(mp.diffs(function, float(at), orders)) for at in x], float).T


def name_of(function):
    return function.__name__


def test_every_sloped_operation_is_checked():
    assert set(map(name_of, [*UNARY, *BINARY])) >= OPERATIONS - FLAT


@pytest.mark.parametrize("function", UNARY, ids=name_of)
def test_first_and_second_derivatives(function):
    x = [0.01, 0.2, 0.6, 0.95]
    if function in EVERYWHERE:
        x += [-4.3, -0.7, 2.6]
    if function is np.arccosh:
        x = [1.01, 2, 50]
    expected = exact(UNARY[function], x, 2)
    np.testing.assert_allclose(compiled(function, x, 2), expected, rtol=1e-13, atol=1e-20)


@pytest.mark.parametrize("function", BINARY, ids=name_of)
def test_derivatives_along_both_operands(function):
    x = [0.3, 0.9, 1.7, 2.6]
    results = compiled(lambda x: function(x * x, 3 - x), x, 2)
    expected = exact(lambda x: BINARY[function](x * x, 3 - x), x, 2)
    np.testing.assert_allclose(results, expected, rtol=1e-13, atol=1e-20)


def test_mish_has_the_derivatives_of_its_definition():
    x = [-30, -3, -0.4, 0, 0.8, 5, 15]
    np.testing.assert_allclose(compiled(mish, x, 2), exact(exact_mish, x, 2), rtol=1e-13)


@both_dtypes
@pytest.mark.parametrize("function", [special.expit, np.tanh, special.ndtr, special.erf])
def test_slopes_keep_their_relative_accuracy_in_the_tails(function, dtype):
    x = np.linspace(-9, 9, 37)
    slopes, expected = compiled(function, x, 1, dtype)[1], exact(UNARY[function], x, 1, 60)[1]
    np.testing.assert_allclose(slopes, expected, rtol=4 * np.finfo(dtype).eps)


@both_dtypes
@pytest.mark.parametrize(
    ("function", "x", "value", "slope"),
    [
        (lambda x: np.where(x > 0, x, np.expm1(x)), 1000, 1000, 1),
        (lambda x: np.maximum(x, 0), 0, 0, 0),
        (lambda x: np.maximum(0, x), 0, 0, 0),
        (lambda x: np.clip(x, 0, 6), 0, 0, 0),
        (lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))), 0, np.log(2), 0.5),
        (lambda x: np.log(1 + np.exp(x)), 100, 100, 1),
        (lambda x: 1 / (1 + np.exp(-x)), -1000, 0, 0),
        (np.tanh, 200, 1, 0),
        (lambda x: x * special.ndtr(x), -6, -5.9195259e-9, -3.5468709e-8),
        (lambda x: x / 2 * (1 + special.erf(x / np.sqrt(2))), -6, -5.9195259e-9, -3.5468709e-8),
        (lambda x: np.logaddexp(0, x) - x * 1, -50, 50, -1),
        (mish, np.inf, np.inf, 1),
        (lambda x: x * special.ndtr(x), np.inf, np.inf, 1),
        (lambda x: np.sqrt(np.maximum(x, 0)), -1, 0, 0),
        (lambda x: np.tanh(np.exp(x)), 1000, 1, 0),
        (lambda x: abs(x) ** 1.5, 0, 0, 0),
        (lambda x: x**0, 0, 1, 0),
        (lambda x: x * stop_gradient(x), 3, 9, 3),
        (lambda x: np.floor(x) + np.rint(x) + (x > 0), 1.7, 4, 0),
    ],
)
def test_kinks_and_overflows(function, x, value, slope, dtype):
    results = compiled(function, [x], 1, dtype).ravel()
    np.testing.assert_allclose(results, [value, slope], rtol=1e-5, atol=1e-100)


def test_relu_passes_nan_on():
    assert np.isnan(compiled(lambda x: np.maximum(x, 0), [np.nan], 0)).all()


def run(tree, x, twins=None):
    if not isinstance(tree, tuple):
        return x * tree + 0.25
    function, *operands = tree
    return (twins[function] if twins else function)(*(run(each, x, twins) for each in operands))


GENTLE = [function for function in EVERYWHERE if function not in (np.sinh, np.cosh, np.expm1)]
trees = st.recursive(
    st.sampled_from([1.0, -0.5, 0.3, 1.5]),
    lambda inner: (
        st.tuples(st.sampled_from(GENTLE), inner)
        | st.tuples(st.sampled_from(list(ANY_PAIR)), inner, inner)
    ),
    max_leaves=5,
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(trees)
def test_random_formulas(tree):
    x = np.array([-1.37, -0.21, 0.43, 1.19])
    with np.errstate(all="ignore"):
        expected = run(tree, x)
    assume((abs(expected) < 100).all())
    value, slope = compiled(lambda x: run(tree, x), x, 1)
    np.testing.assert_allclose(value, expected, rtol=1e-11, atol=1e-12)
    expected = exact(lambda x: run(tree, x, {**EVERYWHERE, **ANY_PAIR}), x, 1)[1]
    np.testing.assert_allclose(slope, expected, rtol=1e-10, atol=1e-11)
