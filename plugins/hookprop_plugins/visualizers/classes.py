"""Reading targets and outputs as classes, by the rules of a run's own accuracy."""

from __future__ import annotations

from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.visualizers.structure import biases_of

UNDECIDED = -1
PROBED_ROWS = 32


def by_answer(result: hookprop.Networks, rows: Any) -> Any:
    """Targets or outputs with one line for each answer: a row's, or each of its tokens'."""
    return rows.reshape(-1, result.shapes[-1][-1])


def classifies(result: hookprop.Result) -> bool:
    """Whether each answer is one class: one-hot targets, or one column of 0 and 1 or of ±1."""
    y = by_answer(result, result.data.y)
    is_one = y == 1
    if y.shape[-1] == 1:
        return bool((is_one | (y == 0)).all() or (is_one | (y == -1)).all())
    return bool((is_one | (y == 0)).all() and (is_one.sum(axis=-1) == 1).all())


def require_classes(result: hookprop.Result) -> None:
    """Shares count too, and so does one 0.9 among 0.1s. The largest target is the true class."""
    y = by_answer(result, result.data.y)
    are_shares = y.min() >= 0 and np.allclose(y.sum(axis=1), 1, atol=1e-3)
    is_high = y > y.min()
    has_one_high = (is_high.sum(axis=1) == 1).all() and (y[is_high] == y.max()).all()
    if not (classifies(result) or (y.shape[1] > 1 and (are_shares or has_one_high))):
        raise hookprop.HookpropError(
            "This figure is about classes, and the run's targets are not one class for each "
            "answer. The visualizer 'predictions' shows outputs against any targets."
        )


def class_count(result: hookprop.Result) -> int:
    return max(result.shapes[-1][-1], 2)


def true_classes(y: Any) -> Any:
    return y.argmax(axis=1) if y.shape[1] > 1 else (y[:, 0] > 0).astype(int)


def in_turns(labels: Any, most: int) -> Any:
    """Positions that take one row of each class, then a second of each, and so on."""
    order = np.argsort(labels, kind="stable")
    turn = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return order[np.argsort(turn, kind="stable")][:most]


def _gives_logits(result: hookprop.Result) -> bool:
    """Whether the run's accuracy takes a single output between 0 and 0.5 for a yes."""
    probe, x = result.copy(0), result.data.x.reshape(-1, result.sizes[0])[:PROBED_ROWS]
    weights, biases = probe.weights[-1], biases_of(probe, probe.weights[-1])
    if biases is not None:
        weights[...], biases[...], x = 0, 0.25, x[:1]
    else:  # The sum must come from the largest number that reaches the output layer.
        arriving = np.nan_to_num([x, *probe.signals(x)[1]][-2]).reshape(len(x), -1)
        row, unit = np.unravel_index(np.abs(arriving).argmax(), arriving.shape)
        weights[...], x = 0, x[row, None]
        weights[0, unit] = 0.25 / (arriving[row, unit] or 1)
    return bool(probe.predict(x).item() < 0.5 and probe.evaluate(x, [[1]]).get("accuracy") == 1)


def class_scores(result: hookprop.Result, outputs: Any) -> Any:
    """A column for each class. A single output is set against the threshold that it must reach."""
    if outputs.shape[1] > 1:
        return outputs
    threshold = 0 if result.data.y.min() < 0 or _gives_logits(result) else 0.5
    return np.column_stack([2 * threshold - outputs, outputs])


def chosen_classes(result: hookprop.Result, outputs: Any) -> Any:
    """Each row's answer. A tie between several outputs is UNDECIDED, and so is NaN."""
    scores = class_scores(result, outputs)
    is_best = scores == scores.max(axis=1, keepdims=True)
    if outputs.shape[1] == 1:
        is_best[:, 0] &= ~is_best[:, 1]  # Reaching the threshold exactly is enough.
    return np.where(is_best.sum(axis=1) == 1, is_best.argmax(axis=1), UNDECIDED)
