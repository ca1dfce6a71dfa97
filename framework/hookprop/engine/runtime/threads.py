"""The threads that run a job: how many, what each is given, and how Ctrl-C gets through."""

import ctypes
import functools
import os
import sys
import time
from collections.abc import Callable

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import APART, LARGE_BATCH, Layout, round_up
from hookprop.engine.codegen.places import aligned_zeros
from hookprop.engine.codegen.structs import FRAME, FRAME_BYTES
from hookprop.engine.graph.network import Task
from hookprop.engine.runtime import native
from hookprop.engine.runtime.pool import ThreadPool, next_result
from hookprop.errors import HookpropError

MOST_THREADS = 1024
WORTH_A_THREAD = 200e-6  # Seconds of work that repay waking another thread.
UNINTERRUPTED = 0.05  # Seconds for which the calling thread may be deaf to Ctrl-C.
# Multiply-adds of a forward pass that repay one more thread on a network, whose signals and
# weights then cross between cores at every step.
TEAM_WORK = 2_500_000
PAIRED_WORK = 12_000  # Multiply-adds of a forward pass up to which two seeds take turns.
TEAM_ROWS = 8  # The fewest rows of a batch that are worth giving to a thread.

# Called from a spinning thread, to hand its core to whoever needs it.
if sys.platform == "win32":
    _relax = ctypes.windll.kernel32.SwitchToThread
else:
    _relax = ctypes.CDLL(None).sched_yield
RELAX = ctypes.cast(_relax, ctypes.c_void_p).value


def thread_count(requested: int | None) -> int:
    """The number asked for, else HOOKPROP_THREADS, else the cores that this process may use."""
    setting = os.environ.get("HOOKPROP_THREADS") if requested is None else requested
    if setting is None or setting == "":
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if not (str(setting).isdecimal() and 1 <= int(setting) <= MOST_THREADS):
        name = "HOOKPROP_THREADS" if requested is None else "threads"
        raise HookpropError(
            f"{name} must be a whole number from 1 to {MOST_THREADS}, not {setting!r}."
        )
    return int(setting)


class Teams:
    """One engine's threads.

    Usually each thread works alone, as a team of one. If the seeds are fewer than the threads
    and the network is large, each seed gets a team of several members.
    """

    def __init__(self, task: Task, layout: Layout, rows: int, groups: int, threads: int) -> None:
        """`rows` is the size of a batch."""
        # Functions that run in Python hold the GIL, so more threads would only queue for it.
        self._calls_python = task.uses("call")
        threads = 1 if self._calls_python else threads
        self.count, rows = min(threads, groups), min(rows, LARGE_BATCH)
        useful = min(task.work_per_row * rows // TEAM_WORK, rows // TEAM_ROWS)
        self.members = 1 if layout.is_narrow else max(1, min(threads // self.count, useful))
        is_small = task.work_per_row * rows <= PAIRED_WORK and layout.in_lanes == "units"
        self.frames_each = 2 if is_small and groups >= 2 * threads and self.members == 1 else 1
        self.slots = self.count * self.frames_each  # How many groups are worked on at once.
        count, size = self.slots * self.members, FRAME_BYTES
        self._pool, self._at_work = ThreadPool(), set[int]()
        self._barriers = aligned_zeros(self.slots * APART, np.uint8)
        self._rooms: dict[str, Array] = {}
        memory = aligned_zeros(count * size, np.uint8)
        self._addresses = [
            memory.ctypes.data + index * size for index in range(0, count, self.frames_each)
        ]
        self.frames = frames = np.ndarray(count, FRAME, memory, strides=(size,))
        frames["team"], frames["member"] = np.divmod(np.arange(count), self.members)
        self.is_one_call_enough = self.members == 1 and not self._calls_python
        self.work_alone = functools.partial(native.work(), self._addresses[0])
        frames["members"] = self.members
        frames["barrier"] = self._barriers.ctypes.data + frames["team"] * APART

    def make_room(self, field: str, size: int) -> None:
        """Give each thread at least so many bytes of its own, under a field of its frame."""
        count, size = len(self.frames), round_up(size, APART)
        if count * size > len(self._rooms.get(field, ())):
            room = aligned_zeros(count * size, np.uint8)
            self.frames[field] = room.ctypes.data + size * np.arange(count)
            self._rooms[field] = room

    def work(self, seconds: float, cancel: Callable[[], None], owner: object) -> None:
        """Do a job of about this length. Over a long one, the calling thread only listens.

        Each thread holds the `owner` of the memory that it works on, whatever befalls the caller.
        """
        work, frames = native.work(), self._addresses
        # An interrupt that lands in a call from compiled code back to Python would be lost.
        takes_part = seconds < UNINTERRUPTED and not self._calls_python
        if seconds < WORTH_A_THREAD and self.is_one_call_enough:
            return self.work_alone()
        others = [functools.partial(self._take_part, frame, owner) for frame in frames[takes_part:]]
        try:
            outcomes = self._pool.submit(others)
            if takes_part:
                work(frames[0])
            for _ in others:
                next_result(outcomes)
        except BaseException:
            cancel()  # A thread that starts after this changes nothing.
            while self._at_work:
                time.sleep(1e-4)
            raise
        return None

    def _take_part(self, frame: int, owner: object) -> None:
        self._at_work.add(frame)
        native.work()(frame)
        self._at_work.remove(frame)

    def close(self) -> None:
        self._pool.close()
