"""An activation as formulas of one number, which tools can plot, measure and export."""

from collections.abc import Callable

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.graph.expression import Expr, constant, variable
from hookprop.engine.graph.network import Key
from hookprop.engine.runtime.elementwise import evaluate


@attrs.frozen(repr=False)
class Learned(Key):
    """An activation's parameter that is trained along with the weights."""

    name: str
    initial: float
    per_unit: bool

    @property
    def variable(self) -> str:
        return f"learned {self.name}"


@attrs.frozen(eq=False, repr=False)
class Nonlinearity(Key):
    """An activation's value and slope, as formulas of the variable `x`.

    A function that cannot be traced has `in_python`, which maps a block of sums to its values
    and slopes; its formulas are then those of the identity. One that `mixes_units`, or treats them
    differently, has no such formulas: its `value` is a graph of whole arrays, and its slope NaN.
    """

    value: Expr
    slope: Expr
    learned: tuple[Learned, ...] = ()
    in_python: Callable[[Array], tuple[Array, Array]] | None = attrs.field(default=None, repr=False)
    mixes_units: bool = False


IDENTITY = Nonlinearity(variable("x"), constant(1))


def values_and_slopes(traced: Nonlinearity, x: Array) -> list[Array]:
    """Of a traced elementwise activation, in the dtype of `x`, before it has learned anything."""
    if traced.in_python:
        return [np.broadcast_to(each, x.shape).astype(x.dtype) for each in traced.in_python(x)]
    learned = {each.variable: np.full_like(x, each.initial) for each in traced.learned}
    return evaluate([traced.value, traced.slope], x=x, **learned)
