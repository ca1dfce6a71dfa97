"""Fused multiply-adds and rounding, for x86 processors that have no instruction for them.

LLVM would call the C library for each lane instead, which is many times slower.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


def fma(code: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, with what the product and the sum lose to rounding added back.

    The two losses are exact (Dekker, 1971; Knuth's two-sum).
    """
    add, subtract, multiply = code.builder.fadd, code.builder.fsub, code.builder.fmul
    splitter = code.constant(2.0 ** (np.finfo(code.dtype).nmant // 2 + 1) + 1)

    def halves(x: Any) -> tuple[Any, Any]:
        scaled = multiply(x, splitter)
        high = subtract(scaled, subtract(scaled, x))
        return high, subtract(x, high)

    product, halves_of_b = multiply(a, b), halves(b)
    exact_parts = [multiply(left, right) for left in halves(a) for right in halves_of_b]
    lost_in_product = functools.reduce(add, exact_parts, code.builder.fneg(product))

    total = add(product, c)
    share_of_c = subtract(total, product)
    lost_in_sum = add(subtract(product, subtract(total, share_of_c)), subtract(c, share_of_c))

    lost = add(lost_in_product, lost_in_sum)
    is_finite = code.apply("less", code.apply("absolute", lost), code.constant(np.inf))
    mended = code.apply("where", lost, add(total, lost), total)  # Adding 0 would spoil a -0.
    return code.apply("where", is_finite, mended, total)


def rint(code: Any, x: Any) -> Any:
    # From this size on every number is whole, so adding it rounds the fraction away.
    whole, size = code.constant(2.0 ** np.finfo(code.dtype).nmant), code.apply("absolute", x)
    rounded = code.apply("subtract", code.apply("add", size, whole), whole)
    return code.apply(
        "where", code.apply("less", size, whole), code.apply("copysign", rounded, x), x
    )


def floor(code: Any, x: Any) -> Any:
    nearest = rint(code, x)
    return code.apply("subtract", nearest, code.apply("less", x, nearest))


REPLACEMENTS: dict[str, Callable[..., Any]] = {"fma": fma, "rint": rint, "floor": floor}
