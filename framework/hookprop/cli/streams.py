"""Standard output and error, arranged so that printing never costs a run."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from hookprop.errors import HookpropError


class _ForgivingStream:
    """A stream that discards its text once a write fails, as when `head` has read enough."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._unless_broken():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._unless_broken():
            self._stream.flush()

    @contextmanager
    def _unless_broken(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Windows reports a pipe without a reader as an invalid argument.
            if not isinstance(error, BrokenPipeError) and error.errno != errno.EINVAL:
                self.failure = error
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def forgiving() -> Iterator[None]:
    """Inside, printing cannot fail on odd text, a closed pipe or a full disk.

    Output that was lost is an error only at the exit, when the work is saved. Files and pipes get
    UTF-8.
    """
    # A stream that the shell has closed is None.
    out, errors = (_ForgivingStream(stream or io.StringIO()) for stream in (sys.stdout, sys.stderr))
    if hasattr(out, "reconfigure"):
        out.reconfigure(encoding=None if out.isatty() else "utf-8", errors="backslashreplace")
    with redirect_stdout(out), redirect_stderr(errors):
        try:
            yield
        except SystemExit as end:
            out.flush()
            if out.failure and not end.code:
                cause = out.failure.strerror
                raise HookpropError(f"Cannot write the standard output: {cause}.") from None
            raise
        finally:
            out.flush()


@contextmanager
def quiet(when: bool = True) -> Iterator[None]:
    """What is printed inside, even by a child process, goes to standard error. JSON stays clean."""
    are_open = sys.__stdout__ and sys.__stderr__  # A closed stream's number may be a file's by now.
    if not (when and are_open):
        with redirect_stdout(sys.stderr if when else sys.stdout):
            yield
        return
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)
