"""How far some work has come, on standard error."""

import datetime
import sys
import time
from typing import Any

SECONDS_BETWEEN_LINES = 2


class Progress:
    """A bar in a terminal; elsewhere, a line now and then. It can be started again when closed.

    A bar always estimates the time that is left, and the lines do so with `time_left`.
    """

    def __init__(self, time_left: bool = False) -> None:
        self._time_left, self._last_line = time_left, time.monotonic()
        self._bar: Any = None

    def start(self, title: str, total: int, done: int = 0) -> None:
        self._began, self._total, self._done_before = time.monotonic(), total, done
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress as Bar

            console, shares_screen = Console(stderr=True), sys.stdout.isatty()
            self._bar = Bar(console=console, transient=True, redirect_stdout=shares_screen)
            self._bar.add_task(title, total=total, completed=done)
            self._bar.start()

    def show(self, done: int, status: str) -> None:
        now = time.monotonic()
        if self._bar:
            self._bar.update(self._bar.task_ids[0], completed=done, description=status)
        elif now - self._last_line > SECONDS_BETWEEN_LINES and done < self._total:
            if self._time_left and done > self._done_before:
                seconds = (now - self._began) * (self._total - done) / (done - self._done_before)
                status += f"; about {datetime.timedelta(seconds=round(seconds))} left"
            print(status, file=sys.stderr)
            self._last_line = now

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
