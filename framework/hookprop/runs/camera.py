"""Moments of a training's first seed, from which a film is made."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.hookspecs import hookimpl
from hookprop.kernel.data import Data
from hookprop.kernel.loop import Training
from hookprop.kernel.result import Result
from hookprop.kernel.run import Run


class Camera:
    """A plugin that keeps about `frames` moments of each run's first seed, more of them early on.

    They stay in `run.state` while the run lasts, so a resumed run has them all.
    """

    def __init__(self, frames: int = 16) -> None:
        self._frames = frames
        self._runs: list[tuple[Mapping[str, Any], dict[str, Array]]] = []

    def _epochs_of(self, run: Run) -> set[int]:
        return {0, *(round(run.epochs ** (i / self._frames)) for i in range(self._frames))}

    @hookimpl(trylast=True)
    def run_start(self, run: Run) -> None:
        self._epochs = self._epochs_of(run)
        _keep_moment(run, run.state(self))

    @hookimpl(trylast=True)
    def epoch_end(self, run: Run) -> None:
        if run.epoch in self._epochs:
            _keep_moment(run, run.state(self))

    @hookimpl
    def run_end(self, run: Run) -> None:
        self._runs.append((run.options, run.state(self)))

    def follow(self, training: Training) -> Result:
        """Finish a training that the camera is not attached to. Other epochs stay unwatched."""
        run, state = training.run, training.run.state("film")
        for epoch in sorted(each for each in self._epochs_of(run) if each >= run.epoch):
            training.epoch(epoch - run.epoch)
            if training.finished or not run.active[0]:
                break
            _keep_moment(run, state)
        self._runs.append((run.options, state))
        return training.finish()

    def moments_of(self, result: Result) -> dict[str, Array]:
        """The first seed's parameters in the run that gave this result, as moments/EPOCH/NAME."""
        state = next((state for options, state in self._runs if options is result.options), {})
        return {f"moments/{name.replace(' ', '/')}": array for name, array in state.items()}

    def frames_of(self, result: Result) -> list[Result]:
        """The moments of the run that gave this result, and then its end."""
        return frames(result, self.moments_of(result))


def _keep_moment(run: Run, state: dict[str, Array]) -> None:
    for name, array in run.arrays.items():
        state[f"{run.epoch} {name}"] = array[:1].copy()  # A state's names have no slash.


def _of_first_seed(data: Any) -> Any:
    if not isinstance(data, Data):
        return data
    x, y = (rows[:1] if rows.ndim == 3 else rows for rows in (data.x, data.y))
    return attrs.evolve(data, x=x, y=y)


def frames(result: Result, moments: Mapping[str, Array]) -> list[Result]:
    """The first seed at each of its moments, and then at the end."""
    last = int(result.epochs_run[0])
    epochs = sorted({int(name.split("/")[1]) for name in moments})
    results = []
    for epoch in [*(each for each in epochs if each < last), last]:
        networks = result.copy(0)
        for name, array in networks.arrays.items() if epoch < last else ():
            array[...] = moments[f"moments/{epoch}/{name}"]
        frame = Result(
            networks,
            seeds=result.seeds[:1],
            history={name: values[:1, :epoch] for name, values in result.history.items()},
            epochs_run=np.array([epoch]),
            diverged=result.diverged[:1] & (epoch == last),
            data=_of_first_seed(result.data),
            validation=_of_first_seed(result.validation),
            options=result.options,
        )
        results.append(frame)
    return results
