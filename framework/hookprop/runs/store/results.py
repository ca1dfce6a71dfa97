"""A `Result` put together from its parts, with no run behind it."""

from collections.abc import Mapping
from typing import Any, NoReturn

import attrs
import numpy as np

from hookprop.components.records import Loss
from hookprop.arrays import Array
from hookprop.errors import HookpropError
from hookprop.kernel.data import Data
from hookprop.kernel.networks import Networks
from hookprop.kernel.objective import Scores, choose_objective
from hookprop.kernel.result import Result

FIELDS = ("seeds", "history", "epochs_run", "diverged", "data", "validation", "options")


@attrs.frozen
class AbsentRows:
    """Stands for rows that were not saved, and tells whoever asks for them."""

    reason: str

    def __getattr__(self, name: str) -> NoReturn:
        raise (AttributeError if name.startswith("_") else HookpropError)(self.reason)


def _scores(networks: Networks, data: Any, label: str) -> Scores:
    """The loss and the accuracy, as far as the saved run tells what they were."""
    registry = networks.activations[0].registry
    if not isinstance(data, Data) or label.partition("(")[0] not in registry.names(Loss):
        return Scores()
    return choose_objective(registry, networks.activations[-1], label, data.y).scores


def assemble(networks: Networks, **fields: Any) -> Result:
    design = networks.design
    design.scores = design.scores or _scores(networks, fields["data"], fields["options"]["loss"])
    return Result(networks, **fields)


def _of_first_seed(data: Any) -> Any:
    if not isinstance(data, Data):
        return data
    x, y = (rows[:1] if rows.ndim == 3 else rows for rows in (data.x, data.y))
    return attrs.evolve(data, x=x, y=y)


def epochs_to_film(epochs: int, count: int = 16) -> set[int]:
    """About so many, more of them early on, when most of the change comes."""
    return {round(epochs ** (i / count)) for i in range(count)}


def moment_of(networks: Networks, epoch: int) -> dict[str, Array]:
    """The first seed's parameters, under names that `frames` understands."""
    return {f"moments/{epoch}/{name}": a[:1].copy() for name, a in networks.arrays.items()}


def frames(result: Result, moments: Mapping[str, Array]) -> list[Result]:
    """The first seed at each of its moments, and then at the end."""
    last = int(result.epochs_run[0])
    epochs = sorted({int(name.split("/")[1]) for name in moments})
    reel = []
    for epoch in [*(each for each in epochs if each < last), last]:
        networks = result.copy(0)
        for name, array in networks.arrays.items() if epoch < last else ():
            array[...] = moments[f"moments/{epoch}/{name}"]
        frame = assemble(
            networks,
            seeds=result.seeds[:1],
            history={name: values[:1, :epoch] for name, values in result.history.items()},
            epochs_run=np.array([epoch]),
            diverged=result.diverged[:1] & (epoch == last),
            data=_of_first_seed(result.data),
            validation=_of_first_seed(result.validation),
            options=result.options,
        )
        reel.append(frame)
    return reel
