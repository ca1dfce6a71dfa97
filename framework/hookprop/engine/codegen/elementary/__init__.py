"""Every operation that a processor lacks, written without branches in those that it has.

Each takes the number format and its operands. Results are within a few units in the last place,
except that one near the smallest normal number, or below it, may be zero.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from hookprop.engine.codegen.elementary.arithmetic import chain, gate, hypot, maximum, minimum
from hookprop.engine.codegen.elementary.error_functions import bell, erf, erfc, ndtr
from hookprop.engine.codegen.elementary.exponential import exp, expit, expit_slope, expm1
from hookprop.engine.codegen.elementary.hyperbolic import (
    arccosh,
    arcsinh,
    arctanh,
    cosh,
    sinh,
    tanh,
    tanh_slope,
    tanh_softplus,
    tanh_softplus_slope,
)
from hookprop.engine.codegen.elementary.logarithm import log, log1p, logaddexp
from hookprop.engine.codegen.elementary.powers import cbrt, log2, log10, power
from hookprop.engine.codegen.elementary.trigonometric import (
    arccos,
    arcsin,
    arctan,
    arctan2,
    cos,
    sin,
    sinc,
    tan,
)
from hookprop.engine.graph.expression import Expr, as_expr

_FUNCTIONS: tuple[Callable[..., Any], ...] = (
    chain, gate, hypot, maximum, minimum,
    exp, expm1, expit, expit_slope, log, log1p, logaddexp, log2, log10, power, cbrt,
    sin, cos, tan, sinc, arcsin, arccos, arctan, arctan2,
    sinh, cosh, tanh, tanh_slope, tanh_softplus, tanh_softplus_slope, arcsinh, arccosh, arctanh,
    bell, erf, erfc, ndtr,
)  # fmt: skip

EXPANSIONS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in _FUNCTIONS},
    "stop_gradient": lambda info, x: x,
    "copy": lambda info, x: x,
    "with_slope": lambda info, value, slope, x: value,
}


def expand(node: Expr, dtype: np.dtype[Any]) -> Expr:
    """One operation in simpler ones, which may need expanding in their turn."""
    return as_expr(EXPANSIONS[node.op](np.finfo(dtype), *node.args))
