"""Every rule of differentiation: slopes of elementwise formulas, and gradients of the rest.

Inside a formula, slopes are carried forward from one variable, and at a kink the slope is the one
from the left. Between formulas, gradients are carried back, in the order that `backpropagate` sets.
"""

import math
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from hookprop.engine.graph.arrays import Term, add_up, fused, product, read, terms_of
from hookprop.engine.graph.expression import (
    COMPARISONS,
    ONE,
    ZERO,
    Expr,
    apply,
    as_expr,
    variable,
    walk,
)


def _bell(x: Expr, rate: float) -> Any:
    """`exp(-rate * x * x)`, scaled to an area of one."""
    return apply("bell", x, rate) * math.sqrt(rate / math.pi)


def _tanh_softplus_bend(slope: Any, x: Any) -> Any:
    return slope * (apply("expit", -x) - 2 * apply("tanh_softplus", x) * apply("expit", x))


def _logaddexp_slopes(y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    # The gap is spelled as the value spells it, so that both use one exponential.
    gap = -(b - a) if a.is_constant() else a - b
    return apply("expit", gap), apply("expit", -gap)


def _arctan2_slopes(y: Any, a: Any, b: Any) -> tuple[Any, Any]:
    inverse = 1 / np.hypot(a, b)
    return b * inverse * inverse, -a * inverse * inverse


def _sinc_slope(y: Expr, x: Expr) -> Any:
    # The closed form cancels near zero, where the series takes over.
    u = math.pi * x
    series = [(-1) ** n * 2 * n / math.factorial(2 * n + 1) for n in range(8, 0, -1)]
    return np.where(abs(u) < 0.7, math.pi * u * np.polyval(series, u * u), (np.cos(u) - y) / x)


# For each smooth operation: given its result y and its operands, the slope along each operand.
# Some slopes are operations themselves, because forms such as 1 - y * y cancel in the tails.
SLOPES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda y, a, b: (1, 1),
    "subtract": lambda y, a, b: (1, -1),
    "negative": lambda y, x: (-1,),
    "multiply": lambda y, a, b: (b, a),
    "chain": lambda y, a, b: (b, a),
    "gate": lambda y, a, b: (b, a),
    "fma": lambda y, a, b, c: (b, a, 1),
    "copy": lambda y, x: (1,),
    "with_slope": lambda y, value, slope, x: (1, 0, slope),
    "divide": lambda y, a, b: (1 / b, -y * (1 / b)),
    "power": lambda y, a, b: (chain(b, a ** (b - 1)), chain(y, np.log(a))),
    "hypot": lambda y, a, b: (np.where(y == 0, 0, a / y), np.where(y == 0, 0, b / y)),
    "sqrt": lambda y, x: (0.5 / y,),
    "cbrt": lambda y, x: (1 / (3 * y * y),),
    "exp": lambda y, x: (y,),
    "expm1": lambda y, x: (np.exp(x),),
    "log": lambda y, x: (1 / x,),
    "log1p": lambda y, x: (1 / (1 + x),),
    "log2": lambda y, x: (1 / math.log(2) / x,),
    "log10": lambda y, x: (1 / math.log(10) / x,),
    "logaddexp": _logaddexp_slopes,
    "expit": lambda y, x: (apply("expit_slope", x),),
    "expit_slope": lambda y, x: (-y * np.tanh(x / 2),),
    "erf": lambda y, x: (2 * _bell(x, 1),),
    "erfc": lambda y, x: (-2 * _bell(x, 1),),
    "ndtr": lambda y, x: (_bell(x, 0.5),),
    "bell": lambda y, x, rate: (chain(y, x) * (-2 * rate), 0),
    "sin": lambda y, x: (np.cos(x),),
    "cos": lambda y, x: (-np.sin(x),),
    "tan": lambda y, x: (1 + y * y,),
    "sinc": lambda y, x: (_sinc_slope(y, x),),
    "arcsin": lambda y, x: (1 / np.sqrt((1 - x) * (1 + x)),),
    "arccos": lambda y, x: (-1 / np.sqrt((1 - x) * (1 + x)),),
    "arctan": lambda y, x: (1 / (1 + x * x),),
    "arctan2": _arctan2_slopes,
    "sinh": lambda y, x: (np.cosh(x),),
    "cosh": lambda y, x: (np.sinh(x),),
    "tanh": lambda y, x: (apply("tanh_slope", x),),
    "tanh_slope": lambda y, x: (-2 * y * np.tanh(x),),
    "tanh_softplus": lambda y, x: (apply("tanh_softplus_slope", x),),
    "tanh_softplus_slope": lambda y, x: (_tanh_softplus_bend(y, x),),
    "arcsinh": lambda y, x: (1 / np.hypot(1, x),),
    "arccosh": lambda y, x: (1 / (np.sqrt(x - 1) * np.sqrt(x + 1)),),
    "arctanh": lambda y, x: (1 / ((1 - x) * (1 + x)),),
}

FLAT = COMPARISONS | {"floor", "rint", "stop_gradient"}

_BOUNDED = COMPARISONS | {
    "expit", "expit_slope", "tanh", "tanh_slope", "tanh_softplus", "tanh_softplus_slope",
    "bell", "erf", "erfc", "ndtr", "sin", "cos", "sinc", "arctan", "arctan2",
}  # fmt: skip


def _bound(x: Expr, depth: int = 5) -> float:
    """A limit on `abs(x)` that its last few operations prove, or else infinity."""
    if x.is_constant():
        return math.inf if math.isnan(x.value) else float(abs(x.value))
    if x.op in _BOUNDED:
        return math.pi
    if depth and x.op in ("add", "subtract", "negative", "absolute", "where"):
        return sum(_bound(arg, depth - 1) for arg in x.args[-2:])
    if depth and x.op == "multiply":
        return math.prod(max(1, _bound(arg, depth - 1)) for arg in x.args)
    return math.inf


def chain(a: Any, b: Any) -> Any:
    """A product in which zero beats infinity: a flat stretch stays flat, however steep the rest."""
    a, b = as_expr(a), as_expr(b)
    if a.is_constant(0) or b.is_constant(0):
        return ZERO
    # A factor's zeros need a guard only if it has any and the other factor may be infinite.
    guard_a = not a.is_constant() and _bound(b) > 1e30
    guard_b = not b.is_constant() and _bound(a) > 1e30
    if guard_a and guard_b:
        return apply("chain", a, b)
    if guard_a or guard_b:
        return apply("gate", a, b) if guard_a else apply("gate", b, a)
    return a * b


def _tangent(node: Expr, tangents: list[Any]) -> Any:
    """The slope of one node, given the slopes of its operands."""
    args = node.args
    match node.op:
        case "where":
            # Choosing, not multiplying, keeps an overflow in the unused branch out of the result.
            return apply("where", args[0], *tangents[1:])
        case "maximum" | "minimum":
            a, b = args if node.op == "maximum" else args[::-1]
            at_tie = (np.minimum if node.op == "maximum" else np.maximum)(*tangents)
            return apply("where", a > b, tangents[0], apply("where", a < b, tangents[1], at_tie))
        case "absolute":
            (x,), (dx,) = args, tangents
            return np.where(x > 0, dx, np.where(x < 0, -dx, -abs(dx)))
        case "copysign":
            return chain(np.copysign(1, args[0]) * np.copysign(1, args[1]), tangents[0])
    return reduce(np.add, map(chain, SLOPES[node.op](node, *args), tangents))


def derivative(formula: Expr, along: Expr) -> Expr:
    """The slope of an elementwise formula along one variable, with the others held still."""
    slopes: dict[str, Expr] = {}
    for node in walk(formula):
        tangents = [slopes[arg.key] for arg in node.args]
        if node.key == along.key:
            slopes[node.key] = ONE
        elif node.op in FLAT or all(tangent.is_constant(0) for tangent in tangents):
            slopes[node.key] = ZERO
        else:
            slopes[node.key] = as_expr(_tangent(node, tangents))
    return slopes[formula.key]


def pass_back(node: Expr, gradient: Expr) -> Iterator[tuple[Expr, Expr | Term]]:
    """Each operand of an operation on arrays, and what the node's gradient adds to its own."""
    match node.op:
        case "read":  # What was read from a place is added back into it.
            yield node.args[0], Term(gradient, node.value)
        case "add_up":
            for term in terms_of(node):
                yield term.value, read(gradient, term.view)
        case "product":
            for own, other in (node.args, node.args[::-1]):
                if own.op == "read":
                    yield own.args[0], Term(product(gradient, other), own.value)
                else:
                    yield own, gradient * other
        case "largest":
            yield node.args[0], _share_among_largest(node, gradient)
        case "carry":  # The later turns' gradients go round the loop: see `backpropagate`.
            yield node.args[0], read(gradient, node.value.loop.first_turn(node.shape))


def _share_among_largest(node: Expr, gradient: Expr) -> Expr:
    ((each, view),) = terms_of(node)
    if_largest = apply("where", variable("each") == variable("largest"), variable("share"), 0)
    operands = {"each": each, "largest": read(node, view)}
    ties = add_up(Term(fused(if_largest, operands | {"share": ONE}), view))
    return fused(if_largest, operands | {"share": read(gradient / ties, view)})
