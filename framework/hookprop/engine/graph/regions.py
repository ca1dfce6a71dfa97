"""Which elementwise operations make up one formula, with nothing stored between them."""

from collections.abc import Callable, Container, Iterable, Sequence

from hookprop.engine.graph.arrays import REDUCTIONS, is_elementwise
from hookprop.engine.graph.expression import COMPARISONS, Expr, apply, substitute, walk

_CHEAP = COMPARISONS | {
    "add", "subtract", "multiply", "negative", "absolute", "maximum", "minimum", "where", "gate",
    "chain", "copy", "stop_gradient",
}  # fmt: skip
MOST_CHEAP_STEPS = 8


def find_borders(nodes: Sequence[Expr], roots: Iterable[Expr]) -> set[str]:
    """The keys of the arrays at which formulas end: those that anything but one formula uses."""
    borders = {root.key for root in roots}
    borders |= {node.value.following.key for node in nodes if node.op == "carry"}
    user: dict[str, object] = {}
    for node in reversed(nodes):
        if node.op == "saved":
            borders.add(node.args[-1].key)
        for place, arg in enumerate(node.args if node.shape is not None else ()):
            formula: object = None
            if is_elementwise(node):
                formula = node.key if node.key in borders else user[node.key]
            elif node.op in REDUCTIONS:
                formula = node.key, place
            elif node.op == "saved":
                formula = node.args[-1].key
            if formula is None or user.setdefault(arg.key, formula) != formula:
                borders.add(arg.key)
    return borders


def as_formula(
    root: Expr, borders: Container[str], stand_in: Callable[[Expr], Expr], inside: bool = True
) -> Expr:
    """What one element of `root` is, with a `stand_in` for each array at the formula's borders.

    Unless told to look `inside`, a root that is a border itself is just its stand-in.
    """

    def is_leaf(node: Expr) -> bool:
        if node is root and inside:
            return not (is_elementwise(node) or node.op == "saved")
        return not is_elementwise(node) or node.key in borders

    def operands(node: Expr) -> Sequence[Expr]:
        return () if is_leaf(node) else node.args[:-1] if node.op == "saved" else node.args

    done: dict[str, Expr] = {}
    for node in walk(root, operands=operands):
        args = [done[arg.key] for arg in operands(node)]
        if node.shape is None:
            done[node.key] = node
        elif is_leaf(node):
            done[node.key] = stand_in(node)
        elif node.op in ("fused", "saved"):
            formula, names = node.value
            done[node.key] = substitute(formula, dict(zip(names, args, strict=True)))
        else:
            done[node.key] = args[0] if node.op == "copy" else apply(node.op, *args)
    return done[root.key]


def is_cheap(formula: Expr) -> bool:
    """Whether computing it again costs less than storing it would."""
    steps = [node.op for node in walk(formula) if node.args]
    return len(steps) <= MOST_CHEAP_STEPS and _CHEAP.issuperset(steps)
