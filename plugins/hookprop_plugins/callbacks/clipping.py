"""Limits on the gradient, applied before the optimizer sees it."""

from __future__ import annotations

import attrs
import numpy as np

import hookprop
from hookprop_plugins.checks import require_number
from hookprop_plugins.sums import by_seed, lengths


@attrs.define(eq=False)
class ClipNorm:
    """Scales each seed's whole gradient down to a length of at most `limit`.

    Pascanu, Mikolov and Bengio, 2013.
    """

    limit: float = 1.0

    def __attrs_post_init__(self) -> None:
        require_number("clip_norm's limit", self.limit, above=0)

    @hookprop.hookimpl
    def post_backprop(self, gradients: hookprop.Gradients) -> None:
        arrays = gradients.arrays.values()
        # NumPy is much quicker on these long rows than on the engine's short, padded ones.
        copies = [by_seed(array, array.dtype) for array in arrays]
        length = lengths(np.concatenate(copies, axis=1))
        if (length > self.limit).any():
            with np.errstate(all="ignore"):  # A diverged seed's gradient is infinite or NaN.
                factor = np.fmin(self.limit / length, 1)[:, None]
                for array, rows in zip(arrays, copies, strict=True):
                    array[...] = (rows * factor).reshape(array.shape)


@attrs.define(eq=False)
class ClipValue:
    """Holds each number of the gradient between -limit and limit."""

    limit: float = 1.0

    def __attrs_post_init__(self) -> None:
        require_number("clip_value's limit", self.limit, above=0)

    @hookprop.hookimpl
    def post_backprop(self, gradients: hookprop.Gradients) -> None:
        for array in gradients.arrays.values():
            array.clip(-self.limit, self.limit, out=array)
