"""Limits on the gradient, applied before the optimizer sees it."""

from __future__ import annotations

import attrs
import numpy as np

import hookprop
from hookprop_plugins.checks import require_number
from hookprop_plugins.sums import along_seeds, scaled_length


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
        arrays = gradients.arrays.values()
        scale, length = scaled_length(arrays, run.dtype)
        is_long = length > self.limit * scale
        # Two factors, since their product may be too small for a float.
        first, second = np.where(is_long, scale, 1), np.where(is_long, self.limit / length, 1)
        for array in arrays:
            array *= along_seeds(first, array)
            array *= along_seeds(second, array)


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
