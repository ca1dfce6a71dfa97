"""What a loss needs of the outputs and the targets, found by trying it on a few numbers."""

import math
from typing import Literal

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.probing import acts_like, agree, call_or_nan, fitting_shape, note_row_shape
from hookprop.components.records import Activation, Loss

# A linear loss, such as -sum(targets * outputs), may mean probabilities or their logarithms.
Takes = Literal["numbers", "probabilities", "logits", "probabilities or their logarithms"]


def _reads_one_column(loss: Loss, shape: tuple[int, ...]) -> bool:
    """Whether it takes `outputs[:, 0]` and `targets[:, 0]`, and nothing else."""
    outputs, targets = np.resize([0.3, 0.6], shape), np.resize([0.7, 0.2], shape)
    found = call_or_nan(loss, outputs, targets)
    changed = call_or_nan(loss, outputs * [1, 0.5], targets * [1, 4])
    return bool(np.isfinite(found).all()) and agree(found, changed)


@attrs.frozen(eq=False)
class LossTraits:
    """Judged on one `row` of targets, of which the first is 1 and the others are 0.

    A loss that needs several rows gets several, each with its 1 in the next place.
    """

    loss: Loss
    row: Array
    takes: Takes = attrs.field()  # What the outputs must be.

    @classmethod
    def of(cls, loss: Loss, outputs: int) -> "LossTraits":
        note_row_shape(loss, (outputs,))
        *rows, width = fitting_shape(loss, max(outputs, 2))
        if width == 1 or (outputs == 1 and _reads_one_column(loss, (*rows, width))):
            return cls(loss, np.resize([1.0, 0.0], (max(rows[0], 2), *rows[1:], 1)))
        return cls(loss, np.resize(np.eye(math.prod(rows), width)[:width], (*rows, width)))

    def _at(self, outputs: Array | float, targets: Array | float) -> float:
        zeros = 0 * self.row
        found = call_or_nan(self.loss, outputs + zeros, targets + zeros)
        return float(found.mean()) if found.size else math.nan

    def _answering(self, right: float) -> float:
        """The loss if the output is `right` where the target is 1, and 1 - right elsewhere."""
        return self._at(np.where(self.row, right, 1 - right), self.row)

    @takes.default
    def _find_what_it_takes(self) -> Takes:
        if self.loss.from_logits:
            return "logits"
        unsure, close = self._answering(0.4), self._answering(0.9)
        gain = unsure - close
        if not 0 < gain < math.inf:
            return "numbers"
        # No probability is any of these.
        far_below, below, above, far, further = map(self._answering, (-3, -0.1, 3, 9, 17))
        is_undefined = np.isnan([far_below, below, above, far]).any()
        # A correlation or a margin levels off too, but without having become worse.
        is_clipped = far_below == below > unsure + 0.01 * gain and not self.is_distance
        if is_undefined or is_clipped or self.is_logarithmic:
            return "probabilities"
        has_no_floor = far - further > 0.01 * gain
        rewards_excess = has_no_floor or close - 0.01 * gain > above > far
        # A gamma regression does so too, but its output is the logarithm of the target.
        if not rewards_excess or self.is_least_at(math.log(3), target=3) or self.ranks_rows:
            return "numbers"
        if not has_no_floor:
            return "logits"
        is_linear = self.ignores_zeros and agree(far - further, 16 * gain)
        return "probabilities or their logarithms" if is_linear else "probabilities"

    @property
    def ranks_rows(self) -> bool:
        """Whether only the differences between rows count. For a softmax, those within one do."""
        rows = np.concatenate([self.row, self.row])
        by_row = np.arange(len(rows)).reshape(-1, *[1] * (rows.ndim - 1))
        plain, together, apart = (call_or_nan(self.loss, rows + n, rows) for n in (0, 1, by_row))
        return agree(plain, together) and not agree(plain, apart)

    @property
    def is_distance(self) -> bool:
        """Whether an output does best by equalling its target, be that negative or above 1."""
        return self.is_least_at(-3, target=-3) and self.is_least_at(3, target=3)

    @property
    def is_logarithmic(self) -> bool:
        """Whether it soars as the probability of the right answer nears 0."""
        gain = self._answering(0.4) - self._answering(0.9)
        return self._answering(1e-5) - self._answering(0.01) > gain > 0

    @property
    def applies(self) -> str:
        """For a loss on logits, the output activation that is part of it."""
        if self.loss.from_logits:
            return self.loss.from_logits
        ignores_shift = agree(self._at(self.row + 1, self.row), self._at(self.row, self.row))
        return "softmax" if ignores_shift else "sigmoid"

    def includes(self, output: Activation) -> bool:
        """Whether it takes logits, and applies this very activation to them."""
        if self.takes != "logits":
            return False
        return acts_like(output, self.loss.registry.find(Activation, self.applies))

    @property
    def ignores_zeros(self) -> bool:
        """Whether an output may be anything where its target is 0."""
        low, high = (np.where(self.row, 0.3, other) for other in (0.1, 0.6))
        return agree(self._at(low, self.row), self._at(high, self.row))

    @property
    def needs_signs(self) -> bool:
        """Whether it is for the targets -1 and 1, as a loss on `outputs * targets` is."""
        return self.ignores_zeros and self.divides_at_zero(other_class=-1) and not self.is_distance

    def divides_at_zero(self, other_class: float) -> bool:
        """Whether it treats a negative output for the other class as a positive one for 1."""
        right, wrong = self._at(0.3, 1), self._at(-0.3, 1)
        return right < wrong and agree(right, self._at(-0.3, other_class))

    @property
    def needs_positive_outputs(self) -> bool:
        return bool(np.isnan(self._at(-0.01, 1)) and np.isfinite(self._at(0.5, 1)))

    def is_least_at(self, output: float, target: float) -> bool:
        """Whether this output does better for the target than its half and its double do."""
        half, exact, double = (self._at(factor * output, target) for factor in (0.5, 1, 2))
        return half > exact + 1e-9 < double

    def _for_first_target(self, target: float) -> Array:
        """The loss of a poor and of a good first output, where the other targets are 0."""
        outputs = (np.where(self.row, first, 0.3) for first in (0.2, 0.7))
        return np.array([self._at(each, target * self.row) for each in outputs])

    @property
    def weighs_by_target(self) -> bool:
        """Whether it is proportional to the targets, as -sum(t * log(p)) is."""
        return agree(self._for_first_target(3), 3 * self._for_first_target(1))

    def masks_or_rounds(self, target: float) -> bool:
        """Whether it ignores a target below 0 or above 1, or reads it as the nearer class."""
        found, of_class = self._for_first_target(target), self._for_first_target(target > 1)
        return bool(np.isfinite(found).all()) and (agree(*found) or agree(found, of_class))
