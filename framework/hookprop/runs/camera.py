"""Moments of a training's first seed, from which a film is made."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.hookspecs import hookimpl
from hookprop.errors import HookpropError
from hookprop.kernel.data import Data
from hookprop.kernel.result import Result
from hookprop.kernel.run import Run


class Camera:
    """A plugin that keeps about `frames` moments of each run's first seed, more of them early on.

    They stay in `run.state` while the run lasts, so a resumed run has them all.
    """

    def __init__(self, frames: int = 16) -> None:
        self._frames = frames
        self._runs: list[tuple[Mapping[str, Any], dict[str, Array]]] = []

    def _epochs_to_film(self, epochs: int) -> set[int]:
        return {round(epochs ** (i / self._frames)) for i in range(self._frames)}

    def _keep_moment(self, run: Run) -> None:
        for name, array in run.arrays.items() if run.active[0] else ():
            run.state(self)[f"{run.epoch} {name}"] = array[:1].copy()  # No slash in a state's name.

    @hookimpl(trylast=True)
    def run_start(self, run: Run) -> None:
        self._keep_moment(run)

    @hookimpl(trylast=True, at="_epochs_to_film")
    def epoch_end(self, run: Run) -> None:
        self._keep_moment(run)

    @hookimpl
    def run_end(self, run: Run) -> None:
        self._runs.append((run.options, run.state(self)))

    def moments_of(self, result: Result) -> dict[str, Array]:
        """The first seed's parameters in the run that gave this result, as moments/EPOCH/NAME."""
        state = next((state for options, state in self._runs if options is result.options), {})
        return {f"moments/{name.replace(' ', '/', 1)}": array for name, array in state.items()}

    def frames_of(self, result: Result) -> list[Result]:
        """The moments of the run that gave this result, and then its end."""
        if not any(options is result.options for options, _ in self._runs):
            raise HookpropError("This camera did not see that run. Train with plugins=[camera].")
        return frames(result, self.moments_of(result))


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
