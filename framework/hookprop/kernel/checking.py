"""Checks on the options of `train`."""

import contextlib
import numbers
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError

MOST_SEEDS, MOST_EPOCHS, MOST_AXES = 10_000_000, 10**9, 8


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and least <= int(value) <= most):
        raise HookpropError(
            f"{name} must be a whole number from {least} to {most:,}, not {value!r}."
        )
    return int(value)


def read_seeds(seeds: Any) -> Array:
    """An integer N means range(N)."""
    if isinstance(seeds, str) or not np.iterable(seeds):
        return np.arange(whole_number("seeds", seeds, 1, MOST_SEEDS))
    seeds = seeds if isinstance(seeds, range | np.ndarray) else list(seeds)
    whole_number("The number of seeds", len(seeds), 1, MOST_SEEDS)
    array = np.array(seeds)
    if array.ndim != 1 or array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= 2**63:
        raise HookpropError(
            "seeds must be a count, or a list of whole numbers from 0 to 2**63 - 1."
        )
    return array.astype(np.int64)


def read_shape(given: Any) -> tuple[int, ...] | None:
    if given is None:
        return None
    sizes = list(given) if np.iterable(given) else [given]
    whole_number("The number of axes in input_shape", len(sizes), 1, MOST_AXES)
    return tuple(whole_number("Each size in input_shape", size, 1, 2**31) for size in sizes)


def read_flag(name: str, value: Any) -> bool:
    if np.ndim(value) or value not in (True, False):
        raise HookpropError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def read_rates(lr: Any, seeds: int) -> Array:
    try:
        rates = np.asarray(lr, float)
    except (TypeError, ValueError):
        rates = np.array(np.nan)
    if rates.shape not in ((), (seeds,)) or not (np.isfinite(rates) & (rates >= 0)).all():
        raise HookpropError(
            f"lr must be a number from 0 up, or one for each of the {seeds} seeds, not {lr!r}."
        )
    return rates


def read_dtype(dtype: Any) -> np.dtype[Any]:
    with contextlib.suppress(TypeError, ValueError):
        if dtype is not None and (name := np.dtype(dtype).name) in ("float32", "float64"):
            return np.dtype(np.float32 if name == "float32" else np.float64)  # In native order.
    raise HookpropError(f"dtype must be 'float32' or 'float64', not {dtype!r}.")


def hidden_activations(registry: Registry, choice: Any, layers: int) -> list[Activation]:
    if not isinstance(choice, list | tuple):
        return [registry.find(Activation, choice)] * layers
    if len(choice) != layers:
        raise HookpropError(
            f"activation lists {len(choice)} functions for {layers} hidden layers. Give one for "
            "each, and the last layer's as output=."
        )
    return [registry.find(Activation, each) for each in choice]
