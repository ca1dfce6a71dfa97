"""Sums, means, maxima and the like, over any axes."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from hookprop.engine.graph.arrays import Term, add_up, largest, reducing
from hookprop.engine.graph.expression import ROW_COUNT, ZERO, Expr, Untraceable, as_expr
from hookprop.engine.graph.views import RowCount, Shape
from hookprop.engine.trace.array import Traced, as_traced, plain
from hookprop.engine.trace.dispatch import FUNCTIONS, ShapeError, implements
from hookprop.engine.trace.elementwise import astype, choose
from hookprop.engine.trace.shapes import along, concatenate, expand_dims


def axes_of(x: Traced, axis: Any) -> tuple[int, ...]:
    try:
        return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    except np.exceptions.AxisError:
        raise ShapeError(f"the shape {plain(x.sizes)} has no axis {axis}") from None


def _count(sizes: Shape, axes: tuple[int, ...]) -> Expr:
    rows: list[Any] = [ROW_COUNT for axis in axes if isinstance(sizes[axis], RowCount)]
    others = [sizes[axis] for axis in axes if not isinstance(sizes[axis], RowCount)]
    return as_expr(math.prod(rows) * math.prod(others))


@implements("sum")
def total(
    a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Traced:
    x = as_traced(a if where is True else choose(where, a, False))
    x = astype(x, dtype or (float if x.kind == "f" else int))
    axes = axes_of(x, axis)
    view = reducing(x.sizes, axes, keepdims)
    if 0 in x.sizes:
        return Traced(ZERO, view.source, x.kind)
    is_uniform = x.node.shape is None
    node = x.node * _count(x.sizes, axes) if is_uniform else add_up(Term(x.node, view))
    return Traced(node, view.source, x.kind)


def _how_many(x: Traced, axis: Any, keepdims: bool, where: Any) -> Traced:
    if where is True:
        return Traced(_count(x.sizes, axes_of(x, axis)))
    return total(np.ones_like(x, float), axis, keepdims=keepdims, where=where)


@implements("mean")
def mean(
    a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, where: Any = True
) -> Any:
    x = as_traced(a)
    count = _how_many(x, axis, keepdims, where)
    return total(x, axis, dtype, keepdims=keepdims, where=where) / count


@implements("var")
def _var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
    where: Any = True,
) -> Any:
    x = as_traced(a)
    squares = (x - mean(x, axis, keepdims=True, where=where)) ** 2
    count = _how_many(x, axis, keepdims, where) - ddof
    return total(squares, axis, keepdims=keepdims, where=where) / count


@implements("std")
def _std(*args: Any, **options: Any) -> Any:
    return np.sqrt(_var(*args, **options))


@implements("max", "amax")
def maximum(
    a: Any, axis: Any = None, *, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Any:
    x, kind = as_traced(a), as_traced(a).kind
    if 0 in x.sizes:
        raise ShapeError(
            f"the shape {plain(x.sizes)} is empty, and has no largest or least element"
        )
    x = x if where is True else choose(where, x, False if kind == "b" else -np.inf)
    view = reducing(x.sizes, axes_of(x, axis), keepdims)
    result = Traced(largest(Term(x.node, view)), view.source, kind)
    return result if initial is None else np.maximum(result, initial)


@implements("min", "amin")
def minimum(a: Any, axis: Any = None, *, initial: Any = None, **options: Any) -> Any:
    opposite = np.invert if as_traced(a).kind == "b" else np.negative
    result = opposite(maximum(opposite(as_traced(a)), axis, **options))
    return result if initial is None else np.minimum(result, initial)


@implements("any")
def _any(a: Any, axis: Any = None, **options: Any) -> Any:
    return maximum(astype(a, bool), axis, **options)


@implements("all")
def _all(a: Any, axis: Any = None, **options: Any) -> Any:
    return minimum(astype(a, bool), axis, **options)


@implements("count_nonzero")
def _count_nonzero(a: Any, axis: Any = None, **options: Any) -> Any:
    return total(astype(a, bool), axis, **options)


@implements("ptp")
def _ptp(a: Any, axis: Any = None, **options: Any) -> Any:
    return maximum(a, axis, **options) - minimum(a, axis, **options)


def _skipping_nan(reduce: Callable[..., Any], a: Any, axis: Any = None, **options: Any) -> Any:
    return reduce(a, axis, where=~np.isnan(as_traced(a)), **options)


for _name in ("sum", "mean", "var", "std", "max", "min"):
    FUNCTIONS[f"nan{_name}"] = functools.partial(_skipping_nan, FUNCTIONS[_name])


@implements("average")
def _average(a: Any, axis: Any = None, weights: Any = None, *, keepdims: bool = False) -> Any:
    x = as_traced(a)
    if weights is None:
        return mean(x, axis, keepdims=keepdims)
    weights, axes = as_traced(weights), axes_of(x, axis)
    if weights.sizes != x.sizes:
        if weights.sizes != tuple(x.sizes[each] for each in axes):
            raise ShapeError(f"weights of shape {plain(weights.sizes)} do not fit {plain(x.sizes)}")
        others = [each for each in range(x.ndim) if each not in axes]
        weights = expand_dims(weights.transpose(np.argsort(axes)), others)
    return total(x * weights, axes, keepdims=keepdims) / total(weights, axes, keepdims=keepdims)


@implements("linalg.norm")
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = astype(x, float)
    axes = axes_of(x, axis)
    if ord in (None, "fro") or (ord == 2 and len(axes) == 1):
        return np.sqrt(total(x * x, axes, keepdims=keepdims))
    if len(axes) == 2 and ord in (1, np.inf):
        inner, outer = axes if ord == 1 else axes[::-1]
        return maximum(total(abs(x), inner, keepdims=True), (inner, outer), keepdims=keepdims)
    if len(axes) > 1:
        raise Untraceable(f"the matrix norm with ord={ord!r} (take that of a vector, or 'fro')")
    if math.isinf(ord):
        return (maximum if ord > 0 else minimum)(abs(x), axes, keepdims=keepdims)
    powers = total(abs(x) ** ord if ord else x != 0, axes, float, keepdims=keepdims)
    return powers ** (1 / ord) if ord else powers


_ASSOCIATIVE = (
    np.add, np.multiply, np.maximum, np.minimum, np.fmax, np.fmin, np.logaddexp, np.hypot,
)  # fmt: skip
_REDUCERS: dict[Any, Callable[..., Any]] = {
    np.add: total, np.maximum: maximum, np.minimum: minimum,
    np.logical_or: _any, np.logical_and: _all,
}  # fmt: skip
REDUCIBLE = {*_ASSOCIATIVE, *_REDUCERS}


@implements("ufunc.accumulate")
def _accumulate(ufunc: Any, array: Any, axis: int = 0, dtype: Any = None) -> Any:
    """Each round doubles how far back an element has looked."""
    if ufunc not in _ASSOCIATIVE:
        raise Untraceable(f"`{ufunc.__name__}` along an axis")
    x = astype(array, dtype or (float if as_traced(array).kind == "f" else int))
    axis, reach = normalize_axis_index(axis, x.ndim), 1
    while reach < x.shape[axis]:
        later = ufunc(along(x, axis, slice(-reach)), along(x, axis, slice(reach, None)))
        x, reach = concatenate([along(x, axis, slice(reach)), later], axis), 2 * reach
    return x


@implements("ufunc.reduce")
def _reduce(
    ufunc: Any, array: Any, axis: Any = 0, dtype: Any = None, keepdims: bool = False
) -> Any:
    x = as_traced(array) if dtype is None else astype(array, dtype)
    if ufunc in _REDUCERS:
        return _REDUCERS[ufunc](x, axis, keepdims=keepdims)
    for each in sorted(axes_of(x, axis), reverse=True):
        x = along(_accumulate(ufunc, x, each), each, slice(-1, None) if keepdims else -1)
    return x


@implements("prod")
def _prod(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return _reduce(np.multiply, a, axis, dtype, keepdims)


def _running(ufunc: Any, a: Any, axis: Any = None, dtype: Any = None) -> Any:
    return _accumulate(ufunc, as_traced(a).ravel() if axis is None else a, axis or 0, dtype)


FUNCTIONS["cumsum"] = functools.partial(_running, np.add)
FUNCTIONS["cumprod"] = functools.partial(_running, np.multiply)
