"""Functions that make arrays, or move their elements about."""

import functools
import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import Term, add_up
from hookprop.engine.graph.expression import ZERO, Untraceable
from hookprop.engine.graph.views import RowCount, Shape, row_axis
from hookprop.engine.trace.array import (
    Traced,
    as_sizes,
    as_traced,
    common_shape,
    kind_of,
    node_at,
    plain,
)
from hookprop.engine.trace.dispatch import FUNCTIONS, ShapeError, StandIn, implements
from hookprop.engine.trace.elementwise import astype, copyto, widest_kind
from hookprop.engine.trace.session import current


@implements("array")
def _array(object: Any, dtype: Any = None, *, copy: Any = True, ndmin: int = 0, **_: Any) -> Any:
    x = as_traced(object)
    x = astype(x, x.dtype if dtype is None else dtype, copy=bool(copy))
    return x[(None,) * (ndmin - x.ndim)] if ndmin > x.ndim else x


@implements("asarray", "asanyarray", "ascontiguousarray")
def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: Any = None) -> Any:
    return _array(a, dtype, copy=copy)


@implements("full")
def full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Traced:
    return _filled(as_sizes(shape), fill_value, dtype)


def _filled(sizes: Shape, value: Any, dtype: Any) -> Traced:
    result = Traced(ZERO, sizes, as_traced(value).kind if dtype is None else kind_of(dtype))
    copyto(result, value)
    return result


@implements("full_like")
def _full_like(a: Any, fill_value: Any, dtype: Any = None, *, shape: Any = None, **_: Any) -> Any:
    a = as_traced(a)
    sizes = a.sizes if shape is None else as_sizes(shape)
    return _filled(sizes, fill_value, a.dtype if dtype is None else dtype)


def _like(value: int, a: Any, dtype: Any = None, **options: Any) -> Any:
    return _full_like(a, value, dtype, **options)


for _name, _value in {"zeros_like": 0, "empty_like": 0, "ones_like": 1}.items():
    FUNCTIONS[_name] = functools.partial(_like, _value)


@implements("reshape")
def reshape(a: Any, shape: Any, order: str = "C") -> Any:
    a, new = as_traced(a), list(as_sizes(shape))
    if order != "C":
        raise Untraceable(f"order={order!r}")
    total, rest = math.prod(plain(a.sizes)), -math.prod(plain(new))
    keeps_rows = row_axis(a.sizes) == 0 and new[:1] == [-1] and rest == math.prod(a.sizes[1:])
    if new.count(-1) == 1 and rest > 0:
        new[new.index(-1)] = a.sizes[0] if keeps_rows else total // rest
    if math.prod(new) != total or min(new, default=0) < 0:
        raise ShapeError(
            f"the shape {plain(a.sizes)} cannot be reshaped to {plain(as_sizes(shape))}"
        )
    current().saw_rows |= row_axis(a.sizes) is not None and not keeps_rows
    merge, split = views.reshaping(a.sizes, tuple(new))
    result = a.viewed(merge).viewed(split)
    return result.copy() if a.is_view and not _has_strides(result) else result


def _has_strides(x: Traced) -> bool:
    """Where one step along an axis is not always the same step in memory, NumPy has to copy."""
    places = x.places()
    if places.op != "read":
        return True
    return places.args[0].op != "read" and all(len(parts) < 2 for parts in places.value.axes)


@implements("ravel")
def _ravel(a: Any, order: str = "C") -> Any:
    return reshape(a, -1, order)


@implements("transpose")
def transpose(a: Any, axes: Any = None) -> Any:
    a = as_traced(a)
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    if len(order) != a.ndim:
        raise ShapeError(f"the axes {tuple(axes)} do not fit the shape {plain(a.sizes)}")
    return a.viewed(views.transposed(a.sizes, order))


@implements("swapaxes")
def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    order = list(range(as_traced(a).ndim))
    order[axis1], order[axis2] = order[axis2], order[axis1]
    return transpose(a, order)


@implements("expand_dims")
def expand_dims(a: Any, axis: Any) -> Any:
    ndim = as_traced(a).ndim + np.size(axis)
    added = normalize_axis_tuple(axis, ndim)
    return as_traced(a)[tuple(None if each in added else slice(None) for each in range(ndim))]


@implements("squeeze")
def _squeeze(a: Any, axis: Any = None) -> Any:
    a = as_traced(a)
    if axis is None:
        axis = [each for each, size in enumerate(a.shape) if size == 1]
    dropped = normalize_axis_tuple(axis, a.ndim)
    if any(a.sizes[each] != 1 for each in dropped):
        raise ShapeError(f"the shape {plain(a.sizes)} has no 1 to squeeze at axis {axis}")
    return a[(*(0 if each in dropped else slice(None) for each in range(a.ndim)), ...)]


@implements("broadcast_to")
def broadcast_to(array: Any, shape: Any, subok: bool = False) -> Traced:
    x, asked = as_traced(array), as_sizes(shape)
    if (sizes := common_shape(x.sizes, asked)) != asked:
        raise ShapeError(f"the shape {plain(x.sizes)} cannot be broadcast to {plain(asked)}")
    return x.viewed(views.broadcast(x.sizes, sizes))


@implements("broadcast_arrays")
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Traced, ...]:
    arrays = [as_traced(arg) for arg in args]
    sizes = common_shape(*(x.sizes for x in arrays))
    return tuple(x.viewed(views.broadcast(x.sizes, sizes)) for x in arrays)


@implements("sliding_window_view")
def _windows(x: Any, window_shape: Any, axis: Any = None) -> Any:
    x, sizes = as_traced(x), plain(as_sizes(window_shape))
    axes = range(x.ndim) if axis is None else normalize_axis_tuple(axis, x.ndim, None, True)
    if len(axes) != len(sizes) or any(
        not 0 < n <= x.sizes[a] for a, n in zip(axes, sizes, strict=True)
    ):
        raise ShapeError(f"a window of shape {sizes} does not fit the shape {plain(x.sizes)}")
    for each, size in zip(axes, sizes, strict=True):
        x = x.viewed(views.windows(x.sizes, each, size))
    return x


def along(x: StandIn, axis: int, index: Any) -> Any:
    """`x` indexed on one axis."""
    return x[(*[slice(None)] * axis, index)]


def _resized(sizes: Shape, axis: int, size: int) -> Shape:
    return (*sizes[:axis], size, *sizes[axis + 1 :])


@implements("concatenate", "concat")
def concatenate(arrays: Any, axis: Any = 0, *, dtype: Any = None, casting: str = "") -> Any:
    pieces = [_asarray(x, dtype) if axis is not None else _ravel(x) for x in arrays]
    axis = normalize_axis_index(axis or 0, pieces[0].ndim)
    others = [_resized(x.sizes, axis, 1) for x in pieces]
    if len(set(others)) > 1 or len({x.ndim for x in pieces}) > 1:
        listed = " and ".join(str(plain(x.sizes)) for x in pieces)
        raise ShapeError(f"the shapes {listed} cannot be joined along axis {axis}")
    if len(pieces) == 1:
        return pieces[0].copy()
    sizes = _resized(common_shape(*others), axis, sum(x.sizes[axis] for x in pieces))
    terms, start = [], 0
    for x in pieces:
        current().saw_rows |= isinstance(x.sizes[axis], RowCount)
        index = [range(size) for size in sizes]
        index[axis] = range(start, start := start + x.sizes[axis])
        if 0 not in x.sizes and not x.node.is_constant(0):
            view = views.indexed(sizes, index)
            terms.append(Term(node_at(x, view.shape), view))
    return Traced(add_up(*terms) if terms else ZERO, sizes, widest_kind(*pieces))


@implements("pad")
def _pad(array: Any, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Any:
    x = as_traced(array).copy()
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise Untraceable(f"`pad` with mode={mode!r}")
    widths, values = (np.broadcast_to(each, (x.ndim, 2)) for each in (pad_width, constant_values))
    for axis, (before, after) in enumerate(widths.tolist()):
        if not (before or after):
            continue
        places = np.pad(np.arange(x.sizes[axis]), (before, after), mode)  # type: ignore[call-overload]
        if mode == "constant":
            sides = zip((before, after), values[axis], strict=True)
            ends = [_filled(_resized(x.sizes, axis, n), value, x.dtype) for n, value in sides]
            x = concatenate([ends[0], x, ends[1]], axis)
        else:
            outside = places[:before], places[len(places) - after :]
            first, last = ([along(x, axis, slice(i, i + 1)) for i in end] for end in outside)
            x = concatenate([*first, x, *last], axis)
    return x


@implements("roll")
def _roll(a: Any, shift: Any, axis: Any = None) -> Any:
    x = as_traced(a)
    if axis is None:
        return reshape(_roll(_ravel(x), shift, 0), x.shape)
    for steps, each in np.broadcast(shift, axis):
        each = normalize_axis_index(each, x.ndim)
        cut = -steps % x.sizes[each]
        x = concatenate([along(x, each, slice(cut, None)), along(x, each, slice(cut))], each)
    return x


def _repeated(x: Traced, axis: int, count: int, each: bool) -> Traced:
    """An axis `count` times as long, which repeats `each` element or else the whole."""
    parts = [list(parts) for parts in views.identity(x.sizes).axes]
    parts[axis].insert(len(parts[axis]) if each else 0, views.Part(count))
    return x.viewed(views.view(x.sizes, parts)).copy()


@implements("repeat")
def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    x = _ravel(a) if axis is None else as_traced(a)
    axis = normalize_axis_index(axis or 0, x.ndim)
    if np.ndim(repeats):
        return along(x, axis, np.repeat(np.arange(x.shape[axis]), np.asarray(repeats)))
    return _repeated(x, axis, as_sizes(repeats)[0], each=True)


@implements("tile")
def _tile(A: Any, reps: Any) -> Any:
    counts = as_sizes(reps)
    x = _array(A, ndmin=len(counts))
    for axis, count in enumerate(counts, start=x.ndim - len(counts)):
        x = _repeated(x, axis, count, each=False)
    return x
