"""Moments of a training, from which a film is made."""

from collections.abc import Mapping
from typing import Any

from hookprop.components.hookspecs import hookimpl
from hookprop.kernel.result import Result
from hookprop.kernel.run import Run
from hookprop.runs.store.results import epochs_to_film, frames, moment_of


class Camera:
    """A plugin that keeps about `frames` moments of each run's first seed, more of them early on.

    They stay in `run.state` while the run lasts, so a resumed run has them all.
    """

    def __init__(self, frames: int = 16) -> None:
        self._frames = frames
        self._reels: list[tuple[Mapping[str, Any], dict[str, Any]]] = []

    def _shoot(self, run: Run) -> None:
        for name, array in moment_of(run, run.epoch).items():
            run.state(self)[name.replace("/", " ")] = array  # A state's names have no slash.

    @hookimpl(trylast=True)
    def run_start(self, run: Run) -> None:
        self._epochs = epochs_to_film(run.epochs, self._frames)
        self._shoot(run)

    @hookimpl(trylast=True)
    def epoch_end(self, run: Run) -> None:
        if run.epoch in self._epochs:
            self._shoot(run)

    @hookimpl
    def run_end(self, run: Run) -> None:
        moments = {name.replace(" ", "/"): array for name, array in run.state(self).items()}
        self._reels.append((run.options, moments))

    def frames_of(self, result: Result) -> list[Result]:
        """The moments of the run that gave this result, and then its end."""
        moments = next((reel for options, reel in self._reels if options is result.options), {})
        return frames(result, moments)
