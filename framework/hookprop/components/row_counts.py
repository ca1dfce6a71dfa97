"""A graph for each number of rows. Most code gives the same one for all."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeVar

from hookprop.components.blame import place_of
from hookprop.engine.trace.session import Trace, tracing
from hookprop.errors import HookpropError

MOST_REMEMBERED = 16


class Graph(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def is_regular(self) -> bool: ...


T = TypeVar("T", bound=Graph)


class ForEachRowCount(Generic[T]):
    """The graphs that `trace(rows)` gives. That for `rows` is made at once, as closures may change.

    `general` is the graph that serves any number of rows, or None. `other_error` is what tracing
    another number of rows raised, if anything. `checks` tell where it refuses some data.
    With those, or with an index from the data, it `may_fail`: give NaN where NumPy would raise.
    """

    def __init__(self, trace: Callable[[int], T], rows: int, dtype: Any) -> None:
        self._trace, self._rows, self._dtype = trace, rows, dtype
        self.first, noticed = self._traced(rows)
        self._saw_rows = noticed.saw_rows
        self.checks = [f"{error!r}{place_of(error)}" for error in noticed.raised]
        self.may_fail = bool(self.checks or noticed.data_indices)
        self._served = {rows}
        self._others: dict[int, T] = {}
        self.other_error: Exception | None = None
        is_general = self.first.is_regular
        if self._saw_rows or not is_general or rows == 1:  # One row broadcasts against anything.
            try:
                self._others[rows + 1], _ = self._traced(rows + 1)
                is_general = is_general and self._others[rows + 1].key == self.first.key
            except Exception as error:
                is_general, self.other_error = False, error
        self.general: T | None = self.first if is_general else None

    def _traced(self, rows: int) -> tuple[T, Trace]:
        with tracing(rows, self._dtype) as trace:
            return self._trace(rows), trace

    def serves(self, rows: int) -> bool:
        """Whether the first graph is what NumPy would do on that many rows too."""
        if self.general is None:
            return False
        if self._saw_rows and rows not in self._served:
            if self.exactly(rows).key != self.first.key:
                return False
            self._served.add(rows)
        return True

    def has_changed(self) -> bool:
        return self._traced(self._rows)[0].key != self.first.key

    def exactly(self, rows: int) -> T:
        """What NumPy would do on that many rows."""
        if rows == self._rows:
            return self.first
        if rows not in self._others:
            if self.has_changed():
                return self._after_a_change(rows)
            if len(self._others) >= MOST_REMEMBERED:
                self._others.clear()
            self._others[rows], _ = self._traced(rows)
        return self._others[rows]

    def _after_a_change(self, rows: int) -> T:
        """The code no longer says what was trained, so only a graph that was kept will do."""
        if self.general is None:
            raise HookpropError(
                f"A function of this network must be traced anew for {rows:,} rows, but a value "
                "that it reads has changed since training. Restore that value, or make it a "
                "keyword argument."
            )
        return self.general

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_others": {}, "other_error": None}
