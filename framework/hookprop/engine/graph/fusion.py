"""From a graph to nests of loops: what is stored, what is computed together, and in which order.

A view is never stored if its reader can look through it. A formula is one nest, and if it alone
uses a sum or a product, it finishes that one's results while they are still in registers.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import REDUCTIONS, SOURCES, Term, shape_of, terms_of
from hookprop.engine.graph.expression import ZERO, Expr, variable, walk
from hookprop.engine.graph.lookups import Lookup, as_lookup
from hookprop.engine.graph.loops import Loop, all_nodes, cycles
from hookprop.engine.graph.nests import TOTAL, Nest, NestBuilder, Operand
from hookprop.engine.graph.regions import as_formula, find_borders, is_cheap
from hookprop.engine.graph.views import View


class Fusion:
    """Knows the whole graph, and hands out the nests for one part of it after another."""

    def __init__(self, roots: Sequence[Expr], can_look_up: bool = False) -> None:
        """Lookups need units in the lanes. Without that promise, they stay products."""
        nodes, self._can_look_up = all_nodes(*roots), can_look_up
        self._borders, self._cycles = find_borders(nodes, roots), cycles(nodes)
        self._loop_of = {node.key: loop for loop, cycle in self._cycles.items() for node in cycle}
        self._saved_beside: defaultdict[str, list[Expr]] = defaultdict(list)
        for node in nodes:
            if node.op == "saved":
                self._saved_beside[node.args[-1].key].append(node)
        self._nests: dict[str, list[Nest]] = {}
        self._bodies = {loop: self._body(loop) for loop in self._cycles}
        # An array of a cycle that its loop does not store can still be computed afterwards.
        self._loop_of = {node.key: loop for loop, body in self._bodies.items() for node in body}
        self._done: set[str] = set()

    def compute(self, roots: Sequence[Expr]) -> list[Nest]:
        """The nests that these arrays need beyond those handed out so far, in order."""
        ordered: list[Nest] = []
        for node in walk(*roots, operands=self._needs):
            if node.key not in self._done and node.key not in self._loop_of:
                # The first state of a loop is set before its turns begin.
                ordered += sorted(self.nests_of(node), key=lambda nest: nest.loop is not None)
            self._done.add(node.key)
        return ordered

    def _needs(self, node: Expr) -> list[Expr]:
        if node.key in self._done:
            return []
        if node.key in self._loop_of:
            return [Expr("loop", value=self._loop_of[node.key])]
        if node.op == "loop":
            return [each for each in self._reads(node) if self._loop_of.get(each.key) != node.value]
        return [node.args[-1]] if node.op == "saved" else self._reads(node)

    def _reads(self, node: Expr) -> list[Expr]:
        reads = (read.array for nest in self.nests_of(node) for read in nest.reads)
        return [array for array in reads if array.key != node.key]

    def _body(self, loop: Loop) -> list[Expr]:
        """The arrays of a loop's cycle that are stored, in the order of one turn."""
        carries = [node for node in self._cycles[loop] if node.op == "carry"]

        def in_cycle(nodes: Sequence[Expr]) -> list[Expr]:
            return [node for node in nodes if self._loop_of.get(node.key) is loop]

        def operands(node: Expr) -> list[Expr]:
            return [] if node.op == "carry" else in_cycle(self._reads(node))

        followings = in_cycle([carry.value.following for carry in carries])
        return list(walk(*carries, *followings, operands=operands))

    def nests_of(self, node: Expr) -> list[Nest]:
        if node.key not in self._nests:
            self._nests[node.key] = list(self._build(node))
        return self._nests[node.key]

    def _build(self, node: Expr) -> Iterator[Nest]:
        loop = self._loop_of.get(node.key)
        if node.op == "loop":
            yield from (nest for each in self._bodies[node.value] for nest in self.nests_of(each))
        elif node.op == "carry":
            yield from self._carry(node)
        elif node.op == "call":
            builder = NestBuilder(views.identity(shape_of(node)), loop)
            yield builder.build([node], [builder.in_term(node.args[0])], in_python=node.value)
        elif node.op in REDUCTIONS:
            yield from self._reduction(node, loop)
        elif node.op not in SOURCES and node.op != "saved":
            yield self._formula(node, loop)

    def _formula(self, node: Expr, loop: Loop | None) -> Nest:
        arrays = [node, *self._saved_beside[node.key]]
        absorbed = self._absorbed_by(node, loop)
        target = views.identity(shape_of(node)) if absorbed is None else absorbed.value[0]
        builder = NestBuilder(target, loop)
        combining = {} if absorbed is None else self._combining(absorbed, 0, builder)

        def stand_in(leaf: Expr) -> Expr:
            is_total = absorbed is not None and leaf.key == absorbed.key
            return TOTAL if is_total else builder.in_result(leaf)

        formulas = [as_formula(array, self._borders, stand_in) for array in arrays]
        return builder.build(arrays, formulas, **combining)

    def _absorbed_by(self, node: Expr, loop: Loop | None) -> Expr | None:
        """A sum, maximum or product that only this formula uses, and that it can finish."""
        leaves: list[Expr] = []

        def note(leaf: Expr) -> Expr:
            leaves.append(leaf)
            return variable(leaf.key)

        formula = as_formula(node, self._borders, note)
        for leaf in leaves:
            is_own = leaf.key not in self._borders and self._loop_of.get(leaf.key) is loop
            is_single = (
                leaf.op in REDUCTIONS and len(leaf.args) == 1 and leaf.value[0].is_one_to_one
            )
            if not (is_own and is_single) or self._lookup(leaf, 0):
                continue
            # A product's finish is written out for each sum of a tile, so it has to be short.
            if leaf.args[0].op != "product" or is_cheap(formula):
                return leaf
        return None

    def _lookup(self, node: Expr, place: int) -> Lookup | None:
        return as_lookup(node.args[place]) if self._can_look_up else None

    def _combining(self, node: Expr, place: int, builder: NestBuilder) -> dict[str, object]:
        term = node.args[place]
        if lookup := self._lookup(node, place):
            return {"combine": "lookup", "terms": tuple(map(builder.in_term, lookup))}
        if term.op == "product":
            return {"combine": "product", "terms": tuple(map(builder.in_term, term.args))}
        formula = as_formula(term, self._borders, builder.in_term, inside=False)
        return {"combine": "add" if node.op == "add_up" else "maximum", "terms": (formula,)}

    def _reduction(self, node: Expr, loop: Loop | None) -> Iterator[Nest]:
        terms = terms_of(node)
        has_lookup = any(self._lookup(node, place) for place in range(len(terms)))
        visits = {0, 2} if has_lookup else _visits(terms)
        if visits != {1}:
            yield NestBuilder(views.identity(shape_of(node)), loop).build([node], [ZERO])
        for place, term in enumerate(terms):
            builder = NestBuilder(term.view, loop)
            combining = self._combining(node, place, builder)
            result = builder.in_result(node) + TOTAL if max(visits) > 1 else TOTAL
            yield builder.build([node], [result], **combining)

    def _carry(self, node: Expr) -> Iterator[Nest]:
        loop, shape = node.value.loop, shape_of(node)
        builder = NestBuilder(loop.first_turn(shape))
        initial = as_formula(node.args[0], self._borders, builder.in_term, inside=False)
        yield builder.build([node], [initial])

        copy = NestBuilder(views.identity(shape), loop).build([node], [variable("0")])
        turn_before = (1 if loop.is_backward else -1, *[0] * len(shape[1:]))
        earlier: View = copy.writes[0].view._replace(start=turn_before)
        yield attrs.evolve(
            copy, reads=(Operand(node.value.following, earlier),), skips_first_turn=True
        )


def _visits(terms: Sequence[Term]) -> set[int]:
    """Whether the terms reach some elements never (0), some once (1) and some more often (2)."""
    if any(term.view.overlaps for term in terms):
        return {2}
    shape = terms[0].view.source
    places = [[term.view.visits(axis) for term in terms] for axis in range(len(shape))]
    cut = [axis for axis, size in enumerate(shape) if min(map(len, places[axis])) < size]
    counts = np.zeros([shape[axis] for axis in cut], int)
    for index in range(len(terms)):
        counts[np.ix_(*(places[axis][index] for axis in cut))] += 1
    return set(np.minimum(counts, 2).ravel().tolist())
