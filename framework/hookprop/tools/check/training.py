"""The promises of training: it is repeatable, each seed is its own, and it can be resumed."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Array, Result, Training
from hookprop.tools.check.outcomes import Checks, Fault, NotApplicable

SEEDS, FEWEST_EPOCHS, MOST_EPOCHS = [3, 4, 5], 30, 2000
PATTERNS = np.unpackbits(np.arange(16, dtype="uint8")[:, None], axis=1)[:, 4:]


def _agree(a: Result, b: Result, seeds_of_a: slice = slice(None)) -> bool:
    return np.array_equal(a.epochs_run[seeds_of_a], b.epochs_run) and all(
        np.array_equal(array[seeds_of_a], b.arrays[name], equal_nan=True)
        for name, array in a.arrays.items()
    )


def _differing_metrics(a: Result, b: Result) -> set[str]:
    return {
        name
        for name, values in a.history.items()
        if not np.array_equal(values, b.history.get(name, ()), equal_nan=True)
    }


@attrs.define(slots=False)
class TrainingChecks:
    """Learns the patterns from `x`: by default, as a 4-6-4 autoencoder.

    `options` gives what is on trial, anew for each run.
    """

    options: Callable[[], dict[str, Any]]
    draws_from: str
    x: Array = PATTERNS

    @functools.cached_property
    def first(self) -> Result:
        return self._trained(SEEDS)

    def checks(self) -> Checks:
        return {
            "call": self.call,
            "repeatability": self.repeatability,
            "seeds": self.seeds,
            "resume": self.resume,
        }

    @contextlib.contextmanager
    def _started(self, seeds: list[int]) -> Iterator[Training]:
        on_trial = self.options()
        # The run is long enough for the hook that is called least often.
        hooks = on_trial["plugins"][-1].hooks if "plugins" in on_trial else ()
        period = max((hook.every for hook in hooks), default=1)
        options = {
            "hidden": [6],
            "activation": "tanh",
            "batch_size": 4,
            "epochs": min(max(FEWEST_EPOCHS, 2 * period), MOST_EPOCHS),
            "validation": (self.x[::3], PATTERNS[::3]),
            **on_trial,
        }
        with (
            tempfile.TemporaryDirectory() as scratch,
            contextlib.chdir(scratch),  # So that a logger leaves nothing among the user's files.
            hookprop.start(self.x, PATTERNS, seeds=seeds, threads=1, **options) as training,
        ):
            yield training

    def _trained(self, seeds: list[int]) -> Result:
        with self._started(seeds) as training:
            return training.finish()

    def _repeated(self) -> Result:
        if not _agree(self.first, again := self._trained(SEEDS)):
            raise NotApplicable("It must be repeatable first.")
        return again

    def call(self) -> None:
        if self.first.diverged.any():
            raise Fault(
                "With it, a small network's loss or weights become NaN or infinite. Look for a "
                "division by zero or an overflow in what it writes."
            )

    def repeatability(self) -> None:
        if not _agree(self.first, self._trained(SEEDS)):
            raise Fault(
                "Two runs with the same seeds end with different weights. Draw random numbers "
                f"from {self.draws_from}, and carry nothing from one run to the next."
            )

    def seeds(self) -> None:
        self._repeated()
        for index, seed in enumerate(SEEDS):
            if not _agree(self.first, self._trained([seed]), slice(index, index + 1)):
                raise Fault(
                    f"Seed {seed} ends with other weights alone than among {len(SEEDS)} seeds. "
                    "Never sum or take a norm over the first axis, and draw random numbers from "
                    f"{self.draws_from}."
                )

    def resume(self) -> None:
        again = self._repeated()
        with self._started(SEEDS) as training:
            training.epoch(max(1, int(self.first.epochs_run.max()) // 2 - 1))
            if training.finished:
                raise NotApplicable("It ends the run before there is anything to resume.")
            snapshot = training.run.snapshot()
        with self._started(SEEDS) as training:
            training.run.restore(snapshot)
            try:
                resumed = training.finish()
            except Exception as error:
                raise Fault(
                    f"A resumed run fails{hookprop.arguments.place_of(error)}: {error}. Keep what "
                    "it remembers in run.state, as numbers and arrays."
                ) from None
        # A column that differs between any two runs, such as the time, is no fault of resuming.
        lost = _differing_metrics(self.first, resumed) - _differing_metrics(self.first, again)
        if not (has_same_weights := _agree(self.first, resumed)) or lost:
            what = f"values of {', '.join(sorted(lost))}" if has_same_weights else "weights"
            raise Fault(
                f"A resumed run ends with other {what} than an uninterrupted one. Keep what it "
                "remembers between epochs in run.state(self), or run.state('name') in a module."
            )


def hook_checks(*plugins: Any) -> Checks:
    """The last plugin is on trial. A file is loaded anew for each run, as in a new process."""
    trial = TrainingChecks(lambda: {"plugins": hookprop.Registry(plugins).attached}, "run.random")
    return trial.checks()


def initializer_checks(initializer: hookprop.Initializer) -> Checks:
    checks = TrainingChecks(lambda: {"initializer": initializer}, "its argument `random`").checks()
    del checks["resume"]
    return checks
