"""Labelled images in the formats in which MNIST is handed round: IDX and Keras's NPZ."""

from __future__ import annotations

import gzip
import itertools
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.datasets.common import (
    MOST_CLASSES,
    MOST_PIXELS,
    check_pixels,
    pictures,
)

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
MOST_ENTRIES = 10_000  # Of a folder, to look through.
PARTS = {"train": {"train", "training"}, "test": {"test", "testing", "t10k"}}
ROLES = {
    "images": {"x", "images", "image", "imgs", "data"},
    "labels": {"y", "labels", "label", "target", "targets"},
}
MOST_RANGE_RATIO = 10  # Of the training and test pixels. Bytes and fractions differ by 255.
DAMAGE = OSError, EOFError, ValueError, MemoryError, struct.error, zipfile.BadZipFile, zlib.error
Role = tuple[str, str]  # Such as ("train", "images").


def read_mnist(path: Path) -> hookprop.Data:
    """From an NPZ file, one of a set of IDX files, or a folder that holds either."""
    if not path.exists():
        raise hookprop.HookpropError(f"There is no file or folder {path}. Check the path.")
    try:
        arrays = _read_arrays(path)
    except hookprop.HookpropError:
        raise
    except DAMAGE as error:
        raise hookprop.HookpropError(
            f"Cannot read {path} ({error}). Copy or save it again, as plain arrays of numbers."
        ) from None
    parts = [_pair(arrays, part, path) for part in PARTS if any(p == part for p, _ in arrays)]
    if not parts:
        raise hookprop.HookpropError(
            f"{path} holds no images with labels. Give IDX files with names such as "
            "train-images-idx3-ubyte and train-labels-idx1-ubyte, or an NPZ file with the arrays "
            "x_train and y_train."
        )
    classes = np.unique(np.concatenate([labels for _, labels in parts])).tolist()
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise hookprop.HookpropError(
            f"The labels in {path} must name 2 to {MOST_CLASSES:,} classes, not {len(classes):,}."
        )
    if len(parts) > 1:
        _require_alike(parts[0][0], parts[1][0], path)
    (x, labels), *others = [(x, np.searchsorted(classes, labels)) for x, labels in parts]
    return pictures(x, labels, classes, test=pictures(*others[0], classes) if others else None)


def _require_alike(training: Any, test: Any, path: Path) -> None:
    if training.shape[1] != test.shape[1]:
        raise hookprop.HookpropError(f"The training and test images in {path} need one size.")
    least, most = sorted([np.ptp(training), np.ptp(test)])
    if 0 < MOST_RANGE_RATIO * least < most:
        raise hookprop.HookpropError(
            f"The training pixels in {path} go up to {training.max():.3g}, and the test pixels up "
            f"to {test.max():.3g}. Scale both alike, or neither."
        )


def _role(name: str) -> Role | None:
    parted = re.sub("(training|testing|train|test)", r" \1 ", name.lower())  # As in "xtest".
    words = set(re.findall("t10k|[a-z]+", parted))
    roles = [role for role in ("labels", "images") if words & ROLES[role]]
    if not roles or words & {"val", "valid", "validation"}:
        return None
    return "test" if words & PARTS["test"] else "train", roles[0]


def _read_arrays(path: Path) -> dict[Role, Any]:
    if path.is_file() and not _is_idx(path):
        if path.suffix.lower() != ".npz":
            raise hookprop.HookpropError(
                f"{path} is not named as an IDX or NPZ file is, such as train-images-idx3-ubyte "
                "or mnist.npz. Unpack an archive first. For a table, use `hookprop train`."
            )
        return _read_npz(path)
    root = path if path.is_dir() else _home(path)
    found = root.rglob("*") if path.is_dir() or root != path.parent else root.iterdir()
    entries = list(itertools.islice(found, MOST_ENTRIES + 1))
    if len(entries) > MOST_ENTRIES:
        raise hookprop.HookpropError(
            f"There are over {MOST_ENTRIES:,} files at {path}. Move the images to a new folder."
        )
    shown = (f for f in entries if not hookprop.files.is_hidden(f.relative_to(root)))
    files = sorted(filter(Path.is_file, shown))
    if idx := [f for f in files if _is_idx(f) and (path.is_dir() or _set_of(f) == _set_of(path))]:
        return {role: _read_idx(file) for role, file in _one_of_each(idx).items()}
    archives = [file for file in files if file.suffix.lower() == ".npz"]
    if len(archives) > 1:
        raise hookprop.HookpropError(f"{path} holds several NPZ files. Give the path of one.")
    return _read_npz(archives[0]) if archives else {}


def _is_idx(file: Path) -> bool:
    return bool(re.search(r"(idx\d?|ubyte)( ?\(\d+\))?(\.gz)?$", file.name.lower()))


def _home(file: Path) -> Path:
    """Its folder. Some archivers unpack each file into a further one of the same name."""
    return file.parent.parent if _is_idx(file.parent) else file.parent


def _set_of(file: Path) -> tuple[Path, list[str]]:
    """What the files of one set share: a folder, and any words such as "emnist digits"."""
    usual = {"idx", "ubyte", "gz"}.union(*PARTS.values(), *ROLES.values())
    return _home(file), [w for w in re.findall("t10k|[a-z]+", file.name.lower()) if w not in usual]


def _one_of_each(files: Iterable[Path]) -> dict[Role, Path]:
    """A file often lies beside its own gzipped or unpacked copy, and then either will do."""
    chosen: dict[Role, Path] = {}
    for file in files:
        if (role := _role(file.name)) and _set_of(chosen.setdefault(role, file)) != _set_of(file):
            raise hookprop.HookpropError(
                f"Both {chosen[role]} and {file} could be the {' '.join(role)}. "
                "Give the path of the one to use."
            )
    return chosen


def _read_idx(file: Path) -> Any:
    with file.open("rb") as raw:
        # Browsers unpack a download and leave .gz in its name, so the content decides.
        stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        magic = stream.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in IDX_TYPES:
            raise hookprop.HookpropError(f"{file} is not an IDX file. Download it again.")
        dtype = np.dtype(IDX_TYPES[magic[2]])
        shape = struct.unpack(f">{magic[3]}I", stream.read(4 * magic[3]))
        check_pixels(math.prod(shape), file)
        size = math.prod(shape) * dtype.itemsize
        if len(content := stream.read(size + 1)) != size:
            raise hookprop.HookpropError(
                f"{file} does not hold the {size:,} bytes that it announces. Download it again."
            )
    return np.frombuffer(content, dtype).reshape(shape)


def _read_npz(file: Path) -> dict[Role, Any]:
    with zipfile.ZipFile(file) as archive:
        if (size := sum(member.file_size for member in archive.infolist())) > 4 * MOST_PIXELS:
            raise hookprop.HookpropError(
                f"{file} unpacks to {size:,} bytes, and the limit is {4 * MOST_PIXELS:,}. "
                "Use fewer images, or save them as uint8."
            )
    with np.load(file, allow_pickle=False) as arrays:
        names: dict[Role, str] = {}
        for name in arrays.files:
            if (role := _role(name)) and names.setdefault(role, name) != name:
                raise hookprop.HookpropError(
                    f"In {file}, both {names[role]} and {name} could be the {' '.join(role)}. "
                    "Save only one of them."
                )
        return {role: np.asarray(arrays[name]) for role, name in names.items()}


def _pair(arrays: dict[Role, Any], part: str, path: Path) -> tuple[Any, Any]:
    """One part's images as rows, and its labels."""
    for role in ROLES:
        if (part, role) not in arrays:
            raise hookprop.HookpropError(f"The {part} {role} are missing at {path}. Add them.")
    images, labels = arrays[part, "images"], arrays[part, "labels"]
    check_pixels(images.size, path)
    sides = [side for side in images.shape[1:] if side != 1]
    is_square = len(set(sides)) == 1 and math.isqrt(math.prod(sides)) ** 2 == math.prod(sides)
    if not (images.size and is_square and len(sides) <= 2 and images.dtype.kind in "biuf"):
        raise hookprop.HookpropError(
            f"The {part} images at {path} are {images.dtype} of shape {images.shape}. "
            "They must be square and greyscale, as in the shape (images, 28, 28)."
        )
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.shape != images.shape[:1]:
        raise hookprop.HookpropError(
            f"There are {len(images):,} {part} images at {path}, but labels of shape "
            f"{labels.shape}. Give one label for each image."
        )
    if labels.dtype.kind == "S":
        labels = np.strings.decode(labels, errors="replace")
    elif labels.dtype.kind == "f":
        if not (np.isfinite(labels) & (labels == labels.round())).all():
            raise hookprop.HookpropError(f"The {part} labels at {path} must be whole numbers.")
        labels = labels.astype(int)
    if not np.isfinite([images.min(), images.max()]).all():
        raise hookprop.HookpropError(f"Some {part} pixels at {path} are not finite. Fill them in.")
    return images.reshape(len(images), -1).astype(np.float32), labels
