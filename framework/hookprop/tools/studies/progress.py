"""How far a study is and how long it will take, on standard error."""

import datetime
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

SECONDS_BETWEEN_LINES = 2


@contextmanager
def showing_progress(done: int, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each cell. A bar in a terminal; elsewhere, a few lines."""
    reused, bar = done, None
    began = last_line = time.monotonic()

    def advance() -> None:
        nonlocal done, last_line
        done, now = done + 1, time.monotonic()
        left = datetime.timedelta(seconds=round((now - began) * (total - done) / (done - reused)))
        status = f"{done:,} of {total:,} cells; about {left} left"
        if bar:
            bar.update(bar.task_ids[0], completed=done, description=status)
        elif now - last_line > SECONDS_BETWEEN_LINES and done < total:
            last_line = now
            print(status, file=sys.stderr)

    if reused:
        print(f"Reusing {reused:,} of {total:,} cells.", file=sys.stderr)
    with ExitStack() as stack:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, Progress

            bar = Progress(
                BarColumn(),
                "{task.description}",
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
            )
            stack.enter_context(bar).add_task(f"{total:,} cells", total=total, completed=done)
        yield advance
