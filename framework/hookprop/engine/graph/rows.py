"""What a graph does with the rows of its batch."""

from collections.abc import Sequence

from hookprop.engine.graph.arrays import REDUCTIONS, Term, add_up, terms_of
from hookprop.engine.graph.expression import ROW_COUNT, Expr, apply, variables
from hookprop.engine.graph.loops import all_nodes
from hookprop.engine.graph.views import Part, RowCount, View, is_same, row_axis


def _takes_rows_whole(view: View) -> bool:
    rows = row_axis(view.source)
    for parts in view.axes:
        for part in parts:
            is_rows, is_along_rows = isinstance(part.size, RowCount), part.axis == rows
            if is_rows and len(parts) > 1:
                return False
            if part.axis is not None and (is_rows != is_along_rows or (is_rows and part.step != 1)):
                return False
    return rows is None or any(part.axis == rows for part in view.parts)


def _is_regular(node: Expr) -> bool:
    if node.shape is None:
        return True
    if list(map(type, node.shape)).count(RowCount) > 1:
        return False
    if node.op == "read":
        return _takes_rows_whole(node.value)
    if node.op in REDUCTIONS:
        return all(
            _takes_rows_whole(view) and (value.shape is None or is_same(value.shape, view.shape))
            for value, view in terms_of(node)
        )
    if node.op == "carry":
        is_alike = repr(node.value.following.shape) == repr(node.shape)
        return is_alike and repr(node.args[0].shape) in ("None", repr(node.shape[1:]))
    return all(arg.shape is None or is_same(arg.shape, node.shape) for arg in node.args)


def is_regular(nodes: Sequence[Expr]) -> bool:
    """Whether rows are only carried along or summed over, never picked, merged or paired.

    The code of a regular graph serves any number of rows, and threads or lanes can share them out.
    """
    return all(map(_is_regular, nodes))


def couples_rows(*roots: Expr) -> bool:
    """Whether what one row gets can depend on the others, or on how many they are."""
    nodes = all_nodes(*roots)
    return not is_regular(nodes) or counts_rows(nodes)


def counts_rows(nodes: Sequence[Expr]) -> bool:
    """Whether rows are summed over, or their number is used."""
    summed = (part for n in nodes if n.op in REDUCTIONS for view in n.value for part in view.parts)
    is_summed = any(isinstance(part.size, RowCount) and part.axis is None for part in summed)
    return is_summed or any(n.key == ROW_COUNT.key for n in nodes)


def for_each_row(total: Expr, rows: RowCount) -> Expr | None:
    """One number a row whose mean is `total`, if that is made of means over the rows.

    A mean is spelled `sum / ROW_COUNT`, or `sum / (ROW_COUNT * number)`.
    """
    if total.shape is None:
        return None if variables(total) else total
    if total.op == "divide" and (mean := _mean_by_row(total, rows)) is not None:
        return mean
    arrays = [place for place, arg in enumerate(total.args) if not arg.is_constant()]
    is_linear = (
        total.op in ("add", "subtract", "negative", "copy")
        or (total.op == "multiply" and len(arrays) == 1)
        or (total.op == "divide" and arrays == [0])
    )
    args = [for_each_row(arg, rows) for arg in total.args] if is_linear else [None]
    return None if any(arg is None for arg in args) else apply(total.op, *args)


def _mean_by_row(quotient: Expr, rows: RowCount) -> Expr | None:
    total, count = quotient.args
    factors = count.args if count.op == "multiply" else (count,)
    numbers = [factor for factor in factors if factor.key != ROW_COUNT.key]
    is_count = len(numbers) == len(factors) - 1 and all(each.is_constant() for each in numbers)
    if not is_count or total.op != "add_up" or len(total.args) > 1:
        return None
    ((value, view),) = terms_of(total)
    if (axis := row_axis(view.shape)) is None or couples_rows(value):
        return None
    axes = (*view.axes[:axis], (Part(rows, 0, 1),), *view.axes[axis + 1 :])
    sums = add_up(Term(value, View((rows,), axes, (0,))))
    return apply("divide", sums, *numbers) if numbers else sums
