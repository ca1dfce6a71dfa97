"""Backpropagation: visit a graph from its end, and build the gradient of each array."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from hookprop.engine.graph.arrays import (
    Term,
    add_up,
    filled,
    fused,
    is_elementwise,
    saved,
    shape_of,
)
from hookprop.engine.graph.differentiate import chain, derivative, pass_back
from hookprop.engine.graph.expression import ONE, ZERO, Expr, apply, rewrite, variable
from hookprop.engine.graph.loops import Loop, all_nodes
from hookprop.engine.graph.regions import as_formula, find_borders, is_cheap


def gradients(
    loss: Expr, along: Sequence[Expr], factors: Mapping[str, Expr] | None = None
) -> list[Expr]:
    """The gradient of the sum of `loss` along each of some arrays, none of them a `read`.

    On reaching a node whose key is in `factors`, the gradient is multiplied by that.
    """
    nodes = all_nodes(loss)
    borders, moving = find_borders(nodes, [loss, *along]), _depending_on(along, nodes)
    parts: defaultdict[str, list[Expr | Term]] = defaultdict(list, {loss.key: [ONE]})
    backward_loops: dict[str, Loop] = {}
    for carry in (node for node in nodes if node.op == "carry"):
        # What a turn hands on gets the gradient of the next turn's carry: a loop that runs back.
        loop, number = carry.value
        backward = backward_loops.setdefault(loop.name, Loop(loop.name, loop.turns, True))
        parts[carry.value.following.key].append(backward.carry(number, ZERO, shape_of(carry)[1:]))

    found: dict[str, Expr] = {}
    for node in reversed(nodes):
        if node.key not in moving:
            continue
        gradient = _total(parts.pop(node.key, []))
        if factors and node.key in factors:
            gradient = gradient * factors[node.key]
        found[node.key] = gradient
        if node.op == "carry":
            loop, number = node.value
            backward_loops[loop.name].following[number] = filled(gradient, shape_of(node))
        if gradient.is_constant(0):
            continue
        passed: Iterator[tuple[Expr, Expr | Term]] = (
            _through_formula(node, gradient, borders, moving)
            if is_elementwise(node)
            else pass_back(node, gradient)
        )
        for operand, part in passed:
            parts[operand.key].append(part)
    return [found.get(node.key, ZERO) for node in along]


def _depending_on(along: Sequence[Expr], nodes: Sequence[Expr]) -> set[str]:
    keys = {node.key for node in along}
    for node in nodes:
        is_reached = node.op == "carry" or any(arg.key in keys for arg in node.args)
        if is_reached and node.op not in ("stop_gradient", "call"):
            keys.add(node.key)
    return keys


def _total(parts: Sequence[Expr | Term]) -> Expr:
    """Terms that each reach only some elements, as the pieces of a split do, share one array."""
    whole = [part for part in parts if isinstance(part, Expr)]
    terms = [part for part in parts if isinstance(part, Term)]
    whole += [add_up(term) for term in terms if term.view.is_one_to_one]
    if pieces := [term for term in terms if not term.view.is_one_to_one]:
        whole.append(add_up(*pieces))
    return functools.reduce(functools.partial(apply, "add"), whole, ZERO)


def _through_formula(
    node: Expr, gradient: Expr, borders: set[str], moving: set[str]
) -> Iterator[tuple[Expr, Expr]]:
    """Each array that a formula reads, and the gradient times the formula's slope along it."""
    operands: dict[str, Expr] = {}
    names: dict[str, str] = {}

    def stand_in(leaf: Expr) -> Expr:
        name = names.setdefault(leaf.key, str(len(names)))
        operands[name] = leaf
        return variable(name)

    formula = as_formula(node, borders, stand_in)
    for name, leaf in operands.items():
        slope = derivative(formula, variable(name)) if leaf.key in moving else ZERO
        if slope.is_constant(0):
            continue
        above = gradient if gradient.shape is None else variable("gradient")
        # Only another formula can have shut this one off with a zero, as `where` does.
        is_dense = gradient.op == "add_up" and gradient.args[0].op == "product"
        term = above * slope if is_dense else chain(above, slope)
        further = {"gradient": gradient}
        if not is_cheap(slope) and (stored := fused(slope, operands)).shape is not None:
            further["slope"] = node if slope.key == formula.key else saved(stored, beside=node)
            term = _naming(slope, "slope", term)
        yield leaf, fused(term, operands | further)


def _naming(part: Expr, name: str, formula: Expr) -> Expr:
    return rewrite(formula, lambda node: variable(name) if node.key == part.key else node)
