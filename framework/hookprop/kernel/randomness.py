"""Random numbers for a whole population, of which each seed's are its own."""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.runtime import native
from hookprop.engine.runtime.memory import require_memory

Shape = int | Sequence[int]


class Random:
    """Every method returns an array of shape (seeds, *shape).

    The numbers depend on the seed, the purpose, the moment of the run and the count of draws
    at that moment. So they are the same whichever other seeds or plugins take part.
    """

    def __init__(
        self,
        seeds: Sequence[int] | Array,
        purpose: str,
        clock: Callable[[], tuple[Any, Array | None]] = lambda: ((), None),
    ) -> None:
        """`clock` gives the moment, and the seeds that need numbers at it (None for all)."""
        self._seeds = np.ascontiguousarray(seeds, np.int64)
        self._everyone = np.ones(len(self._seeds), bool)
        self._purpose, self._clock = purpose, clock
        self._moment, self._draws = None, 0

    def _draw(self, shape: Shape, odds: int = -1) -> Array:
        moment, wanted = self._clock()
        self._draws = self._draws + 1 if moment == self._moment else 1
        self._moment = moment
        text = repr((self._purpose, moment, self._draws)).encode()
        salt = int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
        seeds, shape = len(self._seeds), np.broadcast_shapes(shape)
        require_memory(8 * seeds * math.prod(shape), "The random numbers", "Ask for fewer.")
        out = np.empty((seeds, *shape), float if odds < 0 else bool)
        wanted = self._everyone if wanted is None else wanted
        out[~wanted] = 0.5
        addresses = self._seeds.ctypes.data, wanted.ctypes.data
        native.fill_random()(out.ctypes.data, math.prod(shape), *addresses, seeds, salt, odds)
        return out

    def uniform(self, shape: Shape = (), low: Any = 0.0, high: Any = 1.0) -> Array:
        numbers = self._draw(shape)
        numbers *= high - low
        numbers += low
        return numbers

    def normal(self, shape: Shape = (), mean: Any = 0.0, std: Any = 1.0) -> Array:
        """By the method of Box and Muller."""
        radius, turns = self._draw(shape), self._draw(shape)
        np.log(radius, out=radius)  # In place throughout: fresh memory costs as much as a step.
        radius *= -2
        np.sqrt(radius, out=radius)
        radius *= std
        # The angle needs no more than single precision, whose cosine is ten times as fast.
        turns *= 2 * np.pi
        radius *= np.cos(turns, dtype=np.float32)
        numbers: Array = np.add(radius, mean, out=radius)
        return numbers

    def bernoulli(self, shape: Shape = (), probability: Any = 0.5) -> Array:
        if np.ndim(probability):
            return self._draw(shape) < np.asarray(probability, float)
        return self._draw(shape, odds=round(min(max(probability, 0), 1) * 2**52))

    def integers(self, shape: Shape, high: int) -> Array:
        """From 0 up to, but without, `high`."""
        return (self._draw(shape) * high).astype(np.int64)

    def permutation(self, count: int) -> Array:
        return self._draw(count).argsort(axis=-1)
