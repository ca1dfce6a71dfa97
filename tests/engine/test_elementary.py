"""Compiled elementary functions against mpmath (accuracy) and NumPy (special values)."""

import itertools

import mpmath as mp
import numpy as np
import pytest
from scipy import special

from hookprop.engine.codegen.elementary import EXPANSIONS
from hookprop.engine.codegen.emit import lower
from hookprop.engine.codegen.llvm import PRIMITIVES
from hookprop.engine.graph.differentiate import derivative
from hookprop.engine.graph.expression import variable, walk
from hookprop.engine.runtime.elementwise import evaluate
from hookprop.engine.trace.vocabulary import OPERATIONS

X, Y = variable("x"), variable("y")
both_dtypes = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def softplus(x):
    return mp.log1p(mp.exp(x))


# name: the function, its exact twin, and the most units in the last place that it may be off.
UNARY = {
    "exp": (np.exp, mp.exp, 1.5),
    "exp2": (np.exp2, lambda x: 2**x, 2),
    "expm1": (np.expm1, mp.expm1, 2),
    "expit": (special.expit, mp.sigmoid, 3),
    "log": (np.log, mp.log, 2),
    "log1p": (np.log1p, mp.log1p, 2),
    "log2": (np.log2, lambda x: mp.log(x, 2), 1),
    "log10": (np.log10, mp.log10, 1),
    "softplus": (lambda x: np.logaddexp(0, x), softplus, 3),
    "tanh_softplus": (lambda x: np.tanh(np.logaddexp(0, x)), lambda x: mp.tanh(softplus(x)), 5),
    "cbrt": (np.cbrt, lambda x: mp.sign(x) * mp.cbrt(abs(x)), 1),
    "sin": (np.sin, mp.sin, 2),
    "cos": (np.cos, mp.cos, 2),
    "tan": (np.tan, mp.tan, 4),
    "sinc": (np.sinc, mp.sincpi, 4),
    "arcsin": (np.arcsin, mp.asin, 3),
    "arccos": (np.arccos, mp.acos, 3),
    "arctan": (np.arctan, mp.atan, 3),
    "sinh": (np.sinh, mp.sinh, 2),
    "cosh": (np.cosh, mp.cosh, 2),
    "tanh": (np.tanh, mp.tanh, 3),
    "arcsinh": (np.arcsinh, mp.asinh, 3),
    "arccosh": (np.arccosh, mp.acosh, 3),
    "arctanh": (np.arctanh, mp.atanh, 3),
    "erf": (special.erf, mp.erf, 2),
    "erfc": (special.erfc, mp.erfc, 7),
    "ndtr": (special.ndtr, mp.ncdf, 7),
}
BINARY = {
    "power": (np.power, mp.power, 2),
    "hypot": (np.hypot, mp.hypot, 1.5),
    "arctan2": (np.arctan2, mp.atan2, 3),
    "maximum": (np.maximum, max, 0),
    "minimum": (np.minimum, min, 0),
}
PERIODIC = {"sin", "cos", "tan", "sinc"}
FLAT_BEYOND_1000 = {mp.erf, mp.erfc, mp.ncdf}  # mpmath refuses their largest arguments.
LARGEST_ANGLE = {np.float32: 1e6, np.float64: 1e14}


def samples(dtype, seed, count=50):
    """Everyday sizes, every size, and the neighbourhoods of 1 and of overflow."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    edge = np.log(float(info.max))
    sizes = [
        *(random.uniform(0, high, count) for high in (1, 3, np.sqrt(2 * edge), edge)),
        2 ** random.uniform(info.minexp, info.maxexp, count),
        2 ** random.uniform(-info.nmant, info.nmant, count),
        1 + random.choice([-1, 1], count) * 2 ** random.uniform(-info.nmant, 0, count),
        edge + random.uniform(-3, 1, count),
    ]
    sizes = random.permutation(np.concatenate(sizes))
    return (sizes * random.choice([-1, 1], sizes.size)).astype(dtype)


def worst_ulps(results, function, exact, *inputs):
    """Over the inputs whose result is an ordinary number. NumPy is the judge of the others."""
    info = np.finfo(results.dtype)
    with np.errstate(all="ignore"):
        expected = function(*(values.astype(float) for values in inputs)).astype(results.dtype)
    tiny = 2 * info.smallest_normal
    ordinary = np.isfinite(expected) & (abs(expected) > tiny)
    np.testing.assert_allclose(results[~ordinary], expected[~ordinary], rtol=0, atol=tiny)
    assert np.isfinite(results[ordinary]).all()
    assert ordinary.sum() > 50
    errors = []
    with mp.workprec(120):
        for i in np.flatnonzero(ordinary):
            arguments = [mp.mpf(float(values[i])) for values in inputs]
            if exact in FLAT_BEYOND_1000:
                arguments = [min(max(arguments[0], -1000), 1000)]
            truth = exact(*arguments)
            errors.append(abs(float(results[i]) - truth) / float(np.spacing(abs(expected[i]))))
    return float(max(errors))


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.smallest_normal, 0.5, 1, 2, 3, info.max, np.inf]
    return np.array([np.nan, *sizes, *np.negative(sizes)], dtype)


def assert_like_numpy(results, function, *inputs):
    info = np.finfo(results.dtype)
    with np.errstate(all="ignore"):
        expected = function(*(values.astype(float) for values in inputs)).astype(results.dtype)
    np.testing.assert_allclose(results, expected, 8 * info.eps, 2 * info.smallest_normal)
    return expected


def test_every_operation_can_be_compiled():
    assert EXPANSIONS.keys() >= OPERATIONS - PRIMITIVES


@both_dtypes
@pytest.mark.parametrize("name", UNARY)
def test_accuracy(name, dtype):
    function, exact, bound = UNARY[name]
    x = samples(dtype, seed=0)
    if name in PERIODIC:
        x = x[abs(x) < LARGEST_ANGLE[dtype]]
    if name == "sinc":
        x = x[x != np.rint(x)]  # NumPy misses its zeros.
    assert worst_ulps(*evaluate([function(X)], x=x), function, exact, x) <= bound


@both_dtypes
@pytest.mark.parametrize("name", BINARY)
def test_accuracy_with_two_operands(name, dtype):
    function, exact, bound = BINARY[name]
    x, y = samples(dtype, seed=1), samples(dtype, seed=2)
    assert worst_ulps(*evaluate([function(X, Y)], x=x, y=y), function, exact, x, y) <= bound


@both_dtypes
def test_power_is_accurate_up_to_overflow_and_for_negative_bases(dtype):
    random, edge = np.random.default_rng(3), np.log(float(np.finfo(dtype).max))
    x = random.uniform(-2, 2, 600).astype(dtype)
    y = (random.uniform(-edge, edge, x.size) / np.log(abs(x))).astype(dtype)
    y = np.where(x < 0, np.rint(y), y)
    assert worst_ulps(*evaluate([X**Y], x=x, y=y), np.power, mp.power, x, y) <= 2


@both_dtypes
@pytest.mark.parametrize("name", UNARY)
def test_special_values(name, dtype):
    function, x = UNARY[name][0], special_values(dtype)
    if name in PERIODIC:
        x = x[abs(x) != np.finfo(dtype).max]
    if name == "sinc":
        x = x[~np.isin(abs(x), [1, 2, 3])]
    (results,) = evaluate([function(X)], x=x)
    expected = assert_like_numpy(results, function, x)
    at_zero = (x == 0) & (expected == 0)
    assert (np.signbit(results) == np.signbit(expected))[at_zero].all()


@both_dtypes
@pytest.mark.parametrize("function", [np.logaddexp, *(entry[0] for entry in BINARY.values())])
def test_special_pairs(function, dtype):
    x, y = np.array(list(itertools.product(special_values(dtype), repeat=2))).T
    assert_like_numpy(*evaluate([function(X, Y)], x=x, y=y), function, x, y)


@both_dtypes
def test_constant_operands_give_what_variable_ones_do(dtype):
    x = np.concatenate([special_values(dtype), samples(dtype, seed=4, count=5)])
    for function, c in itertools.product((np.maximum, np.minimum, np.logaddexp), (0, 6, np.nan)):
        results = evaluate([function(X, c), function(c, X)], x=x)
        (expected,) = evaluate([function(X, Y)], x=x, y=np.full_like(x, c))
        np.testing.assert_array_equal(results, [expected, expected])
    fixed_exponent, fixed_base = evaluate([X**2.3, 1.1**X], x=x)
    assert_like_numpy(fixed_exponent, lambda x: x ** float(dtype(2.3)), x)
    assert_like_numpy(fixed_base, lambda x: float(dtype(1.1)) ** x, x)


@both_dtypes
def test_sine_and_cosine_stay_bounded_beyond_their_range(dtype):
    x = np.geomspace(LARGEST_ANGLE[dtype], float(np.finfo(dtype).max) / 2, 2000).astype(dtype)
    for function in (np.sin, np.cos):
        assert (abs(evaluate([function(X)], x=x)[0]) <= 1).all()


@both_dtypes
def test_hypot_is_accurate_at_every_scale(dtype):
    info = np.finfo(dtype)
    x = (2 ** np.arange(info.minexp + 1, info.maxexp - 1, 0.37)).astype(dtype)
    y = x * dtype(0.9)
    assert worst_ulps(*evaluate([np.hypot(X, Y)], x=x, y=y), np.hypot, mp.hypot, x, y) <= 1.5


@both_dtypes
def test_whole_logarithms_and_powers_are_exact(dtype):
    n = np.arange(-100, 100).astype(dtype)
    np.testing.assert_array_equal(evaluate([np.log2(X)], x=2**n)[0], n)
    np.testing.assert_array_equal(evaluate([np.exp2(X)], x=n)[0], 2**n)
    tens = np.array([10**n for n in range(11)], dtype)
    np.testing.assert_array_equal(evaluate([np.log10(X)], x=tens)[0], range(11))


@pytest.mark.parametrize(
    "formula",
    [
        1 / (1 + np.exp(-X)),
        np.tanh(X),
        X * special.ndtr(X),
        0.5 * X * (1 + special.erf(X / np.sqrt(2))),
        X * np.tanh(np.log1p(np.exp(X))),
        np.logaddexp(0, X) - X * Y,
        np.logaddexp(X, Y),
        np.where(X > 0, X, np.expm1(X)),
    ],
    ids=["sigmoid", "tanh", "gelu", "gelu_erf", "mish", "cross_entropy", "logaddexp", "elu"],
)
def test_value_and_slope_share_one_exponential_and_one_division(formula):
    both = [lower(each, np.dtype(np.float32)) for each in (formula, derivative(formula, X))]
    nodes = list(walk(*both))
    assert sum(node.op == "shift_into_exponent" for node in nodes) == 1
    assert sum(node.op == "divide" and not node.args[1].is_constant() for node in nodes) <= 1
