"""`hookprop.testing`: the contract suite, an event recorder and a timer, for your own tests."""

from collections.abc import Iterable
from typing import Any

from hookprop.tools.check.outcomes import Checkup, Outcome
from hookprop.tools.check.recorder import Event, Recorder
from hookprop.tools.check.suite import check
from hookprop.tools.loop.timing import Listener, Loop, time_scenario, time_training

__all__ = [
    "Checkup", "Event", "Listener", "Loop", "Outcome", "Recorder", "assert_passes", "check",
    "time_scenario", "time_training",
]  # fmt: skip


def assert_passes(subject: Any, *, skip: Iterable[str] = (), plugins: Iterable[Any] = ()) -> None:
    """Fail a test, with the faults and their fixes, unless `check` finds none."""
    __tracebackhide__ = True  # Pytest then points at the caller's line.
    checkup = check(subject, skip=skip, plugins=plugins)
    if not checkup.passed:
        raise AssertionError(f"\n{checkup}")
