"""Which code a run was made with, and whether it is still the same."""

import functools
import hashlib
import inspect
import platform
from collections.abc import Iterable, Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from hookprop.components.hookspecs import PROJECT
from hookprop.components.plugins import Plugin
from hookprop.components.registry import Registry, installed
from hookprop.errors import HookpropError

BUILT_IN = ("hookprop", "hookprop_plugins", "hookprop_scenarios")
LIBRARIES = ("hookprop", "numpy", "llvmlite")


@functools.cache
def versions() -> dict[str, str]:
    found = {name: metadata.version(name) for name in LIBRARIES}
    return found | {"python": platform.python_version(), "machine": platform.machine()}


def source_hash(code: Any) -> str | None:
    """The SHA-256 of the file that defines a function, object or module, or of a package's."""
    if text := getattr(code, "__globals__", getattr(code, "__dict__", {})).get("__hookprop_text__"):
        return hashlib.sha256(text).hexdigest()  # A plugin file, as it was when it was run.
    is_code = inspect.ismodule(code) or inspect.isroutine(code) or inspect.isclass(code)
    try:
        path = Path(inspect.getfile(code if is_code else type(code)))
        paths = sorted(path.parent.rglob("*.py")) if path.name == "__init__.py" else [path]
        return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()
    except (TypeError, OSError):  # Built in, or typed into a notebook.
        return None


def is_built_in(code: Any) -> bool:
    """Whether a function, object or module came with Hookprop, and so changes with its version."""
    module = code.__name__ if inspect.ismodule(code) else getattr(code, "__module__", "")
    return str(module).partition(".")[0] in BUILT_IN


def only_watches(plugin: Plugin) -> bool:
    return getattr(plugin.source, "only_watches", False) is True


def attached_plugins(registry: Registry) -> list[dict[str, Any]]:
    return [
        {"name": plugin.name, "sha256": source_hash(plugin.source)}
        for plugin in registry.attached
        if not only_watches(plugin)
    ]


@functools.cache
def installed_plugins() -> list[dict[str, Any]]:
    """Each one's name, version and hash. Cached, since a process imports them only once."""
    packages = {point.name: point.dist for point in metadata.entry_points(group=PROJECT)}
    version: dict[Any, str] = {p: f"{p.name} {p.version}" for p in set(packages.values()) if p}
    return [
        {
            "name": name,
            "version": version.get(packages.get(name)),
            "sha256": source_hash(plugin.source),
        }
        for name, plugin in installed().plugins
    ]


def _comparable_name(plugin: Mapping[str, Any]) -> str:
    """A file may have moved, and a callback may be typed with other spaces."""
    name: str = plugin["name"]
    return Path(name).name if name.endswith(".py") else name.replace(" ", "")


def changed_plugins(saved: Iterable[Mapping[str, Any]], registry: Registry) -> list[str]:
    before = {_comparable_name(plugin): plugin["sha256"] for plugin in saved}
    return [
        plugin["name"]
        for plugin in attached_plugins(registry)
        if before.get(_comparable_name(plugin), plugin["sha256"]) != plugin["sha256"]
    ]


def require_same_plugins(saved: Sequence[Mapping[str, Any]], registry: Registry) -> None:
    given = attached_plugins(registry)
    if list(map(_comparable_name, saved)) != list(map(_comparable_name, given)):
        before, now = (", ".join(p["name"] for p in each) or "none" for each in (saved, given))
        raise HookpropError(
            f"A plugin is missing or different. The run was started with: {before}. Given now: "
            f"{now}. Pass the same ones in the same order with --plugin (in Python, plugins=)."
        )
    # One that is given by name changes with its package. Its checkpoints then say if that matters.
    for name in (name for name in changed_plugins(saved, registry) if name not in registry.given):
        raise HookpropError(
            f"The plugin {name} has changed since the run was started. Pass it as it was, or "
            "start a new run."
        )
