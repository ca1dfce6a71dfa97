"""How far some work has come: on standard error, or in a notebook's cell."""

import contextlib
import datetime
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from hookprop.kernel.notebook_bar import NotebookBar, notebook_bar

SECONDS_BETWEEN_LINES = 2


class Progress:
    """A bar in a terminal or a notebook; elsewhere, a line now and then. It can be started again.

    A bar always estimates the time that is left, and the lines do so with `time_left`. In a
    notebook, short work shows nothing, and neither does work within other work that has a bar.
    """

    def __init__(self, time_left: bool = False) -> None:
        self._time_left, self._last_line = time_left, time.monotonic()
        self._bar: Any = None
        self._in_notebook = False
        self._notebook_bar: NotebookBar | None = None

    def start(self, title: str, total: int, done: int = 0) -> None:
        self._began, self._total, self._done_before = time.monotonic(), total, done
        shared = notebook_bar()
        self._in_notebook = shared is not None
        if shared and not shared.is_taken:
            self._notebook_bar = shared
            shared.take()
        elif not shared and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress as Bar

            console, shares_screen = Console(stderr=True), sys.stdout.isatty()
            self._bar = Bar(console=console, transient=True, redirect_stdout=shares_screen)
            self._bar.add_task(title, total=total, completed=done)
            self._bar.start()

    def show(self, done: float, status: str) -> None:
        now = time.monotonic()
        if self._in_notebook:
            if self._notebook_bar and self._notebook_bar.is_due:
                share = done / max(self._total, 1)
                self._notebook_bar.update(share, status + self._left(done, now))
        elif self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, description=status)
        elif now - self._last_line > SECONDS_BETWEEN_LINES and done < self._total:
            print(status + self._left(done, now) if self._time_left else status, file=sys.stderr)
            self._last_line = now

    def _left(self, done: float, now: float) -> str:
        if done <= self._done_before:
            return ""
        pace = (now - self._began) / (done - self._done_before)
        return f"; about {datetime.timedelta(seconds=round(pace * (self._total - done)))} left"

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        if self._notebook_bar:
            self._notebook_bar.release()
            self._notebook_bar = None


def training_status(run: Any) -> str:
    return f"Epoch {run.epoch:,} of {run.epochs:,}; seeds training: {run.active.sum():,}"


@contextlib.contextmanager
def training_bar(run: Any, engine: Any) -> Iterator[Callable[[], None] | None]:
    """In a notebook, what moves the cell's bar. It is no hook, so it moves within an epoch too."""
    if (bar := notebook_bar()) is None:
        yield None
        return

    def show() -> None:
        if bar.is_due:
            progress.show(engine.epoch + engine.position / run.data.rows, training_status(run))

    with contextlib.closing(Progress()) as progress:
        progress.start("Training", run.epochs, engine.epoch)
        yield show
