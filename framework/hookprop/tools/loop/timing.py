"""The loop written out with each event's listeners in order, and the time that each took."""

import functools
import inspect
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any

import attrs

import hookprop

# The loop written out. The lines in brackets are its events.
_OUTLINE = """\
initialise the weights
[run_start]
for each epoch:
  [epoch_start]
  for each batch:
    load the batch
    [pre_forward]
    forward pass
    [post_forward]
    backward pass
    [post_backprop]
    update the weights
    [post_update]
  [epoch_end]
[run_end]"""

COMPILED = "compiled"  # The time of such a hook is a part of the engine's.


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

    def add(self, other: "Loop") -> None:
        """Count in another training with the same listeners."""
        self.trainings, self.seconds = self.trainings + 1, self.seconds + other.seconds
        for total, listener in zip(self.listeners, other.listeners, strict=True):
            total.calls += listener.calls
            total.seconds += listener.seconds

    def _time(self, seconds: float) -> tuple[str, str]:
        return f"{seconds * 1000:,.2f}", f"{seconds / self.seconds:.1%}"

    def __repr__(self) -> str:
        rows: list[tuple[str, ...]] = []
        for line in _OUTLINE.splitlines():
            rows.append((line, "", "", "", ""))
            indent, _, event = line.removesuffix("]").partition("[")
            for each in (each for each in self.listeners if each.event == event):
                name = f"{indent}  - {each.plugin}"
                measured = f"{each.calls:,}", *self._time(each.seconds)
                rows.append((name, each.when, *(("",) * 3 if each.when == COMPILED else measured)))
        rest = self.seconds - sum(listener.seconds for listener in self.listeners)
        rows.append(("engine, set-up and compiling", "", "", *self._time(rest)))
        caption = f"{self.trainings} trainings, added up" if self.trainings > 1 else ""
        return str(hookprop.Table(("loop", "when", "calls", "ms", "share"), rows, caption))


def _when(hook: Any) -> str:
    if hook.is_compiled:
        return COMPILED
    if hook.seconds is not None:
        return f"every {hook.seconds:g} s"
    if hook.at:
        return "some epochs"
    unit = "epoch" if hook.name.startswith("epoch_") else "step"
    every = f"every {unit}" if hook.every == 1 else f"every {hook.every} {unit}s"
    return "once" if hook.name.startswith("run_") else every


def _timed(start: Any, plugins: Iterable[Any] = (), **options: Any) -> tuple[hookprop.Result, Loop]:
    listeners = {}

    def timed(hook: Any) -> Any:
        listener = Listener(hook.name, hook.plugin_name, _when(hook))
        copy = (
            hook
            if hook.is_compiled
            else attrs.evolve(hook, function=listener.timing(hook.function))
        )
        listeners[copy] = listener
        return copy

    attached = hookprop.Registry(plugins).attached
    copies = [attrs.evolve(each, hooks=tuple(map(timed, each.hooks))) for each in attached]
    began = time.perf_counter()
    training = start(plugins=copies, **options)
    result, seconds = training.finish(), time.perf_counter() - began
    in_order = (hook for hooks in training.listeners.hooks.values() for hook in hooks)
    return result, Loop([listeners[hook] for hook in in_order if hook in listeners], seconds)


def time_training(x: Any, y: Any, **options: Any) -> Loop:
    """Train as `hookprop.train` does, and time each listener. Print what it returns."""
    return _timed(functools.partial(hookprop.start, x, y), **options)[1]


def time_scenario(
    scenario: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    seeds: Iterable[int] | int | None = None,
    plugins: Iterable[Any] = (),
    threads: int | None = None,
) -> list[Loop]:
    """Run a scenario and time each listener. Trainings with the same listeners are added up."""
    loops: list[Loop] = []

    def timed(start: Any, options: dict[str, Any], title: str) -> hookprop.Result:
        result, loop = _timed(start, **options)
        if alike := next((each for each in loops if each.listeners == loop.listeners), None):
            alike.add(loop)
        else:
            loops.append(loop)
        return result

    registry = hookprop.Registry(plugins)
    found = registry.find(hookprop.Scenario, scenario)
    lab = hookprop.Lab(found.seeds if seeds is None else seeds, registry, threads, timed)
    lab.run(*lab.prepare(found, settings or {}))
    return loops
