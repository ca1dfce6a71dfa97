"""What `run`, `train` and `resume` share: the lab, signals, and saying how to go on."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from hookprop.cli import terminal
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError
from hookprop.runs.display.shell import command_line

if TYPE_CHECKING:
    from hookprop import Lab, Report
    from hookprop.runs.jobs import Job


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a run just as Ctrl-C does."""


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated


class Console:
    """One job at the command line."""

    def __init__(self, plugins: Sequence[str] | None, as_json: bool) -> None:
        self._plugins, self._as_json = list(plugins or ()), as_json
        self._job: Job | None = None
        self._said = 0

    def registry(self) -> Registry:
        return Registry([*self._plugins, terminal.ShowProgress()])

    def lab(self, registry: Registry, count: int, first: int, threads: int | None) -> Lab:
        from hookprop.engine.runtime.threads import thread_count
        from hookprop.kernel.checking import read_seeds
        from hookprop.runs.running import Lab

        seeds = range(first, first + len(read_seeds(count)))
        return Lab(read_seeds(seeds), registry, thread_count(threads))

    def say_early(self, findings: list[str]) -> None:
        """A report's first findings, which are known before it trains."""
        terminal.print_paragraph(*findings)
        self._said = len(findings)

    def follow(self, job: Job) -> Job:
        self._job = job
        if not self._as_json:
            job.on_report = lambda report: terminal.print_findings(
                report.scenario, report.seeds, report.findings[self._said :]
            )
        return job

    def conclude(self, report: Report) -> None:
        print(report.to_json() if self._as_json else f"Figures and results are in {report.folder}")

    @contextmanager
    def working(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        previous = signal.signal(signal.SIGTERM, _terminate) if is_main else None
        try:
            with terminal.quiet_if(self._as_json):
                yield
        except KeyboardInterrupt as interrupt:
            print(f"\nInterrupted. {self._how_to_go_on()}".rstrip(), file=sys.stderr)
            sys.exit(128 + (signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT))
        except Exception as error:
            is_refusal = isinstance(error, HookpropError) and not error.__cause__
            if not is_refusal and (advice := self._how_to_go_on()):
                error.add_note(advice)
            raise
        finally:
            if previous is not None:
                signal.signal(signal.SIGTERM, previous)

    def _how_to_go_on(self) -> str:
        if not (self._job and self._job.can_resume):
            return ""
        plugins = (word for plugin in self._plugins for word in ("--plugin", plugin))
        return f"To continue: {command_line('hookprop', 'resume', self._job.folder, *plugins)}"
