"""A plugin that remembers every event, for tests to look through afterwards."""

from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Batch, Gradients, HookpropError, Run, hookimpl


@attrs.frozen(eq=False)
class Event:
    """`values` holds copies of the event's arguments, and of the run's parameters and `lr`."""

    name: str
    epoch: int
    step: int
    values: dict[str, Any] = attrs.field(repr=False)


def _copies(arrays: Any) -> list[Any]:
    return [np.array(array) for array in arrays]


def _named_copies(arrays: Any) -> dict[str, Any]:
    return {name: np.array(array) for name, array in arrays.items()}


class Recorder:
    """Records the named events, or all eight, as the other plugins have left them."""

    def __init__(self, *names: str) -> None:
        known = hookprop.Registry.events
        for name in set(names) - set(known):
            hint = hookprop.arguments.suggest(name, known)
            raise HookpropError(f"There is no event {name!r}. {hint}")
        self.events: list[Event] = []
        for name in set(known) - set(names or known):
            setattr(self, name, None)  # An event that nobody hears costs nothing.

    @property
    def names(self) -> list[str]:
        return [event.name for event in self.events]

    def of(self, name: str) -> list[Event]:
        return [event for event in self.events if event.name == name]

    def _record(self, name: str, run: Run, batch: Batch | None = None, **values: Any) -> None:
        values |= {"weights": _copies(run.weights), "biases": _copies(run.biases)}
        values["parameters"] = _named_copies(run.parameters)
        if batch:
            values |= {"x": batch.x.copy(), "y": batch.y.copy(), "indices": batch.indices.copy()}
        self.events.append(Event(name, run.epoch, run.step, values | {"lr": run.lr.copy()}))

    @hookimpl(trylast=True)
    def run_start(self, run: Run) -> None:
        self._record("run_start", run)

    @hookimpl(trylast=True)
    def epoch_start(self, run: Run) -> None:
        self._record("epoch_start", run, x=run.data.x.copy(), y=run.data.y.copy())

    @hookimpl(trylast=True)
    def pre_forward(self, run: Run, batch: Batch) -> None:
        self._record("pre_forward", run, batch)

    @hookimpl(trylast=True)
    def post_forward(self, run: Run, batch: Batch, pre_activations: Any, activations: Any) -> None:
        signals = {"pre_activations": _copies(pre_activations), "activations": _copies(activations)}
        self._record("post_forward", run, batch, **signals)

    @hookimpl(trylast=True)
    def post_backprop(self, run: Run, batch: Batch, gradients: Gradients, deltas: Any) -> None:
        kept = Gradients(_named_copies(gradients.parameters), run.design.model)
        self._record("post_backprop", run, batch, gradients=kept, deltas=_copies(deltas))

    @hookimpl(trylast=True)
    def post_update(self, run: Run, batch: Batch) -> None:
        self._record("post_update", run, batch)

    @hookimpl(trylast=True)
    def epoch_end(self, run: Run, metrics: Any) -> None:
        self._record("epoch_end", run, metrics={name: metrics[name].copy() for name in metrics})

    @hookimpl(trylast=True)
    def run_end(self, run: Run, error: BaseException | None) -> None:
        self._record("run_end", run, error=error)
