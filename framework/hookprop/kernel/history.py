"""The metrics of every epoch: the engine's own, and those that plugins record."""

from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.runtime.engine import Engine
from hookprop.errors import HookpropError
from hookprop.kernel.views import copy_into

RECORDING = "To record a number of your own, assign metrics[name] in epoch_end."


class History:
    """Each column is (epochs, seeds), so that memory is touched only as epochs pass."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        names = list(engine.setup.scores)
        names += [f"val_{name}" for name in names]
        self.columns = dict(zip(names, engine.history.swapaxes(0, 1), strict=False))
        self._measured = list(self.columns)
        self._blanked_to = dict.fromkeys(self.columns, 0)

    def record(self, name: str, values: Any) -> None:
        """Set a plugin's metric for the epoch that has just ended."""
        engine = self._engine
        if name in self._measured:
            raise HookpropError(f"The run measures {name!r} itself. Record it under another name.")
        self.add_column(name)
        row = self.column(name)[-1]
        copy_into(row, values, f"metrics[{name!r}]")
        row[engine.epochs_run < engine.epoch] = np.nan

    def add_column(self, name: str) -> None:
        if name not in self.columns:
            self.columns[name] = np.empty(self._engine.history[:, 0].shape)
            self._blanked_to[name] = 0

    def column(self, name: str) -> Array:
        """The epochs so far, with NaN where a seed had stopped or nothing was recorded."""
        engine, column, start = self._engine, self.columns[name], self._blanked_to[name]
        if name not in self._measured:
            column[start : engine.epoch] = np.nan
        elif engine.epochs_run.min() < engine.epoch:
            epochs = np.arange(start, engine.epoch)[:, None]
            column[start : engine.epoch][epochs >= engine.epochs_run] = np.nan
        self._blanked_to[name] = engine.epoch
        return column[: engine.epoch]
