"""Room for each epoch's rows. Clearing fresh memory can cost as much as training on it."""

import weakref
from collections import deque
from typing import NamedTuple

import numpy as np

from hookprop.arrays import Array


class _Loan(NamedTuple):
    memory: Array
    borrower: weakref.ref[Array]
    written: Array  # The seeds whose rows are no longer the first ones.


class Recycler:
    """Lends arrays like `first`. One is used again only when no hook holds a view of it."""

    def __init__(self, first: Array) -> None:
        self._first = first
        self._loans: deque[_Loan] = deque(maxlen=2)  # The engine still has the last one.

    def take(self, active: Array) -> Array:
        """The active seeds' rows are still to be written. The others have those of `first`."""
        if len(self._loans) == 2 and self._loans[0].borrower() is None:
            memory, _, written = self._loans[0]
        else:
            memory, written = np.empty_like(self._first), np.ones(len(active), bool)
        memory[written & ~active] = self._first[written & ~active]
        # Through the buffer protocol it becomes the base of all its views, and lives as they do.
        lent = np.asarray(memory.data)
        self._loans.append(_Loan(memory, weakref.ref(lent), active.copy()))
        return lent
