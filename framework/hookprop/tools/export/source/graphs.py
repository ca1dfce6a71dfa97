"""Small questions about a block's graph, and rebuilding it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import hookprop

Expr = hookprop.formulas.Expr
Names = dict[str, str]  # What the author calls a node, by its key.
Rule = Callable[[Expr, Expr], Expr]

COMPARISONS = frozenset({"less", "less_equal", "equal", "not_equal"})
_NOT_FORMULAS = frozenset({
    "constant", "variable", "array", "random", "read", "add_up", "largest", "product", "copy",
    "call", "part", "lookup", "turn", "scan", "result",
})  # fmt: skip


def is_formula(node: Expr) -> bool:
    """Whether it is an elementwise operation, on arrays or on bare numbers."""
    return node.op not in _NOT_FORMULAS


def is_broadcast(node: Expr) -> bool:
    """Whether it reads its operand as NumPy's broadcasting would."""
    if node.op != "read" or len(node.value.source) > len(node.value.axes):
        return False
    source, added = node.value.source, len(node.value.axes) - len(node.value.source)
    for place, parts in enumerate(node.value.axes):
        axis = place - added
        if axis < 0 or repr(source[axis]) == "1":
            if any(part.axis is not None for part in parts):
                return False
        elif parts != ((source[axis], axis, 1),):
            return False
    return True


def is_mean(node: Expr) -> bool:
    """Whether it is a sum that is divided by the number of its terms."""
    if node.op != "divide":
        return False
    total, count = node.args
    if total.op != "add_up" or len(total.args) > 1:
        return False
    if total.args[0].op == "product" or total.args[0].shape is None:
        return False
    rows: Any = Expr("variable", value="rows")
    sizes = [part.size for part in total.value[0].parts if part.axis is None]
    fixed = [size for size in sizes if not isinstance(size, hookprop.formulas.RowCount)]
    expected = hookprop.formulas.constant(math.prod(fixed))
    if len(fixed) < len(sizes):
        expected = rows * math.prod(fixed)
    return bool(sizes) and count.key == expected.key


def elements_of(read: Expr) -> str:
    """A key that reads share if they reach the same elements, however they arrange them."""
    moving = sorted(repr(part) for part in read.value.parts if part.axis is not None)
    return repr((read.args[0].key, read.value.start, moving))


def with_operands(node: Expr, operands: Sequence[Expr]) -> Expr:
    """It is simplified as tracing would, so that `1 * x` is `x`."""
    if [each.key for each in operands] == [each.key for each in node.args]:
        return node
    if is_formula(node):
        return hookprop.formulas.apply(node.op, *operands)
    return Expr(node.op, tuple(operands), node.value, node.shape)


def rebuilt(
    roots: Sequence[Expr], rule: Rule, names: Names, nodes: Iterable[Expr] | None = None
) -> list[Expr]:
    """Each of `nodes`, by default all, becomes `rule(node, node_with_new_operands)`.

    The new nodes inherit the `names` of the old.
    """
    done: dict[str, Expr] = {}
    for node in hookprop.formulas.walk(*roots) if nodes is None else nodes:
        operands = [done.get(each.key, each) for each in node.args]
        done[node.key] = new = rule(node, with_operands(node, operands))
        if node.key in names:
            names.setdefault(new.key, names[node.key])
    return [done.get(root.key, root) for root in roots]
