"""Reading and writing through an index: slices, arrays of places, and masks."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import Term, add_up, product, read
from hookprop.engine.graph.expression import ZERO, constant
from hookprop.engine.graph.views import RowCount, Shape, View, row_axis
from hookprop.engine.trace.array import Traced, as_traced, common_shape, node_at, plain
from hookprop.engine.trace.dispatch import ShapeError, holds_stand_in, implements
from hookprop.engine.trace.elementwise import choose, copyto
from hookprop.engine.trace.masks import Places, Selection, assign_where
from hookprop.engine.trace.paths import is_under_an_if
from hookprop.engine.trace.session import current
from hookprop.engine.trace.shapes import along

ALL = slice(None)


def _item(item: Any) -> Any:
    """A slice, None or ..., a whole number, or else a stand-in for an array."""
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return int(item)
    x = item.mask if isinstance(item, Places) else as_traced(item)
    if x.kind == "f" and 0 not in x.sizes:
        raise IndexError("an index must hold whole numbers: add .astype(int)")
    return int(x) if x.kind == "i" and not x.ndim and x.is_known else x


def _is_mask(item: Any) -> bool:
    return isinstance(item, Traced) and item.kind == "b"


def _items(index: Any) -> list[Any]:
    return [_item(item) for item in (index if isinstance(index, tuple) else [index])]


def _masked(x: Traced, items: list[Any]) -> tuple[Traced, Traced] | None:
    """A view and its mask, if the index is a mask that depends on the data, and then slices."""
    mask, *others = items or [None]
    if not _is_mask(mask) or mask.is_known or holds_stand_in(others):
        return None
    return x[(*[ALL] * mask.ndim, *others)], mask


def _is_all(item: Any) -> bool:
    return isinstance(item, slice) and item.start is item.stop is item.step is None


def _split(x: Traced, items: list[Any]) -> tuple[Traced, dict[int, Traced], int]:
    """The view that the slices give, the arrays by its axes, and where their result's axes go."""
    if any(map(_is_mask, items)):
        use = (
            "a mask that depends on the data, after another index or beside an array (use np.where)"
        )
        found = [item.real_array(use).nonzero() if _is_mask(item) else [item] for item in items]
        items = [_item(item) for each in found for item in each]
    picks = [place for place, item in enumerate(items) if isinstance(item, int | Traced)]
    are_adjacent = not picks or picks[-1] - picks[0] < len(picks)
    missing = x.ndim - sum(item is not None and item is not ... for item in items)
    if missing < 0:
        raise ShapeError(f"the shape {plain(x.sizes)} has too few axes for {len(items)} indices")
    dots = next((place for place, item in enumerate(items) if item is ...), len(items))
    items = [*items[:dots], *[ALL] * missing, *items[dots + 1 :]]
    basic: list[int | range | None] = []
    arrays: dict[int, Traced] = {}
    sizes = iter(x.sizes)
    for item in items:
        size = 1 if item is None else next(sizes)
        current().saw_rows |= isinstance(size, RowCount) and not _is_all(item)
        if isinstance(item, int):
            _require_within(np.array(item), size, x)
            basic.append(item % size)
        elif isinstance(item, Traced):
            arrays[sum(not isinstance(each, int) for each in basic)] = item
            basic.append(range(size))
        else:
            basic.append(None if item is None else range(size)[item])
    place = min(arrays, default=0) if are_adjacent else 0
    return x.viewed(views.indexed(x.sizes, basic)), arrays, place


def _require_within(places: Any, size: int, x: Traced) -> None:
    if (outside := places[(places < -size) | (places >= size)]).size:
        raise ShapeError(f"the index {outside[0]} is outside the shape {plain(x.sizes)}")


class _Choice(NamedTuple):
    """The graph cannot jump to a place, so an index is compared with every place that it may mean.

    `view` lays the array out over the result's axes, and then one more axis for each comparison.
    """

    sizes: Shape
    view: View
    is_hit: Traced
    is_valid: Any


def _choice(x: Traced, arrays: dict[int, Traced], place: int) -> _Choice:
    picked = list(common_shape(*(index.sizes for index in arrays.values())))
    kept = [axis for axis in range(x.ndim) if axis not in arrays]
    goes_to = {axis: at if at < place else at + len(picked) for at, axis in enumerate(kept)}
    for axis, index in arrays.items():
        at = _counts_along(index, x.sizes[axis], x)
        if at is not None and place + len(picked) + at not in goes_to.values():
            goes_to[axis] = place + len(picked) + at
            (picked[at],) = common_shape((picked[at],), (x.sizes[axis],))
    others = [x.sizes[axis] for axis in kept]
    sizes = (*others[:place], *picked, *others[place:])
    compared = [axis for axis in arrays if axis not in goes_to]
    is_hit, is_valid = as_traced(True), as_traced(True)
    for number, axis in enumerate(compared):
        goes_to[axis], size = len(sizes) + number, int(x.sizes[axis])
        index = arrays[axis][(..., *[None] * (len(others) - place))]
        if not index.is_known:
            current().data_indices += 1
            is_within = (index >= -size) & (index < size)
            current().in_range += [] if is_under_an_if() else [is_within.array]
            is_valid = is_valid & is_within if number else is_within
        index = choose(index < 0, index + size, index)[(..., *[None] * len(compared))]
        is_here = index == np.arange(size).reshape(-1, *[1] * (len(compared) - number - 1))
        is_hit = is_hit & is_here if number else is_here
    space = (*sizes, *(x.sizes[axis] for axis in compared))
    view = views.spread(x.sizes, space, [goes_to[axis] for axis in range(x.ndim)])
    return _Choice(sizes, view, is_hit, is_valid)


def _counts_along(index: Traced, size: int, x: Traced) -> int | None:
    """The axis, from the end, along which it is `np.arange(size)`. That needs no comparison."""
    if not index.is_known:
        return None
    places = index.real_array()
    _require_within(places, size, x)
    if size not in places.shape or not np.array_equal(places.ravel(), np.arange(size)):
        return None
    return places.shape.index(size) - places.ndim


def _is_table(x: Traced) -> bool:
    """Whether it is parameters or finite constants, which a zero can safely multiply."""
    if x.is_known:
        return bool(np.isfinite(x.real_array()).all())
    return x.node.op == "variable" and row_axis(x.sizes) is None


@implements("getitem")
def _getitem(x: Traced, index: Any) -> Any:
    items = _items(index)
    if masked := _masked(x, items):
        return Selection(*(each.copy() for each in masked))
    part, arrays, place = _split(x, items)
    if not arrays:
        is_number = not part.ndim and not any(item is ... for item in items)
        return part.copy() if is_number else part
    choice = _choice(part, arrays, place)
    space = choice.view.shape
    if 0 in space:
        return as_traced(np.zeros(choice.sizes, x.dtype))
    spread = Traced(read(part.node, choice.view), space, x.kind)
    if _is_table(part):
        limits = [(i.node, int(part.sizes[axis])) for axis, i in arrays.items() if not i.is_known]
        current().token_limits += limits
        terms = product(node_at(choice.is_hit, space), spread.node)
    else:
        terms = choose(choice.is_hit, spread, False).node
    into = views.spread(choice.sizes, space, range(len(choice.sizes)))
    found = Traced(add_up(Term(terms, into)), choice.sizes)
    return Traced(choose(choice.is_valid, found, np.nan).node, choice.sizes, x.kind)


@implements("setitem")
def _setitem(x: Traced, index: Any, value: Any) -> None:
    items = _items(index)
    if masked := _masked(x, items):
        return assign_where(*masked, value)
    part, arrays, place = _split(x, items)
    if not arrays:
        return copyto(part, value)
    choice = _choice(part, arrays, place)
    values = Traced(ZERO, choice.sizes, x.kind)
    copyto(values, value)
    space, is_hit = choice.view.shape, choice.is_hit
    repeats = [at for at, parts in enumerate(choice.view.axes) if parts and parts[0].axis is None]
    if repeats and values.node.shape:  # Of several writes to one place, the last one holds.
        sizes = [size if at in repeats else 1 for at, size in enumerate(space)]
        turn = choose(is_hit, np.arange(math.prod(sizes)).reshape(sizes), -1)
        is_hit = is_hit & (turn == turn.max(tuple(repeats), keepdims=True))

    def placed(each: Traced) -> Traced:
        return Traced(add_up(Term(node_at(each, space), choice.view)), part.sizes, x.kind)

    if values.node.shape:
        value = placed(choose(is_hit, values[(..., *[None] * (len(space) - values.ndim))], False))
    else:
        value = Traced(values.node, part.sizes, x.kind)
    copyto(part, value, where=placed(is_hit) != 0)
    if not choice.is_valid.is_known:  # An index out of range spoils all that it might have meant.
        is_outside = ~choice.is_valid[(..., *[None] * (len(space) - len(choice.sizes)))]
        copyto(part, Traced(constant(math.nan), kind=x.kind), where=placed(is_outside) != 0)
    return None


@implements("take")
def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    x = as_traced(a).ravel() if axis is None else as_traced(a)
    return along(x, normalize_axis_index(axis or 0, x.ndim), indices).copy()


def _index_along(x: Traced, indices: Any, axis: int) -> tuple[Any, ...]:
    counts = list(np.ix_(*(range(size) for size in x.shape)))
    counts[axis] = indices
    return tuple(counts)


@implements("take_along_axis")
def _take_along_axis(arr: Any, indices: Any, axis: int = -1) -> Any:
    return as_traced(arr)[_index_along(as_traced(arr), indices, axis)]


@implements("put_along_axis")
def _put_along_axis(arr: Any, indices: Any, values: Any, axis: int) -> None:
    arr[_index_along(arr, indices, axis)] = values


@implements("diagonal")
def _diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    x: Any = np.moveaxis(as_traced(a), (axis1, axis2), (-2, -1))  # type: ignore[type-var]
    rows, columns = np.eye(x.shape[-2], x.shape[-1], offset).nonzero()
    diagonal = x[..., rows, columns]
    diagonal.flags.writeable = False  # It is a copy, so a write would not reach the matrix.
    return diagonal


@implements("trace")
def _trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return _diagonal(a, offset, axis1, axis2).sum(-1)


@implements("fill_diagonal")
def _fill_diagonal(a: Any, val: Any) -> None:
    a[(np.arange(min(a.shape)),) * a.ndim] = val
