"""Networks carry their preprocessing, so that no copy, file or export of them can lose it."""

from typing import NoReturn

import attrs

from hookprop.data.preprocessing import Preprocessing
from hookprop.engine.network import Network
from hookprop.errors import HookpropError
from hookprop.kernel.networks import Networks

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


@attrs.frozen(eq=False)
class _PreprocessedNetwork(Network):
    """A run, its results and all their copies share one `Network`."""

    preprocessing: Preprocessing | None = attrs.field(repr=False)


def attach_preprocessing(networks: Networks, preprocessing: Preprocessing | None) -> None:
    network = networks._network
    networks._network = _PreprocessedNetwork(network.layers, network.dtype, preprocessing)


def attached_preprocessing(networks: Networks) -> Preprocessing | None:
    return getattr(networks._network, "preprocessing", None)
