"""The scaling that runs of format 1 may lack."""

from typing import NoReturn

import attrs

from hookprop.errors import HookpropError

# Version 0.1.0 saved these scenarios' networks without the scaling that they were trained on.
SCALED_IN_0_1_0 = ("spirals", "expressions", "digits", "mnist", "weather")


@attrs.frozen
class LostPreprocessing:
    """Stands for a scaling that was not saved, and tells whoever would use it."""

    scenario: str
    is_of_table = False

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise HookpropError(
            f"Hookprop 0.1.0 saved this run of {self.scenario} without the scaling of its inputs, "
            "so its answers would be wrong. To save the same networks with it, repeat the run's "
            "command with a new --out and: --weights RUN --set lr=0"
        )
