"""What the user reads when a command fails, or warns."""

import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from hookprop.components.blame import is_plumbing
from hookprop.errors import HookpropError


def explain(error: Exception) -> int:
    """Print the cause and return the exit status. Only a fault in code earns a traceback."""
    notes = getattr(error, "__notes__", [])
    if isinstance(error, HookpropError):
        print("Error:", "\n".join([str(error), *notes]), file=sys.stderr)
        return 2
    if isinstance(error, MemoryError):
        print("Error: Out of memory. Use fewer seeds, rows or units.", file=sys.stderr)
        return 2
    if isinstance(error, OSError) and error.strerror and not notes:
        print(f"Error: {error.strerror}: {error.filename or 'a file'}.", file=sys.stderr)
        return 2
    report = traceback.TracebackException.from_exception(error)
    if notes:  # It came from a plugin, so leave out the way there.
        frames = [frame for frame in report.stack[1:] if not is_plumbing(frame)]
        report.stack = traceback.StackSummary.from_list(frames or report.stack)
    print("".join(report.format()), end="", file=sys.stderr)
    return 1


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Each warning is printed once, without Python's file name and line of source."""
    said = set()

    def show(message: Warning | str, *details: object, **more: object) -> None:
        if (text := str(message)) not in said:
            said.add(text)
            print("Warning:", text, file=sys.stderr)

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
