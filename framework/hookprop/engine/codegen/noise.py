"""Random numbers inside a kernel: a hash of the step's key, the stream and the element's number.

Nothing is stored, so the backward pass gets the same numbers by asking again, in any layout.
The mixing function is Chris Wellons's lowbias32.
"""

from typing import Any

from llvmlite import ir

from hookprop.engine.codegen.llvm import Code
from hookprop.engine.codegen.structs import NUMBER_SHIFT
from hookprop.engine.codegen.values import INT, INT32, Int, Pointer, Vector

FRACTION_BITS = 23


def uniform(code: Code, key: Int, address: Pointer, stride: int) -> Vector:
    """Numbers strictly between 0 and 1, for elements that are `stride` apart."""
    builder, words = code.builder, ir.VectorType(INT32, code.lanes)
    element = builder.ptrtoint(address.raw, INT)
    stream = builder.lshr(element, INT(NUMBER_SHIFT))
    salt = builder.add(key.raw, builder.mul(stream, INT(0x9E3779B97F4A7C15)))

    def low_word(number: Any) -> Vector:
        return code.broadcast(builder.trunc(number, INT32))

    def mix(x: Vector) -> Vector:
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
            x = builder.mul(builder.xor(x, builder.lshr(x, words(shift))), words(factor))
        return builder.xor(x, builder.lshr(x, words(16)))

    elements = builder.add(low_word(element), words([lane * stride for lane in range(code.lanes)]))
    bits = mix(builder.xor(elements, low_word(salt)))
    bits = mix(builder.add(bits, low_word(builder.lshr(salt, INT(32)))))
    whole = builder.sitofp(builder.lshr(bits, words(32 - FRACTION_BITS)), code.vector_type)
    centred = code.apply("add", whole, code.constant(0.5))
    return code.apply("multiply", centred, code.constant(2.0**-FRACTION_BITS))
