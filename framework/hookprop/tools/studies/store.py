"""A study's folder: its finished cells, and the files of its report. Nothing in it is lost."""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from hookprop.errors import HookpropError
from hookprop.runs.folders import RUNS, check_folder, create_folder, locked
from hookprop.runs.publishing import publishing
from hookprop.runs.store import files
from hookprop.runs.store.fingerprints import fingerprint
from hookprop.runs.store.inputs import CONTENT, LISTING, Inputs
from hookprop.runs.store.runs import STUDY
from hookprop.tools.studies.cells import Arrays, Cell

FORMAT = 1


def slug(text: str) -> str:
    return re.sub(r"[^\w]+", "-", text).strip("-")[:40] or "unnamed"


def default_folder(title: str, cells: Sequence[Cell]) -> Path:
    """The same study gets the same folder, and any other study another."""
    return RUNS / f"{slug(title)}-{fingerprint([cell.key for cell in cells])[:8]}"


def _report_files(folder: Path) -> list[str]:
    """The files of the last report. A study of 0.1.0 that was killed may have an empty manifest."""
    with files.reading(folder / STUDY):
        text = (folder / STUDY).read_bytes()
    if not text:
        return []
    with contextlib.suppress(ValueError, KeyError, TypeError):
        if (manifest := json.loads(text))["hookprop_study"] == FORMAT:
            return [Path(name).name for name in manifest["files"]]
    raise HookpropError(
        f"{folder / STUDY} is not from a study of this version. Choose another folder."
    )


def _write_manifest(folder: Path, names: Sequence[str]) -> None:
    manifest = {"hookprop_study": FORMAT, "files": list(names)}
    files.write_bytes(folder / STUDY, json.dumps(manifest).encode())


class Store:
    """A study's folder, while `open_store` holds its lock."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._cells, self._lists = folder, folder / "cells", folder / "cell-inputs"
        self._inputs: Inputs = {}
        self._list: str | None = None  # The name of their file, once it is written.
        with files.writing(folder):
            self._cells.mkdir(exist_ok=True)
            self._lists.mkdir(exist_ok=True)

    def load(
        self, cells: Sequence[Cell], changed: Callable[[Inputs], Sequence[str]]
    ) -> Iterator[tuple[Cell, Arrays]]:
        """The cells that are stored whole, and none of whose inputs has `changed`."""

        @functools.cache
        def is_current(name: str) -> bool:
            return not changed(Inputs(files.read_json(self._lists / f"{name}.json")["inputs"]))

        for cell in cells:
            with contextlib.suppress(HookpropError, KeyError):
                arrays, facts = files.read_arrays(self._cells / f"{cell.key}.safetensors")
                if is_current(facts["inputs"]):
                    yield cell, {name: arrays[str(at)] for at, name in enumerate(facts["names"])}

    def paths_in(self, cells: Sequence[Cell]) -> list[str]:
        """Those that they may read. A setting such as "digits" may by chance name this folder."""
        own = {self.folder.absolute(), *self.folder.absolute().parents}
        paths = {path for cell in cells for path in cell.paths}
        return sorted(path for path in paths if Path(path).absolute() not in own)

    def note(self, inputs: Inputs) -> None:
        """The inputs of the cells to be saved next. What earlier ones read may still be in use."""
        earlier = {kind: self._inputs.get(kind, {}) for kind in (CONTENT, LISTING)}
        merged = {kind: earlier.get(kind, {}) | stamps for kind, stamps in inputs.items()}
        if merged != self._inputs:
            self._inputs, self._list = merged, None

    def save(self, cell: Cell, arrays: Arrays) -> None:
        if not self._list:
            self._list = fingerprint(json.dumps(self._inputs))
            files.write_json(self._lists / f"{self._list}.json", {"inputs": self._inputs})
        numbered = {str(index): array for index, array in enumerate(arrays.values())}
        facts = {"label": cell.label, "names": list(arrays), "inputs": self._list}
        files.write_arrays(self._cells / f"{cell.key}.safetensors", numbered, facts)

    @contextlib.contextmanager
    def publishing(self) -> Iterator[Path]:
        """A folder to write a report in, which then takes the last one's place."""
        with publishing(self.folder, _report_files(self.folder)) as draft:
            yield draft
            names = sorted(path.name for path in draft.iterdir())
        _write_manifest(self.folder, names)


@contextlib.contextmanager
def open_store(given: str | Path) -> Iterator[Store]:
    """Lock a new or empty folder, or one that a study made, and refuse any other."""
    folder = Path(given).expanduser()
    if (folder / STUDY).is_file():
        _report_files(folder)
    else:
        create_folder(folder, "study")
    with locked(folder):
        if not (folder / STUDY).is_file():
            check_folder(folder)  # Another process may have come and gone meanwhile.
            _write_manifest(folder, [])
        yield Store(folder)
