"""Finds what a plugin offers, and puts each part through the checks of its kind."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from hookprop.components import records
from hookprop.components.events import EVENTS
from hookprop.components.plugins import Plugin, load_file, names_a_file
from hookprop.components.records import KINDS, Component
from hookprop.components.registry import Registry, installed, offered_by
from hookprop.errors import HookpropError, suggest
from hookprop.tools.check import others
from hookprop.tools.check.activations import ActivationChecks
from hookprop.tools.check.losses import RowProbe
from hookprop.tools.check.optimizers import OptimizerChecks
from hookprop.tools.check.outcomes import SKIPPABLE, Checks, Checkup, Outcome, attempt
from hookprop.tools.check.training import TrainingChecks


def _hook_checks(fresh: Callable[[], Plugin], beside: list[Plugin]) -> Checks:
    trial = TrainingChecks(lambda: {"plugins": [*beside, fresh()]}, "run.random")

    def call() -> None:
        trial.period = max(hook.every for hook in fresh().hooks)
        trial.call()

    return trial.checks() | {"call": call}


def _callback_checks(callback: records.Callback) -> Checks:
    return _hook_checks(lambda: Plugin.of(callback(), callback.label), [])


def _initializer_checks(initializer: records.Initializer) -> Checks:
    checks = TrainingChecks(lambda: {"initializer": initializer}, "its argument `random`").checks()
    return {name: check for name, check in checks.items() if name != "resume"}


CHECKS_OF_KIND: dict[str, Callable[[Any], Checks]] = {
    "activation": lambda activation: ActivationChecks(activation).checks(),
    "loss": lambda loss: RowProbe(loss).checks(),
    "optimizer": lambda optimizer: OptimizerChecks(optimizer).checks(),
    "initializer": _initializer_checks,
    "callback": _callback_checks,
    "dataset": others.dataset_checks,
    "visualizer": others.visualizer_checks,
    "scenario": others.scenario_checks,
    "command": others.command_checks,
}


def _run(subject: str, checks: Checks, skip: set[str]) -> Iterator[Outcome]:
    for index, (name, check) in enumerate(checks.items()):
        if name in skip:
            yield Outcome(subject, name, "skipped", "As asked.")
            continue
        yield (outcome := attempt(subject, name, check))
        if not index and outcome.status != "passed":
            return


def _of_components(found: list[Component], registry: Registry, skip: set[str]) -> Iterator[Outcome]:
    for component in found:
        component = registry.find(type(component), component)
        checks = CHECKS_OF_KIND[component.kind](component)
        yield from _run(f"{component.kind} {component.label}", checks, skip)


def _of_plugin(
    name: str, fresh: Callable[[], Plugin], beside: Registry, skip: set[str]
) -> Iterator[Outcome]:
    loaded: list[Registry] = []
    yield attempt(name, "hooks", lambda: loaded.append(Registry([*beside.attached, fresh()])))
    for registry in loaded:
        plugin = registry.attached[-1]
        if any(hook.name in EVENTS for hook in plugin.hooks):
            yield from _run(name, _hook_checks(fresh, beside.attached), skip)
        yield from _of_components([each.component for each in offered_by(plugin)], registry, skip)


def _named_components(text: str, registry: Registry) -> list[Component]:
    name = text.partition("(")[0].strip()
    kinds = [kind for kind in KINDS.values() if name in registry.names(kind)]
    if not kinds and re.search(r"\bx\b", text):
        kinds = [records.Activation]
    if not kinds:
        known = [point for point, _ in installed().plugins]
        known += [each for kind in KINDS.values() for each in registry.names(kind)]
        problem = f"{text!r} is not a .py file, an installed plugin or a component."
        raise HookpropError("\n".join([f"{problem} {suggest(name, known)}", *registry.failures]))
    return [registry.find(kind, text) for kind in kinds]


def _loader(subject: Any) -> Callable[[], Plugin] | None:
    """What gives the plugin for each trial run, unless the subject is a component's name."""
    if not isinstance(subject, str | os.PathLike):
        return lambda: Plugin.of(subject)
    if isinstance(subject, str) and not names_a_file(subject):
        if "/" in subject and Path(subject[:200]).is_dir():
            raise HookpropError(f"{subject} is a folder. Give a .py file or an installed name.")
        matches = [plugin for point, plugin in installed().plugins if point == subject]
        return (lambda: matches[0]) if matches else None
    if not (path := Path(subject).resolve()).is_file():
        raise HookpropError(f"There is no file {subject}. Give the plugin's .py file.")
    for point, plugin in installed().plugins:  # A second copy would clash with the installed one.
        if Path(getattr(plugin.source, "__file__", None) or "").resolve() == path:
            return _loader(point)
    return lambda: load_file(path, str(subject))  # Anew each time, as a new process would.


def _outcomes(subject: Any, registry: Registry, skip: set[str]) -> Iterator[Outcome]:
    if isinstance(subject, Component):
        return _of_components([subject], registry, skip)
    if fresh := _loader(subject):
        is_text = isinstance(subject, str | os.PathLike)
        name = subject if is_text else getattr(subject, "__name__", type(subject).__name__)
        return _of_plugin(f"plugin {name}", fresh, registry, skip)
    return _of_components(_named_components(subject, registry), registry, skip)


def check(subject: Any, *, skip: Iterable[str] = (), plugins: Iterable[Any] = ()) -> Checkup:
    """Run the contract suite on a plugin (a file, installed name, module or object) or a component.

    `skip` names checks to leave out, such as "tails". `plugins` are others that the subject
    needs beside it.
    """
    skipped = {skip} if isinstance(skip, str) else set(skip)
    for name in skipped - set(SKIPPABLE):
        raise HookpropError(f"There is no check {name!r} to skip. {suggest(name, SKIPPABLE)}")
    return Checkup(list(_outcomes(subject, Registry(plugins), skipped)))
