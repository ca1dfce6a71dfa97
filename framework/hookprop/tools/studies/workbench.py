"""The user's plugins, in a form that can travel to a worker."""

import inspect
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs

from hookprop.components.plugins import names_a_file
from hookprop.components.registry import Registry
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError
from hookprop.runs.store.fingerprints import file_names, fingerprint, installed_code


@attrs.frozen
class PluginFile:
    name: str
    source: bytes

    def write_in(self, folder: Path) -> Path:
        folder.mkdir()
        (folder / self.name).write_bytes(self.source)
        return folder / self.name


def _packed(plugin: Any) -> Any:
    if names_a_file(plugin):
        return PluginFile(Path(plugin).name, Path(plugin).read_bytes())
    return plugin


@attrs.frozen(eq=False)
class Workbench:
    """What every cell of a study is computed with. Files are read once, when the study starts."""

    registry: Registry
    threads: int
    plugins: tuple[Any, ...] = ()

    @classmethod
    def of(cls, plugins: Iterable[Any], threads: int | None) -> "Workbench":
        is_one = isinstance(plugins, str) or not isinstance(plugins, Iterable)
        given = [plugins] if is_one else list(plugins)
        return cls(Registry(given), thread_count(threads), tuple(map(_packed, given)))

    def fingerprint(self) -> str:
        loaded = [plugin.source for plugin in self.registry.attached]
        return fingerprint(installed_code(), self.plugins, loaded)

    def paths(self, *code: Any) -> frozenset[str]:
        """The files that the plugins and further `code` name, here or beside a plugin's file."""
        loaded = [plugin.source for plugin in self.registry.attached]
        modules = [each for each in loaded if inspect.ismodule(each) and each.__file__]
        folders = {Path(), *(Path(str(module.__file__)).parent for module in modules)}
        return frozenset(str(at / name) for name in file_names(loaded, code) for at in folders)


@attrs.frozen(eq=False)
class Parcel:
    """A workbench on its way to another process."""

    plugins: tuple[Any, ...]
    code: str = attrs.Factory(installed_code)

    @contextmanager
    def unpacked(self) -> Iterator[Workbench]:
        if self.code != installed_code():
            raise HookpropError(
                "A worker has other versions of Hookprop, NumPy or the installed plugins. "
                "Install the same ones everywhere, and restart the workers."
            )
        with tempfile.TemporaryDirectory(prefix="hookprop-") as folder:
            plugins = [
                each.write_in(Path(folder, str(index))) if isinstance(each, PluginFile) else each
                for index, each in enumerate(self.plugins)
            ]
            # Dask already runs a task on each of a worker's threads.
            yield Workbench(Registry(plugins), threads=1)
