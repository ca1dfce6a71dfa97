# mypy: disable-error-code="untyped-decorator"
"""The order of the work: seeds, epochs, steps and kernels (compiled by numba).

Each thread claims a group of seeds and takes it through all the steps of the job while its
weights are in the cache. The arithmetic is in the kernels that `call` reaches.
"""

import math
from typing import Any

import numpy as np

from hookprop.engine.codegen.intrinsics import (
    FLUSH_SUBNORMALS,
    at,
    call,
    fetch_add,
    flags,
    float64s,
    int32s,
    int64s,
    jit,
    peek,
    swap_float_mode,
)
from hookprop.engine.codegen.structs import (
    BACKWARD,
    CALL,
    DELTAS,
    FINISH,
    FORWARD,
    FRAME,
    JOB,
    LOAD,
    PROGRAM,
    ROWS,
    UPDATE,
)
from hookprop.engine.runtime.splitmix import draw, permute

job_at, frame_at, rows_at, program_at, call_at = map(at, (JOB, FRAME, ROWS, PROGRAM, CALL))
CLAIMED, CANCELLED = (JOB.fields[name][1] for name in ("claimed", "cancelled"))  # type: ignore[index]
SPINS_BEFORE_RESTING = 200_000


@jit
def wait_for_team(job: Any, frame: Any) -> None:
    """Threads that share one network meet here. A sleep would cost more than a step."""
    frame.barriers_passed += 1
    fetch_add(frame.barrier, 1)
    spins = 0
    while peek(frame.barrier) < frame.barriers_passed * frame.members:
        if peek(frame.job + CANCELLED):
            return
        spins += 1
        if spins > SPINS_BEFORE_RESTING:  # A team mate has lost its core: offer ours.
            call(job.relax, frame, frame)


@jit
def any_active(job: Any, frame: Any) -> bool:
    """Whether any seed of the group still trains."""
    active = 0
    for lane in range(frame.seeds):
        active += flags(job.active)[frame.first_seed + lane]
    if frame.members > 1:
        # A seed can be stopped at any moment, and a member that saw it late would wait forever.
        agreed = int64s(frame.barrier + 8)
        if frame.member == 0:
            agreed[0] = active
        wait_for_team(job, frame)
        active = agreed[0]
    return active > 0


@jit
def run_chain(job: Any, frame: Any, address: int) -> None:
    """Call one kernel after another, going round each loop."""
    while address:
        each = call_at(address)
        if frame.members > 1 and each.waits:
            wait_for_team(job, frame)
        if frame.member == 0 or not each.is_for_leader:
            call(each.kernel, frame, each)
        address = each.next
        if each.turns:
            frame.turn += 1
            if frame.turn < each.turns:
                address = each.back
            else:
                frame.turn = 0


@jit
def step(job: Any, frame: Any, phases: int, position: int) -> None:
    """One batch. A team splits the rows on the way up and down, and then splits the weights."""
    rows = rows_at(frame.rows)
    frame.row_count = min(rows.batch_size, rows.count - position)
    program = program_at(rows.program if frame.row_count == rows.batch_size else rows.last_program)
    if frame.members > 1:
        together = program.rows_together
        parts = (frame.row_count + together - 1) // together
        frame.first_row = parts * frame.member // frame.members * together
        frame.last_row = min(
            frame.row_count, parts * (frame.member + 1) // frame.members * together
        )
    if program.is_random:
        seed = int64s(job.seeds)[frame.first_seed]
        frame.noise = np.int64(draw(draw(draw(seed, 2), frame.step), position))

    if phases & LOAD:
        run_chain(job, frame, program.load)
    if phases & FORWARD:
        run_chain(job, frame, program.forward)
    if phases & BACKWARD:
        run_chain(job, frame, program.backward)
    if phases & DELTAS:
        run_chain(job, frame, program.deltas)
    if phases & BACKWARD and phases & UPDATE:
        run_chain(job, frame, program.learn)  # Nobody looks in between, so no gradient is stored.
    elif phases & BACKWARD:
        run_chain(job, frame, program.gradients)
    elif phases & UPDATE:
        run_chain(job, frame, program.update)
    if phases & FORWARD:
        run_chain(job, frame, program.tally)
    if frame.members > 1:
        wait_for_team(job, frame)


@jit
def record_means(job: Any, frame: Any, epoch: int, is_validation: bool) -> None:
    """Move the totals into the history. A seed whose loss is no longer finite stops."""
    totals, count = float64s(frame.totals), rows_at(frame.rows).count
    first_column = epoch * job.history_columns + job.score_count * is_validation
    for lane in range(frame.seeds):
        seed = frame.first_seed + lane
        if flags(job.active)[seed] and not is_validation:
            int64s(job.epochs_run)[seed] = epoch + 1
            if not math.isfinite(totals[lane]):
                flags(job.diverged)[seed], flags(job.active)[seed] = 1, 0
        for score in range(job.score_count):
            mean = totals[score * job.group_size + lane] / count
            float64s(job.history)[(first_column + score) * job.seed_count + seed] = mean
            totals[score * job.group_size + lane] = 0


@jit
def finish_epoch(job: Any, frame: Any, epoch: int) -> None:
    if frame.member == 0:
        record_means(job, frame, epoch, np.bool_(False))
    if job.validation:
        rows = rows_at(job.validation)
        frame.rows, frame.order_pitch, position = job.validation, 0, 0
        while position < rows.count and not peek(frame.job + CANCELLED):
            frame.order = rows.in_order + 4 * position
            step(job, frame, np.int64(LOAD | FORWARD), position)
            position += rows.batch_size
        if frame.member == 0:
            record_means(job, frame, epoch, np.bool_(True))
    if frame.members > 1:
        wait_for_team(job, frame)


@jit
def train_group(job: Any, frame: Any, group: int) -> None:
    frame.first_seed = group * job.group_size
    frame.seeds = min(job.group_size, job.seed_count - frame.first_seed)
    frame.parameters = job.parameters + group * job.parameter_bytes
    frame.state = job.state + group * job.state_bytes
    frame.totals = job.totals + group * job.totals_bytes
    frame.work = job.work + (group if job.work_per_group else frame.team) * job.work_bytes

    count, order, order_pitch = rows_at(job.training).count, rows_at(job.training).in_order, 0
    if job.shuffle:
        slot = group if job.order_per_group else frame.team
        order, order_pitch = job.orders + slot * job.order_bytes, count

    epoch, position = job.epoch, job.position
    for done in range(job.steps):
        if (position == 0 or done == 0) and not any_active(job, frame):
            return
        if peek(frame.job + CANCELLED):
            return
        if position == 0 and job.shuffle and job.phases & LOAD:
            for lane in range(frame.seeds if frame.member == 0 else 0):
                seed = int64s(job.seeds)[frame.first_seed + lane]
                permute(int32s(order + 4 * lane * count), count, seed, epoch)
            if frame.members > 1:
                wait_for_team(job, frame)
        frame.rows, frame.order, frame.order_pitch = job.training, order + 4 * position, order_pitch
        frame.step = job.step + done + 1
        step(job, frame, job.phases, position)
        position += rows_at(job.training).batch_size
        if position >= count and job.phases & FINISH:
            finish_epoch(job, frame, epoch)
            epoch, position = epoch + 1, 0


def work(frame_address: int) -> None:
    """One thread's part in a job."""
    frame = frame_at(frame_address)
    job = job_at(frame.job)
    callers_mode = swap_float_mode(FLUSH_SUBNORMALS)
    if frame.members > 1:
        train_group(job, frame, frame.team)
    else:
        # Claims come from each thread's part of the seeds in turn. Working on neighbours, threads
        # would prefetch each other's cache lines.
        part = (job.groups - 1) // (job.teams * job.claim_size) + 1
        while True:
            turn = fetch_add(frame.job + CLAIMED, 1)
            if turn >= part * job.teams:
                break
            first = (turn % job.teams * part + turn // job.teams) * job.claim_size
            for group in range(first, min(first + job.claim_size, job.groups)):
                train_group(job, frame, group)
    swap_float_mode(callers_mode)
