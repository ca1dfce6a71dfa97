"""The eight events of a training run, in the order in which they fire.

A hook names only the arguments that it wants. Every array has the seed axis first. Steps and
epochs count from 1, and `every=N` selects those whose number is a multiple of N. The arrays
are views of the engine's memory, so copy whatever you want to keep.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from hookprop.components.hookspecs import hookspec

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from hookprop import Batch, Gradients, Metrics, Run

STEP_EVENTS = ("pre_forward", "post_forward", "post_backprop", "post_update")
EVENTS = ("run_start", "epoch_start", *STEP_EVENTS, "epoch_end", "run_end")


@hookspec
def run_start(run: Run) -> None:
    """The networks are initialised. `run.weights` and `run.biases` may be changed."""


@hookspec
def epoch_start(run: Run) -> None:
    """Assign `run.data` to replace this epoch's rows, and `run.lr` to change the rates."""


@hookspec
def pre_forward(run: Run, batch: Batch) -> None:
    """The batch is loaded. `batch.x` and `batch.y` are copies that may be changed."""


@hookspec
def post_forward(
    run: Run, batch: Batch, pre_activations: list[NDArray[Any]], activations: list[NDArray[Any]]
) -> None:
    """Each layer's values before and after its activation, (seeds, rows, ...), read-only."""


@hookspec
def post_backprop(
    run: Run,
    batch: Batch,
    gradients: Gradients,
    deltas: list[NDArray[Any]],
    activations: list[NDArray[Any]],
) -> None:
    """The gradients of the batch's loss are known, and may be changed before the update.

    A layer's `deltas` are that loss's gradient along its pre-activations. They and the
    `activations` are read-only.
    """


@hookspec
def post_update(run: Run, batch: Batch) -> None:
    """The optimizer has stepped. `run.weights` and `run.biases` may be changed."""


@hookspec
def epoch_end(
    run: Run, metrics: Metrics, outputs: NDArray[Any], scores: dict[str, NDArray[Any]]
) -> None:
    """Read `metrics`, assign new ones to record them, or call `run.stop`.

    `outputs` (seeds, rows, outputs) and `scores` (the loss and each metric, (seeds, rows)) are
    from each row's forward pass, in the order of `run.data`. They are kept only if asked for.
    """


@hookspec
def run_end(run: Run, error: BaseException | None) -> None:
    """The run is over. It fires after an error or an interrupt too, which is then `error`."""
