"""Regenerate hookprop/engine/elementary/tables.py by running this file."""

from pathlib import Path

import mpmath as mp
import numpy as np

from hookprop.engine.codegen import elementary

TYPES = {32: np.float32, 64: np.float64}


def chebyshev_points(low, high, count=60):
    return [low + (high - low) * (1 - mp.cospi((i + 0.5) / count)) / 2 for i in range(count)]


def least_squares(rows, targets):
    matrix = mp.matrix(rows)
    return list(mp.lu_solve(matrix.T * matrix, matrix.T * mp.matrix(targets)))


def correction(function, low, high, terms, step=1):
    """The p of function(x) = x + x**(1 + step) * p(x**step), with a small relative error."""
    points = chebyshev_points(mp.mpf(low), mp.mpf(high))
    rows = [[x ** (1 + step * (n + 1)) / function(x) for n in range(terms)] for x in points]
    return least_squares(rows, [1 - x / function(x) for x in points])


def ratio(function, high, degree):
    """The p and q of function = p / q on [0, high], exact at zero. q is one degree higher."""
    points = [3 * t / (1 - t) for t in chebyshev_points(0, mp.mpf(high) / (high + 3))]
    values, at_zero, q = [function(x) for x in points], function(mp.mpf(0)), [1]
    for _ in range(4):  # p - function * q is linear; dividing by the last q makes it the error.
        rows, targets = [], []
        for x, y in zip(points, values, strict=True):
            weight = 1 / (y * mp.polyval(q[::-1], x))
            powers = [weight * x**n for n in range(1, degree + 2)]
            rows.append(powers[:-1] + [-y * power for power in powers])
            targets.append(weight * (y - at_zero))
        solution = least_squares(rows, targets)
        p, q = [at_zero, *solution[:degree]], [1, *solution[degree:]]
    return p + q


def parts(number, count, bits):
    """Floating-point numbers, each far below the last, that add up to `number`."""
    first = float(TYPES[bits](number))
    return [first, *parts(number - first, count - 1, bits)] if count else []


def tables(bits):
    def pick(single, double):
        return single if bits == 32 else double

    short_ln2 = mp.nint(mp.ln2 * 2 ** pick(15, 41)) / 2 ** pick(15, 41)
    return {
        "EXPM1": correction(mp.expm1, -0.3467, 0.3467, pick(5, 11)),
        "LOG1P_NEAR_ZERO": correction(mp.log1p, -0.293, 0.4143, pick(8, 20)),
        "LOG1P_UP_TO_ONE": correction(mp.log1p, 0, 1, pick(9, 21)),
        "ARCTAN": correction(mp.atan, 0, 1, pick(8, 20), step=2),
        "ERF": correction(lambda x: mp.erf(x) * mp.sqrt(mp.pi) / 2, 0, 1, pick(6, 12), step=2),
        "ERFC_TAIL": ratio(lambda x: mp.erfc(x) * mp.exp(x * x), pick(10, 27), pick(4, 9)),
        "NDTR_TAIL": ratio(lambda x: mp.ncdf(-x) * mp.exp(x * x / 2), pick(14, 38), pick(4, 9)),
        "LN2": [short_ln2, mp.ln2 - short_ln2],
        "LOG2_E": parts(1 / mp.ln2, 2, bits),
        "LOG10_E": parts(1 / mp.ln10, 2, bits),
        "TWO_THIRDS": parts(mp.mpf(2) / 3, 2, bits),
        "HALF_PI": parts(mp.pi / 2, 3, bits),
    }


def source():
    with mp.workdps(120):
        fitted = {bits: tables(bits) for bits in TYPES}
    lines = [
        '"""Fitted coefficients, lowest power first, and constants split into parts, by bit width.',
        "",
        'Written by tests/engine/fit_polynomials.py, which defines each of them.\n"""',
        "",
        "# fmt: off",
    ]
    for name in fitted[32]:
        lines.append(f"{name} = {{")
        for bits, kind in TYPES.items():
            numbers = [f"{kind(float(number))!s}," for number in fitted[bits][name]]
            across = 5 if bits == 32 else 3
            rows = [" ".join(numbers[i : i + across]) for i in range(0, len(numbers), across)]
            lines += [f"    {bits}: (", *(f"        {row}" for row in rows), "    ),"]
        lines.append("}")
    return "\n".join([*lines, "# fmt: on", ""])


if __name__ == "__main__":
    Path(elementary.__file__).with_name("tables.py").write_text(source())
