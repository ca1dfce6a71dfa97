"""From a hook, written for all seeds at once, to the graph of what it does to one seed.

It is called three ways: on one seed, which gives the graph; with the seed axis marked, which shows
whether it mixes seeds; and on real arrays, to check the graph against NumPy.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hookprop.components.checking import (
    require_same,
    require_steady,
    spread_evenly,
)
from hookprop.components.component import Component, quietly
from hookprop.components.plugins import Hook
from hookprop.engine.graph import arrays, views
from hookprop.engine.graph.edit import NEW_RATE, REMEMBERED, Edit, stored
from hookprop.engine.graph.expression import ONE, Expr, Untraceable, variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.rows import couples_rows
from hookprop.engine.graph.views import RowCount, Shape
from hookprop.engine.runtime.program import Sized
from hookprop.engine.trace.array import DTYPES, Traced, as_traced, plain
from hookprop.engine.trace.paths import on_each_path
from hookprop.engine.trace.session import current, tracing
from hookprop.engine.trace.substitutes import substitute
from hookprop.kernel.arguments import SIGNALS
from hookprop.kernel.compiled.stand_ins import Form, Name, StandInRun, Usage, form_of
from hookprop.kernel.run import Run
from hookprop.kernel.state import State

MIXING = (
    "several seeds at once (keep the seed axis first in every sum and index; an array as long as "
    "there are seeds belongs in run.state if it has a row for each, and else on the plugin)"
)
MOST_SEEDS_TRACED = 100


class HookFunction(Component):
    kind = "hook"


def as_component(hook: Hook) -> Component:
    """What messages call it."""
    return HookFunction(hook.function, name=f"{hook.plugin_name}.{hook.name}")


class Source(NamedTuple):
    """An array that a hook is given: one seed's graph for it, which may have another shape."""

    node: Expr
    form: Form


def sources_for(hook: Hook, run: Run, state: State, sized: Sized) -> dict[Name, Source]:
    (rows, program), model, seeds = sized, run.design.model, len(run.seeds)
    step, count = program.step, RowCount(rows)
    nodes: dict[Name, Expr] = {
        ("arrays", name): node for name, node in program.task.network.variables.items()
    }
    if "gradients" in hook.arguments:
        nodes |= {("gradients", name): stored(each, rows) for name, each in step.gradients.items()}
    for argument, kind in SIGNALS.get(hook.name, {}).items():
        for place, (array, view) in enumerate(step.shown[kind] * (argument in hook.arguments)):
            nodes[kind, place] = arrays.read(stored(array, rows), views.for_rows(view, count))
    sources = {name: Source(node, Form(arrays.shape_of(node))) for name, node in nodes.items()}

    for side, shape in enumerate([model.input_shape, model.output_shape]):
        sources["data", side] = Source(stored(program.task.data[side], rows), Form((count, *shape)))
    sources["run", "lr"] = Source(variable("lr"), Form(()))
    sources["run", "active"] = Source(ONE, Form((), "b"))
    for clock in ("step", "epoch"):
        sources["run", clock] = Source(variable(clock), Form((), "i", is_shared=True))

    values: dict[Name, Any] = {
        ("run", name): getattr(run, name) for name in ("seeds", "initial_lr")
    }
    for owner, entries in state.plugin_states.items():
        values |= {("state", (owner, key)): value for key, value in entries.items()}
    for name, value in values.items():
        if form := form_of(value, seeds):
            sources[name] = Source(variable(f"{REMEMBERED}{name}", form.shape), form)
    return sources


class HookTrace:
    """`edit` is what the hook does to a batch of `rows`, and `changed` which sources it writes."""

    def __init__(self, hook: Hook, run: Run, state: State, sized: Sized) -> None:
        self._hook, self._run, self._state, self._rows = hook, run, state, sized.rows
        self.component = as_component(hook)
        self.sources, self.usage = sources_for(hook, run, state, sized), Usage()
        self._require_seeds_apart()
        self.changed = self._for_one_seed()
        self.edit = Edit(
            tuple((self._target(name), new) for name, new in self.changed.items()), self._rows
        )

    def _target(self, name: Name) -> Expr:
        return NEW_RATE if name == ("run", "lr") else self.sources[name].node

    def _call(self, given: dict[Name, Any], uniform: Any, function: Any) -> dict[Name, Any]:
        run = StandInRun(self._run, self._state, self._hook, given, uniform, self.usage)
        return run.call(function)

    def _follow(
        self, seeds: int, node_of: Callable[[Name, Shape], Expr], noise: Callable[..., Expr]
    ) -> dict[Name, Traced]:
        """The new value of each source that changes."""

        def stand_in(name: Name, form: Form) -> Traced:
            shape = () if form.is_shared else (seeds, *form.shape)
            array = Traced(node_of(name, shape), shape, form.kind)
            array.is_number = form.is_shared
            return array

        def uniform(stream: int, shape: Shape) -> Traced:
            return Traced(noise(stream, (seeds, *shape)))

        first = {name: stand_in(name, source.form) for name, source in self.sources.items()}

        def one_path() -> tuple[Any, ...]:
            given = {name: each.copy() for name, each in first.items()}
            return tuple(self._call(given, uniform, substitute(self._hook.function)).values())

        results = zip(first, map(as_traced, on_each_path(one_path, False)), strict=True)
        if current().raised:
            raise Untraceable("`raise` or `assert` on the data") from current().raised[0]
        return {name: new for name, new in results if new.node.key != first[name].node.key}

    def _require_seeds_apart(self) -> None:
        """The seeds are traced as rows, so that the test for mixing rows applies to them."""

        def node_of(name: Name, shape: Shape) -> Expr:
            return variable(repr(name), (*shape[:1], *plain(shape[1:])))

        def noise(stream: int, shape: Shape) -> Expr:
            return node_of(("random", stream), shape)

        def refuse_mixing(node: Expr) -> None:
            if couples_rows(node):
                raise Untraceable(MIXING)

        # The true count keeps the shapes in a message true, but a loop over many would be slow.
        seeds = RowCount(min(max(len(self._run.seeds), 2), MOST_SEEDS_TRACED))
        with tracing(seeds, self._run.dtype) as trace:
            changed = self._follow(seeds, node_of, noise)
            if couples_rows(*(each.node for each in changed.values())):
                trace.on_each_array = refuse_mixing  # Too slow to do always, but it finds the line.
                self._follow(seeds, node_of, noise)
                raise Untraceable(MIXING)

    def _for_one_seed(self) -> dict[Name, Expr]:
        def with_seed_axis(node: Expr, shape: Shape) -> Expr:
            if not shape:
                return node
            return arrays.read(arrays.reshape(node, shape[1:]), views.broadcast(shape[1:], shape))

        def noise(stream: int, shape: Shape) -> Expr:
            rows = shape[1:2] if views.row_axis(shape) == 1 else ()
            flat = arrays.random(stream, (*rows, math.prod(plain(shape[1 + len(rows) :]))))
            return with_seed_axis(flat, (1, *rows, *plain(shape[1 + len(rows) :])))

        def without_seed_axis(name: Name, new: Traced) -> Expr:
            own = views.indexed(new.sizes, [0, *map(range, new.sizes[1:])] if new.ndim else [])
            shape = arrays.shape_of(self._target(name))
            return arrays.rearranged(new.node, lambda x: arrays.reshape(arrays.read(x, own), shape))

        with tracing(self._rows, self._run.dtype):
            changed = self._follow(
                1, lambda name, shape: with_seed_axis(self.sources[name].node, shape), noise
            )
            return {name: without_seed_axis(name, new) for name, new in changed.items()}

    def require_steady(self) -> None:
        require_steady(self.component, repr(self.changed), repr(self._for_one_seed()))

    def check_against_numpy(self) -> None:
        """On made-up numbers, for two seeds."""
        by_variable = self._made_up_numbers()
        drawn: dict[int, Any] = {}

        def uniform(stream: int, shape: Shape) -> Any:
            return drawn.setdefault(stream, spread_evenly((2, *shape), len(drawn))).copy()

        def value(name: Name, source: Source) -> Any:
            each = [interpret([source.node], known)[0] for known in by_variable]
            array = np.stack(each).reshape(2, *source.form.shape).astype(DTYPES[source.form.kind])
            return array[0].item() if source.form.is_shared else array

        given = {name: value(name, source) for name, source in self.sources.items()}
        with quietly():
            real = self._call(given, uniform, self._hook.function)
        for seed, known in enumerate(by_variable):

            def noise(node: Expr, seed: int = seed) -> Any:
                return np.resize(drawn.get(node.value, (0.5, 0.5))[seed], arrays.shape_of(node))

            traced = interpret(list(self.changed.values()), known, noise)
            for name, found in zip(self.changed, traced, strict=True):
                expected = real[name] if self.sources[name].form.is_shared else real[name][seed]
                shape = arrays.shape_of(self._target(name))
                require_same(self.component, np.resize(found, shape), np.reshape(expected, shape))

    def _made_up_numbers(self) -> list[dict[str, Any]]:
        """For each of two seeds, the value of every variable."""
        sources = [
            (node.args[0] if node.op == "read" else node, form)
            for node, form in self.sources.values()
            if not node.is_constant()
        ]
        known: list[dict[str, Any]] = [{"rows": self._rows}, {"rows": self._rows}]
        for place, (node, form) in enumerate(sources):
            numbers = spread_evenly((2, *(node.shape or ())), place)
            numbers = numbers if form.kind == "f" else np.ceil(2 * numbers - (form.kind == "b"))
            for seed, values in enumerate(known):
                values[node.value] = numbers[0 if form.is_shared else seed]
        return known
