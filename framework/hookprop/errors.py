"""The exception and the warning that users are meant to read."""

import difflib
from collections.abc import Iterable


class HookpropError(ValueError):
    """Something the user gave is wrong. The message names the cause and the fix."""


class DivergenceWarning(UserWarning):
    """Some seeds' loss or weights ceased to be finite. The message names the likeliest cause."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or lists them all."""
    names = list(known)
    if nearest := difflib.get_close_matches(name.lower(), names, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
