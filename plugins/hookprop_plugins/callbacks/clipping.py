"""Limits on the gradient, applied before the optimizer sees it."""

from __future__ import annotations

import math

import attrs
import numpy as np

import hookprop
from hookprop_plugins.checks import require_number
from hookprop_plugins.sums import along_seeds, sum_by_seed


@attrs.define(eq=False)
class ClipNorm:
    """Scales each seed's whole gradient down to a length of at most `limit`.

    Pascanu, Mikolov and Bengio, 2013.
    """

    limit: float = 1.0

    def __attrs_post_init__(self) -> None:
        require_number("clip_norm's limit", self.limit, above=0)

    @hookprop.hookimpl(compiled=True)
    def post_backprop(self, run: hookprop.Run, gradients: hookprop.Gradients) -> None:
        # In these units the limit is tiny, so the squares of a huge gradient do not overflow.
        limit = math.sqrt(np.finfo(run.dtype).smallest_normal) / float(np.finfo(run.dtype).eps)
        arrays = gradients.arrays.values()
        squares = sum(sum_by_seed((array * (limit / self.limit)) ** 2) for array in arrays)
        factor = np.fmin(limit / np.sqrt(squares), 1)
        for array in arrays:
            array *= along_seeds(factor, array)


@attrs.define(eq=False)
class ClipValue:
    """Holds each number of the gradient between -limit and limit."""

    limit: float = 1.0

    def __attrs_post_init__(self) -> None:
        require_number("clip_value's limit", self.limit, above=0)

    @hookprop.hookimpl(compiled=True)
    def post_backprop(self, gradients: hookprop.Gradients) -> None:
        for array in gradients.arrays.values():
            array.clip(-self.limit, self.limit, out=array)
