"""Threads that an exception in their caller, such as Ctrl-C, cannot leave in a bad state.

`threading` and `concurrent.futures` take locks in Python code, and an interrupt at the wrong line
leaves one held for good. Starting a bare thread, and using a `SimpleQueue`, are each atomic.
"""

import _thread
import os
import weakref
from collections.abc import Callable, Sequence
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
Outcome = tuple[Any, BaseException | None]

LISTEN_EVERY = 0.1  # Seconds. On Windows, a wait with no timeout is deaf to Ctrl-C.


def _answer(function: Callable[[], Any], outcomes: SimpleQueue[Outcome]) -> None:
    try:
        outcomes.put((function(), None))
    except BaseException as error:
        outcomes.put((None, error))


def next_result(outcomes: SimpleQueue[Outcome]) -> Any:
    """Wait for a function to end, and return or raise what it did."""
    while True:
        try:
            result, error = outcomes.get(timeout=LISTEN_EVERY)
        except Empty:
            continue
        if error is not None:
            raise error
        return result


def undisturbed(function: Callable[[], T]) -> T:
    """Call it on a thread of its own. A signal then ends the wait, and never the function."""
    outcomes: SimpleQueue[Outcome] = SimpleQueue()
    _thread.start_new_thread(_answer, (function, outcomes))
    result: T = next_result(outcomes)
    return result


def _serve(inbox: SimpleQueue[Any]) -> None:
    while (errand := inbox.get()) is not None:
        _answer(*errand)
        del errand  # Else an idle thread would keep its owner, and so itself, alive.
    inbox.put(None)  # For the next thread.


class ThreadPool:
    """Its threads start when first needed, and end when it is closed or forgotten."""

    def __init__(self) -> None:
        self._process: int | None = None

    def submit(self, functions: Sequence[Callable[[], Any]]) -> SimpleQueue[Outcome]:
        """Run them all at once. Call `next_result` on the queue once for each."""
        if self._process != os.getpid():  # The child of a fork has none of its parent's threads.
            self._inbox: SimpleQueue[Any] = SimpleQueue()
            self._end_threads = weakref.finalize(self, self._inbox.put, None)
            self._threads = 0
            self._process = os.getpid()  # Last, since an interrupt may come between any two lines.
        while self._threads < len(functions):
            _thread.start_new_thread(_serve, (self._inbox,))
            self._threads += 1
        outcomes: SimpleQueue[Outcome] = SimpleQueue()
        for function in functions:
            self._inbox.put((function, outcomes))
        return outcomes

    def close(self) -> None:
        if self._process is not None:
            self._process = None
            self._end_threads()
