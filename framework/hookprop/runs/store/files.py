"""Files that are whole or absent, and that say which format they have."""

import json
import os
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors.numpy

from hookprop.arrays import Array
from hookprop.errors import HookpropError

FORMAT = 2
UNFINISHED = ".*.partial"
PAUSES = (0.01, 0.02, 0.05, *[0.1] * 20)  # Seconds between tries to move a file that is in use.
_KEY, _CHECKSUM = "hookprop", "hookprop/checksum"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an `OSError` inside the block into a `HookpropError` that names the path."""
    try:
        yield
    except OSError as error:
        known_as = Path(*(part for part in Path(path).parts if not fnmatch(part, UNFINISHED)))
        raise HookpropError(f"Cannot write {known_as}: {error.strerror or error}.") from error


def is_failed_write(error: Exception) -> bool:
    """Whether the system refused, as with a full disk. Other files would then fail too."""
    return isinstance(error.__cause__, OSError)


def move(source: Path, target: Path) -> None:
    """Rename, trying for a while: Windows refuses as long as a program has either file open."""
    for pause in PAUSES:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            refusal = error
            time.sleep(pause)
    raise HookpropError(
        f"Cannot write {target}: {refusal.strerror}. If a program has {target.name} open, close it "
        "and try again."
    ) from refusal


def discard(path: Path) -> None:
    """Remove an unfinished file or folder. One that is in use is left for the next time."""
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


@contextmanager
def unfinished(folder: Path) -> Iterator[Path]:
    """A name for work in progress. Whatever still has it at the end is removed."""
    path = folder / UNFINISHED.replace("*", uuid.uuid4().hex)
    try:
        yield path
    finally:
        discard(path)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once all of it is on the disk."""
    with writing(path), unfinished(path.parent) as partial:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(partial, path)


def write_bytes(path: Path, content: bytes) -> None:
    """Write atomically: a reader, even after a crash, finds the old file or the new one."""
    with replacing(path) as file:
        file.write(content)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the errors that a missing or damaged file causes into one `HookpropError`."""
    try:
        yield
    except HookpropError:
        raise
    except OSError as error:
        cause = error.strerror if path.exists() else "there is no such file"
        raise HookpropError(f"Cannot read {path}: {cause or error}.") from None
    except (
        safetensors.SafetensorError, ValueError, LookupError, TypeError, AttributeError,
        RecursionError, OverflowError,
    ) as error:  # fmt: skip
        raise HookpropError(
            f"{path} is cut short, damaged or not Hookprop's ({error}). Copy it again from where "
            "it was made, or train again."
        ) from None


def _of_known_format(path: Path, text: str | bytes) -> dict[str, Any]:
    facts: dict[str, Any] = json.loads(text)
    if facts["format"] > FORMAT:
        raise HookpropError(
            f"{path} has format {facts['format']}, which is newer than the format {FORMAT} that "
            "this version reads. Upgrade Hookprop."
        )
    return facts


def write_json(path: Path, facts: Mapping[str, Any]) -> None:
    """Write atomically, with the number of the format, which `read_json` checks."""
    if facts.get("format", FORMAT) not in range(1, FORMAT + 1):
        raise HookpropError(f"In {path}, 'format' is the file's own number. Use another key.")
    text = json.dumps({"format": FORMAT, **facts}, indent=1, default=lambda array: array.tolist())
    write_bytes(path, text.encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        return _of_known_format(path, path.read_bytes())


def _as_stored(array: Array) -> Array:
    """Safetensors would take a view's memory as it lies, whatever its strides."""
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")


def _checksum(text: str, arrays: Mapping[str, Array]) -> int:
    """Safetensors has none, and would take a damaged number for a sound one."""
    total = zlib.crc32(text.encode())
    for name, array in sorted(arrays.items()):
        heading = " ".join([name, array.dtype.name, *map(str, array.shape)])
        total = zlib.crc32(array.data, zlib.crc32(heading.encode(), total))
    return total


def write_arrays(path: Path, arrays: Mapping[str, Array], facts: Mapping[str, Any]) -> None:
    """A safetensors file, with `facts` as JSON in its metadata."""
    packed = {name: _as_stored(np.asarray(array)) for name, array in arrays.items()}
    text = json.dumps({"format": FORMAT, **facts})
    packed[_CHECKSUM] = np.array([_checksum(text, packed)], np.int64)
    write_bytes(path, safetensors.numpy.save(packed, {_KEY: text}))


def read_arrays(path: Path) -> tuple[dict[str, Array], dict[str, Any]]:
    with reading(path), safetensors.safe_open(path, "numpy") as file:
        facts = _of_known_format(path, text := (file.metadata() or {})[_KEY])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _CHECKSUM in arrays and arrays.pop(_CHECKSUM).item() != _checksum(text, arrays):
            raise ValueError(f"its content does not match its array {_CHECKSUM}")
        return arrays, facts
