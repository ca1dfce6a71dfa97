"""Ufuncs and the other elementwise functions, with broadcasting, types and `out=`."""

import functools
from typing import Any

import numpy as np

from hookprop.engine.graph.expression import Expr, Untraceable, apply
from hookprop.engine.trace import vocabulary
from hookprop.engine.trace.array import (
    DTYPES,
    Traced,
    as_traced,
    combine,
    common_shape,
    kind_of,
    node_at,
    plain,
)
from hookprop.engine.trace.dispatch import ShapeError, StandIn, implements
from hookprop.engine.trace.session import current


def widest_kind(*operands: Traced) -> str:
    return max((x.kind for x in operands), key="bif".index)


@functools.lru_cache(1024)
def _kind_of_result(ufunc: np.ufunc, kinds: str) -> str:
    return ufunc.resolve_dtypes((*(DTYPES[kind] for kind in kinds), None))[-1].kind


@implements("ufunc")
def _ufunc(
    ufunc: np.ufunc, *args: Any, out: Any = (), where: Any = True, dtype: Any = None, **others: Any
) -> Any:
    if ufunc is np.divmod:
        return np.floor_divide(*args), np.remainder(*args)
    if ufunc.nout > 1 or others.keys() - {"casting", "order", "subok"}:
        raise Untraceable(f"`{ufunc.__name__}` with these arguments")
    operands = [as_traced(arg) if dtype is None else astype(arg, dtype) for arg in args]
    kinds = "".join([x.kind for x in operands])

    def formula(*nodes: Expr) -> Expr:
        return vocabulary.spell(ufunc.__name__, nodes, are_truths=set(kinds) == {"b"})

    try:
        result = combine(formula, *operands, kind=_kind_of_result(ufunc, kinds))
    except Untraceable:
        if not all(x.is_known for x in operands):
            raise
        result = as_traced(ufunc(*(x.real_array() for x in operands)))
    if not out or getattr(out[0], "is_number", False):
        return result if where is True else choose(where, result, 0)
    copyto(out[0], result, where=where)
    return out[0]


@implements("copyto")
def copyto(dst: Any, src: Any, casting: str = "", where: Any = True) -> None:
    if not isinstance(dst, Traced):
        raise Untraceable("a change in place to an array of constants")
    value = astype(src if where is True else choose(where, src, dst), DTYPES[dst.kind])
    while value.ndim > dst.ndim and value.sizes[0] == 1:
        value = value[0]
    if common_shape(dst.sizes, value.sizes) != dst.sizes:
        raise ShapeError(f"the shape {plain(value.sizes)} does not fit into {plain(dst.sizes)}")
    dst.write(node_at(value, dst.sizes))


@implements("putmask")
def _putmask(a: Any, mask: Any, values: Any) -> None:
    if as_traced(values).sizes not in ((), (1,), as_traced(a).sizes):
        raise Untraceable("`putmask` with values of another shape")
    copyto(a, values, where=mask)


@implements("place")
def _place(arr: Any, mask: Any, vals: Any) -> None:
    arr[mask] = vals


def choose(condition: Any, a: Any, b: Any) -> Traced:
    a, b = as_traced(a), as_traced(b)

    def formula(condition: Expr, a: Expr, b: Expr) -> Expr:
        return apply("where", condition, vocabulary.as_number(a), vocabulary.as_number(b))

    return combine(formula, condition, a, b, kind=widest_kind(a, b))


@implements("astype")
def astype(x: Any, dtype: Any, copy: bool = True, **layout: Any) -> Any:
    x, kind = as_traced(x), kind_of(dtype)
    if kind == x.kind:
        return x.copy() if copy else x
    if kind == "b":
        return x != 0
    node: Any = np.trunc(x.node) if x.kind == "f" else vocabulary.as_number(x.node)
    return Traced(node, x.sizes, kind)


@implements("copy")
def _copy(a: Any, order: str = "K", subok: bool = False) -> Traced:
    return as_traced(a).copy()


@implements("clip")
def _clip(a: Any, *bounds: Any, **named: Any) -> Any:
    result = vocabulary.clip(as_traced(a), *bounds[:2], **named)
    for out in bounds[2:]:
        copyto(out, result)
    return result


@implements("select")
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = choose(condition, choice, default)
    return default


@implements("choose")
def _choose(a: Any, choices: Any) -> Any:
    return _select([as_traced(a) == place for place in range(len(choices))], choices, np.nan)


@implements("piecewise")
def _piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **options: Any) -> Any:
    """The last condition that holds decides. One function more serves where none does."""
    x, conditions = as_traced(x), [condlist] if isinstance(condlist, Traced) else condlist
    pieces = [f(x.copy(), *args, **options) if callable(f) else f for f in funclist]
    otherwise = pieces.pop() if len(pieces) > len(conditions) else 0
    return astype(_select(conditions[::-1], pieces[::-1], otherwise), x.dtype)


@implements("round", "around")
def _round(a: Any, decimals: int = 0) -> Any:
    a, scale = as_traced(a), 10.0 ** abs(decimals)
    rounded = np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale
    return Traced(rounded.node, a.sizes, a.kind)


@implements("sinc")
def _sinc(x: Any) -> Traced:
    return combine(vocabulary.FUNCTIONS["sinc"], x)


@implements("nan_to_num")
def _nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Any:
    x, largest = as_traced(x), np.finfo(current().dtype).max
    high, low = (largest if posinf is None else posinf), (-largest if neginf is None else neginf)
    result = _select([x != x, x == np.inf, x == -np.inf], [nan, high, low], x)
    if not copy:
        copyto(x, result)
    return result


@implements("isclose")
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b = astype(a, float), astype(b, float)
    is_close = ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)
    return is_close | (np.isnan(a) & np.isnan(b)) if equal_nan else is_close


@implements("interp")
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    """At a knot, the slope is that of the piece on its left."""
    x, xp, fp = (astype(each, float) for each in (x, xp, fp))
    column, slopes = x[..., None], np.diff(fp) / np.diff(xp)
    is_within = (column > xp[:-1]) & (column <= xp[1:])
    inside = choose(is_within, fp[:-1] + slopes * (column - xp[:-1]), 0).sum(axis=-1)
    left, right = (fp[0] if left is None else left), (fp[-1] if right is None else right)
    return _select([x != x, x < xp[0], x == xp[0], x > xp[-1]], [x, left, fp[0], right], inside)


def stop_gradient(x: Any) -> Any:
    """`x` unchanged, but treated as a constant when the function is differentiated."""

    def held(x: Traced) -> Traced:
        return combine(functools.partial(apply, "stop_gradient"), x, kind=x.kind)

    return x.handle("ufunc", held, [x], {}) if isinstance(x, StandIn) else x
