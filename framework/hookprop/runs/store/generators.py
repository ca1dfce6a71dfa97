"""The states of NumPy's and Python's random generators, as data for JSON."""

import json
import random
from collections.abc import Sequence
from typing import Any

import numpy as np


def is_generator(value: Any) -> bool:
    kinds = np.random.Generator, np.random.RandomState, random.Random
    return isinstance(value, kinds) and not isinstance(value, random.SystemRandom)


def global_generators() -> list[Any]:
    """These modules have the methods of the generators that they hide."""
    return [np.random, random]


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    if hasattr(generator, "get_state"):
        return generator.get_state(legacy=False)
    return generator.getstate()


def states_of(generators: Sequence[Any]) -> list[str]:
    return [json.dumps(_state(each), default=np.ndarray.tolist) for each in generators]


def set_states(generators: Sequence[Any], states: Sequence[str]) -> None:
    for generator, state in zip(generators, map(json.loads, states), strict=True):
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = state
        elif hasattr(generator, "set_state"):
            generator.set_state(state)
        else:
            version, words, spare = state
            generator.setstate((version, tuple(words), spare))
