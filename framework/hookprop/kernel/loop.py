"""The training loop. It trains one network for each seed, and tells plugins what happens.

The arithmetic is the engine's. The loop only decides how far the engine may run before
somebody wants to look: a few phases of a step, many steps, or many epochs.
"""

import sys
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from typing import Any, Self

from hookprop.components.plugins import Plugin
from hookprop.engine.codegen.structs import DELTAS, FINISH, UPDATE
from hookprop.errors import HookpropError
from hookprop.kernel.arguments import Arguments
from hookprop.kernel.checking import whole_number
from hookprop.kernel.compiled.hooks import CompiledHooks
from hookprop.kernel.divergence import describe_divergence, warn_of_divergence
from hookprop.kernel.formulas import CompiledFormulas
from hookprop.kernel.listeners import PHASE_BEFORE, Listeners, quiet_steps
from hookprop.kernel.progress import training_bar
from hookprop.kernel.result import Result
from hookprop.kernel.run import Run
from hookprop.kernel.state import State

NO_LIMIT = sys.maxsize


class Training:
    """A run that is driven from outside, a step or an epoch at a time."""

    def __init__(self, run: Run, state: State, plugins: Iterable[Plugin]) -> None:
        self._compiled = CompiledHooks(run, state)
        self.run, self.listeners = run, Listeners(plugins, run.epochs, self._compiled.call)
        self._state, self._engine = state, state.engine
        self._arguments = Arguments(run, state)
        self._formulas = CompiledFormulas(run.design.model, state.loss, state.optimizer)
        self._current: dict[str, object] = {}  # Holds a token while a call is in `_drive`.
        self.finished = False
        self._drive(self._start_run)

    def step(self, count: int = 1, plugins: Iterable[Any] = ()) -> None:
        """Train on `count` more batches. The `plugins` are attached for these steps only."""
        count = whole_number("The count of steps", count, 0, NO_LIMIT)
        listeners = self.listeners.with_plugins(plugins)
        self._arguments.require_kept(listeners.per_row_arguments)
        self._drive(lambda: self._advance(listeners, count, NO_LIMIT))

    def epoch(self, count: int = 1) -> None:
        """Train until `count` more epochs have ended."""
        count = whole_number("The count of epochs", count, 0, NO_LIMIT)
        self._drive(lambda: self._advance(self.listeners, NO_LIMIT, count))

    def finish(self, notebook_progress: bool = False) -> Result:
        """Train to the end. With `notebook_progress`, a notebook's cell shows a bar."""
        with training_bar(self.run, self._engine) if notebook_progress else nullcontext() as show:
            self._drive(lambda: self._advance(self.listeners, NO_LIMIT, NO_LIMIT, show))
        return self.run.result()

    def close(self, error: BaseException | None = None) -> None:
        """End the run where it stands. From a hook or another thread, stop all its seeds."""
        if self._current:
            self.run.stop()
        elif not self.finished:
            self._drive(lambda: self._end_run(error))

    def _drive(self, work: Callable[[], None]) -> None:
        """Do the work, ending the run if it fails. A second caller meanwhile is refused."""
        this_call = object()
        try:
            # Atomic, and unlike a lock it tells after an interrupt whether this call got it.
            if self._current.setdefault("call", this_call) is not this_call:
                raise HookpropError(
                    "This training is under way, so a hook or another thread cannot drive it too. "
                    "To end it from there, call run.stop()."
                )
            work()
        except BaseException as error:
            if self._current.get("call") is this_call:
                self.listeners.note_source_of(error)
                self._end_run(error)
            raise
        finally:
            if self._current.get("call") is this_call:
                self._current.clear()

    def _start_run(self) -> None:
        if emit := self.listeners.due("run_start", 1):
            emit(run=self.run)
        self._state.set_aside_stopped()

    def _advance(
        self,
        listeners: Listeners,
        step_count: int,
        epoch_count: int,
        show: Callable[[], None] | None = None,
    ) -> None:
        state, engine = self._state, self._engine
        last_step = engine.step + step_count
        last_epoch = min(engine.epoch + epoch_count, self.run.epochs)
        while not self.finished and state.has_work_left:
            if engine.step >= last_step or engine.epoch >= last_epoch:
                return
            if engine.position == 0 and not self._start_epoch(listeners):
                break
            self._formulas.check_if_due(engine.step)
            if not self._quiet_stretch(listeners, last_step, last_epoch):
                self._watched_step(listeners)
            if engine.position == 0:
                self._end_epoch(listeners)
            state.set_aside_stopped()
            if show:
                show()
        self._end_run(None)

    def _start_epoch(self, listeners: Listeners) -> bool:
        """Returns whether any seed is left to train."""
        self._state.begin_epoch()
        if emit := listeners.due("epoch_start", self.run.epoch, self.run.epoch):
            emit(run=self.run)
        self._state.set_aside_stopped()
        self._arguments.prepare_epoch(listeners.per_row_arguments)
        return self._state.has_work_left

    def _quiet_stretch(self, listeners: Listeners, last_step: int, last_epoch: int) -> bool:
        """Take the steps in which no hook needs Python. Returns whether there were any."""
        if listeners.are_always_in_python:
            return False
        state, engine = self._state, self._engine
        hooks = listeners.of_steps(engine.epoch + 1)
        compiled = [hook for hook in hooks if hook.is_compiled]
        self._compiled.prepare(compiled)
        if not (steps := min(quiet_steps(hooks, engine.step), last_step - engine.step)):
            return False
        epochs = 1 if state.needs_each_epoch else listeners.quiet_epochs(engine.epoch)
        state.check_lr()
        return self._compiled.advance(compiled, steps, min(epochs, last_epoch - engine.epoch))

    def _watched_step(self, listeners: Listeners) -> None:
        """Run the phases in as few calls as the listeners allow."""
        engine, number, phases = self._engine, self._engine.step + 1, 0
        self._state.in_step = True
        for event, phase in PHASE_BEFORE.items():
            phases |= phase
            if phase == UPDATE:
                self._state.check_lr()
            if emit := listeners.due(event, number, engine.epoch + 1):
                asked = listeners.asked[event]
                engine.perform(phases | DELTAS if "deltas" in asked else phases)
                phases = 0
                self._arguments.emit_in_step(emit, event, asked)
        self._state.in_step = False
        engine.perform(phases | FINISH)

    def _end_epoch(self, listeners: Listeners) -> None:
        epoch = self._engine.epoch
        if self._state.end_epoch() and (emit := listeners.due("epoch_end", epoch, epoch)):
            emit(**self._arguments.of_epoch_end)

    def _end_run(self, error: BaseException | None) -> None:
        if self.finished:
            return
        if error is None:
            self._formulas.check()
            self._compiled.check()
        self.finished = True
        self._engine.close()
        self._state.end_run()
        self._state.divergence = describe_divergence(self._state) if error is None else ""
        self.listeners.emit_run_end(self.run, error)
        if error is None:
            warn_of_divergence(self._state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(error)
