"""Digests of code and data, so that a stored result is reused only for the very same work.

When in doubt, a digest differs: that costs a recomputation, and the opposite a wrong result.
"""

import contextlib
import dis
import functools
import gc
import hashlib
import os
import pickle
import re
import types
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from hookprop.components.registry import Registry, installed
from hookprop.kernel.networks import Networks
from hookprop.kernel.result import Result
from hookprop.runs.store.libraries import is_library, location
from hookprop.runs.store.provenance import names_in

_FILE_NAME = re.compile(r"[^\n\0]{1,500}\.[A-Za-z]\w{0,11}")
_PLAIN = (str, bytes, int, float, complex, type(None), Path, range, np.generic, np.ufunc)
Skip = Callable[[Any], bool]


def fingerprint(*values: Any, skip: Skip = lambda value: False) -> str:
    """Follows functions into their code and the variables they use, and objects into theirs."""
    digest = hashlib.sha256()
    for piece in _pieces(values, skip):
        digest.update(piece if isinstance(piece, bytes) else ascii(piece).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:32]


def file_names(*values: Any) -> set[str]:
    """The text in some code and its variables that looks like a file's name."""
    texts = (str(each) for each in _pieces(values, lambda _: False) if isinstance(each, str | Path))
    return set(filter(_FILE_NAME.fullmatch, texts))


@functools.cache
def installed_code() -> str:
    """The source of Hookprop and of every installed plugin, and NumPy's version."""
    modules = [getattr(plugin.source, "__name__", "") for _, plugin in installed().plugins]
    packages = sorted({"hookprop", *(name.partition(".")[0] for name in modules if name)})
    return fingerprint(np.__version__, [_source_of(package) for package in packages])


def _source_of(module: str) -> list[bytes]:
    place = location(module)
    files = sorted(place.rglob("*.py")) if place and place.is_dir() else [place]
    return [file.read_bytes() for file in files if file and file.is_file()]


def _attributes(value: Any) -> dict[str, Any]:
    return {name: each for name, each in vars(value).items() if not name.startswith("__")}


def _environment(code: types.CodeType) -> list[str | None]:
    if {"environ", "getenv"}.isdisjoint(code.co_names):
        return []
    return [os.environ.get(each) for each in code.co_consts if isinstance(each, str)]


def _parts(value: Any) -> Any:
    """What a value's behaviour depends on."""
    match value:
        case Mapping():
            return [*value.keys(), *value.values()]
        case list() | tuple():
            return value
        case set() | frozenset():
            return sorted(map(fingerprint, value))
        case np.ndarray():
            content = value.tolist() if value.dtype.hasobject else value.tobytes()
            return str(value.dtype), value.shape, content
        case types.CodeType():
            imports = [i.argval for i in dis.get_instructions(value) if i.opname == "IMPORT_NAME"]
            sources = [_source_of(name) for name in imports if not is_library(name)]
            names = value.co_names, value.co_varnames
            return value.co_code, value.co_consts, names, sources, _environment(value)
        case types.FunctionType():
            cells = [c.cell_contents for c in value.__closure__ or () if c != types.CellType()]
            if is_library(value.__module__ or "__main__"):
                return value.__module__, value.__qualname__, cells
            used = [value.__globals__.get(name) for name in names_in(value.__code__)]
            defaults = value.__defaults__, value.__kwdefaults__
            return value.__code__, defaults, vars(value), cells, used
        case types.MethodType():
            return value.__func__, value.__self__
        case types.BuiltinMethodType():
            return value.__name__, value.__self__
        case functools._lru_cache_wrapper() if not is_library(value.__module__):
            return [value.__wrapped__, *_cached_by(value)]
        case functools.partial():
            return value.func, value.args, value.keywords
        case property():
            return [value.fget]
        case staticmethod() | classmethod():
            return [value.__func__]
        case types.ModuleType():
            if is_library(value.__name__):
                return value.__name__, str(vars(value).get("__version__"))
            return _source_of(value.__name__), _attributes(value)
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
            return value.arrays, value.activations, rest
        case np.random.Generator():
            return [value.bit_generator.state]
    if attrs.has(type(value)):
        return type(value), attrs.asdict(value, recurse=False)
    if is_library(type(value).__module__):
        with contextlib.suppress(Exception):  # A data frame's repr shows only some of its cells.
            if not callable(value) and not isinstance(value, types.SimpleNamespace):
                return [pickle.dumps(value)]
    return type(value), getattr(value, "__dict__", None) or _described(value)


def _cached_by(function: Any) -> list[Any]:
    """What a cached function will answer without reading its files again."""
    return gc.get_referents(function) if function.cache_info().currsize else []


def _described(value: Any) -> str:
    """The default repr adds only an address, which no later process would share."""
    is_bare = hasattr(value, "__dict__") and repr(value) == object.__repr__(value)
    return "" if is_bare else repr(value)


def _pieces(root: Any, skip: Skip) -> Iterator[Any]:
    waiting, seen = [root], dict[int, tuple[int, Any]]()
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN):
            yield value
        elif id(value) in seen:
            yield "again", seen[id(value)][0]
        else:
            if not isinstance(value, tuple):  # Python shares equal tuples as it sees fit.
                seen[id(value)] = len(seen), value  # Holding it keeps its id from being reused.
            parts = () if skip(value) else _parts(value)
            yield type(value).__name__, len(parts)
            waiting.extend(reversed(parts))
