"""Arrays in an ONNX graph, whose shapes are known but for the number of rows."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from onnx import TensorProto

import hookprop
from hookprop.tools.export.graph import Graph

Shape = tuple[int, ...]
ROWS = -1  # So a product of sizes is negative if it counts the rows, and ONNX works out a -1.


def size_of(size: int) -> int:
    return ROWS if isinstance(size, hookprop.formulas.RowCount) else size


def broadcast(*shapes: Shape) -> Shape:
    columns = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    return tuple(next((size for size in sizes if size != 1), 1) for sizes in columns)[::-1]


class Tensor(NamedTuple):
    """A node of the shape `stored`, taken as `shape`. It is reshaped only once it has to be.

    The first axis is the seeds'. Any axis may have the size 1 for an array that repeats along it.
    """

    name: str
    stored: Shape
    shape: Shape

    @classmethod
    def of(cls, name: str, shape: Iterable[int]) -> "Tensor":
        return cls(name, sizes := tuple(shape), sizes)

    def reshaped(self, shape: Iterable[int]) -> "Tensor":
        return self._replace(shape=tuple(shape))

    def with_axis(self, axis: int, *sizes: int) -> "Tensor":
        """With these sizes in the place of one axis."""
        return self.reshaped((*self.shape[:axis], *sizes, *self.shape[axis + 1 :]))

    def trimmed(self, least: int = 0) -> "Tensor":
        """Without the leading axes of size 1, which broadcasting puts back."""
        ones = len(list(itertools.takewhile(lambda size: size == 1, self.shape)))
        return self.reshaped(self.shape[min(ones, len(self.shape) - least) :])


class Tensors:
    """Writes operations on tensors into a graph. `inputs` names an array with an entry a row."""

    def __init__(self, graph: Graph, inputs: str) -> None:
        self.graph, self.inputs = graph, inputs
        self.has_stray_nans = True  # Whether a NaN may stand among numbers.

    def name(self, x: Tensor) -> str:
        """That of a node with the tensor's shape."""
        if x.stored == x.shape:
            return x.name
        sizes = [max(size, ROWS) for size in x.shape]
        return self.graph.node("Reshape", x.name, self.graph.integers(sizes))

    def sizes(self, shape: Shape) -> str:
        """The shape as an array of integers."""
        graph = self.graph
        if min(shape) > 0:
            return graph.integers(shape)
        rows = graph.node("Shape", self.inputs, end=1)
        per_row = graph.node("Mul", rows, graph.integers([max(-size, 0) for size in shape]))
        return graph.node("Add", per_row, graph.integers([max(size, 0) for size in shape]))

    def count(self, size: int) -> Tensor:
        """A size as a number."""
        return Tensor(self.graph.node("Cast", self.sizes((size,)), to=TensorProto.FLOAT), (1,), ())

    def elementwise(self, operator: str, *operands: Tensor) -> Tensor:
        trimmed = [x.trimmed() for x in operands]
        name = self.graph.node(operator, *map(self.name, trimmed))
        return self.result(name, operands)

    @staticmethod
    def result(name: str, operands: Sequence[Tensor]) -> Tensor:
        """Of a node that was computed elementwise from the operands, each of them trimmed."""
        shape = broadcast(*(x.shape for x in operands))
        return Tensor(name, broadcast(*(x.trimmed().shape for x in operands)), shape)

    def along(
        self, operator: str, x: Tensor, axis: int, size: int, /, *more: str, **how: Any
    ) -> Tensor:
        """An operator that gives one axis a new size."""
        name = self.graph.node(operator, self.name(x), *more, **how)
        return Tensor.of(name, x.with_axis(axis, size).shape)

    def expanded(self, x: Tensor, shape: Shape) -> Tensor:
        if x.shape == shape:
            return x
        return Tensor.of(self.graph.node("Expand", self.name(x), self.sizes(shape)), shape)

    def transposed(self, x: Tensor, order: Sequence[int]) -> Tensor:
        shape = tuple(x.shape[axis] for axis in order)
        moved = [axis for axis in order if x.shape[axis] != 1]
        if moved == (before := sorted(moved)):
            return x.reshaped(shape)
        name = self.name(x.reshaped(x.shape[axis] for axis in before))
        name = self.graph.node("Transpose", name, perm=list(map(before.index, moved)))
        return Tensor(name, tuple(x.shape[axis] for axis in moved), shape)

    def reduced(self, operator: str, x: Tensor, axes: Iterable[int]) -> Tensor:
        """The axes are kept, with the size 1."""
        if not (axes := [axis for axis in axes if x.shape[axis] != 1]):
            return x
        name = self.graph.node(operator, self.name(x), self.graph.integers(axes))
        return Tensor.of(name, (1 if axis in axes else n for axis, n in enumerate(x.shape)))

    def merged(self, x: Tensor, groups: Sequence[Shape]) -> Tensor:
        """Neighbouring axes as one. `groups` are their full sizes, after the axis of seeds."""
        sizes, full = iter(x.shape[1:]), []
        for group in groups:
            own = tuple(itertools.islice(sizes, len(group)))
            full.append(own if set(own) == {1} else group)
        x = self.expanded(x, (x.shape[0], *itertools.chain(*full)))
        return x.reshaped((x.shape[0], *map(math.prod, full)))

    def sum_of_products(self, a: Tensor, b: Tensor, summed: Sequence[int]) -> Tensor:
        """A matrix product, of tensors that have the same axes. Those `summed` keep the size 1."""
        a = self.reduced("ReduceSum", a, (axis for axis in summed if b.shape[axis] == 1))
        b = self.reduced("ReduceSum", b, (axis for axis in summed if a.shape[axis] == 1))
        if not (inner := [axis for axis in summed if a.shape[axis] != 1]):
            return self.elementwise("Mul", a, b)
        shape = broadcast(a.shape, b.shape)
        others = [axis for axis in range(1, len(shape)) if axis not in inner]
        left = [axis for axis in others if b.shape[axis] == 1]
        right = [axis for axis in others if axis not in left and a.shape[axis] == 1]
        shared = [axis for axis in others if axis not in left + right]

        def sizes(*groups: list[int]) -> Shape:
            kept = [shared, *groups] if shared else groups
            return tuple(math.prod(shape[axis] for axis in group) for group in kept)

        a = self.transposed(a, [0, *shared, *left, *inner, *right])
        b = self.transposed(b, [0, *shared, *left, *inner, *right])
        a = a.reshaped((a.shape[0], *sizes(left, inner))).trimmed(2)
        b = b.reshaped((b.shape[0], *sizes(inner, right))).trimmed(2)
        name = self.graph.node("MatMul", self.name(a), self.name(b))
        product = Tensor.of(
            name, (*broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
        )
        order = [0, *shared, *left, *right, *inner]
        product = product.reshaped(1 if axis in inner else shape[axis] for axis in order)
        return self.transposed(product, [order.index(axis) for axis in range(len(shape))])
