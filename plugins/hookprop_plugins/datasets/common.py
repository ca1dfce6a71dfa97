"""What the data sets share: one-hot classes, checks on parameters, and other packages' files."""

from __future__ import annotations

import importlib.util
import math
import numbers
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import hookprop

MOST_PIXELS = 250_000_000  # In a whole set of images. MNIST has 55 million.
MOST_CLASSES = 1000


def labelled(x: Any, labels: Any, classes: Sequence[Any], **fields: Any) -> hookprop.Data:
    """`labels` are positions in `classes`."""
    y = np.eye(len(classes), dtype=x.dtype)[np.asarray(labels, int)]
    return hookprop.Data(x, y, classes=tuple(map(str, classes)), **fields)


def pictures(x: Any, labels: Any, classes: Sequence[Any], **fields: Any) -> hookprop.Data:
    """Each row of `x` holds the pixels of a greyscale square."""
    side = math.isqrt(x.shape[1])
    return labelled(x, labels, classes, input_shape=(side, side, 1), **fields)


def check(name: str, value: Any, least: float, most: float, *, whole: bool = False) -> None:
    kind = numbers.Integral if whole else numbers.Real
    if isinstance(value, bool) or not isinstance(value, kind) or not least <= float(value) <= most:
        raise hookprop.HookpropError(
            f"{name} must be a {'whole ' * whole}number from {least:,} to {most:,}, not {value!r}."
        )


def generator(seed: int) -> np.random.Generator:
    check("seed", seed, 0, 2**32 - 1, whole=True)
    return np.random.default_rng(seed)


def check_pixels(count: int, source: Any) -> None:
    if count > MOST_PIXELS:
        raise hookprop.HookpropError(
            f"{source} holds {count:,} values, and the limit is {MOST_PIXELS:,}. "
            "Use fewer or smaller images."
        )


def package_folder(module: str, distribution: str, dataset: str) -> Path:
    """Where a package is installed, found without the second that importing it can take."""
    spec = importlib.util.find_spec(module)
    if spec is None or spec.origin is None:
        raise hookprop.HookpropError(
            f"The data set {dataset} needs the package {distribution}. "
            f"Install it with: python -m pip install {distribution}"
        )
    return Path(spec.origin).parent
