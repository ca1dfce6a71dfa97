"""What the engine trains: layers, an objective and an update rule, all as traced formulas."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.graph.expression import Expr, constant, mixes_units, variable


class Key:
    """A record whose `repr` decides which machine code is used.

    That of attrs would not do. It notes which objects it is in the middle of, and if an interrupt
    leaves such a note behind, a later object at the same address is shown as "...".
    """

    def __repr__(self) -> str:
        record: Any = self
        values = tuple(getattr(self, each.name) for each in attrs.fields(type(record)) if each.repr)
        return f"{type(self).__name__}{values!r}"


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
    and slopes; its formulas are then those of the identity.
    """

    value: Expr
    slope: Expr
    learned: tuple[Learned, ...] = ()
    in_python: Callable[[Array], tuple[Array, Array]] | None = attrs.field(default=None, repr=False)

    @property
    def mixes_units(self) -> bool:
        return mixes_units(self.value)


IDENTITY = Nonlinearity(variable("x"), constant(1))


@attrs.frozen(eq=False, repr=False)
class Layer(Key):
    inputs: int
    outputs: int
    nonlinearity: Nonlinearity

    @property
    def parameter_rows(self) -> int:
        """A layer's parameters are one matrix: the weights, the biases, then the learned ones."""
        return self.inputs + 1 + len(self.nonlinearity.learned)


@attrs.frozen(eq=False)
class Architecture:
    layers: tuple[Layer, ...]
    dtype: np.dtype[Any]

    @property
    def parameter_count(self) -> int:
        return sum(layer.parameter_rows * layer.outputs for layer in self.layers)


@attrs.frozen(eq=False, repr=False)
class UpdateRule(Key):
    """The next `weight`, and the next value of each variable that the optimizer remembers."""

    weight: Expr
    state: dict[str, Expr]
    uses_lr: bool = attrs.field(repr=False)  # After the first step.


# One number a row, from the variables `logits`, `outputs` and `targets`. The loss comes first.
Scores = dict[str, Expr]
