"""Every component that a run can name: the installed ones, and those of its own plugins."""

import functools
import os
import re
from collections.abc import Iterable
from importlib.metadata import entry_points
from typing import Any, TypeVar

import attrs

from hookprop.components.choice import NAME, parse_choice
from hookprop.components.component import current_registry
from hookprop.components.events import EVENTS
from hookprop.components.formula import CONSTANTS, FUNCTIONS, is_formula, read_formula
from hookprop.components.hookspecs import PROJECT
from hookprop.components.plugins import Plugin, hook_arguments, load_file, names_a_file
from hookprop.components.records import KINDS, Activation, Callback, Component
from hookprop.components.slopes import with_given_slope
from hookprop.errors import HookpropError, suggest
from hookprop.paths import user_path

C = TypeVar("C", bound=Component)


@attrs.frozen
class Entry:
    component: Component
    plugin: Plugin


def offered_by(plugin: Plugin) -> list[Entry]:
    entries = []
    for hook in plugin.hooks:
        if kind := KINDS.get(hook.name.removeprefix("register_")):
            offered = hook.function()
            is_list = isinstance(offered, list | tuple)
            if not (is_list and all(isinstance(each, kind) for each in offered)):
                raise HookpropError(
                    f"In the plugin {plugin.name}, {hook.name} must return a list such as "
                    f"[hookprop.{kind.__name__}(function)], not {offered!r}."
                )
            entries += [Entry(component, plugin) for component in offered]
    for component in (entry.component for entry in entries):
        if not re.fullmatch(NAME, component.name):
            raise HookpropError(
                f"In the plugin {plugin.name}, nobody could ask for the {component.kind} "
                f"{component.name!r}. Give it a name= of letters, digits, _ and -."
            )
    return entries


@attrs.frozen
class Installed:
    plugins: list[tuple[str, Plugin]] = attrs.Factory(list)  # By their entry point's name.
    entries: list[Entry] = attrs.Factory(list)
    failures: list[str] = attrs.Factory(list)


@functools.cache
def installed() -> Installed:
    """Load each entry point by itself, so that a broken one takes no other down with it."""
    found = Installed()
    for point in sorted(entry_points(group=PROJECT), key=lambda point: (point.name, point.value)):
        name = f"{point.name} ({point.dist.name})" if point.dist else point.name
        try:
            plugin = Plugin.of(point.load(), name)
            found.entries.extend(offered_by(plugin))
            found.plugins.append((point.name, plugin))
        except (Exception, SystemExit) as error:
            found.failures.append(
                f"The installed plugin {name} failed to load: {type(error).__name__}: {error}"
            )
    return found


class Registry:
    """Finds components by name. `plugins` are files, names, modules or objects to attach.

    `attached` holds those plugins, and `installed` each installed one after its name. A plugin
    has a `name`, a `source` module or object, and `hooks`, each with a `name` and an `every`.
    """

    kinds = tuple(KINDS.values())  # The record of each kind of component.
    events = EVENTS  # The hooks of a training, in the order in which they fire.

    def __init__(self, plugins: Iterable[Any] = ()) -> None:
        if isinstance(plugins, str | os.PathLike) or not isinstance(plugins, Iterable):
            plugins = [] if plugins is None else [plugins]
        self.installed, self.failures = installed().plugins, installed().failures
        self._offering: list[Plugin] = []
        self._entries: dict[tuple[str, str], list[Entry]] = {}
        self._sources = [plugin.source for _, plugin in installed().plugins]
        self._add(installed().entries)
        # Names come last, because a file later in the list may be the one that offers them.
        self.given = [self._load(given) for given in plugins]  # Loaded, so that it pickles.
        self.attached = [
            self._plugin_named(each) if isinstance(each, str) else each for each in self.given
        ]
        for index, plugin in enumerate(self.attached):
            if any(plugin.source is other.source for other in self.attached[:index]):
                raise HookpropError(f"The plugin {plugin.name} is attached twice. Give it once.")

    def __reduce__(self) -> Any:
        """A pickle finds the same components. Plugins that only listen to training stay behind."""
        return Registry, (self._offering,)

    def _add(self, entries: list[Entry]) -> None:
        for entry in entries:
            key = entry.component.plural, entry.component.name
            self._entries.setdefault(key, []).append(entry)

    def _load(self, given: Any) -> Plugin | str:
        if names_a_file(given):
            given = load_file(user_path(given))
        if isinstance(given, str):
            return given
        if isinstance(given, Callback):
            given = Plugin.of(given(), given.label)
        plugin = given if isinstance(given, Plugin) else Plugin.of(given)
        if not any(plugin.source is source for source in self._sources):
            self._sources.append(plugin.source)
            if entries := offered_by(plugin):
                self._offering.append(plugin)
            self._add(entries)
            for entry in entries:
                self._sole_entry(entry.component.plural, entry.component.name)  # Refuses a clash.
        return plugin

    def _plugin_named(self, text: str) -> Plugin:
        name, _ = parse_choice(text) if "/" not in text.partition("(")[0] else (text, {})
        if (Callback.plural, name) in self._entries:
            return Plugin.of(self.find(Callback, text)(), text)
        matches = [plugin for known, plugin in installed().plugins if known == text]
        if len(matches) > 1:
            raise HookpropError(
                f"{matches[0].name} and {matches[1].name} have one name. Uninstall one of them."
            )
        if not matches:
            hint = suggest(name, self.names(Callback))
            problem = f"{text!r} is not a .py file, a callback or an installed plugin. {hint}"
            raise HookpropError("\n".join([problem, *self.failures]))
        return matches[0]

    def _not_overridden(self, plural: str, name: str) -> list[Entry]:
        entries = self._entries[plural, name]
        return [entry for entry in entries if not entry.component.overridable] or entries

    def _sole_entry(self, plural: str, name: str) -> Entry:
        first, *others = self._not_overridden(plural, name)
        if others:
            raise HookpropError(
                f"The plugins {first.plugin.name} and {others[0].plugin.name} both register the "
                f"{first.component.kind} {name!r}. Rename one of the two, for example with name=."
            )
        return first

    def names(self, kind: type[Component]) -> list[str]:
        return sorted(name for plural, name in self._entries if plural == kind.plural)

    def taken_names(self) -> set[str]:
        """Every name of a component, an installed plugin, a hook, or a function in a formula."""
        components = (name for _, name in self._entries)
        return {*components, *dict(self.installed), *hook_arguments(), *FUNCTIONS, *CONSTANTS}

    def offered_by(self, plugin: Plugin) -> list[Component]:
        """The components that one plugin registers, including any that others override."""
        return [entry.component for entry in offered_by(plugin)]

    def entries(self, kind: type[Component]) -> list[Entry]:
        """The components of one kind with their plugins, in the order in which to list them."""
        entries = [e for name in self.names(kind) for e in self._not_overridden(kind.plural, name)]
        return sorted(entries, key=lambda entry: getattr(entry.component, "order", 0))

    def find(self, kind: type[C], choice: Any) -> C:
        """The component for a name such as `sgd(momentum=0.9)`, a record, or a bare function.

        An activation may also be a formula, such as `x*tanh(softplus(x))`.
        """
        if isinstance(choice, str):
            found = self.find(kind, self._read(kind, choice))
            if found.registry is self:  # A copy of our own, though frozen.
                object.__setattr__(found, "found_by", choice)
            return found
        if callable(choice) and not isinstance(choice, Component):
            choice = kind(choice)
        if not isinstance(choice, kind):
            raise HookpropError(f"The {kind.kind} must be a name or a function, not {choice!r}.")
        return choice if choice.registry else attrs.evolve(choice, registry=self)

    def _read(self, kind: type[Component], text: str) -> Component:
        if kind is Activation and is_formula(text, self.names(kind)):
            return read_formula(text, self.names(kind), lambda name: self.find(Activation, name))
        name, values = parse_choice(text)
        if (kind.plural, name) not in self._entries:
            problem = f"There is no {kind.kind} {name!r}. {suggest(name, self.names(kind))}"
            raise HookpropError("\n".join([problem, *self.failures]))
        component = self._sole_entry(kind.plural, name).component
        return component.using(**values) if values else component


def activation(choice: str) -> Activation:
    """A registered activation, to call on an array or inside a formula of your own."""
    registry: Registry = current_registry.get() or Registry()
    return with_given_slope(registry.find(Activation, choice))
