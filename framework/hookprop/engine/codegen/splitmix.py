"""Random numbers that depend on a seed, a salt and a position alone.

The generator is SplitMix64 (Steele, Lea and Flood, 2014). It keeps no state, so no seed can
disturb another, a resumed run has nothing to restore, and a backward pass gets the forward pass's
numbers by asking again.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir

from hookprop.engine.codegen.llvm import Code
from hookprop.engine.codegen.values import BYTE, INT, Index, Int, Pointer, Vector, raw_of

SHUFFLING, DRAWING = 0, 1  # Each seed has a stream for each of these.
LANES, WORD = 8, 2**64 - 1
Number = TypeVar("Number", Int, int)


def draw(key: Number, position: Any) -> Number:
    """64 bits, in compiled code or in Python."""
    z = key + (position + 1) * 0x9E3779B97F4A7C15 & WORD
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9 & WORD
    z = (z ^ (z >> 27)) * 0x94D049BB133111EB & WORD
    bits: Number = z ^ (z >> 31)
    return bits


def salt_in_step(stream: Number, step: Any, first_row: Any) -> Number:
    """The same in a kernel and in Python, so that a hook draws the same numbers in either."""
    return draw(draw(stream, step), first_row)


def key_of(seed: Int, salt: Int) -> Int:
    return draw(draw(seed, DRAWING), salt)


def in_each_lane(code: Code, number: Index, stride: int = 0) -> Int:
    steps = ir.VectorType(INT, code.lanes)([lane * stride for lane in range(code.lanes)])
    return Int(code, code.broadcast(raw_of(number))) + Int(code, steps)


def uniform(code: Code, bits: Int) -> Vector:
    """Numbers strictly between 0 and 1, from the leading bits of a vector of draws."""
    info = np.finfo(code.dtype)
    fraction = code.builder.trunc((bits >> 64 - int(info.nmant)).raw, code.bits_type)
    from_one_to_two = code.apply("mantissa", code.builder.bitcast(fraction, code.vector_type))
    return code.apply("subtract", from_one_to_two, code.constant(1 - float(info.eps) / 2))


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
            key = key_of((code.pointer(seeds, np.int64) + index).load_int(), salt)
            with code.when(odds, "<", 0):
                numbers = code.pointer(out) + index * count
                for first, bits, lanes in _draws(code, key, count):
                    (numbers + first).store_first(uniform(code, bits), lanes)
            with code.when(odds, ">=", 0):
                answers = code.pointer(out, np.uint8) + index * count
                for first, bits, lanes in _draws(code, key, count):
                    are_below = builder.icmp_signed("<", (bits >> 12).raw, code.broadcast(odds.raw))
                    as_bytes = builder.zext(are_below, ir.VectorType(BYTE, LANES))
                    (answers + first).store_first(as_bytes, lanes)
    return code.finish()


def _draws(code: Code, key: Int, count: Int) -> Iterator[tuple[Index, Int, int]]:
    """Loop over whole vectors, then single numbers: their position, their bits, and their count."""
    keys, whole = in_each_lane(code, key), count // LANES * LANES
    for start, stop, lanes in ((0, whole, LANES), (whole, count, 1)):
        for first in code.range(start, stop, lanes):
            yield first, draw(keys, in_each_lane(code, first, stride=1)), lanes
