"""Text for people: a progress bar on standard error, and a report's summary."""

from __future__ import annotations

import contextlib
import shutil
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import TYPE_CHECKING, NoReturn

from hookprop.cli import streams
from hookprop.components.hookspecs import hookimpl

if TYPE_CHECKING:
    from rich.progress import Progress

    from hookprop import Run

WIDEST = 100
SECONDS_BETWEEN_LINES = 2


def width() -> int:
    return max(40, min(shutil.get_terminal_size((WIDEST, 24)).columns, WIDEST))


def print_pairs(pairs: Sequence[tuple[str, str]], indent: int = 2) -> None:
    """Two columns, of which the second wraps."""
    left = indent + min(max((len(name) for name, _ in pairs), default=0), 30) + 2
    for name, text in pairs:
        start = f"{' ' * indent}{name}  ".ljust(left)
        print(
            textwrap.fill(text, width(), initial_indent=start, subsequent_indent=" " * left)
            or start
        )


def quiet(when: bool = True) -> contextlib.AbstractContextManager[object]:
    """Whatever is printed inside goes to standard error, which keeps JSON or CSV output clean."""
    return streams.output_to_errors() if when else contextlib.nullcontext()


quiet_if = quiet


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command just as Ctrl-C does."""


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated


@contextlib.contextmanager
def working(as_json: bool, advice: str = "") -> Iterator[None]:
    """Around long work: `quiet(as_json)`, and Ctrl-C or SIGTERM exits with the `advice`."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGTERM, _terminate) if is_main else None
    try:
        with quiet(as_json):
            yield
    except KeyboardInterrupt as interrupt:
        print(f"\nInterrupted. {advice}".rstrip(), file=sys.stderr)
        sys.exit(128 + (signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT))
    finally:
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)


def print_paragraph(*sentences: str) -> None:
    lines = (textwrap.fill(each, width(), subsequent_indent="  ") for each in sentences)
    print(*lines, sep="\n", end="\n\n", flush=True)


def print_findings(title: str, seeds: Sized, findings: Iterable[object]) -> None:
    """A heading with the count of seeds, and then each sentence or table."""
    print(f"{title}, {len(seeds):,} {'seed' if len(seeds) == 1 else 'seeds'}\n")
    for finding in findings:
        print(textwrap.fill(finding, width()) if isinstance(finding, str) else finding, end="\n\n")


class ShowProgress:
    """A bar in a terminal; elsewhere, a line now and then."""

    only_watches = True

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._last_line = time.monotonic()

    @hookimpl
    def run_start(self, run: Run) -> None:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            console, shares_screen = Console(stderr=True), sys.stdout.isatty()
            self._bar = Progress(console=console, transient=True, redirect_stdout=shares_screen)
            self._task = self._bar.add_task("Training", total=run.epochs)
            self._bar.start()

    @hookimpl(seconds=0.1)
    def epoch_end(self, run: Run) -> None:
        status = f"Epoch {run.epoch:,} of {run.epochs:,}; seeds training: {run.active.sum():,}"
        if self._bar:
            self._bar.update(self._task, completed=run.epoch, description=status)
        elif time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            print(status, file=sys.stderr)

    @hookimpl
    def run_end(self) -> None:
        if self._bar:
            self._bar.stop()
