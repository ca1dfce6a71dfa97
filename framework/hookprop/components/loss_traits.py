"""What a loss needs of the outputs and the targets, found by trying it on a few numbers."""

from typing import Literal

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.probing import agree, call
from hookprop.components.records import Loss

Takes = Literal["numbers", "probabilities", "logits", "probabilities or their logarithms"]


@attrs.frozen(eq=False)
class LossTraits:
    """Judged on one row, whose first target is 1 and whose others are 0."""

    loss: Loss
    _row: Array
    takes: Takes = attrs.field(init=False)

    @classmethod
    def of(cls, loss: Loss, outputs: int) -> "LossTraits":
        return cls(loss, np.eye(1, max(outputs, 2)))

    def _at(self, outputs: Array | float, targets: Array | float) -> float:
        zeros = 0 * self._row
        return float(call(self.loss, outputs + zeros, targets + zeros).mean())

    def _beyond(self, distance: float) -> float:
        """The loss of outputs that overshoot their targets. At -1 they are the opposite answer."""
        return self._at(self._row + distance * (2 * self._row - 1), self._row)

    @property
    def is_logarithmic(self) -> bool:
        """Whether it soars as the probability of the right answer nears 0."""
        gain = self._beyond(-0.6) - self._beyond(-0.1)
        return self._beyond(-0.99999) - self._beyond(-0.99) > gain > 0

    @takes.default
    def _find_what_it_takes(self) -> Takes:
        if self.loss.from_logits:
            return "logits"
        very_wrong, wrong, unsure, close = map(self._beyond, (-4, -2, -0.6, -0.1))
        over, far, further = map(self._beyond, (2, 8, 16))
        if not np.isfinite([unsure, close]).all() or unsure <= close:
            return "numbers"
        is_undefined = np.isnan([very_wrong, wrong, over, far]).any()
        if is_undefined or very_wrong == wrong or self.is_logarithmic:
            return "probabilities"
        if far - further > 0.01 * (unsure - close):  # It has no floor.
            is_linear = self.ignores_zeros and agree(far - further, 16 * (unsure - close))
            return "probabilities or their logarithms" if is_linear else "probabilities"
        return "logits" if close > over > far else "numbers"

    @property
    def applies(self) -> str:
        """For a loss on logits, the output activation that is part of it."""
        if self.loss.from_logits:
            return self.loss.from_logits
        ignores_shift = agree(self._at(self._row + 1, self._row), self._at(self._row, self._row))
        return "softmax" if ignores_shift else "sigmoid"

    @property
    def ignores_zeros(self) -> bool:
        """Whether an output may be anything where its target is 0."""
        low, high = (np.where(self._row, 0.3, other) for other in (0.1, 0.6))
        return agree(self._at(low, self._row), self._at(high, self._row))

    @property
    def needs_signs(self) -> bool:
        """Whether it is for the targets -1 and 1, as a loss on `outputs * targets` is."""
        if not self.ignores_zeros:
            return False
        right, mirrored, wrong = self._at(0.3, 1), self._at(-0.3, -1), self._at(0.3, -1)
        return agree(right, mirrored) and right < wrong

    @property
    def divides_at_zero(self) -> bool:
        """Whether an output of 0 is as far from the target 1 as from the target 0."""
        return self._at(0, 1) > 0 and agree(self._at(0, 1), self._at(0, 0))

    @property
    def needs_positive_outputs(self) -> bool:
        return bool(np.isnan(self._at(-0.01, 1)) and np.isfinite(self._at(0.5, 1)))

    def is_least_at(self, target: float) -> bool:
        """Whether an output does best by equalling this target."""
        below, exact, above = (self._at(share * target, target) for share in (0.5, 1, 2))
        return below > exact < above
