"""The compiled kernels of one task, each chain of them built when a phase first needs it."""

import contextlib
import ctypes
import functools
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

from hookprop.engine.codegen import batches
from hookprop.engine.codegen.emit import fuse_multiply_adds
from hookprop.engine.codegen.formulas import write_formulas
from hookprop.engine.codegen.kernel import Kernel, describe
from hookprop.engine.codegen.layout import Layout
from hookprop.engine.codegen.product import write_product
from hookprop.engine.codegen.structs import PROGRAM, chains_of
from hookprop.engine.codegen.transpose import scratch_size
from hookprop.engine.codegen.writer import CallWriter, KernelWriter
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.nests import Nest
from hookprop.engine.graph.network import Key, Task, UpdateRule
from hookprop.engine.graph.step import Step, copying, unless_stopped, updating
from hookprop.engine.graph.views import row_axis
from hookprop.engine.runtime import cache
from hookprop.engine.runtime.callbacks import python_kernel
from hookprop.engine.runtime.calls import Call, chain
from hookprop.engine.runtime.in_place import Strides
from hookprop.engine.runtime.memory import Places

MOST_PROGRAMS = 64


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
    """Holds the addresses that the schedule calls. Any number of engines can share one."""

    def __init__(self, recipe: Recipe) -> None:
        self.task, self.layout, self._rule = recipe.task, recipe.layout, recipe.rule
        self.step = Step(self.task)
        self.places = Places(
            self.task, self.step, self.layout, recipe.rows, self._rule, recipe.given
        )
        self.record = np.zeros((), PROGRAM)
        self.record["rows_together"] = self.layout.lanes if self.layout.in_lanes == "rows" else 1
        self.record["is_random"] = self.task.uses("random")
        self.scratch_bytes = 0  # What each thread needs, for the chains that are built so far.
        self._built: set[str] = set()
        self._alive: list[Any] = []

    def prepare(self, phases: int) -> None:
        """Compile what these phases need."""
        for name in (name for name in chains_of(phases) if name not in self._built):
            follows_rows = name == "load" or (name in ("forward", "backward") and self._is_by_row())
            records = chain(self._calls(name), self.layout.is_shared, follows_rows)
            self._alive.append(records)
            self.record[name] = records.ctypes.data if records.size else 0
            self._built.add(name)

    def _is_by_row(self) -> bool:
        """Whether a team's members have no need to meet before the backward pass."""
        shapes = (nest.writes[0].array.shape or () for nest in self.step.forward)
        return not self.layout.fixed_rows and all(row_axis(each) is not None for each in shapes)

    def _calls(self, name: str) -> list[Call]:
        if name == "load":
            return [self._for_batch(batches.load, list(self.task.data))]
        if name == "tally":
            return [self._for_batch(batches.tally, self.step.results)]
        nests = {
            "forward": self.step.forward,
            "backward": self.step.backward,
            "deltas": self.step.further_deltas,
            "gradients": self.step.finishing.values(),
            "update": self._updates(at_once=False),
            "learn": self._updates(at_once=True),
        }
        return [self._call(nest) for nest in nests[name]]

    def _updates(self, at_once: bool) -> Iterator[Nest]:
        """`at_once`, the optimizer's rule goes to the end of the nests that find the gradients."""
        if (rule := self._rule) is None:
            return
        state = {name: fuse_multiply_adds(formula) for name, formula in rule.state.items()}
        rule = attrs.evolve(rule, weight=fuse_multiply_adds(rule.weight), state=state)
        changes = []
        for name, parameter in self.task.network.parameters.items():
            nest = self.step.finishing[name]
            if not (at_once and self._can_update(nest)):
                yield from [nest] if at_once else []
                nest = copying(self.step.gradients[name], self.step.gradients[name])
            changes.append(updating(nest, parameter, rule))
        for nest in (*changes, *self.step.remembering):
            # A stopped seed shares its vectors with running ones.
            yield unless_stopped(nest) if self.layout.in_lanes == "seeds" else nest

    def _can_update(self, nest: Nest) -> bool:
        """Not if it needs a parameter's old value, or gets its results a few lanes at a time."""
        kernel, _ = self._describe(nest)
        return not kernel.folds and all(read.arena != "parameters" for read in kernel.reads)

    def _describe(self, nest: Nest) -> tuple[Kernel, list[int]]:
        places = [self.places[each.array.key] for each in (*nest.reads, *nest.writes)]
        kernel, offsets = describe(nest, places, self.layout)
        for index, place in enumerate(places):
            if place.arena == "constants":  # Unlike the other arenas, this one is the program's.
                number_bytes = self.layout.group * self.layout.dtype.itemsize
                offsets[index] = self.places.constants + offsets[index] * number_bytes
        return kernel, offsets

    def _call(self, nest: Nest) -> Call:
        (kernel, offsets), layout = self._describe(nest), self.layout
        if nest.in_python:
            shape = shape_of(nest.writes[0].array)[nest.loop is not None :]
            callback = python_kernel(nest.in_python, kernel, offsets, shape, layout.dtype)
            self._alive.append(callback)
            address = ctypes.cast(callback, ctypes.c_void_p).value or 0
        else:
            # Only products depend much on the size of a batch, so other kernels serve all sizes.
            layout = layout if kernel.combine == "product" else _for_any_batch(layout)
            address = _compiled(_write_nest, layout, kernel)
        scratch = scratch_size(kernel, layout) * layout.dtype.itemsize
        self.scratch_bytes = max(self.scratch_bytes, scratch)
        reads, writes = (frozenset(x.array.key for x in side) for side in (nest.reads, nest.writes))
        is_for_leader = kernel.shared_axis is None
        return Call(address, offsets, reads, writes, kernel.is_by_row, is_for_leader, nest.loop)

    def _for_batch(self, write: Callable[..., CallWriter], arrays: list[Expr]) -> Call:
        places = [self.places[array.key] for array in arrays]
        shapes = tuple(batches.Batched(place.shape[1:], place.strides) for place in places)
        address = _compiled(write, _for_any_batch(self.layout), shapes)
        is_by_row = write is batches.load and not self.layout.fixed_rows
        offsets = [place.offset for place in places]
        return Call(address, offsets, frozenset(), frozenset(), is_by_row, not is_by_row)


program_for = functools.lru_cache(MOST_PROGRAMS)(Program)


def _for_any_batch(layout: Layout) -> Layout:
    return attrs.evolve(layout, usual_rows=4 * layout.lanes)


def _write_nest(layout: Layout, kernel: Kernel) -> CallWriter:
    code = KernelWriter(layout, kernel)
    turn = (
        code.when(code.frame.turn, ">", 0) if kernel.skips_first_turn else contextlib.nullcontext()
    )
    with turn:
        (write_product if kernel.combine == "product" else write_formulas)(code)
    return code


def _compiled(write: Callable[..., CallWriter], layout: Layout, facts: Any) -> int:
    """The address of the kernel that `write(layout, facts)` writes."""
    description = repr((write.__name__, layout, facts))
    return cache.compiled(description, lambda: write(layout, facts).finish())
