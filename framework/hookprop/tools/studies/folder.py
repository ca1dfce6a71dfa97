"""A study's folder: its finished cells, and the files of its report. Nothing in it is lost."""

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import hookprop
from hookprop import HookpropError
from hookprop.tools.studies.cells import Arrays, Cell

MANIFEST, FORMAT = "study.json", 1
files = hookprop.files


def slug(text: str) -> str:
    """A short name for a file or folder."""
    return re.sub(r"[^\w]+", "-", text).strip("-")[:40] or "unnamed"


def _report_files(folder: Path) -> list[str]:
    """The files of the last report. A study of 0.1.0 that was killed may have an empty manifest."""
    with files.reading(folder / MANIFEST):
        text = (folder / MANIFEST).read_bytes()
    if not text:
        return []
    with contextlib.suppress(ValueError, KeyError, TypeError):
        if (manifest := json.loads(text))["hookprop_study"] == FORMAT:
            return [Path(name).name for name in manifest["files"]]
    raise HookpropError(
        f"{folder / MANIFEST} is not from a study of this version. Choose another folder."
    )


def _write_manifest(folder: Path, names: Sequence[str]) -> None:
    manifest = {"hookprop_study": FORMAT, "files": list(names)}
    files.write_bytes(folder / MANIFEST, json.dumps(manifest).encode())


class StudyFolder:
    """A study's folder, while `open_study` holds its lock."""

    def __init__(self, folder: Path) -> None:
        self.path, self._cells, self._lists = folder, folder / "cells", folder / "cell-inputs"
        self._inputs, self._list_name = files.Inputs(), ""
        with files.writing(folder):
            self._cells.mkdir(exist_ok=True)
            self._lists.mkdir(exist_ok=True)

    def load(self, cells: Sequence[Cell], cluster: Any = None) -> Iterator[tuple[Cell, Arrays]]:
        """The cells that are stored whole, and whose inputs are unchanged here or on `cluster`."""

        @functools.cache
        def is_current(name: str) -> bool:
            changed = files.Inputs(files.read_json(self._lists / f"{name}.json")["inputs"]).changed
            return not (cluster.submit(changed, pure=False).result() if cluster else changed())

        for cell in cells:
            with contextlib.suppress(HookpropError, KeyError):
                arrays, facts = files.read_arrays(self._cells / f"{cell.key}.safetensors")
                if is_current(facts["inputs"]):
                    yield cell, {name: arrays[str(at)] for at, name in enumerate(facts["names"])}

    def paths_in(self, cells: Sequence[Cell]) -> list[str]:
        """The cells' paths, less this folder, which a setting such as "digits" may name."""
        own = {self.path.absolute(), *self.path.absolute().parents}
        paths = {path for cell in cells for path in cell.paths}
        return sorted(path for path in paths if Path(path).absolute() not in own)

    def note(self, inputs: hookprop.files.Inputs) -> None:
        """The inputs of the cells to be saved next. Many cells share one list of them."""
        inputs = inputs.following(self._inputs)
        if inputs != self._inputs:
            self._inputs, self._list_name = inputs, files.fingerprint(json.dumps(inputs))
            files.write_json(self._lists / f"{self._list_name}.json", {"inputs": inputs})

    def save(self, cell: Cell, arrays: Arrays) -> None:
        numbered = {str(index): array for index, array in enumerate(arrays.values())}
        facts = {"label": cell.label, "names": list(arrays), "inputs": self._list_name}
        files.write_arrays(self._cells / f"{cell.key}.safetensors", numbered, facts)

    @contextlib.contextmanager
    def publishing(self) -> Iterator[Path]:
        """A folder to write a report in, which then takes the last one's place."""
        with files.publishing(self.path, _report_files(self.path)) as draft:
            yield draft
            names = sorted(path.name for path in draft.iterdir())
        _write_manifest(self.path, names)


@contextlib.contextmanager
def open_study(given: str | Path) -> Iterator[StudyFolder]:
    """Lock a new or empty folder, or one that a study made, and refuse any other."""
    folder = hookprop.files.user_path(given)
    if (folder / MANIFEST).is_file():
        _report_files(folder)  # Refuses another program's study.json.
        with files.locked(folder):
            yield StudyFolder(folder)
    else:
        with files.new_folder(folder, "study"):
            _write_manifest(folder, [])
            yield StudyFolder(folder)
