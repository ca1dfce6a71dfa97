"""A traced formula means what NumPy means by it, or is refused by name."""

import itertools
import operator

import numpy as np
import pytest
from scipy import special

from hookprop.components.tracing import for_one_element
from hookprop.engine.graph.expression import Untraceable, variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.engine.trace.array import Traced, as_traced
from hookprop.engine.trace.session import tracing
from hookprop.engine.trace.vocabulary import ON_TRUTHS, SPELLINGS

SIZES = [0, 0.1, 0.4999, 0.5, 1, 2, 2.5, 7, np.inf]
VALUES = np.array([np.nan, *SIZES, *np.negative(SIZES)])


def assert_like_numpy(function, values=VALUES):
    x, y = np.array(list(itertools.product(values, repeat=2))).T
    with np.errstate(all="ignore"):
        expected = np.asarray(function(x, y), float)
    (found,) = evaluate(for_one_element(traced(function, x, y)), x=x, y=y)
    np.testing.assert_allclose(found, expected, rtol=1e-14)


@pytest.mark.parametrize("name", SPELLINGS)
def test_spelled_ufuncs(name):
    ufunc = getattr(np, name, None) or getattr(special, name)
    assert_like_numpy(lambda *operands: ufunc(*operands[: ufunc.nin]))


@pytest.mark.parametrize("ufunc", [special.gammaln, special.digamma])
@pytest.mark.parametrize(("dtype", "error"), [("float64", 2e-14), ("float32", 1e-5)])
def test_gamma_functions(ufunc, dtype, error):
    sizes = np.geomspace(1e-6, 1e30, 100)
    x = np.array([*sizes, *np.arange(-5, 12, 0.25), np.inf, np.nan], dtype)
    (found,) = evaluate(for_one_element(traced(lambda x, y: ufunc(x), x, x)), x=x, y=x)
    np.testing.assert_allclose(found, ufunc(x.astype(float)), error, error)


@pytest.mark.parametrize("name", ON_TRUTHS)
def test_ufuncs_of_truth_values(name):
    ufunc = getattr(np, name)
    assert_like_numpy(lambda x, y: ufunc(*[x > 0, y > 0][: ufunc.nin]) + (x > 1))


FORMULAS = {
    "whole powers": lambda x, y: x**0 + x**1 * y**-3 + y**16,
    "large whole power": lambda x, y: x**17,
    "constant bases": lambda x, y: np.e**x + 1**y + 0**y + (-2) ** y,
    "sigmoid": lambda x, y: y / (np.exp(-x) + 1),
    "softplus": lambda x, y: np.log(1 + np.exp(abs(x))) + np.log1p(np.exp(y)),
    "select": lambda x, y: np.select([x > 1, x > 0], [y, 2], default=x),
    "clip": lambda x, y: np.clip(x, -1, y) + x.clip(min=0) + np.clip(x, None, 2),
    "piecewise": lambda x, y: np.piecewise(x, [x > 0, x > 1], [np.sqrt, 2, lambda u: -u]),
    "one piece": lambda x, y: np.piecewise(x, [x > 0], [np.sqrt]),
    "round": lambda x, y: np.round(x),
    "polyval": lambda x, y: np.polyval([2, -1, 3], np.clip(x, -9, 9)),
    "filled": lambda x, y: np.zeros_like(x) + np.ones_like(x) * np.full_like(y, 2.5),
    "filled truths": lambda x, y: np.ones_like(x > 0) + (y > 0),
    "filled with a cast": lambda x, y: np.full_like(x, 2.5, dtype=int),
    "casts": lambda x, y: np.clip(np.fmax(x, 0), 0, 9).astype(int) + y.copy().astype(bool),
    "truths cast": lambda x, y: (x > 0).astype(float) + (y > 0).astype(float),
    "truths times one": lambda x, y: (x > 0) * 1.0 + (y > 0) * 1,
    "truths plus zero": lambda x, y: ((x > 0) + 0) + (y > 0) ** 1,
    "truth plus True": lambda x, y: (x > 0) + True,
    "chosen truths": lambda x, y: np.where(x > 1, y > 0, y < 1) + (x > 0),
    "chosen truth or number": lambda x, y: np.where(x > 1, y > 0, 0) + (x > 0),
    "round to places": lambda x, y: np.round(x, 2) + np.round(y * 10, -1),
    "where and out": lambda x, y: np.exp(x, out=y.copy(), where=x > 0),
    "in place": lambda x, y: operator.iadd(x * 2, 1),
    "nan_to_num": lambda x, y: np.nan_to_num(x, nan=3, neginf=-9),
    "isclose": lambda x, y: np.isclose(x, y, atol=0.01),
    "numbers as conditions": lambda x, y: np.where(x, y, 3),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(name):
    assert_like_numpy(FORMULAS[name])


def traced(function, *arrays):
    with tracing(1, float):
        given = [Traced(variable(name, np.shape(a))) for name, a in zip("xy", arrays, strict=False)]
        return as_traced(function(*given)).array


ROW_FORMULAS = {
    "softmax": lambda x: np.exp(x - x.max()) / np.exp(x - np.amax(x)).sum(axis=-1, keepdims=True),
    "mean and min": lambda x: x.mean() + np.min(x) * np.amin(-x),
    "any and all": lambda x: 2 * np.any(x > 1) + np.all(x > 1) + 4 * np.all(x),
    "extremes of truths": lambda x: (x > 1).max() + (x > -9).min(),
    "count": lambda x: np.sum(x > 0),
    "sum of x**0": lambda x: np.sum(x**0),
    "sum of ones": lambda x: np.sum(np.ones_like(x) * x.max()),
    "sum of equal branches": lambda x: np.sum(np.where(x > 0, 2, 2)),
    "sort": np.sort,
    "running sum": np.add.accumulate,
    "constants": lambda x: x.reshape(-1) * np.arange(3),
    "mask": lambda x: x[x > 0].sum(axis=0),
    "sum of a sum": lambda x: np.sum(np.sum(x)) + np.mean(x.max()),
}


@pytest.mark.parametrize("name", ROW_FORMULAS)
def test_reductions(name):
    function, row = ROW_FORMULAS[name], np.array([0.5, -2.0, 3.0])
    np.testing.assert_allclose(
        interpret([traced(function, row)], {"x": row})[0], function(row), rtol=1e-14
    )


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (special.gamma, "`gamma`"),
        (np.fft.fft, "`fft`"),
        (np.subtract.accumulate, "`subtract` along an axis"),
        (lambda x: x.view(int), "`.view`"),
        (lambda x: x.sum(initial=1), "`sum` with these arguments"),
        (lambda x: x.astype(int) & 1, "`bitwise_and`"),
        (lambda x: ~x.astype(int), "`invert`"),
        (lambda x: x.astype(np.float16), "float16"),
        (lambda x: x * 1j, "not a real number"),
        (lambda x: x[x > 0] + x[x < 0], "picked by a mask together"),
        (lambda x: x[x > 0][0], "`indexing` on elements picked by a mask"),
    ],
)
def test_a_refusal_names_the_operation(function, message):
    with pytest.raises(Untraceable, match=message):
        traced(function, np.zeros(3))
