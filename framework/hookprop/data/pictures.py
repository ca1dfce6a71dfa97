"""Picture files as rows of grey pixels, the same for training and for predicting."""

import itertools
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from hookprop.arrays import Array
from hookprop.errors import HookpropError
from hookprop.paths import is_hidden, user_path

MOST_PICTURES = 200_000
# A photo in a format that Pillow lacks must stop the run, not vanish from its class.
SUFFIXES = {
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg", ".jxl", ".pbm",
    ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp",
}  # fmt: skip
FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_WHITE_IN_16_BITS = 65_535


def names_pictures(source: object) -> bool:
    """Whether it is the path of a folder or of a picture, and so of no table."""
    if not isinstance(source, str | os.PathLike):
        return False
    return user_path(source).is_dir() or Path(source).suffix.lower() in SUFFIXES


def find_pictures(path: str | os.PathLike[str]) -> list[Path]:
    """The one picture, or those at any depth in a folder, in the order of their names."""
    root = user_path(path)
    if not root.is_dir():
        return [root]
    found = sorted(itertools.islice(_walk(root), MOST_PICTURES + 1))
    if not found:
        raise HookpropError(f"{root} holds no pictures. Give a folder of PNG or JPEG files.")
    if len(found) > MOST_PICTURES:
        raise HookpropError(f"{root} holds over {MOST_PICTURES:,} images. Use fewer.")
    return found


def read_pictures(files: Iterable[Path], size: int) -> Array:
    """A row for each: upright, grey from 0 to 255, its central square at `size` pixels a side."""
    with ThreadPoolExecutor(4) as pool:  # Decoding photos frees the interpreter's lock.
        return np.array(list(pool.map(_pixels, files, itertools.repeat(size))))


def _walk(root: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise HookpropError(f"Cannot read {error.filename}: {error.strerror}.")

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


def _pixels(file: Path, size: int) -> Array:
    from PIL import Image, ImageOps, UnidentifiedImageError

    Image.init()
    formats = [name for name in FORMATS if name in Image.OPEN]
    try:
        # Given a path, Pillow maps a TIFF into memory, and scrambles one that lies on its side.
        with file.open("rb") as content, Image.open(content, formats=formats) as opened:
            opened.draft("L", (4 * size, 4 * size))  # A JPEG can be decoded at a small size.
            image = ImageOps.exif_transpose(opened)
        if image.mode.startswith(("I", "F")):
            levels = np.asarray(image, np.float32)
            if image.mode == "F" or levels.min() < 0 or levels.max() > _WHITE_IN_16_BITS:
                raise ValueError("its pixels have no known range")
            # Pillow would clip sixteen bits. Rounding would erase a camera's ten or twelve.
            grey = Image.fromarray(levels / (_WHITE_IN_16_BITS / 255))
        elif image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            grey = Image.alpha_composite(white, image.convert("RGBA")).convert("L")
        else:
            grey = image.convert("L")
        return np.asarray(ImageOps.fit(grey, (size, size)), np.float32).ravel().clip(0, 255)
    except FileNotFoundError:
        raise HookpropError(f"There is no picture {file}. Check the path.") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "its format is unknown" if isinstance(error, UnidentifiedImageError) else error
        raise HookpropError(
            f"Cannot read the image {file} ({cause}). Save it as PNG or JPEG, or remove it."
        ) from None
