"""A formula's constants come with each call, so that a new value of one needs no new kernel."""

import math
import operator
from typing import Any

import numpy as np

from hookprop.engine.graph.expression import CONSTANT, Expr, variable, walk


def _shapes_the_code(op: str, place: int, value: float) -> bool:
    """Whether knowing this operand spares work: `x / 8` is a product, and `0.9**x` needs no log."""
    if value in (0, 1, -1) or not math.isfinite(value):
        return True
    is_power_of_two = abs(math.frexp(value)[0]) == 0.5
    return (
        op in ("bell", "logaddexp")
        or (op, place) == ("power", 0)
        or ((op, place) == ("divide", 1) and is_power_of_two)
    )


class Constants:
    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._dtype = dtype
        self._variables: dict[float, Expr] = {}

    def take_out(self, formula: Expr) -> Expr:
        """The same formula, with a variable for each constant that can be one."""
        if not formula.args:
            return formula
        done: dict[str, Expr] = {}
        for node in walk(formula):
            args = tuple(
                self._variable(arg.value)
                if arg.is_constant() and not _shapes_the_code(node.op, place, arg.value)
                else done[arg.key]
                for place, arg in enumerate(node.args)
            )
            is_same = all(map(operator.is_, args, node.args))
            done[node.key] = node if is_same else Expr(node.op, args)
        return done[formula.key]

    def _variable(self, value: float) -> Expr:
        if value not in self._variables:
            self._variables[value] = variable(f"{CONSTANT}{len(self._variables)}")
        return self._variables[value]

    @property
    def arguments(self) -> list[int]:
        """The bits of each, at the start of 64."""
        if not self._variables:
            return []
        slots = np.zeros((len(self._variables), 8 // self._dtype.itemsize), self._dtype)
        with np.errstate(over="ignore"):
            slots[:, 0] = list(self._variables)
        bits: list[int] = slots.view(np.int64).ravel().tolist()
        return bits
