"""Finding plugins, and refusing the mistakes that pluggy would let pass in silence."""

import functools
import hashlib
import importlib
import importlib.util
import inspect
import numbers
import os
import sys
import types
from collections.abc import Callable, Collection, Iterable
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

import attrs
import pluggy

from hookprop.components import events, hookspecs
from hookprop.errors import HookpropError, suggest
from hookprop.paths import keeping_working_folder

_INSTEAD_OF_RETURNING = {
    "epoch_start": "Assign to run.data or run.lr",
    "pre_forward": "Assign to batch.x or batch.y",
    "post_backprop": "Assign the gradients, as in gradients.weights[0] = new",
    "epoch_end": "Assign to metrics[name] or call run.stop(mask)",
}


def new_manager(*specifications: types.ModuleType) -> pluggy.PluginManager:
    manager = pluggy.PluginManager(hookspecs.PROJECT)
    for module in specifications:
        manager.add_hookspecs(module)
    return manager


@functools.cache
def hook_arguments() -> dict[str, tuple[str, ...]]:
    hooks = vars(new_manager(hookspecs, events).hook)
    return {name: hook.spec.argnames for name, hook in hooks.items()}


@attrs.frozen(eq=False)
class Hook:
    """One checked hook of one plugin."""

    name: str
    function: Callable[..., Any]
    plugin_name: str
    every: int = 1
    seconds: float | None = None
    at: Callable[[int], Collection[int]] | None = None
    trylast: bool = False
    is_compiled: bool = False

    @functools.cached_property
    def arguments(self) -> list[str]:
        return list(inspect.signature(self.function).parameters)

    def require_no_result(self, result: Any, arguments: Iterable[Any]) -> None:
        """Training would ignore it. One of the hook's own arguments may pass."""
        if result is not None and not any(result is argument for argument in arguments):
            advice = _INSTEAD_OF_RETURNING.get(self.name, "Assign to run.weights or run.lr")
            raise HookpropError(
                f"In the plugin {self.plugin_name}, {self.name} returns a value, "
                f"which would have no effect. {advice}, and return nothing."
            )


@attrs.frozen(eq=False)
class Plugin:
    name: str
    source: Any  # The module or the object that has the hooks.
    hooks: tuple[Hook, ...]

    @classmethod
    def of(cls, source: Any, name: str | None = None) -> "Plugin":
        name = name or getattr(source, "__name__", type(source).__name__)
        if inspect.isclass(source):
            raise HookpropError(f"The plugin {name} is a class. Pass an instance: {name}().")
        holder = types.SimpleNamespace(**{name: source}) if inspect.isfunction(source) else source
        hooks = tuple(filter(None, (_hook(holder, name, attribute) for attribute in dir(holder))))
        if not hooks:
            raise HookpropError(
                f"The plugin {name} has no hooks. Mark its functions with @hookprop.hookimpl, "
                "and offer any class with hooks in register_callbacks."
            )
        return cls(name, source, hooks)

    def __reduce__(self) -> Any:
        """A module does not pickle. A file travels as the text that was run, others by name."""
        if not inspect.ismodule(self.source):
            return Plugin.of, (self.source, self.name)
        if text := getattr(self.source, "__hookprop_text__", None):
            return _run_file, (text, Path(str(self.source.__file__)), self.name)
        return _import, (self.source.__name__, self.name)


def _hook(holder: Any, plugin_name: str, attribute: str) -> Hook | None:
    if attribute.startswith("__"):
        return None
    static = inspect.getattr_static(holder, attribute, None)  # Runs no property.
    function = getattr(static, "__func__", static) if inspect.isroutine(static) else None
    options = getattr(function, f"{hookspecs.PROJECT}_impl", None)
    where, known = f"In the plugin {plugin_name}, {attribute}", hook_arguments()
    if options is None:
        if attribute in known and function:
            raise HookpropError(f"{where} would never be called. Mark it @hookprop.hookimpl.")
        return None

    name, function = options.get("specname") or attribute, getattr(holder, attribute)
    if name not in known:
        raise HookpropError(f"{where} is not a hook. {suggest(name, known)}")
    _check_arguments(where, function, known[name])
    is_wrapper = bool(options.get("wrapper") or options.get("hookwrapper"))
    if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
        raise HookpropError(f"{where} is async, so its body would never run. Use a plain def.")
    if name not in events.EVENTS and (is_wrapper or inspect.isgeneratorfunction(function)):
        raise HookpropError(f"{where} must return a list, and cannot yield or be a wrapper.")
    if inspect.isgeneratorfunction(function) != is_wrapper:
        raise HookpropError(
            f"{where} is marked as a wrapper, so it must yield once."
            if is_wrapper
            else f"{where} yields, so its body would never run. Remove the yield, or mark it "
            "@hookprop.hookimpl(wrapper=True)."
        )

    every, seconds, at = getattr(function, "hookprop_rhythm", (1, None, None))
    every = getattr(holder, every, every) if isinstance(every, str) else every
    if not isinstance(every, numbers.Integral) or int(every) < 1:
        raise HookpropError(f"{where} needs every= to be a whole number from 1, not {every!r}.")
    recurs = name in (*events.STEP_EVENTS, "epoch_start", "epoch_end")
    if every != 1 and not recurs:
        raise HookpropError(f"{where} is called once, so it cannot take every=.")
    if seconds is not None and (name != "epoch_end" or every != 1):
        raise HookpropError(f"{where} cannot take seconds=: only epoch_end can, without every=.")
    picker = getattr(holder, str(at), None) if at else None
    if at and not (recurs and every == 1 and not seconds and callable(picker)):
        raise HookpropError(
            f"{where} takes at= only as an epoch's or a step's event, alone, with a method's name."
        )
    is_compiled = bool(getattr(function, "hookprop_compiled", False))
    if is_compiled and (name not in events.STEP_EVENTS or is_wrapper):
        raise HookpropError(
            f"{where} cannot take compiled=True. Only {', '.join(events.STEP_EVENTS)} can, and "
            "not as wrappers."
        )
    rhythm = int(every), seconds, picker
    return Hook(name, function, plugin_name, *rhythm, options["trylast"], is_compiled)


def _check_arguments(where: str, function: Callable[..., Any], offered: tuple[str, ...]) -> None:
    for name, parameter in inspect.signature(function).parameters.items():
        if name not in offered:
            hint = suggest(name, offered) if offered else "It takes none."
            raise HookpropError(f"{where} asks for an argument {name!r} that it never gets. {hint}")
        if parameter.default is not parameter.empty or parameter.kind == parameter.KEYWORD_ONLY:
            raise HookpropError(
                f"{where} would never be given {name!r}. Make it a plain argument with no default."
            )


def names_a_file(given: Any) -> bool:
    return isinstance(given, os.PathLike) or (
        isinstance(given, str) and given.lower().endswith(".py")
    )


def load_file(path: Path, name: str | None = None) -> Plugin:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise HookpropError(f"Cannot read the plugin {path}: {error.strerror}.") from None
    return _run_file(text, path, name or str(path))


def _run_file(text: bytes, path: Path, name: str) -> Plugin:
    # Compiled from the source each time: a .pyc misses an edit made within the same second.
    digest = hashlib.sha256(str(path.resolve()).encode()).hexdigest()[:8]
    loader = SourceFileLoader(f"hookprop_plugin_{path.stem}_{digest}", str(path.resolve()))
    module = importlib.util.module_from_spec(ModuleSpec(loader.name, loader))
    vars(module).update(__file__=str(path.resolve()), __hookprop_text__=text)
    sys.modules[module.__name__] = module
    try:
        with keeping_working_folder():
            exec(compile(text, path.resolve(), "exec", dont_inherit=True), vars(module))
    except Exception as error:
        error.add_note(f"While loading the plugin {path}.")
        raise
    return Plugin.of(module, name)


def _import(module: str, name: str) -> Plugin:
    return Plugin.of(importlib.import_module(module), name)
