"""The arrays that a network's layers ask for, and the limits on its size."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import attrs

from hookprop.components.records import Activation
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.views import RowCount, Shape, row_axis
from hookprop.errors import HookpropError

MOST_NUMBERS = 10**9  # In all parameters and memories together, and in any array without rows.
MOST_IN_A_ROW = 10**7
MOST_NODES = 200_000


class ParameterInfo(NamedTuple):
    """`start` is a number, an array or an initializer. It is None for those of `net.dense`."""

    shape: Shape
    layer: int
    start: Any


class DenseInfo(NamedTuple):
    """One `net.dense`, and the activation that its input came through since the one before."""

    weights: str
    biases: str | None
    layer: int
    previous_activation: Activation | None


class Unsteady(HookpropError):
    """A layer's shapes change with the batch. That is a fault for every size of batch."""


@attrs.define
class Inventory:
    """Parameters and memories by name, in the order of their making."""

    parameters: dict[str, ParameterInfo] = attrs.Factory(dict)
    memories: dict[str, ParameterInfo] = attrs.Factory(dict)
    dense: dict[str, DenseInfo] = attrs.Factory(dict)
    numbers: int = 0

    def add(self, table: dict[str, ParameterInfo], name: str, info: ParameterInfo) -> None:
        if name not in table:
            table[name] = info
            self.numbers += math.prod(info.shape)
        if table[name].shape != info.shape:
            raise HookpropError(
                f"{name!r} has the shape {table[name].shape} on one side of an `if`, and "
                f"{info.shape} on the other. Make it before the `if`."
            )
        if self.numbers > MOST_NUMBERS:
            raise HookpropError(
                f"With {name!r} of shape {info.shape}, a network would hold {self.numbers:,} "
                f"numbers. The limit is {MOST_NUMBERS:,}. Make the layers smaller."
            )

    def difference(self, other: "Inventory") -> tuple[int, str] | None:
        """The first layer in which the two disagree, and how."""
        ours, theirs = self.parameters | self.memories, other.parameters | other.memories
        for name, info in (ours | theirs).items():
            one, two = (each[name].shape if name in each else "absent" for each in (ours, theirs))
            if one != two:
                return info.layer, f"{name!r} is {one} or {two}"
        return None


def require_small(new_nodes: Iterable[Expr], node_count: int) -> None:
    if node_count > MOST_NODES:
        raise HookpropError(
            f"The network has over {MOST_NODES:,} operations, which is the limit. Use fewer "
            "layers, and write a long Python loop with net.scan or on whole arrays."
        )
    for node in filter(is_stored, new_nodes):
        sizes = [size for size in shape_of(node) if not isinstance(size, RowCount)]
        has_rows = row_axis(shape_of(node)) is not None
        if math.prod(sizes) > (limit := MOST_IN_A_ROW if has_rows else MOST_NUMBERS):
            raise HookpropError(
                f"It makes an array of shape {node.shape}, and the limit is {limit:,} numbers"
                f"{' for each row' if has_rows else ''}. Make the layer or its input smaller."
            )


def is_stored(node: Expr) -> bool:
    """Whether it may need memory of its own."""
    return node.shape is not None and node.op not in ("read", "product")
