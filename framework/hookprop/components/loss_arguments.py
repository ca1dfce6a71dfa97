"""What a loss's two arguments are: which is the targets, and whether those are class labels."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from hookprop.components.component import quietly

# How surely a word means the network's outputs (above 0) or the targets (below 0). The weak ones
# depend on their partner: y is the targets in (y, p) and the outputs in (y, t).
_WORDS = {
    3: "pred preds predict predicted prediction predictions ypred yhat yp hat est estimate "
    "estimates estimated forecast forecasts fitted guess recon reconstruction sim simulated",
    2: "output outputs out o logit logits prob probs proba probability probabilities score scores "
    "sums activation activations",
    1: "p f a z h al input inputs",
    -1: "y actual actuals real",
    -2: "label labels",
    -3: "true truth ytrue yt target targets targ tgt t desired expected observed obs gt gold ref "
    "reference correct",
}
_LEANINGS = {word: leaning for leaning, words in _WORDS.items() for word in words.split()}


def _leaning(name: str) -> int:
    """A name leans as its surest word does: `true_output` is a target, and `pred_label` is not."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    leanings = [0, *(_LEANINGS.get(word.lower(), 0) for word in words)]
    high, low = max(leanings), min(leanings)
    return 0 if high == -low else max(high, low, key=abs)


def targets_come_first(signature: inspect.Signature) -> bool | None:
    """None if the names do not settle it."""
    first, second, *_ = [*map(_leaning, signature.parameters), 0, 0]
    is_sure = max(abs(first), abs(second)) > 1 or first * second < 0
    return first < second if is_sure and first != second else None


def label_axes(loss: Callable[[Any, Any], Any]) -> int | None:
    """1 if `loss(outputs, targets)` takes labels as (rows,), 2 as (rows, 1), or else None."""

    def value(outputs: Any, targets: Any) -> float | None:
        try:
            with quietly():
                return float(np.mean(loss(outputs, targets)))
        except Exception:  # If it fails in every way, tracing it will tell why.
            return None

    for classes in (*range(2, 13), 100):  # It may hold a weight for each.
        flat = np.arange(13) % classes
        one_hot = np.eye(classes)[flat]
        outputs = (one_hot + 1) / (classes + 1)
        if value(outputs, 20 * one_hot) is not None:
            return None
        picks_outputs = value(np.tile(outputs, 11), np.tile(20 * one_hot, 11)) is not None
        if not picks_outputs and value(outputs, one_hot) is not None:
            return None
        for labels in flat, flat[:, None]:
            if value(outputs, labels) is not None:
                # No label beyond the classes is further off than another, as an amount would be.
                are_labels = value(outputs, labels + 100) == value(outputs, labels + 200)
                return labels.ndim if are_labels else None
    return None
