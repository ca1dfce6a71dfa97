"""`Traced`: a stand-in for an ndarray, which builds a graph where NumPy would compute."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.graph import arrays, views
from hookprop.engine.graph.arrays import Term, add_up, filled, read
from hookprop.engine.graph.expression import (
    ONE,
    ROW_COUNT,
    ZERO,
    Expr,
    Untraceable,
    apply,
    constant,
    variable,
    variables,
)
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.views import RowCount, Shape, View, is_same, row_axis
from hookprop.engine.trace.dispatch import ShapeError, StandIn, call, holds_stand_in
from hookprop.engine.trace.session import Count, current

DTYPES = {"b": np.dtype(bool), "i": np.dtype(int), "f": np.dtype(float)}


class Traced(StandIn):
    """Nodes never change, so a change in place gives the stand-in a new one.

    A view has no node of its own: it reads and writes through its parent, as NumPy's views do.
    The graph holds every value as a float, so `kind` says what NumPy would hold: "b", "i" or "f".
    """

    def __init__(self, node: Expr, shape: Shape | None = None, kind: str = "f") -> None:
        current().note_array(node)
        self._node, self.kind = node, kind
        self.sizes: Shape = (shape or ()) if node.shape is None else node.shape
        # One of NumPy's scalars, which never change, rather than an array without axes.
        self.is_number = not self.sizes and node.op != "variable"
        self._through: tuple[Traced, View] | None = None
        self._read_from: Expr | None = None  # The parent's node when this one was last read.

    @property
    def node(self) -> Expr:
        if self._through and (source := self._through[0].node) is not self._read_from:
            self._node, self._read_from = read(source, self._through[1]), source
        return self._node

    @property
    def array(self) -> Expr:
        """Its node, with a shape even if it is one number throughout."""
        return filled(self.node, self.sizes)

    def viewed(self, view: View) -> "Traced":
        result = Traced(ZERO, view.shape, self.kind)
        if 0 not in view.shape:
            result._through, result.is_number = (self, view), False
        return result

    def write(self, node: Expr) -> None:
        """Change every element, here and in each array that shares them."""
        if "flags" in vars(self) and not self.flags.writeable:
            raise ValueError("assignment destination is read-only")
        if self._through is None:
            self._node = node
            if row_axis(self.sizes) is None and self.is_known and not variables(node):
                self._node = as_traced(self.real_array()).node  # A table is being filled in.
            return
        parent, view = self._through
        if view.overlaps or view.reached < math.prod(view.shape):
            raise ValueError("assignment destination is read-only")
        placed = add_up(Term(node, view))
        if not view.is_one_to_one:
            placed = apply("where", add_up(Term(ONE, view)) != 0, placed, parent.node)
        parent.write(placed)

    @functools.cached_property
    def flags(self) -> SimpleNamespace:
        return SimpleNamespace(writeable=True)

    def view(self, *dtype: Any, **options: Any) -> "Traced":
        if dtype or options:
            raise Untraceable("`.view` as another type")
        return self.viewed(views.identity(self.sizes))

    def places(self) -> Expr:
        """Where its elements would lie in memory, as a read of one flat array."""
        if self._through:
            return read(self._through[0].places(), self._through[1])
        return arrays.reshape(variable("memory", (math.prod(map(int, self.sizes)),)), self.sizes)

    @property
    def is_view(self) -> bool:
        return self._through is not None

    @property
    def is_known(self) -> bool:
        """Whether it depends on no data, so that it can act as the real array that it is."""
        return not current().depends_on_data(self.node)

    def real_array(self, use: str = "conversion to a real array") -> Array:
        if not self.is_known:
            raise Untraceable(use)
        trace = current()
        trace.saw_rows |= row_axis(self.sizes) is not None or bool(variables(self.node))
        (values,) = interpret([self.array], {"rows": trace.rows})
        return values.astype(DTYPES[self.kind])

    @property
    def shape(self) -> Shape:
        current().saw_rows |= row_axis(self.sizes) is not None
        return tuple(Count(size) if isinstance(size, RowCount) else size for size in self.sizes)

    @property
    def ndim(self) -> int:
        return len(self.sizes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return current().dtype if self.kind == "f" else DTYPES[self.kind]

    @property
    def T(self) -> Any:
        return call("transpose", self)

    @property
    def mT(self) -> Any:
        return call("swapaxes", self, -1, -2)

    @property
    def flat(self) -> Any:
        return self.ravel()

    @property
    def real(self) -> "Traced":
        return self

    def copy(self, order: str = "C") -> "Traced":
        copy = Traced(self.node, self.sizes, self.kind)
        copy.is_number |= self.is_number
        return copy

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return call("reshape", self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return call("transpose", self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: str = "C") -> Any:
        return call("ravel", self, order).copy()

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, axis: int = -1) -> None:
        call("sort", self, axis, out=self)

    def partition(self, kth: Any, axis: int = -1) -> None:
        self.sort(axis)

    def item(self) -> Any:
        return self.real_array().item() if self.is_known else self.reshape(()).copy()

    def tolist(self) -> Any:
        return [each.tolist() for each in self] if self.ndim else self.item()

    def __len__(self) -> int:
        if not self.sizes:
            raise TypeError("len() of unsized object")
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[place] for place in range(len(self)))

    def __bool__(self) -> bool:
        return bool(self.real_array() if self.is_known else call("decide", self))

    def __float__(self) -> float:
        return float(self.real_array("a value of the data as a Python number"))

    def __int__(self) -> int:
        return int(float(self))

    def __index__(self) -> int:
        return self.real_array("a value of the data as a size or a list's index").__index__()

    def __hash__(self) -> int:
        raise Untraceable("a value of the data in a set or as a key")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.real_array(), dtype)

    def __deepcopy__(self, memo: Any = None) -> "Traced":
        return self.copy()

    __copy__ = __deepcopy__

    def __format__(self, form: str) -> str:  # As in the message of a check on the data.
        return format(self.real_array(), form) if self.is_known else "..."

    def __repr__(self) -> str:
        return f"<traced array of shape {plain(self.sizes)}>"


def plain(sizes: Iterable[int]) -> Shape:
    return tuple(map(int, sizes))


def as_sizes(shape: Any) -> Shape:
    """A shape that the user gave, with the rows' axis marked again."""
    sizes = shape if np.iterable(shape) else [shape]
    return tuple(
        RowCount(size)
        if isinstance(size, Count) and size.per_row == 1
        else int(operator.index(size))
        for size in sizes
    )


def kind_of(dtype: Any) -> str:
    dtype = np.dtype(dtype)
    if dtype.kind not in "biuf" or dtype == np.float16:
        raise Untraceable(f"the type {dtype}")
    return str(dtype.kind).replace("u", "i")


def as_traced(value: Any) -> Traced:
    """Numbers, real arrays and lists become stand-ins too."""
    if isinstance(value, Traced):
        return value
    if type(value) in (float, int):
        return Traced(constant(value), kind="f" if type(value) is float else "i")
    if isinstance(value, StandIn):
        raise Untraceable("elements picked by a mask as a whole array")
    if isinstance(value, Count):
        return Traced(ROW_COUNT * value.per_row, kind="i")
    if holds_stand_in(value):
        return as_traced(call("concatenate", [as_traced(item)[None] for item in value]))
    values = np.asarray(value)
    if values.dtype.kind not in "biuf":
        raise Untraceable(f"a value that is not a real number ({value!r})")
    return Traced(_stored(values), values.shape, values.dtype.kind.replace("u", "i"))


def _stored(values: Array) -> Expr:
    """Without the axes along which it repeats, so that no key depends on the batch's size."""
    if values.size < 2:
        return constant(values.item()) if values.size else ZERO
    shape = values.shape
    kept: list[int] = []
    for axis in reversed(range(values.ndim)):
        first = values.take([0], axis)
        if ((values == first) | ((values != values) & (first != first))).all():
            values = first.squeeze(axis)
        else:
            kept.insert(0, axis)
    node = arrays.array(values) if kept else constant(values.item())
    return read(node, views.spread(values.shape, shape, kept))


def common_size(sizes: Iterable[int]) -> int | None:
    """The size to which axes broadcast, marked as rows if any is. None if they do not fit."""
    sizes = [size for size in sizes if size != 1 or isinstance(size, RowCount)]
    if len(set(map(type, sizes))) > 1:
        current().saw_rows = True  # A fixed size met the rows.
    longer = [size for size in sizes if size != 1] or sizes or [1]
    return longer[row_axis(tuple(longer)) or 0] if len(set(longer)) == 1 else None


def common_shape(*shapes: Shape) -> Shape:
    longest = max(shapes, key=len)
    if all(not shape or is_same(shape, longest) for shape in shapes):
        return longest
    ndim = len(longest)
    padded = [(1,) * (ndim - len(shape)) + shape for shape in shapes]
    sizes = [common_size(each) for each in zip(*padded, strict=True)]
    if None in sizes:
        listed = " and ".join(str(plain(shape)) for shape in shapes if shape)
        raise ShapeError(f"the shapes {listed} cannot be broadcast together")
    return tuple(size for size in sizes if size is not None)


def node_at(x: Traced, sizes: Shape) -> Expr:
    """Its node, broadcast."""
    node = x.node
    if node.shape is None or is_same(node.shape, sizes):
        return node
    return ZERO if 0 in sizes else read(node, views.broadcast(node.shape, sizes))


def combine(formula: Callable[..., Expr], *operands: Any, kind: str = "f") -> Traced:
    """An elementwise formula of operands, which are broadcast to one shape first."""
    traced = [as_traced(operand) for operand in operands]
    sizes = common_shape(*[x.sizes for x in traced])
    return Traced(formula(*[node_at(x, sizes) for x in traced]), sizes, kind)
