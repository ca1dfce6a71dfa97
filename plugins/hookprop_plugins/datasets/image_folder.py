"""A user's own images, sorted into a folder for each class."""

from __future__ import annotations

import logging
from collections import Counter
from pathlib import Path
from typing import Any

import hookprop
from hookprop_plugins.datasets.common import MOST_CLASSES, check, check_pixels, pictures

FEW_IMAGES = 5  # A test on a fifth of the images may have none of a class with fewer.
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
    found = [file.relative_to(root) for file in hookprop.data.find_pictures(root)]
    check_pixels(len(found) * size**2, f"At size {size}, {root}")
    training, test = _sorted_out(root, found)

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
    counts = Counter(training.values())
    if not test and (rare := [repr(name) for name in classes if counts[name] < FEW_IMAGES]):
        logging.getLogger("hookprop").warning(
            "There are under %d images of %s, so the score may leave that out. Add more.",
            *(FEW_IMAGES, hookprop.data.listed(rare)),
        )

    def load(files: dict[Path, str], **fields: Any) -> hookprop.Data:
        x = hookprop.data.read_pictures([root / file for file in files], size)
        return pictures(x, [positions[c.casefold()] for c in files.values()], classes, **fields)

    return load(training, test=load(test) if test else None)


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
