"""`x[mask]`, whose length depends on the data. It is held as all of `x`, and the mask."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from hookprop.engine.graph.expression import Untraceable
from hookprop.engine.trace.array import Traced, as_traced, plain
from hookprop.engine.trace.dispatch import ShapeError, StandIn, implements
from hookprop.engine.trace.elementwise import choose, copyto

_ELEMENTWISE = {
    "ufunc", "where", "clip", "astype", "copy", "round", "around", "sinc", "nan_to_num", "isclose",
    "array", "asarray", "zeros_like", "ones_like", "full_like",
}  # fmt: skip
_REDUCTIONS = {"sum", "mean", "var", "std", "max", "amax", "min", "amin", "any", "all"}
_WAY_OUT = "(keep the whole array, and choose with np.where)"


class Selection(StandIn):
    """The mask covers the first axes of `values`, which NumPy would merge into one."""

    def __init__(self, values: Traced, mask: Traced) -> None:
        if mask.sizes != values.sizes[: mask.ndim]:
            raise ShapeError(
                f"a mask of shape {plain(mask.sizes)} does not fit {plain(values.sizes)}"
            )
        self.values, self.mask = values, mask
        self.ndim, self.dtype = values.ndim - mask.ndim + 1, values.dtype

    @property
    def where(self) -> Any:
        return self.mask[(..., *[None] * (self.ndim - 1))]

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.mask.sum(), *self.values.sizes[self.mask.ndim :]

    @property
    def size(self) -> Any:
        return np.prod(self.shape[1:], dtype=int) * self.shape[0]

    def lined_up(self, operand: Any) -> Any:
        """An operand that meets these elements, as it meets all of `values`."""
        if isinstance(operand, tuple):
            return tuple(map(self.lined_up, operand))
        if isinstance(operand, Selection):
            if (operand.mask.node.key, operand.ndim) == (self.mask.node.key, self.ndim):
                return operand.values
        elif (
            not isinstance(operand, Traced | np.ndarray | list)
            or (x := as_traced(operand)).ndim < self.ndim
            or set(x.sizes) == {1}
        ):
            return operand
        raise Untraceable(f"elements picked by a mask together with other ones {_WAY_OUT}")

    def handle(self, name: str, function: Callable[..., Any], args: Any, options: Any) -> Any:
        if name in _ELEMENTWISE:
            named = {key: self.lined_up(value) for key, value in options.items()}
            return Selection(function(*self.lined_up(tuple(args)), **named), self.mask)
        is_plain = len(args) in (1, 2) and args[0] is self
        if name in _REDUCTIONS and is_plain and options.keys() <= {"axis", "keepdims"}:
            axis = options.get("axis", args[1] if len(args) > 1 else None)
            if axis is not None and axis % self.ndim:
                axis = axis % self.ndim - self.ndim
                return Selection(function(self.values, **options | {"axis": axis}), self.mask)
            if not options.get("keepdims"):
                axes = None if axis is None else tuple(range(self.mask.ndim))
                return function(self.values, axes, where=self.where)
        raise Untraceable(f"`{name}` on elements picked by a mask {_WAY_OUT}")

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise Untraceable(f"elements picked by a mask, one by one or as a real array {_WAY_OUT}")

    __array__ = __bool__ = __iter__ = __len__ = _refuse


def assign_where(x: Traced, mask: Traced, value: Any) -> None:
    chosen = Selection(x, mask)
    copyto(x, chosen.lined_up(value), where=chosen.where)


class Places:
    """What `np.nonzero(mask)` gives. It serves as an index, and as nothing else."""

    def __init__(self, mask: Traced) -> None:
        self.mask = mask

    def __getitem__(self, axis: int) -> "Places":
        if self.mask.ndim > 1:
            self.__array__()
        return [self][axis]

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise Untraceable(f"the places at which a mask holds {_WAY_OUT}")


@implements("nonzero")
def _nonzero(a: Any) -> Any:
    x = as_traced(a)
    return x.real_array().nonzero() if x.is_known else Places(x.astype(bool))


@implements("where")
def _where(condition: Any, *choices: Any) -> Any:
    return choose(condition, *choices) if choices else _nonzero(condition)
