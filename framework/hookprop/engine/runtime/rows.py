"""Training or validation data as the kernels read it, and the order in which they do."""

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import APART, round_up
from hookprop.engine.codegen.structs import DATA, ROWS
from hookprop.engine.runtime.memory import require_memory


class Rows:
    """Inputs, then any targets and row weights, read in place. Each may differ by seed."""

    def __init__(self, *data: Array) -> None:
        self.count: int = data[0].shape[-2]
        self.record = np.zeros((), ROWS)
        self._arrays = {"in_order": np.arange(self.count, dtype=np.int32)}
        self.record["count"] = self.count
        for name, array in zip(DATA, data, strict=False):
            has_gaps = array.shape[-1] > 1 and array.strides[-1] != array.itemsize
            self._arrays[name] = array = (
                array.copy() if has_gaps or not array.flags.aligned else array
            )
            seed_stride = array.strides[0] if array.ndim == 3 else 0
            self.record[f"{name}_seed_stride"] = seed_stride // array.itemsize
            self.record[f"{name}_row_stride"] = array.strides[-2] // array.itemsize
        for name, array in self._arrays.items():
            self.record[name] = array.ctypes.data

    def keep(self, what: str, seeds: int, width: int) -> Array:
        """Have each row's "outputs", "logits" or "scores" written to (seeds, rows, width)."""
        name, dtype = f"kept_{what}", self._arrays["x"].dtype
        if name not in self._arrays:
            needed = seeds * self.count * width * dtype.itemsize
            require_memory(needed, f"The {what} of every row", "Use fewer seeds or rows.")
            self.keep_in(what, np.zeros((seeds, self.count, width), dtype))
        return self._arrays[name]

    def keep_in(self, what: str, array: Array) -> None:
        """The same, into a contiguous array."""
        self._arrays[f"kept_{what}"], self.record[f"kept_{what}"] = array, array.ctypes.data


class Orders:
    """Room for shuffled row numbers: a slot for each thread, or for each group of seeds."""

    def __init__(self, slots: int, group_size: int, count: int) -> None:
        self.shape, width = (slots, group_size, count), round_up(group_size * count, APART // 4)
        require_memory(4 * slots * width, "The order of the rows", "Use fewer seeds or rows.")
        self.memory = np.zeros((slots, width), np.int32)

    def of_batch(self, positions: slice) -> Array:
        by_lane = self.memory[:, : self.shape[1] * self.shape[2]].reshape(self.shape)[
            ..., positions
        ]
        return by_lane.reshape(-1, by_lane.shape[-1]).astype(np.int64)
