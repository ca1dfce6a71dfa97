"""A folder for each run or study. An earlier one is never written to."""

import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from hookprop.errors import HookpropError
from hookprop.paths import user_path
from hookprop.runs.store import files

RUNS = Path("runs")
LOCK = ".lock"
# What file managers, editors and Git users leave in a folder that is empty to its owner.
CLUTTER = (
    ".ds_store", "._*", ".localized", "icon\r", "thumbs.db", "ehthumbs.db", "desktop.ini",
    ".directory", ".ipynb_checkpoints", ".gitkeep", ".keep",
)  # fmt: skip


def _holds_something(folder: Path) -> bool:
    ignored = (LOCK, files.UNFINISHED, *CLUTTER)
    names = (path.name.lower() for path in folder.iterdir())
    return any(not any(fnmatch(name, pattern) for pattern in ignored) for name in names)


def _first_that_exists(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())


def check_folder(folder: str | Path | None) -> Path | None:
    """The folder with `~` expanded. One that holds something or cannot be written is refused."""
    folder = user_path(folder) if folder else None
    try:
        if folder and folder.exists() and (not folder.is_dir() or _holds_something(folder)):
            raise HookpropError(f"{folder} exists and is not an empty folder. Choose another.")
        parent = _first_that_exists(folder or RUNS)
    except OSError as error:
        raise HookpropError(f"Cannot use the folder {folder}: {error.strerror}.") from None
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise HookpropError(f"Cannot write in {parent}. Choose another folder with --out.")
    return folder


def _create(folder: Path | None, name: str) -> Path:
    try:
        (folder or RUNS).mkdir(parents=True, exist_ok=True)
        if folder:
            return folder
        stem, numbers = re.sub(r"[^\w.-]+", "-", name), itertools.count(1)
        while True:
            with suppress(FileExistsError):
                (numbered := RUNS / f"{stem}-{next(numbers)}").mkdir()
                return numbered
    except OSError as error:
        raise HookpropError(f"Cannot create {error.filename}: {error.strerror}.") from None


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Keep other processes out. The system lifts the lock if this one is killed."""
    import filelock

    path = folder.absolute() / LOCK
    with files.writing(folder):
        try:
            lock = filelock.FileLock(path).acquire(blocking=False)
        except filelock.Timeout:
            raise HookpropError(
                f"Another process is working in {folder}. Wait for it, or choose another folder."
            ) from None
    with lock:
        for leftover in list(folder.rglob(files.UNFINISHED)):
            files.discard(leftover)
        yield folder
        with suppress(OSError):  # The work is done, so the folder is left tidy.
            path.unlink()


@contextmanager
def new_folder(folder: str | Path | None, name: str) -> Iterator[Path]:
    """Create and lock the folder, or for None runs/NAME-N with the next free number.

    If the work fails and leaves it empty, it is removed again.
    """
    folder = check_folder(folder)
    wanted = (folder or RUNS).absolute()
    made = [each for each in (wanted, *wanted.parents) if not each.exists()]
    path, is_ours = _create(folder, name), False
    try:
        with locked(path):
            check_folder(path)  # Another process may have come and gone meanwhile.
            is_ours = True
            yield path
    except BaseException:
        with suppress(OSError):
            if is_ours and not _holds_something(path):
                (path / LOCK).unlink(missing_ok=True)
                for each in made if folder else [path, *made]:
                    each.rmdir()
        raise
