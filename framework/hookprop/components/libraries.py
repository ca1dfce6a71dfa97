"""Which code is a library's rather than the user's, and which version of each is in use."""

import functools
import importlib.util
import sys
import sysconfig
from collections.abc import Collection
from importlib import metadata
from pathlib import Path

_FOLDERS = {
    Path(__file__).parents[1],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
}
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}  # A user's, or the system's under a venv.


def location(module: str) -> Path | None:
    """The file or folder of a module's top package, found without importing it."""
    try:
        spec = importlib.util.find_spec(module.partition(".")[0])
    except (ImportError, ValueError):  # __main__, a plugin file or a relative import
        return None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin) if spec and spec.origin else None


def is_library_file(path: Path) -> bool:
    is_installed = not _PACKAGE_FOLDERS.isdisjoint(path.parts)
    return is_installed or any(path.is_relative_to(folder) for folder in _FOLDERS)


@functools.cache
def is_library(module: str) -> bool:
    if module == "__main__":  # The user's, though `python -m` lends it a library's place.
        return False
    if module.partition(".")[0] in sys.stdlib_module_names:
        return True
    place = location(module)
    return place is not None and is_library_file(place)


@functools.cache
def _distributions() -> dict[str, list[metadata.Distribution]]:
    """The installed ones by top-level module, ten times as fast as `packages_distributions`."""
    found: dict[str, list[metadata.Distribution]] = {}
    for each in metadata.distributions():
        paths = each.read_text("top_level.txt") or each.read_text("RECORD") or ""
        for module in {path.partition("/")[0].partition(".")[0] for path in paths.splitlines()}:
            found.setdefault(module, []).append(each)
    return found


@functools.cache
def _version(module: str) -> str:
    """Cached, since a process keeps the module that it imported, even after an upgrade."""
    return " ".join(sorted({str(each.version) for each in _distributions()[module]}))


def library_versions(modules: Collection[str]) -> dict[str, str]:
    """Of those top-level modules that belong to an installed library."""
    return {module: _version(module) for module in _distributions() if module in modules}
