# mypy: disable-error-code="untyped-decorator"
"""Random numbers that depend on a seed, a salt and a position alone (compiled by numba).

The generator is SplitMix64 (Steele, Lea and Flood, 2014). It keeps no state, so no seed can
disturb another, and a resumed run has nothing to restore.
"""

from typing import Any

import numpy as np

from hookprop.engine.codegen.intrinsics import flags, float64s, int64s, jit

uint64 = np.uint64


@jit
def draw(key: Any, position: Any) -> Any:
    z = uint64(key) + uint64(position + 1) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@jit
def permute(order: Any, count: int, seed: int, epoch: int) -> None:
    """Fisher and Yates's shuffle, building the permutation as it goes."""
    key = draw(draw(seed, 0), epoch)
    order[0] = 0
    for i in range(1, count):
        j = np.int64((draw(key, i) >> uint64(32)) * uint64(i + 1) >> uint64(32))
        order[i] = order[j]
        order[j] = i


def fill(
    out: int, count: int, seeds: int, wanted: int, seed_count: int, salt: int, odds: int
) -> None:
    """`count` numbers for each wanted seed, strictly between 0 and 1.

    Given `odds` from 0 to 2**52, write instead a byte that says whether each is below odds / 2**52.
    """
    for index in range(seed_count):
        if not flags(wanted)[index]:
            continue
        key = draw(draw(int64s(seeds)[index], 1), salt)
        if odds < 0:
            numbers = float64s(out + 8 * index * count)
            for i in range(count):
                numbers[i] = (np.int64(draw(key, i) >> uint64(12)) + 0.5) * 2.0**-52
        else:
            answers = flags(out + index * count)
            for i in range(count):
                answers[i] = np.int64(draw(key, i) >> uint64(12)) < odds
