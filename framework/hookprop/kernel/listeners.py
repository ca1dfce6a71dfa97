"""Who listens to which event, and when they are next due."""

import bisect
import functools
import inspect
import sys
import time
import traceback
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from typing import Any

from attrs.exceptions import FrozenInstanceError

from hookprop.components import events
from hookprop.components.events import EVENTS, STEP_EVENTS
from hookprop.components.plugins import Hook, Plugin, new_manager
from hookprop.components.registry import Registry
from hookprop.engine.codegen.structs import BACKWARD, FORWARD, LOAD, UPDATE
from hookprop.kernel.views import WRITABLE

PHASE_BEFORE = {
    "pre_forward": LOAD,
    "post_forward": FORWARD,
    "post_backprop": BACKWARD,
    "post_update": UPDATE,
}


class _Holder:
    """Pluggy gets one of these for each hook, so that users' plugins need no identity or hash."""

    def __init__(self, hook: Hook, call_compiled: Callable[..., Any]) -> None:
        function = functools.partial(call_compiled, hook) if hook.is_compiled else hook.function
        setattr(self, hook.name, _without_result(hook, function))


def _without_result(hook: Hook, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, wrapped to refuse a return value, and with the hook's signature."""
    check = hook.require_no_result

    def plain(*arguments: Any) -> None:
        if (result := function(*arguments)) is not None:
            check(result, arguments)

    def wrapper(*arguments: Any) -> Generator[None, Any, Any]:
        result = yield from function(*arguments)
        if result is not None and not (isinstance(result, list) and not result):
            check(result, arguments)  # Not the empty list that its `yield` gave it.
        return []

    is_wrapper = inspect.isgeneratorfunction(function)
    return functools.wraps(hook.function)(wrapper if is_wrapper else plain)


def _until_multiple(done: int, every: int) -> int:
    """How many more may pass before one whose number is a multiple of `every`."""
    return (-done - 1) % every


def quiet_steps(hooks: Iterable[Hook], done: int) -> int:
    """How many steps will pass, after `done`, before one of these hooks needs Python."""
    waits = [_until_multiple(done, hook.every) for hook in hooks if not hook.is_compiled]
    return min(waits, default=sys.maxsize)


def _ascending(epochs: Collection[int]) -> Sequence[int]:
    return epochs if isinstance(epochs, range) and epochs.step > 0 else sorted(set(epochs))


class Listeners:
    """The training hooks of one run, in a pluggy manager of their own."""

    def __init__(
        self, plugins: Iterable[Plugin], epochs: int, call_compiled: Callable[..., Any]
    ) -> None:
        """`call_compiled(hook, *arguments)` runs a compiled hook in a step that is watched."""
        self._plugins, self._epochs, self._call_compiled = list(plugins), epochs, call_compiled
        hooks = [hook for plugin in self._plugins for hook in plugin.hooks if hook.name in EVENTS]
        self._holders = {hook: _Holder(hook, call_compiled) for hook in hooks}
        self._manager = new_manager(events)
        # Pluggy calls the last registered first; users expect the order that they gave. Among
        # the trylast hooks it is the other way round.
        late = [hook for hook in hooks if hook.trylast]
        for hook in [*reversed([hook for hook in hooks if hook not in late]), *late]:
            self._manager.register(self._holders[hook])
        hook_of = {holder: hook for hook, holder in self._holders.items()}
        self.hooks: dict[str, list[Hook]] = {
            event: [hook_of[impl.plugin] for impl in reversed(self._caller(event).get_hookimpls())]
            for event in EVENTS
        }
        # For an event whose hooks are always due, `due` has nothing to work out.
        self._fixed_callers = {
            event: self._caller(event) if hooks else None
            for event, hooks in self.hooks.items()
            if all(hook.every == 1 and hook.seconds is None and not hook.at for hook in hooks)
        }
        self._picked = {hook: _ascending(hook.at(epochs)) for hook in hooks if hook.at}
        self._of_steps = [hook for event in STEP_EVENTS for hook in self.hooks[event]]
        self.are_always_in_python = bool(self._of_steps) and all(
            hook.every == 1 and not (hook.at or hook.is_compiled) for hook in self._of_steps
        )
        self._last_call = {hook: time.monotonic() for hook in hooks if hook.seconds is not None}
        self._callers: dict[tuple[Hook, ...], Any] = {}
        self.asked = {  # The arguments that any hook of an event names.
            event: {name for hook in hooks for name in hook.arguments}
            for event, hooks in self.hooks.items()
        }
        self.per_row_arguments = {"outputs", "scores"} & self.asked["epoch_end"]

    def with_plugins(self, plugins: Iterable[Any]) -> "Listeners":
        if not plugins:
            return self
        plugins = [*self._plugins, *Registry(plugins).attached]
        return Listeners(plugins, self._epochs, self._call_compiled)

    def _caller(self, event: str) -> Any:
        return getattr(self._manager.hook, event)

    def _caller_for(self, event: str, hooks: tuple[Hook, ...]) -> Any:
        if hooks not in self._callers:
            others = [holder for hook, holder in self._holders.items() if hook not in hooks]
            self._callers[hooks] = self._manager.subset_hook_caller(event, others)
        return self._callers[hooks]

    def _until_picked(self, hook: Hook, epoch: int) -> int:
        """How many epochs pass, from this one on, before one that the hook has picked."""
        picked = self._picked[hook]
        place = bisect.bisect_left(picked, epoch)
        return picked[place] - epoch if place < len(picked) else sys.maxsize

    def _is_due(self, hook: Hook, number: int, epoch: int) -> bool:
        if hook.at:
            return not self._until_picked(hook, epoch)
        if hook.seconds is None:
            return number % hook.every == 0
        if is_due := time.monotonic() - self._last_call[hook] >= hook.seconds:
            self._last_call[hook] = time.monotonic()
        return is_due

    def due(self, event: str, number: int, epoch: int = 0) -> Callable[..., Any] | None:
        """What to call for the step or epoch of this number, if anyone is listening."""
        if event in self._fixed_callers:
            return self._fixed_callers[event]
        hooks = tuple(hook for hook in self.hooks[event] if self._is_due(hook, number, epoch))
        return self._caller_for(event, hooks) if hooks else None

    def of_steps(self, epoch: int) -> list[Hook]:
        """The hooks that hear some steps of an epoch, in the order of their calls."""
        if not self._picked:
            return self._of_steps
        return [
            hook for hook in self._of_steps if not (hook.at and self._until_picked(hook, epoch))
        ]

    def quiet_epochs(self, done: int) -> int:
        """How many epochs may end, the one under way included, before someone is due."""
        starting = (hook for hook in self.hooks["epoch_start"] if not hook.at)
        starts = (_until_multiple(done + 1, hook.every) for hook in starting)
        regular = (hook for hook in self.hooks["epoch_end"] if hook.seconds is None and not hook.at)
        ends = (_until_multiple(done, hook.every) for hook in regular)
        picked = (self._quiet_before_picked(hook, done + 1) for hook in self._picked)
        return 1 + min((*starts, *ends, *picked), default=sys.maxsize)

    def _quiet_before_picked(self, hook: Hook, epoch: int) -> int:
        """How many epochs may follow this one before the loop has to look at the hook again."""
        if hook.name == "epoch_end":
            return self._until_picked(hook, epoch)
        if hook.name == "epoch_start" or self._until_picked(hook, epoch):
            return self._until_picked(hook, epoch + 1)
        # A hook on steps that is at work can go on to the first gap in its epochs.
        picked = self._picked[hook]
        first = bisect.bisect_left(picked, epoch)
        later = range(1, len(picked) - first)
        return bisect.bisect_left(later, True, key=lambda n: picked[first + n] != epoch + n)

    def emit_run_end(self, run: Any, error: BaseException | None) -> None:
        """Call every listener even if one fails, and let no failure hide an earlier one."""
        first = error
        for hook in self.hooks["run_end"]:
            try:
                self._caller_for("run_end", (hook,))(run=run, error=error)
            except Exception as failure:
                self.note_source_of(failure)
                if first:
                    first.add_note(f"Then run_end of {hook.plugin_name} failed: {failure!r}")
                first = first or failure
        if first is not None and first is not error:
            raise first

    def note_source_of(self, error: BaseException) -> None:
        """Say whose hook an exception came from. Looking only afterwards keeps calls cheap."""
        frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
        for code in reversed(frames if isinstance(error, Exception) else []):
            for hook in self._holders:
                if getattr(inspect.unwrap(hook.function), "__code__", None) is code:
                    error.add_note(f"In {hook.name} of the plugin {hook.plugin_name}.")
                    if "read-only" in str(error) or isinstance(error, FrozenInstanceError):
                        error.add_note(WRITABLE)
                    return
