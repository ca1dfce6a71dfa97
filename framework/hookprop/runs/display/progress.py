"""How far some work has come, on standard error."""

import datetime
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LINES = 2


@contextmanager
def progress(
    title: str, total: int, done: int = 0, time_left: bool = False
) -> Iterator[Callable[[int, str], None]]:
    """Gives `show(done, status)`, which moves a bar in a terminal, and else prints now and then.

    A bar always estimates the time that is left, and the lines do so with `time_left`.
    """
    began = last_line = time.monotonic()

    def print_line(now_done: int, status: str) -> None:
        nonlocal last_line
        if (now := time.monotonic()) - last_line > SECONDS_BETWEEN_LINES and now_done < total:
            if time_left and now_done > done:
                seconds = (now - began) * (total - now_done) / (now_done - done)
                status += f"; about {datetime.timedelta(seconds=round(seconds))} left"
            print(status, file=sys.stderr)
            last_line = now

    if not sys.stderr.isatty():
        yield print_line
        return
    from rich.console import Console
    from rich.progress import Progress

    console, shares_screen = Console(stderr=True), sys.stdout.isatty()
    with Progress(console=console, transient=True, redirect_stdout=shares_screen) as bar:
        task = bar.add_task(title, total=total, completed=done)
        yield lambda now_done, status: bar.update(task, completed=now_done, description=status)
