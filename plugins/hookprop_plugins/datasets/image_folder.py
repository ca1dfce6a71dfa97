"""A user's own images, sorted into a folder for each class."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.datasets.common import MOST_CLASSES, check, check_pixels, is_hidden, pictures

MOST_IMAGES = 200_000
# A photo in a format that Pillow lacks must stop the run, not vanish from its class.
SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".jxl", ".pbm",
    ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
PARTS = {
    "train": "train", "training": "train", "val": "validation", "valid": "validation",
    "validation": "validation", "test": "test", "testing": "test",
}  # fmt: skip


def image_folder(path: str | None = None, size: int = 24) -> hookprop.Data:
    """Your own images, a subfolder for each class, as greyscale squares from 0 to 255.

    The class folders may lie within folders named train and test. Each image is turned upright,
    cropped to its central square and scaled to `size` pixels a side.
    """
    check("size", size, 4, 128, whole=True)
    if path is None:
        raise hookprop.HookpropError("Name the folder, as in image_folder(path='photos').")
    root = hookprop.files.user_path(str(path))
    if not root.is_dir():
        raise hookprop.HookpropError(
            f"There is no folder {root}. Give one with a subfolder of images for each class."
        )
    found = [file.relative_to(root) for file in itertools.islice(_images(root), MOST_IMAGES + 1)]
    if len(found) > MOST_IMAGES:
        raise hookprop.HookpropError(f"{root} holds over {MOST_IMAGES:,} images. Use fewer.")
    check_pixels(len(found) * size**2, f"At size {size}, {root}")
    training, test = _sorted_out(root, sorted(found))

    classes = sorted(set(training.values()))
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise hookprop.HookpropError(
            f"{root} must have 2 to {MOST_CLASSES:,} subfolders of images, one for each class, "
            f"such as happy and sad. It has {len(classes):,}."
        )
    positions = {name.casefold(): position for position, name in enumerate(classes)}
    if len(positions) < len(classes):
        raise hookprop.HookpropError(
            f"Some class folders in {root} differ only in letter case. Merge or rename them."
        )
    if unknown := {name for name in test.values() if name.casefold() not in positions}:
        raise hookprop.HookpropError(
            f"The class {min(unknown)!r} in {root} has test images but none to train on. Add some."
        )

    def load(files: dict[Path, str], **fields: Any) -> hookprop.Data:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(4) as pool:  # Decoding photos frees the interpreter's lock.
            x = np.array(list(pool.map(lambda file: _pixels(root / file, size), files)))
        return pictures(x, [positions[c.casefold()] for c in files.values()], classes, **fields)

    return load(training, test=load(test) if test else None)


def _images(root: Path) -> Iterator[Path]:
    import os

    def refuse(error: OSError) -> None:
        raise hookprop.HookpropError(f"Cannot read {error.filename}: {error.strerror}.")

    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        seen.add(Path(folder).resolve())  # A link may lead back up.
        subfolders[:] = [
            name
            for name in subfolders
            if not is_hidden(Path(name)) and Path(folder, name).resolve() not in seen
        ]
        for name in map(Path, names):
            if name.suffix.lower() in SUFFIXES and not is_hidden(name):
                yield Path(folder, name)


def _sorted_out(root: Path, files: list[Path]) -> tuple[dict[Path, str], dict[Path, str]]:
    """The class of each training image, and of each test image."""
    # Unpacking an archive often leaves the classes inside one more folder.
    depth = 0
    while files and all(
        len(f.parts) > depth + 2 and f.parts[depth] == files[0].parts[depth] for f in files
    ):
        depth += 1
    paths = {file: file.parts[depth:] for file in files}
    has_parts = any(PARTS.get(p[0].lower()) == "train" and len(p) > 2 for p in paths.values())
    parts: dict[str, dict[Path, str]] = {"train": {}, "validation": {}, "test": {}}
    for file, names in paths.items():
        part = PARTS.get(names[0].lower()) if has_parts else "train"
        if part is None or len(names) < 2 + has_parts:
            raise hookprop.HookpropError(
                f"{root / file} is in no class's subfolder. Move it into one, or out of {root}."
            )
        parts[part][file] = names[has_parts]
    if not parts["test"]:
        return parts["train"], parts["validation"]
    spelling = {name.casefold(): name for name in parts["train"].values()}
    more = {file: spelling.get(name.casefold(), name) for file, name in parts["validation"].items()}
    return parts["train"] | more, parts["test"]


def _pixels(file: Path, size: int) -> Any:
    from PIL import Image, ImageOps

    Image.init()
    try:
        with Image.open(file, formats=[name for name in FORMATS if name in Image.OPEN]) as opened:
            opened.draft("L", (4 * size, 4 * size))  # A JPEG can be decoded at a small size.
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I"):  # Sixteen bits, which Pillow would clip and not scale.
            image = Image.fromarray((np.asarray(image) / 257).round().astype(np.uint8))
        elif image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        elif image.mode == "F":
            raise ValueError("its pixels are floats, with no known range")
        return np.asarray(ImageOps.fit(image.convert("L"), (size, size)), np.float32).ravel()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise hookprop.HookpropError(
            f"Cannot read the image {file} ({error}). Save it as PNG or JPEG, or remove it."
        ) from None
