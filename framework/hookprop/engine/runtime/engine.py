"""A population of networks in compiled code, and the position that its training has reached."""

import functools
import math
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import APART, Layout, aligned_zeros, round_up
from hookprop.engine.codegen.structs import (
    BACKWARD,
    FINISH,
    FORWARD_ONLY,
    JOB,
    LOAD,
    UPDATE,
    WHOLE_STEP,
)
from hookprop.engine.graph.architecture import Architecture, Scores, UpdateRule
from hookprop.engine.runtime import in_place
from hookprop.engine.runtime.memory import Parameters, ParameterViews, Workspace, require_memory
from hookprop.engine.runtime.program import Program
from hookprop.engine.runtime.rows import Orders, Rows
from hookprop.engine.runtime.threads import RELAX, Teams

PREDICTION_BATCH = 48
STRETCH = 0.25  # Seconds of whole epochs to run before Python looks again.


@attrs.frozen(eq=False)
class Setup:
    """All that is fixed for the life of an engine. Without a rule, it can only go forward."""

    network: Architecture
    scores: Scores
    rule: UpdateRule | None
    seeds: Array
    batch_size: int | None
    epochs: int
    shuffle: bool
    threads: int


class Engine:
    """Advances every seed by a number of steps, or by some of the phases of one step."""

    def __init__(
        self,
        setup: Setup,
        training: Rows,
        validation: Rows | None = None,
        given: ParameterViews | None = None,
    ) -> None:
        """With `given` parameters, it predicts with those."""
        network, seeds = setup.network, len(setup.seeds)
        self.setup, self._validation = setup, validation
        # Predictions of any length share their kernels, and so a row's answer is its own too.
        rows = training.count if setup.rule else PREDICTION_BATCH
        self.layout = Layout.choose(network, seeds, setup.batch_size, rows)
        reads_given = given is not None and in_place.can_read(given, self.layout, training.count)
        self.parameters = Parameters(network, self.layout, seeds, setup.rule, reads_given)
        self.epoch = self.position = self.step = 0
        self._allocate()
        self._job = np.zeros((), JOB)
        self._clock = self._job.reshape(1).view(np.int64).data
        # Not a method: in a cycle of references, a finished engine's memory would linger.
        self._cancel = functools.partial(self._job.__setitem__, "cancelled", 1)
        self._program = Program(
            network, self.layout, setup.scores, setup.rule, self._cancel, reads_given
        )
        self._given = given  # Its memory must live as long as the engine's.
        if given:
            self.parameters.fill(given, only_learned=reads_given)
            in_place.describe(given, self._program.layers)
        self.teams = Teams(network, self.layout, self.parameters.groups, setup.threads)
        self._describe_job()
        self._orders: Orders | None = None
        self._make_room(1)
        self.use(training)

    def _allocate(self) -> None:
        setup, groups, group_size = self.setup, self.parameters.groups, self.layout.group
        seeds = len(setup.seeds)
        history_shape = (setup.epochs, len(setup.scores) * (2 if self._validation else 1), seeds)
        require_memory(
            self.parameters.bytes + 8 * math.prod(history_shape),
            f"{seeds:,} networks of {setup.network.parameter_count:,} parameters, "
            f"with {setup.epochs:,} epochs of history,",
            "Use fewer seeds, smaller layers or fewer epochs.",
        )
        self.parameters.allocate()
        self.history = np.empty(history_shape)
        self.epochs_run = np.zeros(seeds, np.int64)
        self.diverged = np.zeros(seeds, bool)
        # Padded to whole groups, because the kernels read them as vectors.
        self.rates = np.zeros(groups * group_size)[:seeds]
        self.active = np.zeros(groups * group_size, bool)[:seeds]
        self.active[:] = True
        totals = round_up(max(1, len(setup.scores)) * group_size, APART // 8)
        self._totals = aligned_zeros(groups * totals, np.float64).reshape(groups, totals)

    def _describe_job(self) -> None:
        setup, parameters, frames = self.setup, self.parameters, self.teams.frames
        self._set(
            **self._program.kernels,
            layers=self._program.layers,
            depth=len(setup.network.layers),
            validation=self._validation.record if self._validation else 0,
            shuffle=setup.shuffle,
            seed_count=len(setup.seeds),
            seeds=setup.seeds,
            active=self.active,
            diverged=self.diverged,
            epochs_run=self.epochs_run,
            groups=parameters.groups,
            group_size=self.layout.group,
            teams=self.teams.count,
            claim_size=max(1, parameters.groups // (16 * self.teams.count)),
            parameters=parameters.values.address,
            parameter_bytes=parameters.values.group_bytes,
            state=parameters.state.address,
            state_bytes=parameters.state.group_bytes,
            totals=self._totals,
            totals_bytes=self._totals.strides[0],
            score_count=len(setup.scores),
            history=self.history,
            history_columns=self.history.shape[1],
            relax=RELAX,
        )
        frames["job"], frames["rates"] = self._job.ctypes.data, self.rates.ctypes.data
        frames["pitch"], frames["state_size"] = parameters.values.pitch, parameters.plan.size
        frames["active"] = self.active.ctypes.data

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            self._job[name] = value.ctypes.data if isinstance(value, np.ndarray) else value

    def _make_room(self, rows: int) -> None:
        setup = self.setup
        self.workspace = Workspace(
            setup.network, self.layout, rows, len(setup.scores), len(setup.seeds)
        )
        self._program.place(self.parameters.regions, self.workspace)
        self._is_paused: bool | None = None

    def use(self, training: Rows) -> None:
        """Train on these rows from the next epoch on."""
        self.training = training
        self.batch_size = min(self.setup.batch_size or training.count, training.count)
        self.steps_per_epoch = -(-training.count // self.batch_size)
        self._set(training=training.record, batch_size=self.batch_size)
        if self.workspace.rows < self.batch_size:
            self._make_room(self.batch_size)
        # A rough guess, used only to size stretches and to decide whether threads would pay.
        layers, layout = self.setup.network.layers, self.layout
        vectors = (
            sum(each.parameter_rows * layout.stride(each.outputs) for each in layers) / layout.span
        )
        passes = 3 + (self._validation.count / training.count if self._validation else 0)
        per_row = 0.25e-9 * vectors * passes + 30e-9 * len(layers)
        per_group = self.batch_size * per_row + 2e-9 * vectors
        self._seconds_per_step = self.parameters.groups * per_group

    @property
    def batch_rows(self) -> int:
        return min(self.batch_size, self.training.count - self.position)

    def source_rows(self) -> Array:
        """Which rows of the data make up a paused step's batch, as (seeds, rows)."""
        seeds, last = len(self.setup.seeds), self.position + self.batch_rows
        if self._orders is None:
            return np.tile(np.arange(self.position, last), (seeds, 1))
        return self._orders.of_batch(slice(self.position, last))[:seeds]

    def advance(self, steps: int, epochs: int) -> None:
        """Take whole steps: at most this many, and past at most this many ends of an epoch."""
        seconds_per_epoch = self._seconds_per_step * self.steps_per_epoch / self.teams.count
        epochs = min(epochs, max(1, int(STRETCH / seconds_per_epoch)))
        done = self.position // self.batch_size
        self.perform(WHOLE_STEP, min(steps, epochs * self.steps_per_epoch - done))

    def perform(self, phases: int, steps: int = 1) -> None:
        """Run some phases of one step, or whole steps. FINISH moves the position on."""
        epochs, done = divmod(self.position // self.batch_size + steps, self.steps_per_epoch)
        if not 0 <= self.epoch < self.setup.epochs or self.epoch + epochs > self.setup.epochs:
            raise RuntimeError("These steps would be recorded outside the history's memory.")
        is_paused = phases != WHOLE_STEP and phases != FORWARD_ONLY
        if is_paused != self._is_paused:
            self._choose_workspace(is_paused)
        if self.position == 0 and phases & LOAD and self.setup.shuffle:
            self._choose_orders(outlive_call=is_paused or done > 0)
        if self._program.prepare(phases & (BACKWARD | UPDATE)):
            self._set(gradients=self.parameters.gradients.address)
        if phases != FINISH or epochs:
            clock = self._clock  # Written by position: a watched step passes here several times.
            clock[0], clock[1], clock[2] = phases, steps, self.epoch
            clock[3], clock[4], clock[-2] = self.position, self.step, 0
            self.teams.work(self._seconds_per_step * steps, self._cancel, self)
            if self._program.failure:
                raise self._program.failure
        if phases & FINISH:
            self.step, self.position = self.step + steps, done * self.batch_size
            self.epoch += epochs

    def _choose_workspace(self, is_paused: bool) -> None:
        arena = self.workspace.arena(None if is_paused else self.teams.count)
        self._set(work=arena.address, work_bytes=arena.group_bytes, work_per_group=is_paused)
        self.teams.frames["work_pitch"], self._is_paused = arena.pitch, is_paused

    def _choose_orders(self, outlive_call: bool) -> None:
        slots = self.parameters.groups if outlive_call else self.teams.count
        shape = slots, self.layout.group, self.training.count
        if self._orders is None or self._orders.shape != shape:
            self._orders = Orders(*shape)
            memory = self._orders.memory
            self._set(orders=memory, order_bytes=memory.strides[0])
        self._set(order_per_group=outlive_call)

    def close(self) -> None:
        self._cancel()
        self.teams.close()
