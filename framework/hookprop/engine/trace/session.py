"""What a trace knows of its batch, and what it notices on the way."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import attrs
import numpy as np

from hookprop.engine.graph.expression import ROW_COUNT, Expr, Untraceable, walk

MOST_ARRAYS = 100_000


@attrs.define
class Trace:
    rows: int
    dtype: np.dtype[Any]
    saw_rows: bool = False  # Whether another number of rows might give another graph.
    token_limits: list[tuple[Expr, int]] = attrs.Factory(list)  # Indices, and their tables' sizes.
    raised: list[Exception] = attrs.Factory(list)  # By the function itself, for some data.
    data_indices: int = 0  # How many indices depend on the data, and so may be out of range.
    in_range: list[Expr] = attrs.Factory(list)  # Whether they are, of those under no `if`.
    on_each_array: Callable[[Expr], None] | None = None
    _arrays: int = 0
    _keys_of_data: set[str] = attrs.Factory(set)

    def note_array(self, node: Expr) -> None:
        if self.on_each_array:
            self.on_each_array(node)
        self._arrays += 1
        if self._arrays > MOST_ARRAYS:
            raise Untraceable(
                f"more than {MOST_ARRAYS:,} operations (work on whole arrays, as every turn of a "
                "Python loop is compiled apart; in a layer, loop with net.scan)"
            )

    def depends_on_data(self, root: Expr) -> bool:
        known = self._keys_of_data
        for node in walk(root, operands=lambda node: () if node.key in known else node.args):
            is_source = node.op in ("variable", "random", "carry") and node.key != ROW_COUNT.key
            if is_source or node.key in known:
                known.add(root.key)
                return True
        return False


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextlib.contextmanager
def tracing(rows: int, dtype: Any) -> Iterator[Trace]:
    trace = Trace(int(rows), np.dtype(dtype))
    token = _current.set(trace)
    try:
        yield trace
    finally:
        _current.reset(token)


def current() -> Trace:
    """A constant that a function has kept may be used after its trace has ended."""
    return _current.get() or Trace(1, np.dtype(float))


class Count(int):
    """So many for each row, as `len(x)` and `x.size` are. To the user it is a plain number.

    As a size it marks the rows' axis, and as a divisor it follows the size of the batch.
    """

    per_row = 1

    def __mul__(self, other: Any) -> Any:
        if type(other) is not int:
            return int(self) * other if isinstance(other, Count) else NotImplemented
        product = Count(int(self) * other)
        product.per_row = self.per_row * other
        return product

    __rmul__ = __mul__
