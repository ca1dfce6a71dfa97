"""A traced formula means what NumPy means by it, or is refused by name."""

import itertools
import math
import operator

import numpy as np
import pytest
from scipy import special

from hookprop.engine.graph.expression import Untraceable, constant, rewrite, variable
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.engine.trace.vocabulary import ON_TRUTHS, SPELLINGS

X, Y = variable("x"), variable("y")
SIZES = [0, 0.1, 0.4999, 0.5, 1, 2, 2.5, 7, np.inf]
VALUES = np.array([np.nan, *SIZES, *np.negative(SIZES)])


def assert_like_numpy(function, values=VALUES):
    x, y = np.array(list(itertools.product(values, repeat=2))).T
    with np.errstate(all="ignore"):
        expected = np.asarray(function(x, y), float)
    np.testing.assert_allclose(evaluate([function(X, Y)], x=x, y=y)[0], expected, rtol=1e-14)


@pytest.mark.parametrize("name", SPELLINGS)
def test_spelled_ufuncs(name):
    ufunc = getattr(np, name, None) or getattr(special, name)
    assert_like_numpy(lambda *operands: ufunc(*operands[: ufunc.nin]))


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
    "numbers as conditions": lambda x, y: np.where(x, y, 3),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_formulas(name):
    assert_like_numpy(FORMULAS[name])


def on_row(formula, row):
    """Evaluate with NumPy doing each reduction, innermost first."""

    def values(node):
        return evaluate([node], x=row, width=np.full_like(row, row.size))[0]

    def reduced(node):
        is_reduction = node.op in ("sum", "max")
        return constant(getattr(np, node.op)(values(node.args[0]))) if is_reduction else node

    return values(rewrite(formula, reduced))


ROW_FORMULAS = {
    "softmax": lambda x: np.exp(x - x.max()) / np.exp(x - np.amax(x)).sum(axis=-1, keepdims=True),
    "mean and min": lambda x: x.mean() + np.min(x) * np.amin(-x),
    "any and all": lambda x: 2 * np.any(x > 1) + np.all(x > 1) + 4 * np.all(x),
    "extremes of truths": lambda x: (x > 1).max() + (x > -9).min(),
    "count": lambda x: np.sum(x > 0),
    "sum of x**0": lambda x: np.sum(x**0),
    "sum of ones": lambda x: np.sum(np.ones_like(x) * x.max()),
    "sum of equal branches": lambda x: np.sum(np.where(x > 0, 2, 2)),
    "sum of a sum": lambda x: np.sum(np.sum(x)) + np.mean(x.max()),
}


@pytest.mark.parametrize("name", ROW_FORMULAS)
def test_reductions(name):
    function, row = ROW_FORMULAS[name], np.array([0.5, -2.0, 3.0])
    np.testing.assert_allclose(on_row(function(X), row), function(row), rtol=1e-14)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (special.gamma, "`gamma`"),
        (np.sort, "`sort`"),
        (np.add.accumulate, "`add.accumulate`"),
        (lambda x: x.reshape(-1), "`.reshape`"),
        (lambda x: np.round(x, 2), "`round` with these arguments"),
        (lambda x: np.exp(x, where=x > 0), "`exp` with where="),
        (lambda x: operator.iadd(x * 2, 1), "`add` in place"),
        (lambda x: np.maximum(x, 0, out=x), "`maximum` in place"),
        (lambda x: x.astype(int) & 1, "`bitwise_and`"),
        (lambda x: ~x.astype(int), "`invert`"),
        (lambda x: x.sum(axis=0), "sum over axis 0"),
        (lambda x: max(x, 0), "np.where"),
        (lambda x: x[x > 0], "indexing"),
        (lambda x: x * np.arange(3), "an array of 3 numbers"),
        (lambda x: x * 1j, "not a real number"),
        (math.exp, "`math` module"),
        (np.asarray, "np.asarray"),
    ],
)
def test_a_refusal_names_the_operation(function, message):
    with pytest.raises(Untraceable, match=message):
        function(X)
