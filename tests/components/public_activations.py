"""Activations as people write them, for six units. Each public function here is one case."""

import copy
import functools
import math
from math import erf, exp

import numpy as np
import scipy.special
import scipy.stats
from numpy import asarray, zeros
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import logsumexp, softmax
from scipy.stats import norm

import hookprop

SCALES = np.array([0.5, 1, 2, 3, 1, 0.25])
MIXING = np.cos(np.arange(36.0)).reshape(6, 6)
LEVELS = np.array([-1.0, -0.2, 0.3, 2.0])


def _sigmoid(v):
    if v >= 0:
        return 1 / (1 + math.exp(-v))
    return math.exp(v) / (1 + math.exp(v))


def _shrink(v, by):
    return v - by if v > by else v + by if v < -by else 0


class _Base:
    def __call__(self, x):
        return x * 2


class _Scaled(_Base):
    def __init__(self):
        self.scales = SCALES

    def __call__(self, x):
        return self.forward(super().__call__(x))

    def forward(self, x):
        out = np.zeros(x.shape)
        out += np.tanh(x) * self.scales[(x > 0).astype(int)]
        return out


# Masks and changes in place.


def leaky_by_mask(x):
    y = x.copy()
    y[x < 0] *= 0.1
    return y


def relu_in_place(x):
    x[x < 0] = 0
    return x


def relu_with_out(x):
    return np.maximum(x, 0, out=x)


def clip_with_out(x):
    np.clip(x, -1, 1, out=x)
    return x


def putmask(x):
    y = np.array(x)
    np.putmask(y, y < 0, 0.2 * y)
    return y


def place_and_copyto(x):
    y = copy.deepcopy(x)
    np.place(y, x > 1, 1)
    np.copyto(y, x / 2, where=x < 0)
    return y


def sigmoid_in_steps(x):
    y = -x
    np.exp(y, y)
    y += 1
    np.reciprocal(y, out=y)
    return y


def stable_sigmoid_by_masks(x):
    positive = x >= 0
    out = np.empty_like(x)
    out[positive] = 1 / (1 + np.exp(-x[positive]))
    z = np.exp(x[~positive])
    out[~positive] = z / (1 + z)
    return out


def log_by_mask(x):
    y = np.zeros(x.shape, dtype=x.dtype)
    y[x > 0] = np.log(x[x > 0]) + np.sqrt(x[x > 0])
    return y


def elu_by_places(x):
    places = np.where(x < 0)
    x[places] = np.exp(x[places]) - 1
    return x


def ufunc_where(x):
    return np.log1p(x, out=x.copy(), where=x > 0)


def safe_divide(x):
    return np.divide(np.sin(x), x, out=np.ones_like(x), where=x != 0)


def view_changes_its_parent(x):
    half = x[:, :3]
    half *= x[:, 3:]
    x.T[5] += 1
    return x


def parent_changes_its_view(x):
    pairs = x.reshape(len(x), 3, 2)
    x **= 2
    return pairs[:, :, 0] - pairs[:, :, 1]


def reshape_that_copies(x):
    flat = x.T.reshape(-1)
    flat *= 0
    return x


def rows_by_mask(x):
    x[x[:, 0] > 0] *= SCALES
    return x


def numbers_do_not_change(x):
    total = x.sum()
    before = total
    total += 1
    return x * before + total


# Arrays made on the way.


def asarray_first(x):
    x = asarray(x, dtype=np.float64)
    return np.where(x > 0, x, 0.01 * x)


def zeros_by_name(x):
    return np.maximum(zeros(x.shape), x)


def maximum_of_a_list(x):
    return np.max([x, np.zeros(x.shape), 2 * x - 1], axis=0)


def casts(x):
    return x * (x > 0).astype(x.dtype) + np.float32(0.5) * np.float64(x) + x.astype(int)


def finfo(x):
    return np.log(np.maximum(x, np.finfo(x.dtype).eps))


def by_its_sizes(x):
    return x * len(x) / x.size + x.ndim / np.sqrt(x.shape[-1])


def array_constants(x):
    return np.tanh(x * SCALES + np.arange(6) / 6) @ np.tri(6) + x @ np.eye(6)


def filled_table(x):
    table = np.ones(6)
    for i in range(1, 6):
        table[i] = table[i - 1] * 0.9
    return x * np.cumsum(table) * table.tolist()[2] * np.linalg.det(np.diag(table))


def column_by_column(x):
    out = np.empty((x.shape[0], 3))
    for j in range(3):
        out[:, j] = x[:, j] * np.sin(x[:, j + 3])
    return out


def checks_its_type(x):
    assert isinstance(x, np.ndarray) and not np.isscalar(x)
    return np.atleast_2d(x) ** 3 if np.issubdtype(x.dtype, np.floating) else x


def full(x):
    return np.minimum(np.full(x.shape, 0.3), x) + np.full_like(x, 2) * np.ones((len(x), 1))


# Scalar code.


def scalar_relu(x):
    return max(0, x)


def scalar_clip(x):
    return min(max(x, -1.0), 1.0)


def scalar_elu(x):
    return x if x > 0 else exp(x) - 1


def scalar_gelu(x):
    return 0.5 * x * (1 + erf(x / math.sqrt(2)))


def scalar_branches(x):
    if -1 < x < 0 or x > 2:
        return float(x) ** 2
    if x >= 0 and not x > 1:
        return math.log(1 + x, 2)
    x *= 0.1
    return abs(x)


def scalar_without_else(x):  # noqa: RET503
    if x > 0:
        return math.pow(x, 1.5)
    if x <= 0:
        return 0


def scalar_through_a_helper(x):
    return x * _sigmoid(x)


vectorized = np.vectorize(_sigmoid)
vectorized_with_a_whole_answer = np.vectorize(lambda x: max(0, x))
partial = functools.partial(_shrink, by=0.5)
instance = _Scaled()
bound_method = _Scaled().forward


def vectorized_inside(x):
    y = np.vectorize(_shrink)(x, 0.3)
    return y / (1 + abs(y).sum(axis=1, keepdims=True))


def vectorized_outside(x):
    return vectorized_with_a_whole_answer(x) - vectorized(x).mean(axis=-1, keepdims=True)


def comprehension(x):
    return np.array([[max(0.1 * v, v) for v in row] for row in x])


def branch_on_the_batch(x):
    return x / 2 if np.max(x) > 1 else np.exp(x)


def import_inside(x):
    import math as m

    from scipy.special import softmax

    return softmax(x * m.pi, axis=1)


def nested_by_name(x):
    return hookprop.activation("gelu")(x) + hookprop.activation("softmax")(x)


# Further functions of NumPy and SciPy.


def interp(x):
    return np.interp(x, [-2, -0.5, 0, 1.5], [-0.3, 0, 0.1, 2])


def normal_cdf(x):
    return x * scipy.stats.norm.cdf(x) + norm.pdf(x, 1, 2) + norm.cdf(x, scale=2)


def nan_to_num(x):
    return np.nan_to_num(np.sqrt(x), nan=-1.0)


def select_and_piecewise(x):
    pieces = np.piecewise(x, [x < 0, x > 1], [np.expm1, np.sqrt, lambda u: u * u])
    return pieces + np.select([x < -1, x < 1], [-x, x**2], default=1)


def rounded(x):
    return x + np.round(x, 1) + np.fix(x) + np.isclose(x, 1, atol=0.5) + np.fmod(x, 0.7)


def polynomials(x):
    return np.polyval([0.1, -0.3, 1], x) + np.polynomial.polynomial.polyval(x, [0, 1, 0.2])


def quantized(x):
    nearest = np.abs(x[..., np.newaxis] - LEVELS).argmin(axis=-1)
    return x * LEVELS[nearest] + np.take(LEVELS, np.digitize(x, LEVELS[1:]))


# Activations that mix units.


def softmax_by_transposing(x):
    e = np.exp(x.T - np.max(x, axis=1))
    return (e / e.sum(axis=0)).T


def softmax_by_reshaping(x):
    e = np.exp(x - x.max(1).reshape(-1, 1))
    return e / np.expand_dims(e.sum(1), 1)


def softmax_in_place(x):
    x -= x.max(axis=1)[:, None]
    np.exp(x, out=x)
    x /= x.sum(axis=1)[:, np.newaxis]
    return x


def softmax_by_tiling(x):
    return np.exp(x) / np.tile(np.exp(x).sum(1)[:, None], (1, 6))


def softmax_of_each_row(x):
    return np.apply_along_axis(lambda row: np.exp(row) / sum(np.exp(row)), 1, x)


def scipy_softmax(x):
    return softmax(x, axis=-1) + scipy.special.log_softmax(x, 1) - logsumexp(x, 1, keepdims=True)


def crelu(x):
    return np.maximum(np.concatenate([x, -x], axis=-1), 0)


def crelu_by_hstack(x):
    return np.hstack((x.clip(min=0), np.append(-x, x[:, :1], axis=1).clip(0)))


def crelu_by_columns(x):
    both = np.c_[x, -x]
    return np.choose(np.uint8(both > 0), [0, both])


def maxout(x):
    return x.reshape(x.shape[0], -1, 2).max(axis=2)


def maxout_by_strides(x):
    return np.maximum.reduce([x[..., i::3] for i in range(3)])


def gate(x):
    a, b = np.split(x, 2, axis=-1)
    return a * scipy.special.expit(b)


def interleaved(x):
    return np.stack([np.sin(x), np.cos(x)], axis=-1).reshape(len(x), -1)


def standardized(x):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)


def standardized_over_rows(x):
    return (x - np.mean(x, axis=0)) / np.std(x, axis=0, ddof=1)


def squash(x):
    length = np.linalg.norm(x, axis=-1, keepdims=True)
    return x * length / (1 + length**2) / np.linalg.norm(x, 1, 1)[:, None]


def local_response(x):
    windows = sliding_window_view(np.pad(x**2, ((0, 0), (1, 1))), 3, axis=1)
    return x / (1 + windows.sum(-1)) ** 0.75


def padded(x):
    modes = "edge", "reflect", "wrap", "symmetric"
    wider = sum(np.pad(x, [(0, 0), (2, 1)], mode) for mode in modes)
    return wider * np.pad(x, [(0, 0), (0, 3)], constant_values=2)


def neighbours(x):
    return np.roll(x, 1, axis=1) * np.flip(x, -1) + np.diff(x, prepend=0) + x[:, [1, 0, 3, 3, 5, 4]]


def cumax(x):
    running = np.cumsum(softmax(x, axis=-1), axis=-1) + np.maximum.accumulate(x, axis=1)
    return running + np.cumprod(np.tanh(x), 1)


def winner_takes_all(x):
    out = np.zeros_like(x)
    rows, best = np.arange(len(x)), x.argmax(axis=1)
    out[rows, best] = x[rows, best]
    return out


def top_two(x):
    out, best = np.zeros(x.shape), np.argsort(x, axis=1)[:, -2:]
    np.put_along_axis(out, best, 1, axis=1)
    return out * x + np.take_along_axis(x, best[:, :1], 1)


def group_sort(x):
    return np.sort(x.reshape(-1, 2, 3), axis=-1).reshape(x.shape)


def sparsemax(x):
    ordered = -np.sort(-x, axis=1)
    sums = ordered.cumsum(axis=1) - 1
    count = np.count_nonzero(ordered - sums / np.arange(1, 7) > 0, axis=1)
    return np.maximum(x - (sums[np.arange(len(x)), count - 1] / count)[:, None], 0)


def about_the_median(x):
    return x - np.median(x, axis=1, keepdims=True) + np.percentile(x, 30, axis=1)[:, None]


def products(x):
    pairs = np.triu(np.einsum("bi,bj->bij", x, x), 1).swapaxes(1, 2)
    return pairs.sum(-1) + np.dot(x, MIXING) + MIXING.dot(x.T).T + np.tensordot(x, MIXING, (1, 1))


def repeated(x):
    return np.repeat(x[:, :3], 2, axis=1) * np.moveaxis(x[None], 0, 2).squeeze(-1)


def outer(x):
    return np.outer(x[:, 0], SCALES) + np.subtract.outer(x[:, 1], SCALES) * np.ptp(x, 1)[:, None]
