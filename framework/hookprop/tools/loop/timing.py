"""The loop written out with each event's listeners in order, and the time that each took."""

import functools
import inspect
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any

import attrs

from hookprop.components.events import EVENTS, STEP_EVENTS
from hookprop.components.plugins import Hook
from hookprop.components.registry import Registry
from hookprop.engine.runtime.threads import thread_count
from hookprop.kernel.checking import read_seeds
from hookprop.kernel.listeners import Listeners
from hookprop.kernel.result import Result
from hookprop.kernel.training import train
from hookprop.runs.display.tables import Table
from hookprop.runs.running import Lab, perform, prepare

# What the loop does just before each event.
_BEFORE = {
    "run_start": ["initialise the weights"],
    "epoch_start": ["for each epoch:"],
    "pre_forward": ["  for each batch:", "    load the batch"],
    "post_forward": ["    forward pass"],
    "post_backprop": ["    backward pass"],
    "post_update": ["    update the weights"],
}


@attrs.define
class Listener:
    """One hook of one plugin. Listeners are equal if they differ only in what was measured."""

    event: str
    plugin: str
    when: str
    calls: int = attrs.field(default=0, eq=False)
    seconds: float = attrs.field(default=0.0, eq=False)

    def _clocked(self, function: Callable[..., Any], *args: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*args)
        finally:
            self.seconds += time.perf_counter() - start

    def timing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def plain(*args: Any) -> Any:
            self.calls += 1
            return self._clocked(function, *args)

        @functools.wraps(function)
        def wrapper(*args: Any) -> Generator[None, Any, Any]:
            # The other listeners run at the yield, and their time is not this one's.
            self.calls += 1
            body = function(*args)
            try:
                self._clocked(next, body)
                while True:
                    try:
                        inner = yield
                    except BaseException as error:
                        self._clocked(body.throw, error)
                    else:
                        self._clocked(body.send, inner)
            except StopIteration as end:
                return end.value

        return wrapper if inspect.isgeneratorfunction(function) else plain


@attrs.define(repr=False)
class Loop:
    """`listeners` are in the order of their calls. `seconds` is all of the training's time."""

    listeners: list[Listener]
    seconds: float
    trainings: int = 1

    def _time(self, seconds: float) -> tuple[str, str]:
        return f"{seconds * 1000:,.2f}", f"{seconds / self.seconds:.1%}"

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = []
        for event in EVENTS:
            indent = "  " * (2 if event in STEP_EVENTS else event.startswith("epoch"))
            rows += [
                (line, "", "", "", "") for line in [*_BEFORE.get(event, []), f"{indent}[{event}]"]
            ]
            rows += [
                (
                    f"{indent}  - {each.plugin}",
                    each.when,
                    f"{each.calls:,}",
                    *self._time(each.seconds),
                )
                for each in self.listeners
                if each.event == event
            ]
        rest = self.seconds - sum(listener.seconds for listener in self.listeners)
        rows.append(("engine, set-up and compiling", "", "", *self._time(rest)))
        caption = f"{self.trainings} trainings, added up" if self.trainings > 1 else ""
        return str(Table(("loop", "when", "calls", "ms", "share"), rows, caption))


def _when(hook: Hook) -> str:
    if hook.seconds is not None:
        return f"every {hook.seconds:g} s"
    unit = "step" if hook.name in STEP_EVENTS else "epoch"
    every = f"every {unit}" if hook.every == 1 else f"every {hook.every} {unit}s"
    return "once" if hook.name.startswith("run_") else every


def _timed(plugins: Iterable[Any], trainer: Callable[..., Result]) -> tuple[Result, Loop]:
    attached = Registry(plugins).attached
    in_order = [hook for hooks in Listeners(attached).hooks.values() for hook in hooks]
    listeners = {hook: Listener(hook.name, hook.plugin_name, _when(hook)) for hook in in_order}
    timed = {h: attrs.evolve(h, function=each.timing(h.function)) for h, each in listeners.items()}
    copies = [attrs.evolve(p, hooks=tuple(timed.get(h, h) for h in p.hooks)) for p in attached]
    start = time.perf_counter()
    result = trainer(plugins=copies)
    return result, Loop(list(listeners.values()), time.perf_counter() - start)


def time_training(x: Any, y: Any, *, plugins: Iterable[Any] = (), **options: Any) -> Loop:
    """Train as `hookprop.train` does, and time each listener. Print what it returns."""
    return _timed(plugins, functools.partial(train, x, y, **options))[1]


@attrs.frozen(eq=False)
class _TimingLab(Lab):
    loops: list[Loop] = attrs.field(factory=list, kw_only=True)

    def train(self, x: Any, y: Any, *, plugins: Iterable[Any] = (), **options: Any) -> Result:
        trainer = functools.partial(
            Lab(self.seeds, Registry(), self.threads).train, x, y, **options
        )
        result, loop = _timed([*plugins, *self.registry.attached], trainer)
        alike = next((each for each in self.loops if each.listeners == loop.listeners), None)
        if alike is None:
            self.loops.append(loop)
            return result
        alike.trainings, alike.seconds = alike.trainings + 1, alike.seconds + loop.seconds
        for total, listener in zip(alike.listeners, loop.listeners, strict=True):
            total.calls += listener.calls
            total.seconds += listener.seconds
        return result


def time_scenario(
    scenario: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    seeds: Iterable[int] | int | None = None,
    plugins: Iterable[Any] = (),
    threads: int | None = None,
) -> list[Loop]:
    """Run a scenario and time each listener. Trainings with the same listeners are added up."""
    registry = Registry(plugins)
    found, checked = prepare(registry, scenario, settings or {})
    chosen = read_seeds(found.seeds if seeds is None else seeds)
    perform(found, checked, lab := _TimingLab(chosen, registry, thread_count(threads)))
    return lab.loops
