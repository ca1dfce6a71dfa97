"""Orders and ranks. The graph moves no element by its value, so each is found by comparisons."""

from typing import Any

import numpy as np

from hookprop.engine.graph.expression import Untraceable
from hookprop.engine.trace.array import Traced, as_traced
from hookprop.engine.trace.dispatch import implements
from hookprop.engine.trace.elementwise import astype, choose
from hookprop.engine.trace.reductions import axes_of, maximum, minimum, total
from hookprop.engine.trace.shapes import expand_dims

LONGEST_SORT = 10_000  # Every pair is compared.


def _axis_last(a: Any, axis: Any) -> Any:
    """Several axes become one."""
    x: Any = as_traced(a)
    axes = axes_of(x, axis)
    x = np.moveaxis(x, axes, range(-len(axes), 0))
    return x if len(axes) == 1 else x.reshape(*x.shape[: x.ndim - len(axes)], -1)


def _places(x: Traced) -> Any:
    return as_traced(np.arange(x.sizes[-1]))


@implements("argmax")
def _argmax(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    """Of equal elements the first, as in NumPy."""
    x = _axis_last(a, axis)
    is_largest = (x == maximum(x, -1, keepdims=True)) | np.isnan(x)
    first = minimum(choose(is_largest, _places(x), int(x.sizes[-1])), -1)
    return expand_dims(first, axes_of(as_traced(a), axis)) if keepdims else first


@implements("argmin")
def _argmin(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return _argmax(-astype(a, float), axis, keepdims=keepdims)


def _in_order_of(x: Traced, values: Any) -> Traced:
    """An element's rank is the number of those that come before it."""
    if x.sizes[-1] > LONGEST_SORT:
        raise Untraceable(f"a sort of {int(x.sizes[-1]):,} numbers (the limit is {LONGEST_SORT:,})")
    key, places = choose(x != x, np.inf, x), _places(x)
    turn = choose(x != x, places + int(x.sizes[-1]), places)  # Among equals. NaN comes last.
    own, other = key[..., None], key[..., None, :]
    ranks = total((other < own) | ((other == own) & (turn[..., None, :] < turn[..., None])), -1)
    return total(choose(ranks[..., None, :] == places[:, None], values[..., None, :], False), -1)


@implements("sort")
def _sort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    x = _axis_last(a, axis)
    return np.moveaxis(astype(_in_order_of(x, x), x.dtype), -1, axis or 0)


@implements("argsort")
def _argsort(a: Any, axis: int | None = -1, kind: Any = None, *, stable: Any = None) -> Any:
    x = _axis_last(a, axis)
    return np.moveaxis(_in_order_of(x, _places(x)), -1, axis or 0)  # type: ignore[type-var]


@implements("partition")
def _partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    """NumPy leaves the order on either side of `kth` open, so a sorted array is a right answer."""
    return _sort(a, axis)


@implements("argpartition")
def _argpartition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return _argsort(a, axis)


@implements("quantile")
def _quantile(a: Any, q: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    if np.ndim(q):
        return as_traced([_quantile(a, each, axis, keepdims=keepdims) for each in q])
    x = _sort(_axis_last(a, axis))
    below, share = divmod(float(q) * (x.sizes[-1] - 1), 1)
    found = x[..., int(below)]
    found = found + share * (x[..., int(below) + 1] - found) if share else found
    found = choose(np.isnan(x[..., -1]), np.nan, found)
    return expand_dims(found, axes_of(as_traced(a), axis)) if keepdims else found


@implements("percentile")
def _percentile(a: Any, q: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return _quantile(a, np.divide(q, 100), axis, keepdims=keepdims)


@implements("median")
def _median(a: Any, axis: int | None = None, *, keepdims: bool = False) -> Any:
    return _quantile(a, 0.5, axis, keepdims=keepdims)


@implements("searchsorted")
def _searchsorted(a: Any, v: Any, side: str = "left") -> Any:
    column = as_traced(v)[..., None]
    return total(~(a >= column if side == "left" else a > column), -1)
