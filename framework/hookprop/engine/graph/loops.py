"""Recurrence. Every array of a loop is stacked over its turns, along a new first axis.

So a loop's body is an ordinary graph with ordinary gradients, but for `carry`: at each turn it
holds what another array held at the turn before. Only what lies on that cycle has to be computed a
turn at a time. The rest, such as a weight's gradient, is computed for all turns at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import REDUCTIONS, filled, read, shape_of
from hookprop.engine.graph.expression import Expr, variable, walk
from hookprop.engine.graph.views import Shape, View


class Loop:
    """Its `name` must be the only one of its kind in a graph."""

    def __init__(self, name: str, turns: int, is_backward: bool = False) -> None:
        self.name, self.turns, self.is_backward = name, turns, is_backward
        self.following: dict[int, Expr] = {}  # By a carry's number, what it holds a turn later.

    def __repr__(self) -> str:
        return f"Loop({self.name!r}, {self.is_backward})"

    def carry(self, number: int, initial: Expr, shape: Shape) -> Expr:
        """A state of this shape, stacked. Its `following` is to be set once the body is known."""
        return Expr("carry", (initial,), Carry(self, number), (self.turns, *shape))

    def first_turn(self, stacked: Shape) -> View:
        turn = self.turns - 1 if self.is_backward else 0
        return views.indexed(stacked, [turn, *map(range, stacked[1:])])


class Carry(NamedTuple):
    loop: Loop
    number: int

    @property
    def following(self) -> Expr:
        return self.loop.following[self.number]


def all_nodes(*roots: Expr) -> list[Expr]:
    """Every node that the roots depend on, in this turn or an earlier one. Operands come first."""
    nodes: dict[str, Expr] = {}
    pending = list(roots)

    def operands(node: Expr) -> Sequence[Expr]:
        return () if node.key in nodes else node.args

    while pending:
        new = [node for node in walk(*pending, operands=operands) if node.key not in nodes]
        nodes |= {node.key: node for node in new}
        pending = [node.value.following for node in new if node.op == "carry"]
    return list(nodes.values())


def cycles(nodes: Sequence[Expr]) -> dict[Loop, list[Expr]]:
    """For each loop, its carries and the nodes that lead from them to their next values."""
    place = {node.key: index for index, node in enumerate(nodes)}
    found: dict[Loop, list[Expr]] = {}
    for node in nodes:
        if node.op == "carry":
            found.setdefault(node.value.loop, []).append(node)
    for cycle in found.values():
        first, keys = place[cycle[0].key], {carry.key for carry in cycle}
        followings = [carry.value.following for carry in cycle]
        for node in walk(*followings, operands=lambda n: n.args if place[n.key] > first else ()):  # noqa: B023
            if node.key not in keys and any(arg.key in keys for arg in node.args):
                keys.add(node.key)
                cycle.append(node)
    return found


class Scan:
    """Builds a loop from a body that is traced once, on stand-ins for one turn's arrays."""

    def __init__(self, name: str, turns: int) -> None:
        self._loop = Loop(name, turns)
        self._stacked: dict[str, Expr] = {}
        self._state_shapes: list[Shape] = []

    def each(self, stacked: Expr) -> Expr:
        """The stand-in for one turn of an array whose first axis is the turns."""
        name = f"{self._loop.name} {len(self._stacked)}"
        stand_in = variable(name, shape_of(stacked)[1:])
        self._stacked[stand_in.key] = stacked
        return stand_in

    def state(self, initial: Expr, shape: Shape) -> Expr:
        """The stand-in for a state as it is before a turn."""
        self._state_shapes.append(shape)
        return self.each(self._loop.carry(len(self._state_shapes) - 1, initial, shape))

    def close(self, states: Sequence[Expr]) -> list[Expr]:
        """Given each state as it is after a turn, returns the same stacked."""
        for number, (state, shape) in enumerate(zip(states, self._state_shapes, strict=True)):
            self._loop.following[number] = filled(self.stack(state), (self._loop.turns, *shape))
        return list(self._loop.following.values())

    def stack(self, root: Expr) -> Expr:
        """An array of the body, for all turns."""
        stacked, turns = self._stacked, self._loop.turns
        for node in walk(root, operands=lambda node: () if node.key in stacked else node.args):
            if node.key in stacked or not any(arg.key in stacked for arg in node.args):
                continue
            args, value = tuple(map(self._for_all_turns, node.args)), node.value
            if node.op == "read":
                stacked[node.key] = read(args[0], views.with_first_axis(value, turns))
                continue
            if node.op in REDUCTIONS:
                value = tuple(views.with_first_axis(view, turns) for view in value)
            stacked[node.key] = Expr(node.op, args, value, (turns, *shape_of(node)))
        return self._for_all_turns(root)

    def _for_all_turns(self, node: Expr) -> Expr:
        if node.key in self._stacked or node.shape is None:
            return self._stacked.get(node.key, node)
        return read(node, views.broadcast(node.shape, (self._loop.turns, *node.shape)))
