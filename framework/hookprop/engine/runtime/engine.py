"""A population of networks in compiled code, and the position that its training has reached."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import APART, Layout, round_up
from hookprop.engine.codegen.places import Arena, aligned_zeros, bytes_of
from hookprop.engine.codegen.structs import FINISH, FORWARD_ONLY, JOB, LOAD, WHOLE_STEP
from hookprop.engine.graph.network import Task, UpdateRule
from hookprop.engine.graph.step import optimizer_state
from hookprop.engine.runtime import callbacks, in_place
from hookprop.engine.runtime.calls import Chain
from hookprop.engine.runtime.hooks import CompiledHook, Remembered, chain_with_hooks
from hookprop.engine.runtime.memory import require_memory
from hookprop.engine.runtime.program import Recipe, Sized, program_for
from hookprop.engine.runtime.rows import Orders, Rows
from hookprop.engine.runtime.threads import RELAX, WORTH_A_THREAD, Teams
from hookprop.engine.runtime.workspace import Workspace

PREDICTION_BATCH = 48
MOST_CHAINS = 64
STRETCH = 0.25  # Seconds of whole epochs to run before Python looks again.

Hooks = tuple[CompiledHook, ...]


@attrs.frozen(eq=False)
class Pass:
    """How to go through some rows: the task for a batch of each size, and the usual size."""

    task_for: Callable[[int], Task]
    batch_size: int | None
    rule: UpdateRule | None = None  # Without one, it only goes forward.

    def rows_at_once(self, rows: Rows) -> int:
        return min(self.batch_size or rows.count, rows.count)


@attrs.frozen(eq=False)
class Setup:
    """All that is fixed for the life of an engine."""

    training: Pass
    dtype: np.dtype[Any]
    seeds: Array
    threads: int
    epochs: int = 1
    shuffle: bool = False
    validation: Pass | None = None


class Engine:
    """Advances every seed by a number of steps, or by some of the phases of one step.

    `arrays` are the parameters and memories by name, each with the seed axis first.
    """

    def __init__(
        self,
        setup: Setup,
        training: Rows,
        validation: Rows | None = None,
        given: Mapping[str, Array] | None = None,
    ) -> None:
        """With `given` arrays, it predicts with those."""
        self.setup, self.validation, seeds = setup, validation, len(setup.seeds)
        self._usual_rows = setup.training.rows_at_once(training)
        self.task = setup.training.task_for(self._usual_rows)
        tasks = [self.task]
        if setup.validation and validation:
            tasks.append(setup.validation.task_for(setup.validation.rows_at_once(validation)))
        layout = Layout.for_population(tasks, setup.dtype, seeds)
        self._groups = round_up(seeds, layout.group) // layout.group
        self.teams = Teams(self.task, layout, self._usual_rows, self._groups, setup.threads)
        self.layout = attrs.evolve(layout, is_shared=self.teams.members > 1)
        self._given = given  # Its memory must live as long as the engine's.
        self._strides = in_place.strides_to_read(given, layout, training.count) if given else None
        self.epoch = self.position = self.step = self._row_count = 0
        self._job = np.zeros((), JOB)
        self._clock = self._job.reshape(1).view(np.int64).data
        # Not a method: in a cycle of references, a finished engine's memory would linger.
        self._cancel = functools.partial(self._job.__setitem__, "cancelled", 1)
        self._orders: Orders | None = None
        self.workspace = Workspace(0, layout, seeds)
        self._validating: list[Sized] = []
        if setup.validation and validation:
            self._validating = self._programs_for(setup.validation, validation)
            validation.record["batch_size"] = setup.validation.rows_at_once(validation)
        self.use(training)
        self._allocate()
        self.remembered = Remembered(self.layout, seeds)
        self._describe_job()

    def _programs_for(self, how: Pass, rows: Rows) -> list[Sized]:
        """Those of a whole batch and of the last one, which are usually the same."""
        batch_size, programs = how.rows_at_once(rows), []
        # Predictions of any length share their kernels, and so a row's answer is its own too.
        usual_rows = self._usual_rows if how.rule else PREDICTION_BATCH
        room = round_up(batch_size, 8)  # Batches of nearly one size share their program.
        for count in dict.fromkeys((batch_size, rows.count % batch_size or batch_size)):
            task = how.task_for(count)
            is_fixed = how.batch_size == 1 or not task.is_regular
            layout = self.layout.for_batch(task, usual_rows, count if is_fixed else None)
            recipe = Recipe(task, layout, room, how.rule, self._strides)
            programs.append(Sized(count, program_for(recipe)))
        return programs

    def _allocate(self) -> None:
        setup, groups, group_size = self.setup, self._groups, self.layout.group
        seeds, places, scores = (
            len(setup.seeds),
            self.programs[0].program.places,
            len(self.task.scores),
        )
        history_shape = (setup.epochs, scores * (2 if self.validation else 1), seeds)
        require_memory(
            bytes_of(places.parameters.size + places.state.size, self.layout, groups)
            + 8 * math.prod(history_shape),
            f"{seeds:,} networks of {self.task.network.parameter_count:,} parameters, "
            f"with {setup.epochs:,} epochs of history,",
            "Use fewer seeds, smaller layers or fewer epochs.",
        )
        self._parameters = Arena(places.parameters.size, self.layout, groups)
        self._state = Arena(places.state.size, self.layout, groups)
        if self._given and self._strides:
            self._given_table = in_place.table_of(self._given)
            self.teams.frames["given"] = self._given_table.ctypes.data
        else:
            self.arrays = {
                name: self._parameters.view(places[node.key], seeds)
                for name, node in self.task.network.variables.items()
            }
            for name, array in (self._given or {}).items():
                self.arrays[name][...] = array
        self.history = np.empty(history_shape)
        self.epochs_run = np.zeros(seeds, np.int64)
        self.diverged = np.zeros(seeds, bool)
        # Padded to whole groups, because the kernels read them as vectors.
        self.rates = np.zeros(groups * group_size)[:seeds]
        self.active = np.zeros(groups * group_size, bool)[:seeds]
        self._seeds = np.resize(setup.seeds, groups * group_size)
        self.active[:] = True
        totals = round_up(max(1, scores) * group_size, APART // 8)
        self._totals = aligned_zeros(groups * totals, np.float64).reshape(groups, totals)

    def optimizer_state(self) -> dict[str, Array]:
        """What the optimizer remembers, under names such as "0.weights.mean"."""
        rule, places = self.setup.training.rule, self.programs[0].program.places
        return {
            node.value: self._state.view(places[node.key], len(self.setup.seeds))
            for parameter in self.task.network.parameters.values()
            for node in (optimizer_state(parameter, rule).values() if rule else ())
        }

    def _describe_job(self) -> None:
        setup, frames = self.setup, self.teams.frames
        self._set(
            validation=self.validation.record if self.validation else 0,
            shuffle=setup.shuffle,
            seed_count=len(setup.seeds),
            active=self.active,
            diverged=self.diverged,
            epochs_run=self.epochs_run,
            groups=self._groups,
            group_size=self.layout.group,
            teams=self.teams.count,
            frames_each=self.teams.frames_each,
            claim_size=self.teams.frames_each * max(1, self._groups // (16 * self.teams.slots)),
            parameters=self._parameters.address,
            parameter_bytes=self._parameters.group_bytes,
            state=self._state.address,
            state_bytes=self._state.group_bytes,
            totals=self._totals,
            totals_bytes=self._totals.strides[0],
            score_count=len(self.task.scores),
            history=self.history,
            history_columns=self.history.shape[1],
            relax=RELAX,
        )
        frames["job"], frames["rates"] = self._job.ctypes.data, self.rates.ctypes.data
        frames["pitch"], frames["active"] = self._parameters.pitch, self.active.ctypes.data
        frames["seed_values"] = self._seeds.ctypes.data

    def _set(self, **fields: Any) -> None:
        for name, value in fields.items():
            self._job[name] = value.ctypes.data if isinstance(value, np.ndarray) else value

    def use(self, training: Rows) -> None:
        """Train on these rows from the next epoch on."""
        self.training, self.batch_size = training, self.setup.training.rows_at_once(training)
        training.record["batch_size"] = self.batch_size
        self._set(training=training.record)
        if training.count != self._row_count:
            self._prepare_for(training)

    def _prepare_for(self, training: Rows) -> None:
        self.programs = self._programs_for(self.setup.training, training)
        self._row_count, self.steps_per_epoch = (
            training.count,
            -(-training.count // self.batch_size),
        )
        self._chains: dict[tuple[int, Hooks], tuple[Chain, Chain]] = {}
        size = max(program.places.work.size for _, program in (*self.programs, *self._validating))
        if size > self.workspace.size:
            self.workspace = Workspace(size, self.layout, len(self.setup.seeds))
            self._is_paused: bool | None = None
        # A rough guess, used only to size stretches and to decide whether threads would pay.
        per_vector = self.layout.lanes // self.layout.group
        passes = 3 + (self.validation.count / training.count if self.validation else 0)
        per_row = 0.3e-9 * passes * self.task.work_per_row / per_vector
        per_row += 10e-9 * len(self.programs[0].program.step.forward)
        updating = 2e-9 * self.task.network.parameter_count / per_vector
        self._seconds_per_step = self._groups * (self.batch_size * per_row + updating)

    def shown(self, kind: str) -> list[Array]:
        """A paused step's "data", or each layer's "before", "after" or "deltas"."""
        rows = self.batch_rows
        return self.workspace.shown(self.programs[-(rows < self.batch_size)].program, kind, rows)

    def gradients(self) -> dict[str, Array]:
        """Those of a paused step. The views last as long as the `workspace`."""
        return self.workspace.gradients(self.programs[0].program)

    def holds(self, array: Array) -> bool:
        """Whether it is a view of what changes from step to step."""
        arenas = (self._parameters, *self.workspace.arenas.values())
        return np.may_share_memory(array, self.rates) or any(each.holds(array) for each in arenas)

    @property
    def batch_rows(self) -> int:
        return min(self.batch_size, self.training.count - self.position)

    def source_rows(self) -> Array:
        """Which rows of the data make up a paused step's batch, as (seeds, rows)."""
        seeds, last = len(self.setup.seeds), self.position + self.batch_rows
        if self._orders is None:
            return np.tile(np.arange(self.position, last), (seeds, 1))
        return self._orders.of_batch(slice(self.position, last))[:seeds]

    def advance(self, steps: int, epochs: int, hooks: Hooks = ()) -> None:
        """Take whole steps: at most this many, and past at most this many ends of an epoch."""
        seconds_per_epoch = self._seconds_per_step * self.steps_per_epoch / self.teams.count
        epochs = min(epochs, max(1, int(STRETCH / seconds_per_epoch)))
        done = self.position // self.batch_size
        self.perform(WHOLE_STEP, min(steps, epochs * self.steps_per_epoch - done), hooks)

    def perform(self, phases: int, steps: int = 1, hooks: Hooks = ()) -> None:
        """Run some phases of one step, or whole steps. FINISH moves the position on."""
        epochs, done = divmod(self.position // self.batch_size + steps, self.steps_per_epoch)
        if not 0 <= self.epoch < self.setup.epochs or self.epoch + epochs > self.setup.epochs:
            raise RuntimeError("These steps would be recorded outside the history's memory.")
        is_paused = phases != WHOLE_STEP and phases != FORWARD_ONLY
        if is_paused != self._is_paused:
            self._choose_workspace(is_paused)
        if self.position == 0 and phases & LOAD and self.setup.shuffle:
            self._choose_orders(outlive_call=is_paused or done > 0)
        chain, last_chain = self._chains.get((phases, hooks)) or self._prepare(phases, hooks)
        if hooks:
            self._set(remembered=self.remembered.arena.address)
            self._set(remembered_bytes=self.remembered.arena.group_bytes)
        self.workspace.resume()
        if phases != FINISH or epochs:
            clock = self._clock  # Written by position: a watched step passes here several times.
            clock[0], clock[1], clock[2] = phases, steps, self.epoch
            clock[3], clock[4], clock[-2] = self.position, self.step, 0
            clock[5], clock[6] = chain.address, last_chain.address
            self.teams.work(self._seconds_per_step * steps, self._cancel, self)
            if callbacks.failures and (
                error := callbacks.failures.pop(self._job.ctypes.data, None)
            ):
                raise error
        if phases & FINISH:
            self.step, self.position = self.step + steps, done * self.batch_size
            self.epoch += epochs

    @property
    def can_repeat(self) -> bool:
        """Whether it predicts from given arrays where they lie, quickly and without Python."""
        is_quick = self._seconds_per_step * self.steps_per_epoch < WORTH_A_THREAD
        return bool(self._strides) and is_quick and self.teams.is_one_call_enough

    def repeat(self) -> None:
        """Do the last job once more, on the calling thread."""
        self._clock[-2] = self._clock[-1] = 0
        self.teams.work_alone()

    def _prepare(self, phases: int, hooks: Hooks) -> tuple[Chain, Chain]:
        """Compile the chains for a whole batch and for the last one."""
        chains = [
            chain_with_hooks(program, phases, hooks, rows) if hooks else program.chain(phases)
            for rows, program in self.programs
        ]
        usual, last = chains[0], chains[-1]
        validating = [program.chain(FORWARD_ONLY) for _, program in self._validating]
        if validating:
            self._set(validation_chain=validating[0].address)
            self._set(validation_last_chain=validating[-1].address)
        self.teams.make_room("scratch", max(c.scratch_bytes for c in (usual, last, *validating)))
        self.teams.make_room("hook_work", max((hook.work_bytes for hook in hooks), default=0))
        if len(self._chains) >= MOST_CHAINS:
            self._chains.clear()
        self._chains[phases, hooks] = usual, last
        return usual, last

    def _choose_workspace(self, is_paused: bool) -> None:
        arena = self.workspace.arena(None if is_paused else self.teams.slots)
        self._set(work=arena.address, work_bytes=arena.group_bytes, work_per_group=is_paused)
        self.teams.frames["work_pitch"], self._is_paused = arena.pitch, is_paused

    def _choose_orders(self, outlive_call: bool) -> None:
        slots = self._groups if outlive_call else self.teams.slots
        shape = slots, self.layout.group, self.training.count
        if self._orders is None or self._orders.shape != shape:
            self._orders = Orders(*shape)
            memory = self._orders.memory
            self._set(orders=memory, order_bytes=memory.strides[0])
        self._set(order_per_group=outlive_call)

    def close(self) -> None:
        self._cancel()
        self.teams.close()
