"""Callbacks that follow a metric, for each seed by itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop_plugins.checks import require_number


@attrs.define(eq=False, kw_only=True)
class Follower:
    """Reads the metric `monitor`: by default val_loss, or loss if nothing is held out."""

    monitor: str | None = None
    mode: str = "auto"

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.monitor, str | None):
            raise hookprop.HookpropError(f"monitor must name a metric, not {self.monitor!r}.")
        if self.mode not in ("auto", "min", "max"):
            raise hookprop.HookpropError(f"mode must be auto, min or max, not {self.mode!r}.")
        if self.mode == "auto" and not (self.monitor or "loss").endswith(("loss", "accuracy")):
            raise hookprop.HookpropError(
                f"Is a low or a high {self.monitor!r} better? Add mode=min or mode=max."
            )

    def _name(self, run: hookprop.Run) -> str:
        return self.monitor or ("val_loss" if run.validation else "loss")

    def _cost(self, run: hookprop.Run, metrics: Mapping[str, Any]) -> Any:
        """The metric, turned so that lower is better. It is NaN for a seed that had stopped."""
        name = self._name(run)
        if name not in metrics:
            raise hookprop.HookpropError(
                f"There is no metric {name!r} to monitor. Choose from {', '.join(metrics)}; give "
                "validation rows for the val_ metrics; or put the plugin that records it first."
            )
        rises = self.mode == "max" or (self.mode == "auto" and name.endswith("accuracy"))
        return -metrics[name] if rises else metrics[name]

    def _bad_epochs(self, run: hookprop.Run, cost: Any, min_delta: float) -> Any:
        """Count this epoch, and give the number since the cost last fell by over `min_delta`."""
        state = run.state(self)
        to_beat = state.get("to_beat", np.inf)
        improved = cost < to_beat - min_delta
        state["to_beat"] = np.where(improved, cost, to_beat)
        state["bad_epochs"] = np.where(improved, 0, state.get("bad_epochs", 0) + 1)
        return state["bad_epochs"]


def keep_if_best(run: hookprop.Run, state: dict[str, Any], cost: Any) -> None:
    """Copy into `state` the arrays of each seed whose cost is its lowest yet. NaN never is."""
    best = state.setdefault("best", np.full(len(cost), np.inf))
    if (better := cost < best).any():
        better &= run.are_finite()
        best[better] = cost[better]
        for name, array in run.arrays.items():
            if name not in state:
                state[name] = np.zeros(array.shape, array.dtype)
            state[name][better] = array[better]


def restore_best(run: hookprop.Run, state: dict[str, Any]) -> None:
    """Put back the weights that `keep_if_best` kept."""
    if (found := state.get("best", np.array(np.inf)) < np.inf).any():
        for name, array in run.arrays.items():
            array[found] = state[name][found]


def _training_metrics(run: hookprop.Run) -> dict[str, Any]:
    """Of the present weights, on this epoch's rows without those that a plugin added."""
    data = run.data
    own = slice(None) if data.added is None or data.added.all() else ~data.added
    weights = None if data.weights is None else data.weights[..., own]
    return run.evaluate(data.x[..., own, :], data.y[..., own, :], sample_weight=weights)


@attrs.define(eq=False, kw_only=True)
class KeepBest(Follower):
    """Ends the run with the weights and memories of each seed's best epoch.

    The history's training metrics are taken while the weights change, so they score no one set
    of weights. Such a metric is measured again after each epoch, and before the first.
    """

    @hookprop.hookimpl(trylast=True)  # After other plugins have chosen the rows and weights.
    def epoch_start(self, run: hookprop.Run) -> None:
        if run.epoch == 1 and self._keeps and self._follows_training_rows(run):
            keep_if_best(run, run.state(self), self._cost(run, _training_metrics(run)))

    @hookprop.hookimpl
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics) -> None:
        self._consider_epoch(run, self._cost(run, metrics))

    @property
    def _keeps(self) -> bool:
        return True

    def _follows_training_rows(self, run: hookprop.Run) -> bool:
        state = run.state(self)
        if "follows_training_rows" not in state:
            name = self._name(run)
            is_own = not name.startswith("val_") and name in _training_metrics(run)
            state["follows_training_rows"] = is_own
        return bool(state["follows_training_rows"])

    def _consider_epoch(self, run: hookprop.Run, cost: Any) -> None:
        if self._follows_training_rows(run):
            cost = np.where(np.isnan(cost), np.nan, self._cost(run, _training_metrics(run)))
        keep_if_best(run, run.state(self), cost)

    @hookprop.hookimpl(tryfirst=True)  # Other plugins then see the weights that the result has.
    def run_end(self, run: hookprop.Run, error: BaseException | None) -> None:
        if error is None:  # An interrupted run keeps its latest weights, to be resumed from.
            restore_best(run, run.state(self))


@attrs.define(eq=False, kw_only=True)
class EarlyStopping(KeepBest):
    """Stops each seed after `patience` epochs without progress, and keeps its best weights.

    Progress is an improvement of more than `min_delta`. Prechelt, 1998.
    """

    patience: int = 10
    min_delta: float = 0.0
    keep_best: bool = True

    @property
    def _keeps(self) -> bool:
        return self.keep_best

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        require_number("early_stopping's patience", self.patience, at_least=1, whole=True)
        require_number("early_stopping's min_delta", self.min_delta, at_least=0)
        if self.keep_best not in (True, False):
            raise hookprop.HookpropError("early_stopping's keep_best must be true or false.")

    @hookprop.hookimpl
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics) -> None:
        cost = self._cost(run, metrics)
        if self.keep_best:
            self._consider_epoch(run, cost)
        run.stop(self._bad_epochs(run, cost, self.min_delta) >= self.patience)


@attrs.define(eq=False, kw_only=True)
class ReduceOnPlateau(Follower):
    """Multiplies a seed's learning rate by `factor` after over `patience` epochs of no progress.

    This is PyTorch's `ReduceLROnPlateau` with an absolute threshold.
    """

    factor: float = 0.1
    patience: int = 10
    min_delta: float = 0.0

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        require_number("reduce_on_plateau's factor", self.factor, above=0, below=1)
        require_number("reduce_on_plateau's patience", self.patience, at_least=0, whole=True)
        require_number("reduce_on_plateau's min_delta", self.min_delta, at_least=0)

    @hookprop.hookimpl
    def epoch_end(self, run: hookprop.Run, metrics: hookprop.Metrics) -> None:
        bad_epochs = self._bad_epochs(run, self._cost(run, metrics), self.min_delta)
        stuck = bad_epochs > self.patience
        run.lr[stuck] *= self.factor
        bad_epochs[stuck] = 0
