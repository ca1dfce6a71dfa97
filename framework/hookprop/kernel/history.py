"""The metrics of every epoch: the engine's own, and those that plugins record."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.runtime.engine import Engine
from hookprop.errors import HookpropError
from hookprop.kernel.views import copy_into

RECORDING = "To record a number of your own, assign metrics[name] in epoch_end."


class History:
    """Each column is (epochs, seeds), so that memory is touched only as epochs pass."""

    def __init__(self, engine: Engine, scores: Iterable[str]) -> None:
        self._engine, prefixes = engine, ("", "val_") if engine.validation else ("",)
        self._compiled = [prefix + name for prefix in prefixes for name in engine.task.scores]
        self._measured = [prefix + name for prefix in prefixes for name in scores]
        columns = dict(zip(self._compiled, engine.history.swapaxes(0, 1), strict=True))
        self.columns = {name: columns.get(name, self._new_column()) for name in self._measured}
        self._blanked_to = dict.fromkeys(self.columns, 0)

    def _new_column(self) -> Array:
        return np.empty(self._engine.history[:, 0].shape)

    def record(self, name: str, values: Any) -> None:
        """Set a plugin's metric for the epoch that has just ended."""
        if name in self._measured:
            raise HookpropError(f"The run measures {name!r} itself. Record it under another name.")
        self.add_column(name)
        self.set_last(name, values)

    def set_last(self, name: str, values: Any) -> None:
        engine, row = self._engine, self.column(name)[-1]
        copy_into(row, values, f"metrics[{name!r}]")
        row[engine.epochs_run < engine.epoch] = np.nan

    def add_column(self, name: str) -> None:
        if name not in self.columns:
            self.columns[name] = self._new_column()
            self._blanked_to[name] = 0

    def column(self, name: str) -> Array:
        """The epochs so far, with NaN where a seed had stopped or nothing was recorded."""
        engine, column, start = self._engine, self.columns[name], self._blanked_to[name]
        if name not in self._compiled:
            column[start : engine.epoch] = np.nan
        elif engine.epochs_run.min() < engine.epoch:
            epochs = np.arange(start, engine.epoch)[:, None]
            column[start : engine.epoch][epochs >= engine.epochs_run] = np.nan
        self._blanked_to[name] = engine.epoch
        return column[: engine.epoch]
