"""What a run leaves behind."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hookprop.display.notebook import result_html
from hookprop.engine.network import Array
from hookprop.kernel.networks import Networks

if TYPE_CHECKING:
    from hookprop.kernel.state import Run


class Result(Networks):
    """The trained networks and their history. It shares no weights with the run.

    `history[name]` is (seeds, epochs), up to the last epoch that any seed finished. It is NaN
    after a seed has stopped.
    """

    __slots__ = ("data", "diverged", "epochs_run", "history", "options", "seeds", "validation")

    def __init__(self, run: "Run") -> None:
        super().__init__(run.copy(), run.activations, run._network, run._scores, run._threads)
        self.seeds: Array = run.seeds
        self.history: dict[str, Array] = dict(run.history)
        self.epochs_run: Array = run.epochs_run.copy()
        self.diverged: Array = run.diverged.copy()
        self.data, self.validation = run.given_data, run.validation
        self.options: Mapping[str, Any] = run.options

    def _repr_html_(self) -> str:
        """In a notebook, the last metrics and the curves."""
        return result_html(self)

    def __repr__(self) -> str:
        shape = "-".join(map(str, self.sizes))
        return (
            f"<Result: {len(self.seeds)} networks {shape}, {self.epochs_run.max()} epochs, "
            f"{self.diverged.sum()} diverged>"
        )
