"""One way to refuse a bad value for a built-in component's parameter."""

import math
import numbers
from typing import Any

import hookprop


def require_number(
    name: str,
    value: Any,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    at_most: float = math.inf,
    below: float = math.inf,
    whole: bool = False,
) -> None:
    """NaN and the infinities never pass."""
    is_number = isinstance(value, numbers.Integral if whole else numbers.Real)
    if is_number and not isinstance(value, bool):
        number: Any = value
        if at_least <= number <= at_most and above < number < below:
            return
    limits = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    rule = " and ".join(f"{word} {n:g}" for word, n in limits.items() if math.isfinite(n))
    kind = "a whole number" if whole else "a finite number"
    raise hookprop.HookpropError(f"{name} must be {kind}{rule and ', '}{rule}, not {value!r}.")


def require_unless_learned(name: str, value: Any, **limits: Any) -> None:
    """A learned parameter arrives as an array, or a stand-in for one, and may go anywhere."""
    if isinstance(value, numbers.Real) or not hasattr(value, "__array_ufunc__"):
        require_number(name, value, **limits)


def require_count(name: str, value: Any, at_least: int = 1) -> None:
    require_number(name, value, at_least=at_least, at_most=1_000_000, whole=True)


def require_flags(**flags: Any) -> None:
    for name, value in flags.items():
        if value not in (True, False):
            raise hookprop.HookpropError(f"{name} must be true or false, not {value!r}.")


def require_axes(x: Any, shapes: str, *counts: int) -> None:
    """A layer's input must have one of these numbers of axes, which `shapes` spells out."""
    if x.ndim not in counts:
        raise hookprop.HookpropError(
            f"It needs {shapes}. Say how a row is shaped with input_shape=, and keep those axes "
            "in the layers before this one."
        )
