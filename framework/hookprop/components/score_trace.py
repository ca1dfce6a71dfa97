"""From a loss or a metric to its graph."""

from typing import Any

import numpy as np

from hookprop.components.checking import (
    check_once,
)
from hookprop.components.probing import (
    is_symmetric,
    note_row_shape,
    pairs_all_rows,
)
from hookprop.components.records import Loss
from hookprop.components.refusals import CannotCompile
from hookprop.components.tracing import error_on_arrays, follow
from hookprop.engine.graph.expression import (
    Expr,
    variable,
    walk,
)
from hookprop.engine.graph.rows import is_regular
from hookprop.engine.graph.views import RowCount, Shape, row_axis
from hookprop.engine.trace.array import Traced, as_traced
from hookprop.errors import HookpropError


def trace_score(score: Loss, shape: Shape, dtype: Any) -> Expr:
    """A loss or a metric: one number for each row if it keeps the rows apart, else one in all."""
    note_row_shape(score, shape[1:])
    first = "logits" if score.from_logits else "outputs"
    try:
        result = follow(score, Traced(variable(first, shape)), Traced(variable("targets", shape)))
    except CannotCompile:  # A metric goes on to run in NumPy, so it has to work there.
        _require_an_order(score, shape[1:])
        arrays = [Traced(variable(first, (RowCount(12), *shape[1:])))] * 2
        if fault := error_on_arrays(score, *arrays):
            raise HookpropError(
                f"The loss or metric {score.name!r} fails on outputs and targets of shape {shape}: "
                f"{fault!r}. If it needs classes, give it outputs.argmax(axis=-1)."
            ) from None
        raise

    def on_stand_ins(*given: Traced) -> list[Traced]:
        return [follow(score, *given).mean()]

    check_once(score, result.node.key, [shape] * 2, on_stand_ins, lambda *a: [np.mean(score(*a))])
    _require_an_order(score, shape[1:])
    if shape[1:] == (1,) and not is_regular(list(walk(result.node))) and pairs_all_rows(score):
        raise HookpropError(
            f"The loss {score.name!r} broadcasts (rows,) against (rows, 1), and so compares each "
            "output with every target. Both come as (rows, 1): flatten both, or neither."
        )
    others = tuple(axis for axis in range(result.ndim) if axis != row_axis(result.sizes))
    return as_traced(result.mean(others) if others else result.astype(float)).array


def _require_an_order(score: Loss, row_shape: Shape) -> None:
    if score.targets_first is None and not is_symmetric(score, row_shape):
        names = list(score.signature.parameters)[:2]
        raise HookpropError(
            f"The loss {score.name!r} takes ({', '.join(names)}), which "
            "does not say which are the network's outputs, and the order changes its value. Call "
            "them outputs and targets, or y_pred and y_true, in either order."
        )
