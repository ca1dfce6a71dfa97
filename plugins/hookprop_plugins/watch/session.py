"""A scenario at work in a thread of its own, which alone touches the networks.

The scenario calls `lab.train` as ever. That call stays in `_drive`, obeying orders, until the
training run is over.
"""

from __future__ import annotations

import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import hookprop
from hookprop_plugins.watch import own_input
from hookprop_plugins.watch.failures import describe
from hookprop_plugins.watch.recipe import Recipe
from hookprop_plugins.watch.speeds import SLICE, SLICE_AT_FULL_SPEED, Speed
from hookprop_plugins.watch.stage import Stage
from hookprop_plugins.watch.timeline import NOT_REPEATED, Rewind, Timeline

PAUSE_BETWEEN_STAGES = 1.0
AFTER_CHANGES = (
    "These numbers include {}. The sentences around them, and any theory or published result, "
    "still assume the settings."
)
Order = Callable[["Session"], Any]


class Abandoned(BaseException):
    """Unwinds a scenario that nobody watches any more, past its own `except Exception`."""


class Session:
    """`publish` is called from the session's thread whenever there is something new to show."""

    def __init__(
        self,
        recipe: Recipe,
        speed: Speed,
        publish: Callable[[Session], None],
        rewind: Rewind | None = None,
    ) -> None:
        self.recipe, self.speed, self._publish = recipe, speed, publish
        self._rewind = rewind  # Until the replay has reached its goal.
        self.timeline = rewind.timeline if rewind else Timeline(recipe.can_resume)
        self.edited = {change.what for change in self.timeline.changes}
        self.stage: Stage | None = None
        self.report: hookprop.Report | None = None
        self.drawing: Any = None  # The user's own input.
        self.message = ""
        self.is_running = self.is_over = self._in_phases = self.is_skipping = False
        self.revision = 0  # Grows whenever the networks may have changed.
        self.ready: Future[None] = Future()  # Holds the error of a scenario that cannot start.
        self._orders: queue.SimpleQueue[tuple[Order, Future[Any]]] = queue.SimpleQueue()
        self._steps_owed = self._cycles_owed = 0
        self._due = 0.0
        self._titles: list[tuple[Any, str]] = []  # Each training's options, and its title.
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def ask(self, order: Order) -> Future[Any]:
        """Have the session's thread call `order(session)`. Any thread may ask."""
        answer: Future[Any] = Future()
        self._orders.put((order, answer))
        return answer

    def close(self, patience: float = 0) -> None:
        self.ask(_abandon)
        self._thread.join(patience)

    @property
    def is_at_full_speed(self) -> bool:
        return self.is_skipping or (self.is_running and not self.speed.seconds)

    @property
    def changes(self) -> str:
        return f"your changes to {' and '.join(sorted(self.edited))}"

    def step(self) -> None:
        self.pause()
        self._steps_owed = 1

    def step_phase(self) -> None:
        """Show the next phase of the last step, or else take a new step."""
        if self.stage and self.stage.phases and self.stage.phases.has_more:
            self.pause()
            self.stage.phases.shown += 1
        else:
            self.step()
            self._in_phases = True

    def step_cycle(self) -> None:
        owed = 0 if self.is_running or self.is_skipping else self._cycles_owed
        self.pause()
        self._cycles_owed = owed + 1

    def skip(self) -> None:
        """To the start of the next training. This one is done at full speed: later ones need it."""
        self.is_skipping, self._cycles_owed = not self.is_over, sys.maxsize

    def run(self) -> None:
        self.is_running, self._due = not self.is_over, 0

    def pause(self) -> None:
        self.is_running = False
        self._owe_nothing()

    def set_speed(self, speed: Speed) -> None:
        self.speed, self._due = speed, 0
        self._owe_nothing()

    def _owe_nothing(self) -> None:
        self.is_skipping, self._steps_owed, self._cycles_owed = False, 0, 0
        self._in_phases = False

    def _work(self) -> None:
        try:
            self._perform()
            while True:
                self._show()
                self._obey(None)
        except Abandoned:
            if self.stage and self.stage.training:
                self.stage.training.close()

    def _perform(self) -> None:
        try:
            self.report = self.recipe.perform(self._drive)
            if self._rewind:
                raise hookprop.HookpropError(NOT_REPEATED)
            if self.edited:
                self.report.findings = [AFTER_CHANGES.format(self.changes), *self.report.findings]
            main = self.report.result
            if main and not (self.stage and self.stage.networks.options is main.options):
                self.stage = self._stage_of(main)
        except (Exception, SystemExit) as error:
            if not self.ready.done():
                self.ready.set_exception(hookprop.HookpropError(describe(error)))
                raise Abandoned from None
            self.message = f"{describe(error)}\nThe run has stopped. Reset starts it again."
        self.is_over, self.revision = True, self.revision + 1
        self.pause()

    def _stage_of(self, result: hookprop.Result) -> Stage:
        for number, (options, title) in enumerate(self._titles, 1):
            if options is result.options:
                return Stage(result, number, title=title)
        return Stage(result, 0)

    def _begin(self, training: hookprop.Training, title: str) -> Stage:
        self._titles.append((training.run.options, title))
        stage = Stage(training.run, len(self._titles), training, title)
        if stage.number == 1 and self.recipe.own_input is not None:
            self.drawing = own_input.scaled(stage.networks, self.recipe.own_input)
            stage.show_example(self.drawing)
        return stage

    def _drive(self, training: hookprop.Training, title: str) -> hookprop.Result:
        """The last run stays on screen until the user asks for more."""
        with training:
            while self.stage and not self._rewind and not self._is_due():
                self._show()
                self._obey(self._wait())
            self.stage = stage = self._begin(training, title)
            if self._rewind and not self._rewind.replay(stage):
                return training.run.result()
            self._rewind = None
            self._owe_nothing()  # They have bought a look at its start.
            self.revision += 1
            training.step(0)  # Ends a run of no epochs.
            while not training.finished:
                if self._is_due():
                    self._train(stage)
                self._show()
                if not training.finished:
                    self._obey(self._wait())
        if not self.is_skipping:
            self._owe_nothing()
        self._due = time.monotonic() + PAUSE_BETWEEN_STAGES * (self.speed.seconds > 0)
        return training.run.result()

    def _wait(self) -> float | None:
        """Seconds until there is training to do."""
        if self._steps_owed or self._cycles_owed:
            return 0
        return max(0, self._due - time.monotonic()) if self.is_running else None

    def _is_due(self) -> bool:
        return self._wait() == 0

    def _train(self, stage: Stage) -> None:
        if not (self._steps_owed or self._cycles_owed):
            now, period = time.monotonic(), self.speed.seconds
            # Counted from when it was due, so that small delays do not add up.
            self._due = (self._due if now - self._due < period else now) + period
            self._steps_owed, self._cycles_owed = int(not self.speed.cycles), self.speed.cycles
        seconds = SLICE_AT_FULL_SPEED if self.is_at_full_speed else SLICE
        self.revision, deadline = self.revision + 1, time.monotonic() + seconds / 2
        if self._steps_owed:
            self._steps_owed = 0
            stage.step(self._in_phases)
            self._in_phases = False
        while self._cycles_owed and not stage.has_ended and time.monotonic() < deadline:
            done, began = stage.cycles_done, time.monotonic()
            stage.advance(self._cycles_owed, seconds)
            self._cycles_owed -= stage.cycles_done - done
            self.timeline.note_training(stage, time.monotonic() - began)

    def _obey(self, timeout: float | None) -> None:
        try:
            order, answer = self._orders.get(timeout=timeout)
        except queue.Empty:
            return
        try:
            answer.set_result(order(self))
        except (Exception, SystemExit) as error:
            answer.set_exception(hookprop.HookpropError(describe(error)))

    def _show(self) -> None:
        self._publish(self)
        if not self.ready.done():
            self.ready.set_result(None)


def _abandon(session: Session) -> None:
    raise Abandoned
