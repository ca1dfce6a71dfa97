"""What the engine trains: a network's graph, its scores and an update rule."""

import functools
import hashlib
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import attrs

from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.lookups import Lookup, as_lookup
from hookprop.engine.graph.loops import all_nodes
from hookprop.engine.graph.rows import counts_rows, is_regular


class Key:
    """A record whose `repr` decides which machine code is used.

    That of attrs would not do. It notes which objects it is in the middle of, and if an interrupt
    leaves such a note behind, a later object at the same address is shown as "...".
    """

    def __repr__(self) -> str:
        record: Any = self
        values = tuple(getattr(self, each.name) for each in attrs.fields(type(record)) if each.repr)
        return f"{type(self).__name__}{values!r}"


class Signal(NamedTuple):
    """What a layer gives, and what went into its activation. Without one, the two are the same."""

    before: Expr
    after: Expr


class Memory(NamedTuple):
    """State that is saved and not learned, and its value after a step."""

    variable: Expr
    following: Expr


@attrs.frozen(eq=False, repr=False)
class Network(Key):
    """One pass over one batch. Every node here is an array, and none is a bare number.

    `inputs` is the variable of that name, (rows, numbers in a row). The parameters and memories
    are variables too, under their names. The last signal is the logits and the outputs.
    """

    inputs: Expr
    parameters: Mapping[str, Expr]
    memories: Mapping[str, Memory]
    signals: tuple[Signal, ...]

    @property
    def logits(self) -> Expr:
        return self.signals[-1].before

    @property
    def outputs(self) -> Expr:
        return self.signals[-1].after

    @property
    def variables(self) -> dict[str, Expr]:
        """The parameters, then the memories."""
        return {**self.parameters, **{name: each.variable for name, each in self.memories.items()}}

    @property
    def parameter_count(self) -> int:
        return sum(math.prod(shape_of(each)) for each in self.parameters.values())

    @property
    def roots(self) -> list[Expr]:
        signals = [node for signal in self.signals for node in signal]
        return signals + [memory.following for memory in self.memories.values()]

    @functools.cached_property
    def nodes(self) -> list[Expr]:
        return all_nodes(*self.roots)

    @functools.cached_property
    def key(self) -> str:
        """Equal for traces that differ at most in the number of rows."""
        loops = [node.value.following for node in self.nodes if node.op == "carry"]
        return hashlib.blake2b(repr((self, loops)).encode(), digest_size=16).hexdigest()

    @functools.cached_property
    def is_regular(self) -> bool:
        return is_regular(self.nodes)

    @functools.cached_property
    def couples_rows(self) -> bool:
        return not self.is_regular or counts_rows(self.nodes)


@attrs.frozen(eq=False, repr=False)
class Task(Key):
    """A network on one batch, with the `scores` of each row, and the `loss` if it is to learn.

    `data` are the variables that a batch fills, each (rows, columns): the inputs, then any
    targets and row weights. A loss with a row axis is averaged, and one without is the batch's.
    """

    network: Network = attrs.field(repr=False)
    data: tuple[Expr, ...]
    scores: dict[str, Expr] = attrs.Factory(dict)
    loss: Expr | None = None

    @functools.cached_property
    def key(self) -> str:
        return f"{self.network.key} {self!r}"

    @functools.cached_property
    def nodes(self) -> list[Expr]:
        return all_nodes(*self.network.roots, *self.scores.values())

    @functools.cached_property
    def is_regular(self) -> bool:
        known = set(map(id, self.network.nodes))
        return self.network.is_regular and is_regular([n for n in self.nodes if id(n) not in known])

    def uses(self, op: str) -> bool:
        return any(node.op == op for node in self.nodes)

    @functools.cached_property
    def lookups(self) -> dict[str, Lookup]:
        """The products that only pick from a long table, by their keys."""
        return {node.key: found for node in self.nodes if (found := as_lookup(node))}

    @functools.cached_property
    def work_per_row(self) -> int:
        """The multiply-adds of the forward pass."""
        work = {node.key: math.prod(shape_of(node)) for node in self.nodes if node.op == "product"}
        work |= {key: work[key] // lookup.size for key, lookup in self.lookups.items()}
        return sum(work.values()) // shape_of(self.data[0])[0]


@attrs.frozen(eq=False, repr=False)
class UpdateRule(Key):
    """The next `weight`, and the next value of each variable that the optimizer remembers."""

    weight: Expr
    state: dict[str, Expr]
    uses_lr: bool = attrs.field(repr=False)  # After the first step.
