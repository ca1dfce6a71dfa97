"""How far a training has come, on standard error."""

from __future__ import annotations

import sys
import time
from typing import Any

import hookprop
from hookprop.components.hookspecs import hookimpl

SECONDS_BETWEEN_LINES = 2


class ShowProgress:
    """A bar in a terminal; elsewhere, a line now and then."""

    only_watches = True

    def __init__(self) -> None:
        self._bar: Any = None
        self._last_line = time.monotonic()

    @hookimpl
    def run_start(self, run: hookprop.Run) -> None:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            console, shares_screen = Console(stderr=True), sys.stdout.isatty()
            self._bar = Progress(console=console, transient=True, redirect_stdout=shares_screen)
            self._task = self._bar.add_task("Training", total=run.epochs)
            self._bar.start()

    @hookimpl(seconds=0.1)
    def epoch_end(self, run: hookprop.Run) -> None:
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
