"""Running a scenario for a sweep. Cells that differ only in `lr` train as one population."""

import copy
from collections.abc import Sequence
from typing import Any, NoReturn

import attrs
import numpy as np

from hookprop import Array, Lab, Result
from hookprop.tools.studies import Arrays


class SeveralRates:
    """Stands in for `settings.lr`. It can be printed or handed to `lab.train`, and nothing else.

    A scenario that calculates with its rate therefore fails here, rather than being silently
    wrong, and its cells are then run one by one.
    """

    def __init__(self, rates: Array) -> None:
        self.rates = rates

    def __format__(self, pattern: str) -> str:
        return "several rates"

    def _refuse(self, *other: Any, **options: Any) -> NoReturn:
        raise TypeError("settings.lr stands for several rates")

    __array__ = __bool__ = __eq__ = __hash__ = _refuse


def run_population(
    scenario: Any, cell_seeds: Array, lab: Lab, cells: Sequence[dict[str, Any]]
) -> list[Arrays]:
    """Each cell's results. A cell is given as the values of all its settings."""
    found, settings = lab.prepare(scenario, cells[0])
    if len(cells) > 1:
        rates = np.repeat([values["lr"] for values in cells], len(cell_seeds))
        settings = copy.copy(settings)
        object.__setattr__(settings, "lr", SeveralRates(rates))  # Each rate was checked already.
    seeds = np.tile(cell_seeds, len(cells))

    def with_rates(start: Any, options: dict[str, Any], title: str) -> Result:
        if isinstance(lr := options.get("lr"), SeveralRates):
            if not np.array_equal(options["seeds"], seeds):
                raise TypeError("the scenario trains seeds of its own")
            options["lr"] = lr.rates
        return lab.on_train(start, options, title)

    results = attrs.evolve(lab, seeds=seeds, on_train=with_rates).run(found, settings).results
    return [
        {name: values.reshape(len(cells), -1)[index] for name, values in results.items()}
        for index in range(len(cells))
    ]
