"""The files and libraries that a piece of work used, to check before its result is used again.

No key can name them beforehand, so they are noted as Python opens them, through an audit hook.
"""

# This runs for each of a folder's images, where pathlib's cost shows.
# ruff: noqa: PTH100, PTH109, PTH112, PTH116, PTH117, PTH118, PTH123, PTH208

import functools
import hashlib
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, Self

from hookprop.components.libraries import is_library, is_library_file, library_versions

CONTENT, LISTING, SIZE_AND_TIME, VERSION = "content", "listing", "size and time", "version"

SECONDS_TO_SETTLE = 2  # A file's times may be this coarse.
_EVENTS = frozenset({"open", "sqlite3.connect", "os.listdir", "os.scandir", "exec"})
_DEVICES = ("/dev/", "/proc/", "/sys/")
# Modules that read for their own purposes: imports, tracebacks, compiled kernels and these checks.
_HOUSEKEEPING = (
    "importlib._bootstrap",
    "importlib.metadata",
    "linecache",
    "hookprop.engine",
    "hookprop.runs.store.fingerprints",
    "hookprop.runs.store.plugin_values",
    __name__,
)


@functools.lru_cache(maxsize=2**16)
def _digest(path: str, *identity: int) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _content(path: str) -> str | None:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):  # Reading a pipe would empty it.
        return None
    # Any change moves ctime, but on Windows that is the time of creation.
    is_settled = sys.platform != "win32" and time.time() - status.st_ctime > SECONDS_TO_SETTLE
    digest = _digest if is_settled else _digest.__wrapped__
    return digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _listing(path: str) -> str:
    names = sorted(os.listdir(path))
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:32]


def _size_and_time(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


_STAMPS: dict[str, Callable[[str], str | None]] = {
    CONTENT: _content,
    LISTING: _listing,
    SIZE_AND_TIME: _size_and_time,
}


def _stamp(kind: str, path: str) -> str | None:
    with suppress(OSError, ValueError):
        return _STAMPS[kind](path)
    return None


class Inputs(dict[str, dict[str, str | None]]):
    """For each kind of stamp, the stamps by path or by library. A missing file has None."""

    def changed(self, home: Path = Path()) -> list[str]:
        """The files, folders and libraries that differ now. Relative paths start from `home`."""
        then = self.get(VERSION, {})
        upgraded = [name for name, now in library_versions(then).items() if now != then[name]]
        found = [f"the library {each} ({then[each]} then)" for each in upgraded]
        for kind in _STAMPS:
            for name, stamp in self.get(kind, {}).items():
                if _stamp(kind, os.path.join(home, name)) != stamp:
                    found.append(name)
        return found

    def following(self, earlier: "Inputs") -> "Inputs":
        """With what `earlier` work of this process read, which may still be in use."""
        return Inputs(self, **{k: earlier.get(k, {}) | self[k] for k in (CONTENT, LISTING)})


class FileWatcher:
    """Notes what this process reads and writes, within a `with` block.

    Compiled libraries open files unseen. So the `suspects`, and the files in any folder that is
    listed, count as read too, unless the work itself changes them.
    """

    def __init__(self, suspects: Iterable[str] = ()) -> None:
        self.home = Path.cwd()
        self._stamps = Inputs({kind: {} for kind in _STAMPS})
        self._written: set[str] = set()
        for suspect in suspects:
            self._note(SIZE_AND_TIME, suspect)
            for folder, _, names in os.walk(suspect) if os.path.isdir(suspect) else ():
                self._note(SIZE_AND_TIME, folder)
                for name in names:
                    self._note(SIZE_AND_TIME, os.path.join(folder, name))

    def __enter__(self) -> Self:
        _install_audit_hook()
        _watchers.append(self)
        return self

    def __exit__(self, *error: object) -> None:
        _watchers.remove(self)

    def inputs(self) -> Inputs:
        """What was used so far, each with a stamp of how it was then."""
        read = {
            name: stamp
            for name, stamp in self._stamps[CONTENT].copy().items()
            if name not in self._written or (self.home / name).exists()  # Not a temporary file.
        }
        suspected = {
            name: stamp
            for name, stamp in self._stamps[SIZE_AND_TIME].copy().items()
            if name not in read and name not in self._written
            if _stamp(SIZE_AND_TIME, os.path.join(self.home, name)) == stamp
        }
        listed = {
            name: stamp
            for name, stamp in self._stamps[LISTING].copy().items()
            if stamp is None or (self.home / name).exists()  # Not a temporary folder.
        }
        versions: dict[str, str | None] = {**library_versions(sys.modules)}
        return Inputs({CONTENT: read, LISTING: listed, SIZE_AND_TIME: suspected, VERSION: versions})

    def rewritten(self) -> list[str]:
        """The files that were both read and written, and so may serve as a memory."""
        return sorted(self._written.intersection(self._stamps[CONTENT]))

    def _name(self, path: str) -> str:
        """A relative path stays so, for the work may be repeated in another folder."""
        with suppress(ValueError, OSError):  # On another drive.
            if not os.path.isabs(path) and os.getcwd() != str(self.home):
                return os.path.relpath(path, self.home)
            return os.path.normpath(path)
        return os.path.abspath(path)

    def _note(self, kind: str, path: str) -> None:
        if (name := self._name(path)) not in self._stamps[kind]:
            self._stamps[kind][name] = _stamp(kind, path)

    def _note_event(self, event: str, path: str, arguments: tuple[Any, ...]) -> None:
        flags = arguments[2] if event == "open" else os.O_RDONLY
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._written.add(self._name(path))
        if event in ("os.listdir", "os.scandir"):
            self._note_folder(path)
        elif event == "sqlite3.connect":  # Which may as well be for writing.
            self._note(SIZE_AND_TIME, path)
        elif not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
            self._note(CONTENT, path)

    def _note_folder(self, path: str) -> None:
        if self._name(path) not in self._stamps[LISTING]:
            self._note(LISTING, path)
            with suppress(OSError, ValueError), os.scandir(path) as entries:
                for file in filter(os.DirEntry.is_file, entries):
                    self._note(SIZE_AND_TIME, file.path)


_watchers: list[FileWatcher] = []


@functools.cache
def _install_audit_hook() -> None:
    """Once for all watchers, since Python cannot remove an audit hook."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _watchers:
        return
    path = _path_in(event, arguments[0])
    if path and (event == "exec" or not _is_housekeeping(sys._getframe().f_back)):
        for watcher in _watchers.copy():
            watcher._note_event(event, path, arguments)


def _path_in(event: str, subject: Any) -> str | None:
    if event == "exec":  # Such as a module that is imported by a computed name.
        path: str = getattr(subject, "co_filename", "")
        return path if path.endswith(".py") and not is_library_file(Path(path)) else None
    if isinstance(subject, int):  # A descriptor, whose file was opened before.
        return None
    path = os.fsdecode(os.curdir if subject is None else subject)
    return None if path.startswith(_DEVICES) else path


def _is_housekeeping(frame: FrameType | None) -> bool:
    """Whether a module asked for its own purposes, rather than on behalf of the user's code."""
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(_HOUSEKEEPING):
            return True
        frame = frame.f_back if is_library(module) else None
    return False
