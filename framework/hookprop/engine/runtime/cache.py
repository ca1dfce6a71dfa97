"""Machine code kept on disk, under a digest of everything that went into it.

The digest covers the traced formula, the sizes, the engine's own source, LLVM's version, the
processor and the system, so an entry cannot go stale. A damaged or unwritable entry only costs a
compilation.
"""

import atexit
import contextlib
import functools
import hashlib
import itertools
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import llvmlite
import platformdirs

from hookprop.engine.codegen import machine
from hookprop.engine.runtime.pool import undisturbed
from hookprop.paths import user_path

MOST_BYTES = 256 * 2**20
WRITES_BETWEEN_CHECKS = 500
MOST_LOADED = 400  # Functions that share a loader, and so can be unloaded only together.

_DIGEST_BYTES = 32
_writes = itertools.count()
_lock = threading.RLock()


class Compiled(NamedTuple):
    """A function's address, which holds for as long as its `owner` lives."""

    address: int
    owner: object


_loaded: dict[str, Compiled] = {}


@atexit.register
def _let_llvm_finish() -> None:
    with _lock:
        pass


# A fork waits for it too, or the child would inherit a lock that nobody will release.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def cache_folder() -> Path:
    return user_path(
        os.environ.get("HOOKPROP_CACHE_DIR") or platformdirs.user_cache_dir("hookprop")
    )


@functools.cache
def _engine_version() -> bytes:
    sources = [path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))]
    toolchain = repr((llvmlite.__version__, machine.triple(), machine.processor())).encode()
    return hashlib.sha256(b"\0".join([*sources, toolchain])).digest()


def _checksum(name: str, machine_code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + machine_code).digest()


def _read(path: Path) -> bytes | None:
    with contextlib.suppress(OSError):
        content = path.read_bytes()
        if content[:_DIGEST_BYTES] == _checksum(path.name, content[_DIGEST_BYTES:]):
            return content[_DIGEST_BYTES:]
    return None


def _write(path: Path, machine_code: bytes) -> None:
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        # A reader that finds it half written sees the wrong checksum, and compiles.
        path.write_bytes(_checksum(path.name, machine_code) + machine_code)
        if next(_writes) % WRITES_BETWEEN_CHECKS == 0:
            _keep_within_limit(path.parent)


def _keep_within_limit(folder: Path) -> None:
    """Delete the oldest entries, and never a file that is not one."""
    entries = {path: path.stat() for path in folder.glob("k" + "[0-9a-f]" * 40)}
    size = 0
    for path in sorted(entries, key=lambda path: -entries[path].st_mtime):
        size += entries[path].st_size
        if size > MOST_BYTES:
            path.unlink()


def _load(description: str, write: Callable[[], str]) -> Compiled:
    with _lock:
        if description not in _loaded:
            name = "k" + hashlib.sha256(_engine_version() + description.encode()).hexdigest()[:40]
            path = cache_folder() / name
            machine_code = _read(path)
            if machine_code is None:
                machine_code = machine.to_machine_code(write(), name)
                _write(path, machine_code)
            if len(_loaded) >= MOST_LOADED:
                _loaded.clear()
            loader = next(iter(_loaded.values())).owner if _loaded else machine.new_loader()
            _loaded[description] = Compiled(machine.load(loader, machine_code, name), loader)
        return _loaded[description]


def compiled(description: str, write: Callable[[], str]) -> Compiled:
    """A function of machine code. If it is not cached, `write` gives its module."""
    # An interrupt inside llvmlite would leave a lock held, or an object half made.
    return _loaded.get(description) or undisturbed(lambda: _load(description, write))
