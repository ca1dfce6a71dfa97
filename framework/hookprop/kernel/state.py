"""The `run` that every hook receives."""

import functools
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from hookprop.components.records import Activation, Loss, Optimizer
from hookprop.engine.engine import Engine
from hookprop.engine.network import Array
from hookprop.engine.rows import Rows
from hookprop.errors import HookpropError
from hookprop.kernel import snapshots
from hookprop.kernel.data import Data, as_data
from hookprop.kernel.history import RECORDING, History
from hookprop.kernel.networks import Networks
from hookprop.kernel.objective import Scores
from hookprop.kernel.randomness import Random
from hookprop.kernel.result import Result
from hookprop.kernel.views import ParameterArrays, Sealed, copy_into, read_only

FIXED = (
    "A run's options are fixed when it starts. A hook can set run.lr, run.data and the weights, "
    "and call run.stop."
)


class Run(Networks):
    """The live networks of a training run, and where it stands. `_names` are for the kernel."""

    __slots__ = (
        "__weakref__",
        "_any_active", "_data", "_engine", "_given_rows", "_history", "_in_epoch", "_in_step",
        "_just_stopped", "_loss", "_optimizer", "_plugin_sources", "_rates_seen", "_states",
        "_stopped", "_streams",
        "given_data", "initial_lr", "options", "validation",
    )  # fmt: skip

    def __init__(
        self,
        engine: Engine,
        activations: Sequence[Activation],
        loss: Loss,
        optimizer: Optimizer,
        scores: Scores,
        data: Data,
        validation: Data | None,
        options: Mapping[str, Any],
        plugin_sources: Sequence[Any],
    ) -> None:
        task, parameters = engine.task, engine.parameters
        arrays = ParameterArrays(*parameters.views(parameters.values))
        super().__init__(arrays, activations, task.network, scores, task.threads)
        self._loss, self._optimizer, self._rates_seen = loss, optimizer, engine.rates.tobytes()
        self.given_data, self.validation, self.options = data, validation, Sealed(options, FIXED)
        self.initial_lr = read_only(engine.rates.copy())
        self._engine, self._history = engine, History(engine)
        self._data, self._given_rows = data, engine.training
        self._any_active, self._in_epoch, self._in_step = True, False, False
        self._plugin_sources = plugin_sources
        self._streams: dict[str, Random] = {}
        self._states: dict[str, dict[str, Any]] = {}
        self._just_stopped: list[Array] = []
        self._stopped: list[tuple[Array, Networks]] = []

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name not in ("lr", "data", "weights", "biases"):
            if name not in dir(Run):
                raise HookpropError(f"A run has no {name!r}. Keep your own values in run.state.")
            if hasattr(self, name):
                raise HookpropError(f"run.{name} cannot be set. {FIXED}")
        object.__setattr__(self, name, value)

    @property
    def seeds(self) -> Array:
        return read_only(self._engine.task.seeds)

    @property
    def epochs(self) -> int:
        """How many epochs the run may take."""
        return self._engine.task.epochs

    @property
    def epoch(self) -> int:
        """The epoch under way or just ended, from 1."""
        return self._engine.epoch + (self._in_epoch or self._engine.position > 0)

    @property
    def step(self) -> int:
        """The step under way or just ended, from 1, counted across epochs."""
        return self._engine.step + self._in_step

    @property
    def active(self) -> Array:
        """Which seeds are still training."""
        return read_only(self._engine.active)

    @property
    def diverged(self) -> Array:
        """Which seeds were stopped because their loss or weights were no longer finite."""
        return read_only(self._engine.diverged)

    @property
    def epochs_run(self) -> Array:
        """How many epochs each seed has finished."""
        return read_only(self._engine.epochs_run)

    @property
    def history(self) -> dict[str, Array]:
        """Each metric so far, (seeds, epochs)."""
        last = self._engine.epochs_run.max()
        columns = {name: self._history.column(name)[:last].T for name in self._history.columns}
        return Sealed(columns, RECORDING)

    @property
    def lr(self) -> Array:
        """Each seed's learning rate. A change holds until the next one."""
        return self._engine.rates

    @lr.setter
    def lr(self, rates: Any) -> None:
        copy_into(self._engine.rates, rates, "run.lr")

    @property
    def uses_lr(self) -> bool:
        """Whether the optimizer still reads `lr` after its first step."""
        rule = self._engine.task.rule
        return rule is not None and rule.uses_lr

    @property
    def data(self) -> Data:
        """This epoch's rows. Each epoch starts from `given_data` again."""
        return self._data

    @data.setter
    def data(self, data: Data | tuple[Any, Any]) -> None:
        if not self._in_epoch or self._in_step or self._engine.position:
            raise HookpropError("run.data can be replaced only in epoch_start.")
        data = data if isinstance(data, Data) else Data(*data)
        widths = self.sizes[0], self.sizes[-1]
        checked = as_data(data.x, data.y, self.dtype, len(self.lr), widths, "run.data.")
        self._scores.check_targets(checked.y, "run.data.y")
        self._data = attrs.evolve(checked, added=data.added)

    def stop(self, which: Any = True) -> None:
        """Stop the seeds where a mask is true, or all. They keep the weights of this step."""
        mask, active = np.asarray(which), self._engine.active
        if mask.dtype != bool or mask.shape not in ((), active.shape):
            raise HookpropError(
                f"run.stop takes one truth value for each of the {len(active)} seeds, "
                f"not {mask.dtype} of shape {mask.shape}."
            )
        if len(stopping := np.flatnonzero(mask & active)):
            active[stopping] = False
            self._just_stopped.append(stopping)
            self._any_active = bool(active.any())

    def random(self, purpose: str) -> Random:
        """Each seed's own stream of random numbers for a purpose that you name."""
        if purpose not in self._streams:
            # A strong reference would make a cycle, in which the run's memory would linger.
            clock = functools.partial(Run._clock, weakref.proxy(self))
            self._streams[purpose] = Random(self.seeds, purpose, clock)
        return self._streams[purpose]

    def state(self, owner: Any) -> dict[str, Any]:
        """A plugin's arrays and numbers for this run, which snapshots include.

        The owner is a name, or the plugin itself.
        """
        if not isinstance(owner, str):
            alike = [source for source in self._plugin_sources if type(source) is type(owner)]
            place = next((i for i, source in enumerate(alike) if source is owner), 0)
            owner = f"{type(owner).__name__}#{place}"
        return self._states.setdefault(owner, {})

    def result(self) -> Result:
        """The networks and the history as they are now."""
        return Result(self)

    def snapshot(self) -> dict[str, Array]:
        """A copy of all that the rest of the run depends on. Take it between two epochs."""
        return snapshots.take(self)

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Continue from the snapshot of a run with the same settings. Call it in `run_start`."""
        snapshots.restore(self, snapshot)

    def _clock(self) -> tuple[tuple[int, int], Array | None]:
        """Within an epoch, a few slow seeds need not wait for the numbers of all the others."""
        return (self.epoch, self.step), self._engine.active if self._in_epoch else None

    @property
    def _goes_on(self) -> bool:
        return self._any_active and self._engine.epoch < self._engine.task.epochs

    @property
    def _data_is_replaced(self) -> bool:
        return self._data is not self.given_data

    def _check_rates(self) -> None:
        """Before they are used, since a hook may have written to the array in place."""
        if (rates := self._engine.rates.tobytes()) == self._rates_seen:
            return
        if (is_negative := (self.lr < 0) & self.active).any():
            raise HookpropError(
                f"run.lr was set to {self.lr[is_negative][0]:g}, which would make the loss rise. "
                "Keep it at 0 or above."
            )
        if self._engine.step and not self.uses_lr:
            raise HookpropError(
                f"run.lr was changed, but the optimizer {self._optimizer.name!r} no longer reads "
                "it. Leave out the schedule, or choose another optimizer."
            )
        self._rates_seen = rates

    def _name_data(self, named: Data) -> None:
        object.__setattr__(self, "given_data", named)

    def _begin_epoch(self) -> None:
        self._in_epoch, self._data = True, self.given_data

    def _rows(self) -> Rows:
        return Rows(self._data.x, self._data.y) if self._data_is_replaced else self._given_rows

    def _end_epoch(self) -> bool:
        """Says whether any seed took part to the end."""
        self._in_epoch, self._any_active = False, bool(self._engine.active.any())
        return self._any_active or bool(self._engine.epochs_run.max() == self._engine.epoch)

    def _settle(self) -> None:
        """Set aside the weights of seeds that just stopped: hooks go on writing to all seeds."""
        while self._just_stopped:
            which = self._just_stopped.pop()
            self._stopped.append((which, self.copy(which)))

    def _conclude(self) -> None:
        self._settle()
        for which, kept in self._stopped:
            for live, array in zip(self.arrays.values(), kept.arrays.values(), strict=True):
                live[which] = array
        self._engine.diverged |= ~self.are_finite()
