"""Random programs of all the operations, as layers.

A program is a list of steps. Each applies one operation to two earlier arrays `a` and `b`, of
shape (rows, ...), and makes its further choices from a whole number `k`.
"""

import math

import numpy as np
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

MOST_NUMBERS = 60  # In one row of an array.
UNARY = [
    np.tanh, np.sin, special.expit, special.erf, np.arctan, np.negative, abs,
    lambda a: np.maximum(a, 0.1), lambda a: np.log1p(a * a), lambda a: np.exp(-a * a),
]  # fmt: skip
BINARY = [np.add, np.subtract, np.multiply, np.logaddexp, lambda a, b: a / (2 + np.sin(b))]
REDUCTIONS = [np.sum, np.mean, np.max, np.min, np.var, special.logsumexp]


def one_of(options, k):
    return options[k % len(options)]


def inner_axis(a, k):
    return 1 + k // 7 % (a.ndim - 1)


def flat(a):
    return a.copy().reshape(len(a), -1)


def like(b, a):
    """Some of `b`, in a shape that broadcasts to that of `a`."""
    width = a.shape[-1] if flat(b).shape[1] >= a.shape[-1] else 1
    return flat(b)[:, :width].reshape(len(a), *[1] * (a.ndim - 2), width)


def sliced(a, k):
    cut = one_of([slice(None, None, -1), slice(None, None, 2), slice(-2, None), slice(1)], k)
    return a[(*[slice(None)] * inner_axis(a, k), cut)]


def reshaped(a, k):
    size = flat(a).shape[1]
    return flat(a).reshape(len(a), one_of([n for n in range(1, size + 1) if size % n == 0], k), -1)


def padded(a, k):
    widths = [(k % 2, 1) if axis == inner_axis(a, k) else (0, 0) for axis in range(a.ndim)]
    return np.pad(a, widths, one_of(["constant", "edge", "wrap"], k))


def windows(a, k):
    axis = inner_axis(a, k)
    return sliding_window_view(a, 1 + k % a.shape[axis], axis).copy()


def masked(a, b, k):
    mask = a > 0.1
    a[mask] = np.sqrt(a[mask]) * 0.7 if k % 2 else 0.3
    return a


def changed_in_place(a, b, k):
    part = sliced(a, k)
    part += np.tanh(like(b, part))
    return a


def looked_up(a, b, k, net):
    table = net.parameter(f"table{k}", (3, 2), np.cos(np.arange(6.0)).reshape(3, 2))
    return table[(flat(a)[:, :2] > 0.1).astype(int) + k % 2]


def scanned(a, b, k, net):
    def step(state, x):
        following = np.tanh(net.dense(x, 2) + net.dense(state, 2, bias=False))
        return following, following.max(-1, keepdims=True) * x if k % 2 else state

    xs = reshaped(a, k)
    last, outputs = net.scan(step, like(b, np.zeros((len(a), 2))) + np.zeros((len(a), 2)), xs)
    return outputs if k % 3 else last


OPERATIONS = {
    "unary": lambda a, b, k, net: one_of(UNARY, k)(a),
    "binary": lambda a, b, k, net: one_of(BINARY, k)(a, like(b, a)),
    "where": lambda a, b, k, net: np.where(like(b, a) > 0.1, a, np.cos(a)),
    "constants": lambda a, b, k, net: a * np.cos(np.arange(a.shape[-1]) + k),
    "parameter": lambda a, b, k, net: a * net.parameter(f"gain{k}", a.shape[1 + k % 2 :], 0.9),
    "dense": lambda a, b, k, net: net.dense(a, one_of([1, 2, 5, 17], k), bias=k % 3 > 0),
    "slice": lambda a, b, k, net: sliced(a, k),
    "transpose": lambda a, b, k, net: np.moveaxis(a, inner_axis(a, k), 1),
    "reshape": lambda a, b, k, net: reshaped(a, k),
    "broadcast": lambda a, b, k, net: np.repeat(a, 2, inner_axis(a, k)),
    "join": lambda a, b, k, net: np.concatenate([flat(a), flat(b)], axis=1),
    "stack": lambda a, b, k, net: np.stack([a, np.sin(a)], inner_axis(a, k)),
    "pad": lambda a, b, k, net: padded(a, k),
    "roll": lambda a, b, k, net: np.roll(a, k, inner_axis(a, k)),
    "windows": lambda a, b, k, net: windows(a, k),
    "reduce": lambda a, b, k, net: one_of(REDUCTIONS, k)(a, inner_axis(a, k), keepdims=True),
    "cumsum": lambda a, b, k, net: np.cumsum(a, inner_axis(a, k)),
    "sort": lambda a, b, k, net: np.sort(a, inner_axis(a, k)),
    "matmul": lambda a, b, k, net: np.tanh(reshaped(a, k) @ reshaped(a, k).swapaxes(1, 2)),
    "einsum": lambda a, b, k, net: np.einsum("b...,bj->bj...", np.tanh(a), flat(b)[:, :2]),
    "mask": lambda a, b, k, net: masked(a, b, k),
    "in place": lambda a, b, k, net: changed_in_place(a, b, k),
    "pick": lambda a, b, k, net: a[..., [k % a.shape[-1], 0, 0]],
    "table": looked_up,
    "scan": scanned,
    "over rows": lambda a, b, k, net: a - one_of(REDUCTIONS, k)(a, 0) / 2,
    "between rows": lambda a, b, k, net: (
        np.tanh(flat(b) @ flat(b).T) @ flat(a) if k % 2 else a[::-1]
    ),
}

numbers = st.integers(0, 99)
programs = st.lists(
    st.tuples(st.sampled_from(list(OPERATIONS)), st.integers(1, 2), numbers, numbers),
    min_size=3,
    max_size=7,
)


def as_layer(program):
    def layer(x, net):
        arrays = [net.dense(x, 6).reshape(len(x), 2, 3)]
        for place, (name, back, other, k) in enumerate(program):
            a, b = arrays[-min(back, len(arrays))], one_of(arrays, other)
            result = OPERATIONS[name](a, b, k + 100 * place, net)
            is_large = math.prod(result.shape[1:]) > MOST_NUMBERS or result.ndim > 4
            arrays.append(flat(result)[:, ::5] if is_large else result)
        return np.concatenate([flat(each) for each in arrays[-2:]], axis=1)

    return layer
