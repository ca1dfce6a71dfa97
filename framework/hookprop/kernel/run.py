"""The `run` that every hook receives."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.errors import HookpropError
from hookprop.kernel import snapshots
from hookprop.kernel.data import Data, as_pair
from hookprop.kernel.history import RECORDING
from hookprop.kernel.networks import Networks
from hookprop.kernel.randomness import Random
from hookprop.kernel.result import Result
from hookprop.kernel.state import State
from hookprop.kernel.stream import Stream
from hookprop.kernel.targets import read_row_weights
from hookprop.kernel.views import Sealed, all_live, copy_into, read_only

FIXED = (
    "A run's options are fixed when it starts. A hook can set run.lr, run.data and the weights, "
    "and call run.stop."
)


class Run(Networks):
    """The live networks of a training run, and where it stands."""

    __slots__ = ("_state", "_streams")

    def __init__(self, state: State) -> None:
        super().__init__(all_live(state.networks.arrays), state.networks.design)
        self._state, self._streams = state, dict[str, Random]()

    def __setattr__(self, name: str, value: Any) -> None:
        try:
            object.__setattr__(self, name, value)
        except AttributeError:
            if hasattr(Run, name):
                raise HookpropError(f"run.{name} cannot be set. {FIXED}") from None
            raise HookpropError(f"A run has no {name!r}. Keep your own in run.state.") from None

    @property
    def options(self) -> Mapping[str, Any]:
        """The options in force, with each default filled in and each component as its label."""
        return self._state.options

    @property
    def seeds(self) -> Array:
        return read_only(self._state.engine.setup.seeds)

    @property
    def epochs(self) -> int:
        """How many epochs the run may take."""
        return self._state.engine.setup.epochs

    @property
    def epoch(self) -> int:
        """The epoch under way or just ended, from 1."""
        return self._state.epoch

    @property
    def step(self) -> int:
        """The step under way or just ended, from 1, counted across epochs."""
        return self._state.step

    @property
    def active(self) -> Array:
        """Which seeds are still training."""
        return read_only(self._state.engine.active)

    @property
    def diverged(self) -> Array:
        """Which seeds were stopped because their loss or weights were no longer finite."""
        return read_only(self._state.engine.diverged)

    @property
    def divergence(self) -> str:
        """Once a run with diverged seeds has ended, their number and the likeliest cause."""
        return self._state.divergence

    @property
    def epochs_run(self) -> Array:
        """How many epochs each seed has finished."""
        return read_only(self._state.engine.epochs_run)

    @property
    def history(self) -> dict[str, Array]:
        """Each metric so far, (seeds, epochs)."""
        return Sealed({name: read_only(each) for name, each in self._columns().items()}, RECORDING)

    def _columns(self) -> dict[str, Array]:
        history, last = self._state.history, self.epochs_run.max()
        return {name: history.column(name)[:last].T for name in history.columns}

    @property
    def lr(self) -> Array:
        """Each seed's learning rate. A change holds until the next one."""
        return self._state.engine.rates

    @lr.setter
    def lr(self, rates: Any) -> None:
        copy_into(self.lr, rates, "run.lr")

    @property
    def initial_lr(self) -> Array:
        return self._state.initial_lr

    @property
    def uses_lr(self) -> bool:
        """Whether the optimizer still reads `lr` after its first step."""
        return self._state.uses_lr

    @property
    def validation(self) -> Data | None:
        return self._state.validation

    @property
    def stream(self) -> Stream | None:
        """What the run was given in place of x and y, if anything."""
        return self._state.fresh_rows.stream if self._state.fresh_rows else None

    @property
    def given_data(self) -> Data:
        """The run's x and y, or a stream's first epoch. Only their names can be changed."""
        return self._state.given_data

    @given_data.setter
    def given_data(self, named: Data) -> None:
        given = self.given_data
        if not (isinstance(named, Data) and named.x is given.x and named.y is given.y):
            raise HookpropError(f"run.given_data cannot be set. {FIXED}")
        self._state.given_data = named

    @property
    def data(self) -> Data:
        """This epoch's rows. Each epoch starts from `given_data` again, or from a stream's next."""
        return self._state.replaced_data or self.given_data

    @data.setter
    def data(self, data: Data | tuple[Any, Any]) -> None:
        state = self._state
        if not state.in_epoch or state.in_step or state.engine.position:
            raise HookpropError("run.data can be replaced only in epoch_start.")
        checked = self.design.data(*as_pair("run.data", data), self._count, "run.data.")
        self.design.scores.check_targets(checked.y, "run.data.y")
        given = getattr(data, "weights", None)
        if (given is None) != (self.given_data.weights is None):
            raise HookpropError(
                "run.data needs weights for its rows exactly if the run has a sample_weight. Give "
                "them as hookprop.Data(x, y, weights=...)."
            )
        weights = read_row_weights("run.data.weights", given, checked.rows, self._count)
        added = getattr(data, "added", None)
        state.replaced_data = attrs.evolve(checked, added=added, weights=weights)

    def stop(self, which: Any = True) -> None:
        """Stop the seeds where a mask is true, or all. They keep the weights of this step."""
        mask, active = np.asarray(which), self.active
        if mask.dtype != bool or mask.shape not in ((), active.shape):
            raise HookpropError(
                f"run.stop takes one truth value for each of the {len(active)} seeds, "
                f"not {mask.dtype} of shape {mask.shape}."
            )
        self._state.stop(mask & active)

    def random(self, purpose: str) -> Random:
        """Each seed's own stream of random numbers for a purpose that you name."""
        if purpose not in self._streams:
            clock = functools.partial(self._state.moment, purpose)
            self._streams[purpose] = Random(self.seeds, purpose, clock)
        return self._streams[purpose]

    def state(self, owner: Any) -> dict[str, Any]:
        """A plugin's arrays and numbers for this run, which snapshots include.

        The owner is a name, or the plugin itself.
        """
        return self._state.plugin_states.setdefault(self._state.owner_name(owner), {})

    def result(self) -> Result:
        """The networks and the history as they are now."""
        return Result(
            self.copy(),
            seeds=self.seeds,
            history=self._columns(),
            epochs_run=self.epochs_run.copy(),
            diverged=self.diverged.copy(),
            data=self.given_data,
            validation=self.validation,
            options=self.options,
            divergence=self.divergence,
        )

    def snapshot(self) -> dict[str, Array]:
        """A copy of all that the rest of the run depends on. Take it between two epochs."""
        return snapshots.take(self._state)

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        """Continue from the snapshot of a run with the same settings. Call it in `run_start`."""
        snapshots.restore(self._state, snapshot)
