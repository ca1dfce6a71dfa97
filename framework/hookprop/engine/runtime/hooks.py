"""Compiled hooks: their kernels, their memory, and their places in a step's chain.

A hook works in place on the arrays of the step, as it would in Python. Where a team shares a
network, its leader runs the hooks alone.
"""

import functools
from collections.abc import Mapping, Sequence

import attrs

from hookprop.arrays import Array
from hookprop.engine.codegen import batches
from hookprop.engine.codegen.layout import Layout
from hookprop.engine.codegen.places import Arena, Place, Plan, bytes_of
from hookprop.engine.codegen.structs import BACKWARD, DELTAS, FORWARD, UPDATE
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.edit import NEW_RATE, REMEMBERED, STORED, Edit, stored
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.nests import Nest
from hookprop.engine.runtime.calls import Call, CallMaker, Chain
from hookprop.engine.runtime.memory import Places, require_memory
from hookprop.engine.runtime.program import Program


class Remembered:
    """What hooks keep from step to step. Its owner fills it anew before each call of the engine."""

    def __init__(self, layout: Layout, seeds: int) -> None:
        self._plan, self._seeds = Plan("remembered", layout), seeds
        self._places: dict[str, Place] = {}
        self._arena: Arena | None = None

    def place(self, node: Expr) -> Place:
        if node.key not in self._places:
            self._places[node.key], self._arena = self._plan.add(shape_of(node)), None
        return self._places[node.key]

    @property
    def arena(self) -> Arena:
        if self._arena is None:
            size, layout = self._plan.size, self._plan.layout
            groups = -(-self._seeds // layout.group)
            require_memory(bytes_of(size, layout, groups), "run.state", "Use fewer seeds.")
            self._arena = Arena(size, layout, groups)
        return self._arena

    def view(self, node: Expr) -> Array:
        return self.arena.view(self._places[node.key], self._seeds)


class HookProgram:
    """The calls of one edit, on the arrays of one program."""

    def __init__(self, edit: Edit, program: Program, remembered: Remembered) -> None:
        fixed_rows = program.layout.fixed_rows if edit.is_regular else edit.rows
        layout = attrs.evolve(
            program.layout, fixed_rows=fixed_rows, is_shared=False, is_in_pieces=False
        )
        places = Places(Plan("hook_work", layout, edit.rows), edit.nodes)
        places |= program.places.lasting
        for node in (node for node in edit.nodes if node.op == "variable"):
            if node.value.startswith(STORED):
                places[node.key] = program.places[node.value.removeprefix(STORED)]
            elif node.value.startswith(REMEMBERED):
                places[node.key] = remembered.place(node)
        self._first, self._storing = edit.nests()
        places.add_work([*self._first, *self._storing.values()], {NEW_RATE.key})
        self._program, self._rows, self._maker = program, edit.rows, CallMaker(places, layout)
        self.work_bytes = bytes_of(places.work.size + layout.lanes, layout, 1)

    @functools.cached_property
    def calls(self) -> list[Call]:
        return self._calls_storing(self._storing)

    @functools.cached_property
    def calls_with_update(self) -> list[Call]:
        """The gradients that it gives go straight into the optimizer's rule."""
        storing, finishing = dict(self._storing), {}
        for name, gradient in self._program.step.gradients.items():
            key = stored(gradient, self._rows).key
            if key in storing and NEW_RATE.key not in storing:  # It might read the old rate.
                finishing[name] = storing.pop(key)
        updates = self._program.updates(finishing, self._maker)
        return [*self._calls_storing(storing), *map(self._maker.of_nest, updates)]

    def _calls_storing(self, storing: Mapping[str, Nest]) -> list[Call]:
        nests = list(self._first)
        for key, nest in storing.items():
            lasts = self._maker.places[key].arena in ("parameters", "remembered")
            nests.append(self._program.for_running_seeds(nest) if lasts else nest)
        calls = [*map(self._maker.of_nest, nests)]
        if NEW_RATE.key in storing:
            calls.append(self._maker.of_batch(batches.set_rate, [NEW_RATE]))
        return calls


@attrs.frozen(eq=False)
class CompiledHook:
    """It runs `after` a phase of `every` so many steps, with a program for each size of batch."""

    programs: Mapping[int, HookProgram]
    after: int
    every: int
    signals: frozenset[str]  # The layers' arrays that it asks for, such as "deltas".

    @property
    def work_bytes(self) -> int:
        return max(program.work_bytes for program in self.programs.values())


def chain_with_hooks(
    program: Program, phases: int, hooks: Sequence[CompiledHook], rows: int
) -> Chain:
    """Without phases, it is the hooks alone."""
    on_gradients = [hook for hook in hooks if hook.after == BACKWARD]
    can_merge = on_gradients and on_gradients[-1].every == 1 and not program.layout.is_shared
    updating = on_gradients[-1] if can_merge and phases & UPDATE else None
    shows_signals = any(hook.after == FORWARD or hook.signals for hook in hooks)
    if phases and any("deltas" in hook.signals for hook in hooks):
        phases |= DELTAS

    calls: list[Call] = []
    waiting = list(hooks)
    parts = program.parts_of(phases, bool(on_gradients), shows_signals)
    for phase, name in [*parts, (None, "")]:
        while waiting and (phase is None or waiting[0].after < phase):
            hook = waiting.pop(0)
            own = hook.programs[rows]
            calls += (
                attrs.evolve(call, is_for_leader=True, is_hook=True, every=hook.every)
                for call in (own.calls_with_update if hook is updating else own.calls)
            )
        if name and not (updating and name == "update"):
            calls += program.part(name)
    return Chain(calls, program.layout)
