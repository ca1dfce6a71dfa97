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
    name = name.lower()
    abbreviated = [each for each in names if each == _initials(name) or name == _initials(each)]
    if nearest := abbreviated or difflib.get_close_matches(name, names, n=1, cutoff=0.65):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(names)}." if names else "There are none to choose from."


def _initials(name: str) -> str | None:
    """As mse stands for mean_squared_error, and lr for learning_rate."""
    words = name.split("_")
    return "".join(word[:1] for word in words) if len(words) > 1 else None
