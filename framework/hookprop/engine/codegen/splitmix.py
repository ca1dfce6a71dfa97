"""Random numbers that depend on a seed, a salt and a position alone.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). It keeps no state, so no seed can
disturb another, and a resumed run has nothing to restore.
"""

from collections.abc import Iterator

import numpy as np
from llvmlite import ir

from hookprop.engine.codegen.llvm import Code
from hookprop.engine.codegen.values import BYTE, INT, Index, Int, Pointer, raw_of

SHUFFLING, DRAWING, IN_KERNELS = 0, 1, 2  # Each seed has a stream for each of these.
LANES = 8


def draw(key: Int, position: Index) -> Int:
    z = key + (position + 1) * 0x9E3779B97F4A7C15
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB
    return z ^ (z >> 31)


def permute(code: Code, order: Pointer, count: Int, seed: Int, epoch: Int) -> None:
    """Fisher and Yates's shuffle, building the permutation as it goes."""
    key = draw(draw(seed, SHUFFLING), epoch)
    order.store_int(0)
    for i in code.range(1, count):
        j = (draw(key, i) >> 32) * (i + 1) >> 32
        (order + i).store((order + j).load_one())
        (order + j).store_int(i)


def write_fill() -> str:
    """A function of (out, count, seeds, wanted, seed_count, salt, odds).

    It gives each wanted seed `count` numbers strictly between 0 and 1. Given `odds` from 0 to
    2**52, it writes instead a byte that says whether each is below odds / 2**52.
    """
    code = Code(np.float64, LANES, arguments=7)
    builder = code.builder
    out, count, seeds, wanted, seed_count, salt, odds = (
        Int(code, builder.ptrtoint(argument.raw, INT)) for argument in code.arguments
    )
    for index in code.range(0, seed_count):
        with code.when((code.pointer(wanted, np.uint8) + index).load_int()):
            key = draw(draw((code.pointer(seeds, np.int64) + index).load_int(), DRAWING), salt)
            with code.when(odds, "<", 0):
                for first, bits, lanes in _draws(code, key, count):
                    centred = builder.fadd(
                        builder.sitofp(bits, code.vector_type), code.constant(0.5)
                    )
                    numbers = builder.fmul(centred, code.constant(2.0**-52))
                    (code.pointer(out) + index * count + first).store_first(numbers, lanes)
            with code.when(odds, ">=", 0):
                for first, bits, lanes in _draws(code, key, count):
                    are_below = builder.icmp_signed("<", bits, code.broadcast(odds.raw))
                    answers = builder.zext(are_below, ir.VectorType(BYTE, LANES))
                    (code.pointer(out, np.uint8) + index * count + first).store_first(
                        answers, lanes
                    )
    return code.finish()


def _draws(code: Code, key: Int, count: Int) -> Iterator[tuple[Index, ir.Value, int]]:
    """Loop over whole vectors, then single numbers: their position, 52 bits each, and count."""
    keys, whole = Int(code, code.broadcast(key.raw)), count // LANES * LANES
    steps = Int(code, ir.VectorType(INT, LANES)(list(range(LANES))))
    for start, stop, lanes in ((0, whole, LANES), (whole, count, 1)):
        for first in code.range(start, stop, lanes):
            positions = steps + Int(code, code.broadcast(raw_of(first)))
            yield first, (draw(keys, positions) >> 12).raw, lanes
