"""An exception as a message for the page."""

import traceback
from pathlib import Path

import hookprop


def describe(error: BaseException) -> str:
    """A fault in somebody's code also gives its type and the last line that it passed."""
    notes = getattr(error, "__notes__", [])
    if isinstance(error, hookprop.HookpropError):
        return "\n".join([str(error), *notes])
    places = [
        f" ({Path(frame.filename).name}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if {"site-packages", "dist-packages"}.isdisjoint(Path(frame.filename).parts)
    ]
    return "\n".join([f"{type(error).__name__}: {error}{''.join(places[-1:])}", *notes])
