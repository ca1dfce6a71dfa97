"""The answers of a scenario's networks: the outputs themselves, with their names and units."""

from typing import Literal

import attrs
import numpy as np
from numpy.typing import ArrayLike

from hookprop.arrays import Array
from hookprop.data.scaling import Scaler


@attrs.frozen
class Outputs:
    """`scaler` made the targets. A single output may have two `labels`, for off and for on."""

    scaler: Scaler
    labels: tuple[str, ...]
    task: Literal["outputs"] = "outputs"

    @property
    def outputs(self) -> int:
        return len(self.scaler.mean)

    def decode(self, outputs: ArrayLike) -> Array:
        return np.asarray(outputs) if self.scaler.changes_nothing else self.scaler.unscale(outputs)
