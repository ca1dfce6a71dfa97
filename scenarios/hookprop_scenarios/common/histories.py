"""Reading a run's history at given epochs."""

from __future__ import annotations

from typing import Any

import numpy as np

import hookprop


def in_every_epoch(result: hookprop.Result, name: str) -> Any:
    """A column for each epoch that was planned. It is NaN once a seed has stopped or diverged."""
    planned, recorded = result.options["epochs"], result.history[name]
    values = np.full((len(recorded), planned), np.nan)
    values[:, : recorded.shape[1]] = recorded
    sound_epochs = result.epochs_run - result.diverged
    return np.where(np.arange(planned) < sound_epochs[:, None], values, np.nan)


def in_own_epoch(values: Any, epochs: Any) -> Any:
    """Each seed's value in the epoch given for it, counted from 1. NaN where there is none."""
    is_known = epochs >= 1
    columns = np.where(is_known, epochs - 1, 0).astype(int)
    return np.where(is_known, values[np.arange(len(values)), columns], np.nan)
