"""Telling the user that seeds diverged, and the likeliest cause."""

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hookprop.arrays import Array
from hookprop.components.nonlinearity import values_and_slopes
from hookprop.components.probing import call
from hookprop.components.records import Activation
from hookprop.components.tracing import trace_activation
from hookprop.errors import DivergenceWarning
from hookprop.kernel.state import State

ORDINARY_SUMS = np.array([[1, -1, 0, 0.5, -0.5, 2, -2, 4, -4]])
SATURATING_SUMS = (20, 120)  # Where a float32 sigmoid first gives exactly 1, and exactly 0.
LARGE = 1000


def fault_of_activation(activation: Activation, x: Array) -> str | None:
    """A message if its value or slope is not finite at one of `x`, (1, points)."""
    if (traced := trace_activation(activation)).mixes_units:
        return None
    for what, numbers in zip(("value", "slope"), values_and_slopes(traced, x), strict=True):
        for at in np.flatnonzero(~np.isfinite(numbers)):
            return (
                f"The {what} of the activation {activation.name!r} is {np.ravel(numbers)[at]} at "
                f"x = {x.flat[at]:g}, which no learning rate mends. Make it finite for every x."
            )
    return None


def _fault_of_loss(state: State) -> str | None:
    networks, loss = state.networks, state.loss
    targets = state.given_data.y.reshape(-1, networks.shapes[-1][-1])[:1]
    alternating = (-1.0) ** np.arange(targets.size)[None]
    for size in (0.5, 2, *SATURATING_SUMS):
        for sums in (size * alternating, -size * alternating):
            outputs = sums if loss.from_logits else call(networks.activations[-1], sums)
            outputs = outputs.astype(networks.dtype)
            # Only a bounded output reaches such sums in a training that is otherwise going well.
            if size in SATURATING_SUMS and not abs(outputs).max() <= 1:
                return None
            if not np.isfinite(call(loss, outputs, targets)).all():
                shown = " and ".join(f"{output:.3g}" for output in outputs.flat[:2])
                return (
                    f"In {networks.dtype}, the loss {loss.name!r} is not finite for outputs such "
                    f"as {shown}, which no learning rate mends. Keep them within its range (a "
                    "clip of probabilities needs a margin of 1e-7), or write it with from_logits=."
                )
    return None


def _sources_of_nan(state: State) -> Iterator[str]:
    """What NumPy would stop at with an error, and compiled code answers with NaN."""
    model, loss = state.networks.design.model, state.tasks.loss
    for check in model.training.checks + (loss.checks if loss else []):
        yield f"A check on the data may have failed, which gives NaN: {check}."
    for size in model.computed_tables:
        yield (
            f"A layer computes an index into a table of {size:,}, and one outside it gives NaN. "
            f"Keep it within, as np.clip(index, 0, {size - 1}) does."
        )
    is_explained = model.training.checks or model.computed_tables or model.token_limits is not None
    if model.training.may_fail and not is_explained:
        yield "A layer computes an index from the data, and one that is out of range gives NaN."


def _cause(state: State) -> str:
    networks = state.networks
    sums = ORDINARY_SUMS.astype(networks.dtype)
    for activation in dict.fromkeys(networks.activations):
        if fault := fault_of_activation(activation, sums):
            return fault
    with contextlib.suppress(Exception):  # It may need more than one row, or check its data.
        if fault := _fault_of_loss(state):
            return fault
    if not np.isfinite(state.engine.rates[state.engine.diverged]).all():
        return "A hook has set run.lr to a number that is not finite."
    for name, values in (("x", state.given_data.x), ("y", state.given_data.y)):
        if (largest := max(values.max(), -values.min())) > LARGE:
            return f"{name} holds numbers as large as {largest:.3g}. Scale it to a size of about 1."
    if rate := np.maximum(state.initial_lr, state.engine.rates)[state.engine.diverged].min():
        return f"Try a smaller lr than {rate:g}, or smaller first weights."
    return "Their lr is 0, so look at the first weights, and at what any hooks write."


def describe_divergence(state: State) -> str:
    """Empty if no seed diverged."""
    count, seeds = int(state.engine.diverged.sum()), len(state.engine.diverged)
    if not count:
        return ""
    cause = " ".join([*dict.fromkeys(_sources_of_nan(state)), _cause(state)])
    which = "The network" if seeds == 1 else f"{count:,} of {seeds:,} seeds"
    return f"{which} diverged: the loss or the weights ceased to be finite. {cause}"


def _describe_failed_validation(state: State) -> str:
    """Empty unless the validation rows alone may have failed a check, which stops no seed."""
    if not (state.validation and (causes := " ".join(dict.fromkeys(_sources_of_nan(state))))):
        return ""
    losses = state.history.column("val_loss")
    was_measured = np.arange(len(losses))[:, None] < state.engine.epochs_run
    return f"val_loss is NaN. {causes}" if np.isnan(losses[was_measured]).any() else ""


def warn_of_divergence(state: State) -> None:
    if not (message := state.divergence or _describe_failed_validation(state)):
        return
    # Attributed to the user's own line, so that Python shows it once for each such line.
    frame, level, framework = inspect.currentframe(), 1, Path(__file__).parents[1]
    while frame and Path(frame.f_code.co_filename).is_relative_to(framework):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DivergenceWarning, stacklevel=level)
