"""Matrix products, all as one operation: multiply two arrays and add up along some axes."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import Term, add_up, product, read
from hookprop.engine.graph.expression import ZERO
from hookprop.engine.trace.array import Traced, as_traced, common_size, plain
from hookprop.engine.trace.dispatch import ShapeError, implements
from hookprop.engine.trace.elementwise import astype, widest_kind
from hookprop.engine.trace.shapes import concatenate, expand_dims

Labels = Sequence[Hashable]  # One for each axis. Axes with one label run together.


def contract(operands: Sequence[tuple[Traced, Labels]], kept: Labels) -> Any:
    """The product of one or two operands, summed over each label that is not kept."""
    labels = list(dict.fromkeys(label for _, own in operands for label in own))
    space = []
    for label in labels:
        size = common_size(x.sizes[own.index(label)] for x, own in operands if label in own)
        if size is None:
            raise _misfit(*(x for x, _ in operands))
        space.append(size)

    def spread(shape: views.Shape, own: Labels) -> views.View:
        return views.spread(shape, tuple(space), [labels.index(label) for label in own])

    sizes = tuple(space[labels.index(label)] for label in kept)
    if 0 in space:
        return Traced(ZERO, sizes)
    factors = [read(x.node, spread(x.sizes, own)) for x, own in operands]
    node = add_up(Term(functools.reduce(product, factors), spread(sizes, kept)))
    kind = widest_kind(*(x for x, _ in operands))
    return Traced(node, sizes) != 0 if kind == "b" else Traced(node, sizes, kind)


def _misfit(*operands: Traced) -> ShapeError:
    listed = " and ".join(str(plain(x.sizes)) for x in operands)
    return ShapeError(f"the shapes {listed} do not fit in a product")


@implements("matmul", "linalg.matmul")
def _matmul(a: Any, b: Any) -> Any:
    a, b = as_traced(a), as_traced(b)
    if not (a.ndim and b.ndim) or a.sizes[-1] != b.sizes[-min(2, b.ndim)]:
        raise _misfit(a, b)
    left = [*range(-a.ndim, -2), "row", "inner"][-a.ndim :]
    right = [*range(-b.ndim, -2), "inner", "column"][: b.ndim]
    outer = [label for label in ("row", "column") if label in left + right]
    return contract([(a, left), (b, right)], [*range(-max(a.ndim, b.ndim), -2), *outer])


@implements("tensordot")
def _tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_traced(a), as_traced(b)
    of_a, of_b = axes if np.iterable(axes) else (range(-axes, 0), range(axes))
    of_a, of_b = normalize_axis_tuple(of_a, a.ndim), normalize_axis_tuple(of_b, b.ndim)
    if [a.sizes[axis] for axis in of_a] != [b.sizes[axis] for axis in of_b]:
        raise _misfit(a, b)
    left, shared = list(range(a.ndim)), dict(zip(of_b, of_a, strict=True))
    right = [shared.get(axis, a.ndim + axis) for axis in range(b.ndim)]
    return contract([(a, left), (b, right)], [each for each in left + right if each not in of_a])


@implements("dot")
def _dot(a: Any, b: Any) -> Any:
    a, b = as_traced(a), as_traced(b)
    return _tensordot(a, b, (-1, -min(2, b.ndim))) if a.ndim and b.ndim else a * b


@implements("inner")
def _inner(a: Any, b: Any) -> Any:
    return _dot(a, as_traced(b).mT if as_traced(b).ndim > 1 else b)


@implements("vdot")
def _vdot(a: Any, b: Any) -> Any:
    return _dot(as_traced(a).ravel(), as_traced(b).ravel())


@implements("vecdot", "linalg.vecdot")
def _vecdot(a: Any, b: Any, axis: int = -1) -> Any:
    return (as_traced(a) * b).sum(axis)


@implements("ufunc.outer")
def _each_pair(ufunc: Any, a: Any, b: Any) -> Any:
    return ufunc(expand_dims(a, tuple(range(-as_traced(b).ndim, 0))), as_traced(b))


def _labels(text: str, ndim: int) -> list[Hashable]:
    """The axes of an ellipsis are labelled from their end, as broadcasting lines them up."""
    before, dots, after = text.partition("...")
    return [*before, *range(len(before + after) - ndim if dots else 0, 0), *after]


@implements("einsum")
def _einsum(subscripts: str, *arrays: Any, optimize: Any = False, dtype: Any = None) -> Any:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    operands = []
    for text, array in zip(inputs.split(","), arrays, strict=True):
        x = as_traced(array) if dtype is None else astype(array, dtype)
        if len(own := _labels(text, x.ndim)) != x.ndim:
            raise ShapeError(f"the subscripts {text!r} do not fit the shape {plain(x.sizes)}")
        while twice := [label for label in own if own.count(label) > 1]:
            first, second = [axis for axis, label in enumerate(own) if label == twice[0]][:2]
            x = x.diagonal(0, first, second)
            own = [*own[:first], *own[first + 1 : second], *own[second + 1 :], twice[0]]
        operands.append((x, own))
    if not arrow:
        output = "..." + "".join(sorted(c for c in inputs if c.isalpha() and inputs.count(c) == 1))
    unnamed = {label for _, own in operands for label in own if isinstance(label, int)}
    kept = _labels(output, len(output.replace("...", "")) + len(unnamed))
    if len(operands) == 1 and len(own) == len(kept) and set(own) == set(kept):
        return x.transpose([own.index(label) for label in kept])  # A view, as in NumPy.
    while len(operands) > 2:
        pair, rest = operands[:2], operands[2:]
        needed = {*kept, *(label for _, own in rest for label in own)}
        own = [label for label in dict.fromkeys(pair[0][1] + pair[1][1]) if label in needed]
        operands = [(contract(pair, own), own), *rest]
    return contract(operands, kept)


@implements("cov")
def _cov(m: Any, y: Any = None, rowvar: bool = True, bias: bool = False, ddof: Any = None) -> Any:
    parts = [as_traced(each) for each in (m, y) if each is not None]
    x = concatenate([each[None] if each.ndim < 2 else each if rowvar else each.T for each in parts])
    x = x - x.mean(1, keepdims=True)
    return (x @ x.T / (as_traced(x.shape[1]) - (int(not bias) if ddof is None else ddof))).squeeze()


@implements("corrcoef")
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True) -> Any:
    covariances = _cov(x, y, rowvar)
    deviations = np.sqrt(covariances.diagonal())
    return covariances / deviations[:, None] / deviations


@implements("correlate")
def _correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = as_traced(a), as_traced(v)
    if len(v) > len(a):
        return _correlate(v, a, mode)[::-1]
    size = len(v)
    margins = {"valid": 0, "same": (size // 2, (size - 1) // 2), "full": size - 1}[mode]
    return np.lib.stride_tricks.sliding_window_view(np.pad(a, margins), size) @ v  # type: ignore[call-overload]
