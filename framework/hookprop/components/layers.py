"""Reading `hidden`: the list of a network's layers."""

import numbers
import re
from typing import Any

import numpy as np

from hookprop.components.choice import split_list
from hookprop.components.records import Layer
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError

MOST_LAYERS, MOST_UNITS = 1000, 1_000_000


def read_hidden(registry: Registry, hidden: Any) -> list[int | Layer]:
    """Each entry is a number of units, a name with settings, a record or a function."""
    if isinstance(hidden, str):
        hidden = split_list(hidden)
    elif not np.iterable(hidden):
        hidden = [] if hidden is None else [hidden]
    entries = hidden if hasattr(hidden, "__len__") else list(hidden)
    if len(entries) > MOST_LAYERS:
        raise HookpropError(
            f"The number of hidden layers must be a whole number from 0 to {MOST_LAYERS:,}, "
            f"not {len(entries)}."
        )
    return [_read_entry(registry, entry) for entry in entries]


def _read_entry(registry: Registry, entry: Any) -> int | Layer:
    if isinstance(entry, str) and re.fullmatch(r"\s*[-+]?[0-9.]{1,30}\s*", entry):
        entry = entry if "." in entry else int(entry)
    elif isinstance(entry, str) or callable(entry):
        return registry.find(Layer, entry)
    return read_units("Each size in hidden", entry)


def read_units(name: str, units: Any) -> int:
    is_whole = isinstance(units, numbers.Integral) and not isinstance(units, bool)
    if not (is_whole and 1 <= int(units) <= MOST_UNITS):
        raise HookpropError(
            f"{name} must be a whole number from 1 to {MOST_UNITS:,}, not {units!r}."
        )
    return int(units)
