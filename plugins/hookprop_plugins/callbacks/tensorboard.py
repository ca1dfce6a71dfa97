"""The history as TensorBoard event files."""

from __future__ import annotations

import io
import itertools
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop_plugins.checks import require_number


@attrs.define(eq=False)
class TensorBoard:
    """Logs every metric for TensorBoard: the first `seeds` seeds, and the median of all.

    Each run takes the next free `folder/run-N`, and a resumed one goes on in its snapshot's.
    """

    folder: str | os.PathLike[str] = "tensorboard"
    seeds: int = 4
    every: int = 1
    _root: Path = attrs.field(init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.folder, str | os.PathLike):
            raise hookprop.HookpropError(
                f"tensorboard's folder must be a path in quotes, not {self.folder!r}."
            )
        require_number("tensorboard's seeds", self.seeds, at_least=0, whole=True)
        require_number("tensorboard's every", self.every, at_least=1, whole=True)
        self._root = hookprop.files.user_path(self.folder).absolute()  # A hook may call os.chdir.

    @hookprop.hookimpl
    def run_start(self, run: hookprop.Run) -> None:
        try:
            import tensorboard  # noqa: F401
        except ImportError:
            raise hookprop.HookpropError(
                "Logging needs TensorBoard. Run: pip install tensorboard"
            ) from None
        state = run.state(self)
        with self._writing():
            self._root.mkdir(parents=True, exist_ok=True)
            if "number" not in state:  # Now, so that every snapshot knows it.
                state["number"] = self._claim_number()
                state[f"run-{state['number']}"] = True

    @hookprop.hookimpl(seconds=2)  # Catching up from the history leaves the engine undisturbed.
    def epoch_end(self, run: hookprop.Run) -> None:
        self._catch_up(run, run.epoch - 1)  # Later plugins may still add to this epoch.

    @hookprop.hookimpl
    def run_end(self, run: hookprop.Run) -> None:
        self._catch_up(run, int(run.epochs_run.max()))
        # A snapshot that was restored after run_start has left the claimed folder empty.
        for name in run.state(self):
            if name.startswith("run-"):
                with suppress(OSError):
                    (self._root / name).rmdir()

    def _claim_number(self) -> int:
        for number in itertools.count(1):
            try:
                (self._root / f"run-{number}").mkdir()
                break
            except FileExistsError:
                continue
        return number

    def _catch_up(self, run: hookprop.Run, last: int) -> None:
        state = run.state(self)
        epochs = np.arange(state.get("written", 0) + 1, last + 1)
        if not len(epochs := epochs[epochs % self.every == 0]):
            return
        history = {name: values[:, epochs - 1] for name, values in run.history.items()}
        curves = {}
        for place, seed in enumerate(run.seeds[: self.seeds]):
            label = f"seed-{seed}" if f"seed-{seed}" not in curves else f"seed-{seed}-{place}"
            curves[label] = {name: values[place] for name, values in history.items()}
        if len(run.seeds) > 1 or not curves:
            with np.errstate(invalid="ignore"):  # NaN once a seed has stopped, and so not logged.
                curves["median"] = {name: np.median(each, axis=0) for name, each in history.items()}
        with self._writing():
            for label, metrics in curves.items():
                folder, size = self._root / f"run-{state['number']}" / label, f"bytes of {label}"
                state[size] = _append(folder, state.get(size, 0), epochs, metrics)
        state["written"] = last

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise hookprop.HookpropError(
                f"Cannot log to {self.folder}: {error.strerror}. Give tensorboard another folder."
            ) from None


def _append(folder: Path, known_size: int, epochs: Any, metrics: Mapping[str, Any]) -> int:
    """Gives the file's new size. One that has outgrown `known_size` went on past a snapshot."""
    # TensorBoard's own writers keep a thread and a file open for each curve; records need neither.
    from tensorboard.compat.proto.event_pb2 import Event, SessionLog
    from tensorboard.summary.writer.record_writer import RecordWriter

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "events.out.tfevents.hookprop").open("ab") as file:
        events, now = [], time.time()
        if not file.tell():
            events.append(Event(wall_time=now, file_version="brain.Event:2"))
        if not file.tell() or file.tell() != known_size:
            # At each start but the first, TensorBoard forgets what it read from that step on.
            start = SessionLog(status=SessionLog.START)
            events.append(Event(wall_time=now, step=int(epochs[0]), session_log=start))
        for place, epoch in enumerate(epochs):
            event = Event(wall_time=now, step=int(epoch))
            for name, values in metrics.items():
                if not np.isnan(values[place]):
                    event.summary.value.add(tag=name, simple_value=values[place])
            if event.summary.value:
                events.append(event)
        writer = RecordWriter(records := io.BytesIO())
        for event in events:
            writer.write(event.SerializeToString())
        file.write(records.getvalue())  # At once: half a record would hide all that follow it.
        return file.tell()
