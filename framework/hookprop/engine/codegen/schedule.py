"""The order of the work: seeds, epochs, steps and kernels. It is compiled once for each machine.

Each thread claims a group of seeds and takes it through all the steps of the job while its
weights are in the cache. The arithmetic is in the kernels that it calls. As in those, `self.range`
and `self.when` write a loop and a branch of the compiled code.

A small step is one chain of waits. A thread then has two frames, each with a seed, and calls every
kernel for both in turn, so that the processor works on one while the other waits.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from hookprop.engine.codegen import machine
from hookprop.engine.codegen.llvm import Code
from hookprop.engine.codegen.splitmix import permute
from hookprop.engine.codegen.structs import CALL, FINISH, FRAME, FRAME_BYTES, JOB, LOAD, ROWS
from hookprop.engine.codegen.values import INT32, Fields, Index, Int, Pointer

SPINS_BEFORE_RESTING = 200_000
# The x86 default, plus flush-to-zero: a dead unit's decaying moments would else slow a run 10-fold.
FLUSH_SUBNORMALS = 0x9FC0


class Schedule(Code):
    """One thread's part in a job. What changes on the way is kept in its frame."""

    def __init__(self) -> None:
        super().__init__(np.float64, lanes=1, arguments=1)
        self.frame = Fields(self.arguments[0], FRAME)
        self.job = self.record(self.frame.job, JOB)
        self._member = self.frame.member  # Read once: a field is loaded anew at each mention.
        self._busy = self.local(np.int64), self.local(np.int64)  # The range of frames in use.

    def write(self) -> str:
        with self._flushing_subnormals():
            for first, count in self._claimed_groups():
                self._use_frames(0, count)
                for index in self._each_frame():
                    self._take_up(first + index)
                self._train()
        return self.finish()

    def _frame(self, index: Index) -> Fields:
        return Fields(self.arguments[0] + index * (FRAME_BYTES // 8), FRAME)

    def _use_frames(self, first: Index, stop: Index) -> None:
        self._busy[0].store_int(first)
        self._busy[1].store_int(stop)

    def _each_frame(self) -> Iterator[Index]:
        """Loop over the frames in use. Inside it, `self.frame` is the one at hand."""
        outer = self.frame
        for index in self.range(self._busy[0].load_int(), self._busy[1].load_int()):
            self.frame = self._frame(index)
            yield index
        self.frame = outer

    def _claimed_groups(self) -> Iterator[tuple[Index, Index]]:
        """A team has the group of its number. A thread that works alone claims a few at a time.

        Claims come from each thread's part of the seeds in turn. Working on neighbours, threads
        would prefetch each other's cache lines.
        """
        job, frame = self.job, self.frame
        teams, size = job.teams, job.claim_size
        part = (job.groups - 1) // (teams * size) + 1
        for claims in self.forever():
            frame.claim = frame.team + claims * part * teams
            with self.when(frame.members, "==", 1):
                frame.claim = job.address_of("claimed").count_up()
            self.break_if(frame.claim, ">=", part * teams)
            first = (
                (frame.claim - frame.claim // teams * teams) * part + frame.claim // teams
            ) * size
            stop = (first + size).at_most(job.groups)
            for turn in self.range(0, size // job.frames_each):
                group = first + turn * job.frames_each
                self.break_if(group, ">=", stop)
                yield group, job.frames_each.at_most(stop - group)

    def _take_up(self, group: Index) -> None:
        job, frame = self.job, self.frame
        frame.first_seed = group * job.group_size
        frame.seeds = job.group_size.at_most(job.seed_count - frame.first_seed)
        frame.parameters = job.parameters + group * job.parameter_bytes
        frame.state = job.state + group * job.state_bytes
        frame.remembered = job.remembered + group * job.remembered_bytes
        frame.totals = job.totals + group * job.totals_bytes
        frame.work = job.work + self.either(job.work_per_group, group, frame.team) * job.work_bytes
        slot = self.either(job.order_per_group, group, frame.team)
        frame.shuffled = job.orders + slot * job.order_bytes
        frame.epoch, frame.position = job.epoch, job.position

    def _train(self) -> None:
        job, rows = self.job, self.record(self.job.training, ROWS)
        for done in self.range(0, job.steps):
            position = self._first_frame().position
            with self.when(position * done, "==", 0):  # The first of the job or of an epoch.
                self._drop_stopped()
                self.break_if(self._busy[0].load_int(), ">=", self._busy[1].load_int())
            self.break_if(self._is_cancelled(), "!=", 0)
            for _ in self._each_frame():
                frame = self.frame
                with self.when(position, "==", 0), self.when(job.shuffle * (job.phases & LOAD)):
                    self._shuffle(rows.count)
                frame.rows, frame.step = job.training, job.step + done + 1
                frame.order_pitch = rows.count * job.shuffle
                self._next_batch(self.either(job.shuffle, frame.shuffled, rows.in_order))
            self._step(job.chain, job.last_chain)
            is_over = self.when(position + rows.batch_size, ">=", rows.count)
            with is_over, self.when(job.phases & FINISH):
                self._finish_epoch()

    def _first_frame(self) -> Fields:
        """Of those in use, which are all at the same step."""
        return self._frame(self._busy[0].load_int())

    def _drop_stopped(self) -> None:
        """There are two frames at most, so one that stops is at an end of their range."""
        first, stop = self._busy
        for index in self._each_frame():
            with self.when(self._active_seeds(), "==", 0):
                is_later = index - first.load_int()
                stop.store_int(self.either(is_later, index, stop.load_int()))
                first.store_int(self.either(is_later, first.load_int(), index + 1))

    def _active_seeds(self) -> Int:
        """A seed can be stopped at any moment, so the leader counts for all of its team."""
        frame, agreed = self.frame, self.pointer(self.frame.barrier, np.int64) + 1
        with self.when(frame.member, "==", 0):
            active, count = self._of_group(self.job.active, np.uint8), self.local(np.int64)
            count.store_int(0)
            for lane in self.range(0, frame.seeds):
                count.store_int(count.load_int() + (active + lane).load_int())
            agreed.store_int(count.load_int())
        self._wait_for_team()
        return agreed.load_int()

    def _shuffle(self, count: Int) -> None:
        frame, seeds = self.frame, self._of_group(self.frame.seed_values, np.int64)
        orders, epoch = self.pointer(frame.shuffled, np.int32), frame.epoch
        for lane in self.range(0, self.either(frame.member, 0, frame.seeds)):
            permute(self, orders + lane * count, count, (seeds + lane).load_int(), epoch)
        self._wait_for_team()

    def _next_batch(self, order: Int) -> None:
        frame, rows = self.frame, self.record(self.frame.rows, ROWS)
        frame.order = order + 4 * frame.position
        frame.row_count = rows.batch_size.at_most(rows.count - frame.position)

    def _step(self, usual_chain: Int, last_chain: Int) -> None:
        """One batch, for each frame in use."""
        frame = self._first_frame()
        count, batch_size = frame.row_count, self.record(frame.rows, ROWS).batch_size
        chain = self.either(batch_size - count, last_chain, usual_chain)
        in_use = self._busy[1].load_int() - self._busy[0].load_int()
        for frames in ([frame], [self._frame(0), self._frame(1)]):
            with self.when(in_use, "==", len(frames)):
                self._run_chain(chain, frames)
        self._wait_for_team()
        for _ in self._each_frame():
            self.frame.position += batch_size

    def _run_chain(self, first: Int, frames: list[Fields]) -> None:
        """Call one kernel after another, going round each loop."""
        address = self.local(np.int64)
        address.store_int(first)
        for _ in self.forever():
            self.break_if(address.load_int(), "==", 0)
            call = self.record(address.load_int(), CALL)
            address.store_int(call.next)
            is_special = call.is_special
            with self.when(is_special, "==", 0):
                for frame in frames:
                    self.call_at(call.kernel, frame, call)
            with self.when(is_special):
                for _ in self._each_frame():
                    self._make_special_call(call, address)

    def _make_special_call(self, call: Fields, following: Pointer) -> None:
        frame = self.frame
        with self.when(call.waits):
            self._wait_for_team()
        since_due = frame.step - frame.step // call.every * call.every
        with self.when(self._member * call.is_for_leader + since_due, "==", 0):
            self.call_at(call.kernel, frame, call)
        with self.when(call.repeats * frame.has_piece):
            following.store_int(call.back)
        with self.when(call.turns):
            turns_left = call.turns - frame.turn - 1
            following.store_int(self.either(turns_left, call.back, call.next))
            frame.turn = self.either(turns_left, frame.turn + 1, 0)

    def _finish_epoch(self) -> None:
        job = self.job
        for _ in self._each_frame():
            self._record_means(is_validation=False)
        with self.when(job.validation):
            self._validate()
        self._wait_for_team()
        for _ in self._each_frame():
            self.frame.epoch, self.frame.position = self.frame.epoch + 1, 0

    def _validate(self) -> None:
        job, rows = self.job, self.record(self.job.validation, ROWS)
        for _ in self._each_frame():
            self.frame.rows, self.frame.order_pitch, self.frame.position = job.validation, 0, 0
        for _ in self.forever():
            self.break_if(self._first_frame().position, ">=", rows.count)
            self.break_if(self._is_cancelled(), "!=", 0)
            for _ in self._each_frame():
                self._next_batch(rows.in_order)
            self._step(job.validation_chain, job.validation_last_chain)
        for _ in self._each_frame():
            self._record_means(is_validation=True)

    def _record_means(self, is_validation: bool) -> None:
        """Move the totals into the history."""
        job, frame = self.job, self.frame
        seeds = self.either(frame.member, 0, frame.seeds)
        if not is_validation:
            self._count_epoch(seeds)
        count = self.to_float(self.record(frame.rows, ROWS).count)
        first_column = frame.epoch * job.history_columns + job.score_count * int(is_validation)
        for score in self.range(0, job.score_count):
            totals = self.pointer(frame.totals) + score * job.group_size
            means = (
                self._of_group(job.history, np.float64) + (first_column + score) * job.seed_count
            )
            for lane in self.range(0, seeds):
                (means + lane).store(self.apply("divide", (totals + lane).load(), count))
                (totals + lane).store(self.constant(0))

    def _count_epoch(self, seeds: Int) -> None:
        """A seed whose loss is no longer finite stops."""
        job, builder, epochs = self.job, self.builder, self.frame.epoch + 1
        losses, epochs_run = (
            self.pointer(self.frame.totals),
            self._of_group(job.epochs_run, np.int64),
        )
        active, diverged = (self._of_group(each, np.uint8) for each in (job.active, job.diverged))
        for lane in self.range(0, seeds):
            with self.when((active + lane).load_int()):
                (epochs_run + lane).store_int(epochs)
                loss = (losses + lane).load_one()
                with builder.if_then(builder.fcmp_unordered("uno", builder.fsub(loss, loss), loss)):
                    (diverged + lane).store_int(1)
                    (active + lane).store_int(0)

    def _wait_for_team(self) -> None:
        """Threads that share one network meet here. A sleep would cost more than a step."""
        frame = self.frame
        with self.when(frame.members, ">", 1):
            arrivals = self.pointer(frame.barrier, np.int64)
            frame.barriers_passed += 1
            arrivals.count_up()
            for spins in self.forever():
                self.break_if(arrivals.peek(), ">=", frame.barriers_passed * frame.members)
                self.break_if(self._is_cancelled(), "!=", 0)
                with self.when(spins, ">", SPINS_BEFORE_RESTING):
                    self.call_at(self.job.relax)  # A team mate has lost its core: offer ours.

    def _is_cancelled(self) -> Int:
        return self.job.address_of("cancelled").peek()

    def _of_group(self, array: Int, dtype: type) -> Pointer:
        """The group's part of an array with one entry for each seed."""
        return self.pointer(array, dtype) + self.frame.first_seed

    @contextlib.contextmanager
    def _flushing_subnormals(self) -> Iterator[None]:
        """Only x86 needs it. Other processors handle subnormal numbers at full speed."""
        callers_mode, own_mode = self.local(), self.local()
        if machine.is_x86():
            own_mode.store(INT32(FLUSH_SUBNORMALS))
            self.call("llvm.x86.sse.stmxcsr", None, callers_mode.raw)
            self.call("llvm.x86.sse.ldmxcsr", None, own_mode.raw)
        yield
        if machine.is_x86():
            self.call("llvm.x86.sse.ldmxcsr", None, callers_mode.raw)
