"""Checks on how many values a list setting holds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import hookprop


def require_one_each(settings: Any, *names: str, meanings: Sequence[str]) -> None:
    for name in names:
        if (count := len(getattr(settings, name))) != len(meanings):
            raise hookprop.HookpropError(
                f"The setting {name} takes {len(meanings)} numbers ({', '.join(meanings)}), "
                f"not {count}."
            )


def require_some(settings: Any, *names: str, most: int) -> None:
    for name in names:
        if not 1 <= (count := len(getattr(settings, name))) <= most:
            raise hookprop.HookpropError(
                f"The setting {name} takes 1 to {most} values, not {count}."
            )
