"""Integer class labels, and the weights of rows and classes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.runtime.memory import require_memory
from hookprop.errors import HookpropError
from hookprop.kernel.data import Data, kind_of_targets
from hookprop.kernel.views import read_only

MOST_CLASSES = 1_000_000


def are_labels(y: Array, may_have_tokens: bool) -> bool:
    """Whether targets for a loss on classes are labels, one for each row or for each token."""
    if y.shape[-1] > 1 and (not may_have_tokens or kind_of_targets(y) == "one-hot"):
        return False
    return bool((y == np.rint(y)).all())


def count_classes(*labels: Array) -> int:
    largest = max(float(each.max()) for each in labels)
    if largest >= MOST_CLASSES:
        raise HookpropError(
            f"y holds the label {largest:,.0f}, and labels count the classes from 0, up to "
            f"{MOST_CLASSES:,}. Number them anew, as np.unique(y, return_inverse=True) does."
        )
    return max(2, int(largest) + 1)


def one_hot(name: str, labels: Array, classes: int) -> Array:
    """The columns of each label's classes, side by side."""
    if (is_wrong := (labels < 0) | (labels >= classes) | (labels != np.rint(labels))).any():
        raise HookpropError(
            f"{name} holds {labels[is_wrong][0]:g}, but class labels are whole numbers from 0 to "
            f"{classes - 1:,} here. Number the classes from 0."
        )
    require_memory(labels.nbytes * classes, f"{name}, made one-hot,", "Use fewer rows or classes.")
    columns = np.zeros((*labels.shape, classes), labels.dtype)
    np.put_along_axis(columns, labels.astype(int)[..., None], 1, axis=-1)
    return read_only(columns.reshape(*labels.shape[:-1], -1))


def _as_weights(name: str, given: Any, *shapes: tuple[int, ...]) -> Array:
    try:
        weights = np.array(given, float)
    except (TypeError, ValueError):
        raise HookpropError(f"{name} must hold numbers, in the shape {shapes[0]}.") from None
    if weights.shape not in shapes:
        raise HookpropError(f"{name} must have the shape {shapes[0]}, not {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any(axis=-1).all():
        raise HookpropError(f"{name} must hold finite numbers from 0 up, and not only zeros.")
    return read_only(weights)


def read_row_weights(name: str, given: Any, rows: int, seeds: int) -> Array | None:
    return None if given is None else _as_weights(name, given, (rows,), (seeds, rows))


def _shares_of_classes(y: Array) -> Array:
    """A single column of targets tells two classes apart."""
    return y if y.shape[-1] > 1 else np.concatenate([y <= 0, y > 0], axis=-1)


def read_class_weights(given: Any, y: Array, output_shape: tuple[int, ...]) -> Array | None:
    """One weight for each class: a list, a mapping from some classes, or "balanced"."""
    if given is None:
        return None
    kind = kind_of_targets(y)
    if len(output_shape) > 1 or not (kind == "one-hot" or (kind != "numbers" and y.shape[-1] == 1)):
        raise HookpropError(
            "class_weight needs targets that give each row one class. For others, weight the rows "
            "with sample_weight, or put the weights into a loss of your own."
        )
    shares = _shares_of_classes(y)
    classes = shares.shape[-1]
    if isinstance(given, str) and given == "balanced":
        return read_only(1 / np.maximum(shares.sum(axis=-2, keepdims=True, dtype=float), 1))
    if isinstance(given, Mapping):
        for unknown in given.keys() - set(range(classes)):
            raise HookpropError(
                f"class_weight names the class {unknown!r}, but they are 0 to {classes - 1} here."
            )
        given = [given.get(label, 1) for label in range(classes)]
    return _as_weights('class_weight (or "balanced")', given, (classes,))


def weights_of_rows(data: Data, class_weights: Array | None) -> Array:
    """A column with a mean of 1, so that the mean of the weighted losses is their weighted mean."""
    weights = np.ones(data.rows) if data.weights is None else data.weights
    if class_weights is not None:
        weights = weights * (_shares_of_classes(data.y) * class_weights).sum(axis=-1)
    means = np.array([math.fsum(row) / data.rows for row in weights.reshape(-1, data.rows)])
    if not means.all():
        raise HookpropError("Every row has a weight of 0. Give weight to a class that occurs.")
    column: Array = (weights / means.reshape(*weights.shape[:-1], 1))[..., None]
    return column.astype(data.x.dtype)
