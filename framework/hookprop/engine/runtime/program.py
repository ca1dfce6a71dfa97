"""The compiled kernels of one task, each part of them built when a phase first needs it."""

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import attrs

from hookprop.engine.codegen import batches
from hookprop.engine.codegen.emit import fuse_multiply_adds
from hookprop.engine.codegen.layout import Layout
from hookprop.engine.codegen.pieces import ALL_ROWS, Piece, piece_rows
from hookprop.engine.codegen.structs import BACKWARD, DELTAS, FORWARD, LOAD, UPDATE, WHOLE_STEP
from hookprop.engine.graph.nests import Nest
from hookprop.engine.graph.network import Key, Task, UpdateRule
from hookprop.engine.graph.step import Step, adding_up, copying, unless_stopped, updating
from hookprop.engine.runtime.calls import Call, CallMaker, Chain
from hookprop.engine.runtime.in_place import Strides
from hookprop.engine.runtime.memory import StepPlaces

MOST_PROGRAMS = 64
# The phase of each part of a program, but for those of the backward pass.
_PHASES = {
    "load": LOAD, "first piece": FORWARD, "forward": FORWARD, "tally": FORWARD, "update": UPDATE,
    "learn": UPDATE,
}  # fmt: skip


@attrs.frozen(eq=False, repr=False)
class Recipe(Key):
    """All that a program depends on. `rows` is the largest batch, and `given` see `in_place`."""

    task: Task = attrs.field(repr=False)
    layout: Layout
    rows: int
    rule: UpdateRule | None
    given: Strides | None

    @functools.cached_property
    def _key(self) -> str:
        return f"{self.task.key} {self!r}"

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recipe) and self._key == other._key


class Program:
    """Holds the calls that the schedule makes. Any number of engines can share one."""

    def __init__(self, recipe: Recipe) -> None:
        self.task, self._rule, layout = recipe.task, recipe.rule, recipe.layout
        self.step = Step(self.task)
        self.places = StepPlaces(
            self.task, self.step, layout, recipe.rows, self._rule, recipe.given
        )
        self._piece = piece_rows(self.task, layout, self.places.values(), recipe.rows)
        if self._piece:
            usual_rows = min(self._piece, layout.usual_rows)
            layout = attrs.evolve(layout, usual_rows=usual_rows, is_in_pieces=True)
        self.layout, self._maker = layout, CallMaker(self.places, layout)
        self._choices_of_rows = {
            "all rows": ALL_ROWS,
            "first piece": Piece(self._piece, is_next=False, is_kept=False),
            "next piece": Piece(self._piece, is_next=True, is_kept=False),
            "first kept piece": Piece(self._piece, is_next=False, is_kept=True),
            "next kept piece": Piece(self._piece, is_next=True, is_kept=True),
        }
        self._parts: dict[str, list[Call]] = {}
        self._chains: dict[int, Chain] = {}

    def chain(self, phases: int) -> Chain:
        if phases not in self._chains:
            calls = [call for _, name in self.parts_of(phases) for call in self.part(name)]
            self._chains.setdefault(phases, Chain(calls, self.layout))
        return self._chains[phases]

    def parts_of(
        self, phases: int, shows_gradients: bool = False, shows_signals: bool = False
    ) -> list[tuple[int, str]]:
        """The parts that make up some phases, in order, each with its phase.

        If nobody looks between the gradients and the update, "learn" does both and stores none.
        """
        if self._piece and phases == WHOLE_STEP and not shows_signals:
            middle = ["first piece", "forward", "backward", "gradients", "next piece", "update"]
        elif self._piece:
            backward = ["first kept piece", "backward", "gradients", "next kept piece"]
            middle = ["forward", *backward, "deltas", "update"]
        elif phases & BACKWARD and phases & UPDATE and not shows_gradients:
            middle = ["forward", "backward", "deltas", "learn"]
        else:
            middle = ["forward", "backward", "deltas", "gradients", "update"]
        names = ["load", *middle, "tally"]
        names = [name for name in names if name != "deltas" or phases & DELTAS]
        parts = [(_PHASES.get(name, BACKWARD), name) for name in names]
        start = [(0, "all rows")] if self.layout.takes_some_rows and phases else []
        return start + [(phase, name) for phase, name in parts if phases & phase]

    def part(self, name: str) -> list[Call]:
        if name not in self._parts:
            self._parts[name] = self._calls(name)
        return self._parts[name]

    def _calls(self, name: str) -> list[Call]:
        if name == "load":
            return [self._maker.of_batch(batches.load, self.task.data)]
        if name in self._choices_of_rows:
            return [self._maker.of_piece(self._choices_of_rows[name])]
        if name == "tally":
            return [self._maker.of_batch(batches.tally, self.step.results)]
        finishing = self.step.finishing.values()
        nests = {
            "forward": self.step.forward,
            "backward": self.step.backward,
            "deltas": self.step.further_deltas,
            "gradients": map(adding_up, finishing) if self._piece else finishing,
            "update": self.updates({}, self._maker),
            "learn": self.updates(self.step.finishing, self._maker),
        }
        return [self._maker.of_nest(nest) for nest in nests[name]]

    def updates(self, finishing: Mapping[str, Nest], maker: CallMaker) -> Iterator[Nest]:
        """The optimizer's rule goes to the end of each nest that is still to find a gradient."""
        if (rule := self._rule) is None:
            return
        state = {name: fuse_multiply_adds(formula) for name, formula in rule.state.items()}
        rule = attrs.evolve(rule, weight=fuse_multiply_adds(rule.weight), state=state)
        changes = []
        for name, parameter in self.task.network.parameters.items():
            nest = finishing.get(name)
            if nest is None or not _can_update(nest, maker):
                yield from [nest] if nest else []
                nest = copying(self.step.gradients[name], self.step.gradients[name])
            changes.append(updating(nest, parameter, rule))
        yield from map(self.for_running_seeds, (*changes, *self.step.remembering))

    def for_running_seeds(self, nest: Nest) -> Nest:
        """A stopped seed may share its vectors with running ones."""
        return unless_stopped(nest) if self.layout.in_lanes == "seeds" else nest


class Sized(NamedTuple):
    """A program, and the number of rows that it is used for."""

    rows: int
    program: Program


def _can_update(nest: Nest, maker: CallMaker) -> bool:
    """Not if it needs a parameter's old value, or gets its results a few lanes at a time."""
    kernel, _ = maker.describe(nest)
    return not kernel.folds and all(read.arena != "parameters" for read in kernel.reads)


program_for = functools.lru_cache(MOST_PROGRAMS)(Program)
