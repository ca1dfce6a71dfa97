"""Text for people: lists, findings, and what an interrupt says."""

import contextlib
import shutil
import signal
import sys
import textwrap
import threading
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, NoReturn

from hookprop.cli import streams
from hookprop.runs.display.text import Section, as_plain_text, count_seeds

WIDEST = 100


def width() -> int:
    return max(40, min(shutil.get_terminal_size((WIDEST, 24)).columns, WIDEST))


def print_pairs(pairs: Sequence[tuple[str, str]]) -> None:
    """Two columns, of which the second wraps."""
    left = min(max((len(name) for name, _ in pairs), default=0), 30) + 4
    for name, text in pairs:
        start = f"  {name}  ".ljust(left)
        print(
            textwrap.fill(text, width(), initial_indent=start, subsequent_indent=" " * left)
            or start
        )


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command just as Ctrl-C does."""


def _terminate(number: int, frame: object) -> NoReturn:
    raise Terminated


def _signal_of(interrupt: KeyboardInterrupt) -> int:
    return signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT


def _repeat_lost_interrupt(lost: Any) -> None:
    """Python drops what is raised in a finalizer, such as the one that follows each import."""
    if isinstance(lost.exc_value, KeyboardInterrupt):
        threading.Timer(0.01, signal.raise_signal, [_signal_of(lost.exc_value)]).start()
    else:
        sys.__unraisablehook__(lost)


@contextlib.contextmanager
def working(as_json: bool, advice: str = "") -> Iterator[None]:
    """`quiet(as_json)`, and an exit on Ctrl-C or SIGTERM with its notes, or else the `advice`."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGTERM, _terminate) if is_main else None
    earlier_hook, sys.unraisablehook = sys.unraisablehook, _repeat_lost_interrupt
    try:
        with streams.quiet(as_json):
            yield
    except KeyboardInterrupt as interrupt:
        advice = " ".join(getattr(interrupt, "__notes__", [advice]))
        print(f"\nInterrupted. {advice}".rstrip(), file=sys.stderr)
        sys.exit(128 + _signal_of(interrupt))
    finally:
        sys.unraisablehook = earlier_hook
        if previous is not None:
            signal.signal(signal.SIGTERM, previous)


def print_paragraph(*sentences: str) -> None:
    lines = (textwrap.fill(each, width(), subsequent_indent="  ") for each in sentences)
    print(*lines, sep="\n", end="\n\n", flush=True)


def print_sections(sections: Iterable[Section]) -> None:
    """Print what `Report.sections` gives, wrapped to the terminal's width."""
    print(as_plain_text(sections, width()), end="\n\n")


def print_findings(title: str, seeds: Sized, findings: Iterable[Any]) -> None:
    """A heading with the count of seeds, and then each sentence or table."""
    print_sections([Section("", [f"{title}, {count_seeds(seeds)}", *findings])])
