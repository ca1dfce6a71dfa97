"""A run's compiled hooks: tracing each when it has to be, and carrying `run.state` in and out.

Between two calls of the engine, `run.state` is ordinary Python. A hook is traced anew once a value
that it reads from outside has changed, or the entries of its state have.
"""

import contextlib
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.plugins import Hook
from hookprop.components.refusals import cannot_compile, does_not_fit
from hookprop.engine.graph.edit import REMEMBERED
from hookprop.engine.graph.expression import Untraceable, variables
from hookprop.engine.runtime.hooks import CompiledHook, HookProgram
from hookprop.engine.trace.array import DTYPES
from hookprop.engine.trace.dispatch import ShapeError
from hookprop.errors import HookpropError
from hookprop.kernel.arguments import SIGNALS
from hookprop.kernel.compiled.reads import Reads, pickled
from hookprop.kernel.compiled.stand_ins import Name, Unsettled, form_of
from hookprop.kernel.compiled.tracing import HookTrace, Source, as_component
from hookprop.kernel.listeners import PHASE_BEFORE
from hookprop.kernel.run import Run
from hookprop.kernel.state import State

OTHER_WAY = ", or leave out compiled=True"


class Compilation:
    """One hook, for as long as what it reads stays the same. Without `compiled` it runs in Python.

    That is so for a call that makes an entry of `run.state`, and for a hook that pairs or picks
    rows where they lie in the lanes.
    """

    def __init__(self, hook: Hook, run: Run, state: State) -> None:
        self._hook, self._run, self._state = hook, run, state
        self._programs = state.engine.programs
        self._owners: set[str] | None = None  # Whose entries it uses, if that is known.
        self._reads = Reads(hook.function)
        self.compiled: CompiledHook | None = None
        self.remembered: dict[Name, Source] = {}
        self.changed: set[Name] = set()
        self.rebound: set[Name] = set()
        self._traces: list[HookTrace] = []
        try:
            self._require_no_live_values()
            self._compile()
        except Untraceable as error:
            raise cannot_compile(as_component(hook), error, OTHER_WAY) from None
        except ShapeError as error:
            raise does_not_fit(as_component(hook), error) from None
        self._entries = self._entry_forms()

    def _compile(self) -> None:
        hook, engine = self._hook, self._state.engine
        entries = self._entry_forms()
        usual, last = self._programs[0], self._programs[-1]
        sees_rows = not set(hook.arguments) <= {"run", "gradients"}
        sizes = self._programs if sees_rows or last.program is not usual.program else [usual]
        with contextlib.suppress(Unsettled):
            self._traces = [HookTrace(hook, self._run, self._state, each) for each in sizes]
        self._require_no_side_effect(entries)
        if not self._traces:
            return
        self._owners = {owner for trace in self._traces for owner in trace.usage.owners}
        self._require_entries_apart()
        for trace in self._traces:
            trace.require_steady()
            trace.check_against_numpy()
            used = variables(*trace.edit.nodes)
            for name, source in trace.sources.items():
                if source.node.value in used and str(source.node.value).startswith(REMEMBERED):
                    self.remembered[name] = source
            self.changed |= trace.changed.keys()
            self.rebound |= trace.usage.rebound
            if "step" in used:
                self._require_exact_steps()
        programs = {}
        for trace, (rows, program) in zip(self._traces, sizes, strict=True):
            if program.layout.in_lanes == "rows" and not trace.edit.is_regular:
                return
            programs[rows] = HookProgram(trace.edit, program, engine.remembered)
        programs.setdefault(last.rows, programs[usual.rows])
        signals = frozenset(SIGNALS.get(hook.name, ())) & set(hook.arguments)
        self.compiled = CompiledHook(programs, PHASE_BEFORE[hook.name], hook.every, signals)

    def _require_no_live_values(self) -> None:
        """What it reads from outside is a constant of its code, so it must not change by itself."""
        states = self._state.plugin_states.values()
        entries = [each for state in states for each in state.values()]
        live = [self._run, *states, *(each for each in entries if isinstance(each, np.ndarray))]
        for value in self._reads.values:
            is_view = isinstance(value, np.ndarray) and self._state.engine.holds(value)
            if isinstance(value, Iterator):
                raise Untraceable("an iterator, which would be asked once (use run.step)")
            if is_view or any(value is each for each in live):
                raise Untraceable("a part of the run that was put aside (ask `run` for it again)")

    def _require_entries_apart(self) -> None:
        states = self._state.plugin_states
        entries = (each for owner in self._owners or () for each in states.get(owner, {}).values())
        arrays = [each for each in entries if isinstance(each, np.ndarray)]
        if any(map(self._state.engine.holds, arrays)):
            raise Untraceable("an entry of run.state that is a view of the run (store a copy)")
        if any(np.may_share_memory(*pair) for pair in itertools.combinations(arrays, 2)):
            raise Untraceable("two entries of run.state that are one array (store a copy)")

    def _require_no_side_effect(self, entries: list[Any]) -> None:
        for (_, key, before), (*_, after) in zip(entries, self._entry_forms(), strict=True):
            if before != after:
                raise Untraceable(f"a change to the entry {key!r}, which lacks the seed axis")
        if name := next(iter(self._reads.assigned_globals), None) or self._reads.changed():
            raise Untraceable(
                f"a change to `{name}`, which would be made once (use run.state or run.random)"
            )

    def _require_exact_steps(self) -> None:
        engine, dtype = self._state.engine, self._run.dtype
        if engine.setup.epochs * engine.steps_per_epoch > (most := _most_exact(dtype)):
            raise Untraceable(f"run.step, and {dtype} stops at {most:,} (train in float64)")

    def _entry_forms(self) -> list[Any]:
        """What decides how the state is traced. An entry without a form is a constant."""
        states, seeds = self._state.plugin_states, len(self._state.engine.active)
        return [
            (owner, key, form_of(value, seeds) or pickled(value))
            for owner in sorted(states if self._owners is None else self._owners)
            for key, value in states.get(owner, {}).items()
        ]

    def is_current(self) -> bool:
        return (
            self._programs == self._state.engine.programs
            and self._reads.changed() is None
            and self._entries == self._entry_forms()
        )

    def require_steady(self) -> None:
        """A last look, for a change that `Reads` could not see."""
        for trace in self._traces if self.is_current() else ():
            trace.require_steady()


def _most_exact(dtype: Any) -> int:
    return 2 << int(np.finfo(dtype).nmant)


def _require_exact(name: Name, source: Source, numbers: Array) -> None:
    if source.form.kind == "i" and (abs(numbers) >= _most_exact(numbers.dtype)).any():
        what = f"run.{name[1]}" if name[0] == "run" else f"the entry {name[1][1]!r} of run.state"
        raise HookpropError(
            f"A compiled hook uses {what}, whose whole numbers have become too large for "
            f"{numbers.dtype}. Train in float64{OTHER_WAY}."
        )


class CompiledHooks:
    def __init__(self, run: Run, state: State) -> None:
        self._run, self._state, self._engine = run, state, state.engine
        self._compilations: dict[Hook, Compilation] = {}

    def _current(self, hook: Hook) -> Compilation:
        known = self._compilations.get(hook)
        if known is None or not known.is_current():
            known = self._compilations[hook] = Compilation(hook, self._run, self._state)
        return known

    def advance(self, hooks: Sequence[Hook], steps: int, epochs: int) -> bool:
        """As the engine's, with these hooks. It does nothing, and says so, if one needs Python."""
        return self._perform(hooks, functools.partial(self._engine.advance, steps, epochs))

    def call(self, hook: Hook, *arguments: Any) -> Any:
        """One hook alone, in a paused step."""
        if self._perform([hook], functools.partial(self._engine.perform, 0, 1)):
            return None
        self._state.calling = hook
        result = hook.function(*arguments)
        self._state.calling = None
        return result

    def prepare(self, hooks: Sequence[Hook]) -> None:
        """They claim their random streams in this order, whichever is called first."""
        for hook in hooks:
            if hook not in self._compilations:
                self._current(hook)

    def check(self) -> None:
        for compilation in self._compilations.values():
            compilation.require_steady()

    def _perform(self, hooks: Sequence[Hook], work: Callable[[Any], None]) -> bool:
        compilations = [self._current(hook) for hook in hooks]
        compiled = tuple(each.compiled for each in compilations)
        if None in compiled:
            return False
        with self._state_in_engine(compilations):
            work(compiled)
        if any(("run", "lr") in each.changed for each in compilations):
            self._state.check_lr()
        return True

    @contextlib.contextmanager
    def _state_in_engine(self, compilations: Sequence[Compilation]) -> Iterator[None]:
        sources = {name: s for each in compilations for name, s in each.remembered.items()}
        for name, source in sources.items():
            value, view = self._value(name), self._engine.remembered.view(source.node)
            view[...] = value
            _require_exact(name, source, view)
        yield
        changed = {name for each in compilations for name in each.changed}
        rebound = {name for each in compilations for name in each.rebound}
        for name in changed & sources.keys():
            self._bring_back(name, sources[name], name in rebound)

    def _value(self, name: Name) -> Any:
        kind, which = name
        if kind == "run":
            return getattr(self._run, which)
        return self._state.plugin_states[which[0]][which[1]]

    def _bring_back(self, name: Name, source: Source, is_rebound: bool) -> None:
        (owner, key), old = name[1], self._value(name)
        view = self._engine.remembered.view(source.node)
        _require_exact(name, source, view)
        if source.form.is_shared:  # Each seed had a copy, which stood still once the seed stopped.
            furthest = np.argmax(self._engine.epochs_run + self._engine.active)
            new = view[furthest].astype(DTYPES[source.form.kind]).item()
        else:
            new = old.copy() if is_rebound else old
            with np.errstate(invalid="ignore"):
                new[...] = view
        self._state.plugin_states[owner][key] = new
