"""Numbers as they are typed into the page's boxes, or stand in its address."""

import contextlib
import re

import hookprop

_WHOLE = re.compile(r"\d{1,19}|\d{1,3}(,\d{3}){1,5}")  # The page itself writes 1,000.


def whole(name: str, typed: object, least: int = 0, most: int | None = None) -> int:
    text = str(typed).strip()
    value = int(text.replace(",", "")) if _WHOLE.fullmatch(text) else -1
    if value < least or (most is not None and value > most):
        span = f"from {least}" if most is None else f"from {least} to {most}"
        raise hookprop.HookpropError(
            f"The {name} must be a whole number {span}, not {text[:80]!r}."
        )
    return value


def number(name: str, typed: object) -> float:
    text = str(typed).replace("\N{MINUS SIGN}", "-")
    with contextlib.suppress(ValueError):
        if abs(value := float(text)) < 1e30:
            return value
    raise hookprop.HookpropError(f"The {name} must be a number such as 0.5, not {text[:80]!r}.")
