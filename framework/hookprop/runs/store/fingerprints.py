"""Digests of code and data, so that stored work is reused only while they are the same.

When in doubt, a fingerprint differs: that costs a recomputation, and the opposite a wrong result.
"""

import collections
import contextlib
import copyreg
import dis
import functools
import gc
import hashlib
import os
import re
import types
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from hookprop.components.libraries import is_library, location
from hookprop.components.registry import Registry, installed
from hookprop.engine.trace.namespaces import names_in
from hookprop.kernel.networks import Networks
from hookprop.kernel.result import Result
from hookprop.runs.store.provenance import BUILT_IN

_FILE_NAME = re.compile(r"[^\n\0]{1,500}\.[A-Za-z]\w{0,11}")
_PLAIN = (str, bytes, int, float, complex, type(None), Path, range, np.generic, np.ufunc)
_SCALARS = {str, int, float, bool, type(None)}


class Lookup(functools.partial[Any]):
    """A part that no variable holds, such as a source file. It is fetched if a walk enters it."""


def fingerprint(*values: Any) -> str:
    """A digest that follows functions into their code and variables, and objects into theirs."""
    return digest(walk(values))


def file_names(*values: Any) -> set[str]:
    """The text in some code and its variables that looks like a file's name."""
    leaves = (leaf if isinstance(leaf, tuple) else [leaf] for leaf in walk(values))
    texts = (str(each) for some in leaves for each in some if isinstance(each, str | Path))
    return set(filter(_FILE_NAME.fullmatch, texts))


@functools.cache
def installed_code() -> str:
    """A fingerprint of the source of Hookprop and its installed plugins, and NumPy's version."""
    modules = [getattr(plugin.source, "__name__", "") for _, plugin in installed().plugins]
    packages = sorted({"hookprop", *(name.partition(".")[0] for name in modules if name)})
    return fingerprint(np.__version__, [_source_of(package) for package in packages])


@functools.cache
def built_in_code() -> str:
    """A fingerprint of Hookprop's own source, which may change while its version stays."""
    return fingerprint([_source_of(package) for package in BUILT_IN])


def walk(
    root: Any, stops_at: Callable[[Any], bool] = lambda value: False, own: Collection[str] = ()
) -> Iterator[Any]:
    """The leaves of all that `root` depends on, each branch preceded by a note of its shape.

    A value that the walk `stops_at` is a leaf. A library's code counts by its name only, but for
    the functions and objects of the `own` packages.
    """
    waiting, seen = [root], dict[int, tuple[int, Any]]()
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN):
            yield value
        elif id(value) in seen:
            yield b"again %d" % seen[id(value)][0]
        else:
            if not isinstance(value, tuple):  # Python shares equal tuples as it sees fit.
                seen[id(value)] = len(seen), value  # Holding it keeps its id from being reused.
            if stops_at(value) or (isinstance(value, np.ndarray) and not value.dtype.hasobject):
                yield value
            else:
                parts = _parts(value, own)
                yield f"{type(value).__name__} of {len(parts)}".encode()
                if _SCALARS.issuperset(map(type, parts)):
                    yield tuple(parts)  # As one leaf, since a column may have millions.
                else:
                    waiting.extend(reversed(parts))


def digest(leaves: Iterable[Any]) -> str:
    """A value at which the walk stopped counts by its type only."""
    total = hashlib.sha256()
    for leaf in leaves:
        if isinstance(leaf, np.ndarray):
            total.update(ascii((str(leaf.dtype), leaf.shape)).encode())
            total.update(leaf.tobytes())
        elif isinstance(leaf, bytes):
            total.update(leaf)
        else:
            total.update(ascii(leaf if isinstance(leaf, (tuple, _PLAIN)) else type(leaf)).encode())
        total.update(b"\0")
    return total.hexdigest()[:32]


def _is_foreign(module: str, own: Collection[str]) -> bool:
    return is_library(module) and module.partition(".")[0] not in own


def _parts(value: Any, own: Collection[str]) -> Any:
    """What a value's behaviour depends on."""
    match value:
        case Lookup():
            return value()
        case Mapping():
            return [*value.keys(), *value.values()]
        case list() | tuple() | collections.deque():
            return value
        case set() | frozenset():
            return sorted(value, key=fingerprint)
        case np.ndarray():
            return value.shape, value.tolist()
        case types.CodeType():
            names = value.co_names, value.co_varnames
            return value.co_code, value.co_consts, names, Lookup(_imports_and_environment, value)
        case types.FunctionType():
            cells = [c.cell_contents for c in value.__closure__ or () if c != types.CellType()]
            if _is_foreign(value.__module__ or "__main__", own):
                return value.__module__, value.__qualname__, cells
            used = [value.__globals__.get(name) for name in names_in(value.__code__)]
            defaults = value.__defaults__, value.__kwdefaults__
            return value.__code__, defaults, vars(value), cells, used
        case types.MethodType():
            return value.__func__, value.__self__
        case types.BuiltinMethodType():
            return value.__name__, value.__self__
        case functools._lru_cache_wrapper() if not is_library(value.__module__):
            return value.__wrapped__, Lookup(_cached_by, value)
        case functools.partial():
            return value.func, value.args, value.keywords
        case property():
            return [value.fget]
        case staticmethod() | classmethod():
            return [value.__func__]
        case types.ModuleType():
            if is_library(value.__name__):
                return value.__name__, str(vars(value).get("__version__"))
            plugin_file = vars(value).get("__hookprop_text__")
            return plugin_file, Lookup(_source_of, value.__name__), _attributes(value)
        case type():
            if is_library(value.__module__):
                return value.__module__, value.__qualname__
            special = [vars(value).get(name) for name in ("__call__", "__attrs_post_init__")]
            written = None if attrs.has(value) else vars(value).get("__init__")
            return value.__bases__, _attributes(value), special, written
        case Registry():
            return []
        case Networks():  # Without the number of threads, which changes no result.
            rest = [getattr(value, name, None) for name in attrs.fields_dict(Result)]
            return value.arrays, value.layers, value.shapes, value.activations, rest
        case np.random.Generator():
            return [value.bit_generator.state]
    if _is_foreign(type(value).__module__, own):
        if attrs.has(type(value)):
            return type(value), attrs.asdict(value, recurse=False)
        if not callable(value):
            with contextlib.suppress(Exception):
                return _as_pickled(value)
    return type(value), object.__getstate__(value) or _described(value)


def _as_pickled(value: Any) -> list[Any]:
    """What a pickle would hold. A library's object may hide it, and its repr show only some."""
    reduce = copyreg.dispatch_table.get(type(value))
    recipe = reduce(value) if reduce else value.__reduce_ex__(4)
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _described(value: Any) -> str:
    """The default repr adds only an address, which no later process would share."""
    is_bare = hasattr(value, "__dict__") and repr(value) == object.__repr__(value)
    return "" if is_bare else repr(value)


def _attributes(value: Any) -> dict[str, Any]:
    return {name: each for name, each in vars(value).items() if not name.startswith("__")}


def _imports_and_environment(code: types.CodeType) -> list[Any]:
    imports = [i.argval for i in dis.get_instructions(code) if i.opname == "IMPORT_NAME"]
    found: list[Any] = [_source_of(name) for name in imports if not is_library(name)]
    if "environ" in code.co_names or "getenv" in code.co_names:
        found += [os.environ.get(each) for each in code.co_consts if isinstance(each, str)]
    return found


def _source_of(module: str) -> list[bytes]:
    place = location(module)
    files = sorted(place.rglob("*.py")) if place and place.is_dir() else [place]
    return [file.read_bytes() for file in files if file and file.is_file()]


def _cached_by(function: Any) -> list[Any]:
    """What a cached function will answer without reading its files again."""
    return gc.get_referents(function) if function.cache_info().currsize else []
