"""Training one variant of a candidate on a task's splits, and measuring the networks."""

import math
import time
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Array, Data, Lab, Layer, Registry, Result
from hookprop.tools.compare.candidates import INPUT_SCALE, OPTIONS, WEIGHT_SCALE, Candidate, Values
from hookprop.tools.compare.splits import SEARCH_SEEDS, Splits, of_seeds, splits_at_once
from hookprop.tools.compare.suites import SLOT
from hookprop.tools.compare.tasks import Settings, Task
from hookprop.tools.studies import Arrays
from hookprop.tools.studies.gains import matched_weights, with_input_scale, with_matched_gain

PROBE_ROWS, DEAD_RANGE = 256, 1e-3  # A unit is dead if its output varies less over these rows.
LEARNED = "learned "  # Before a layer's number and a name, among a cell's arrays.


@attrs.frozen(eq=False)
class Entry:
    """A candidate on a task, with the settings that all candidates share."""

    task: Task
    candidate: Candidate
    settings: Settings

    @property
    def components(self) -> dict[str, Any]:
        """The choices beside the candidate itself: the shared ones, and over them its own."""
        shared = {name: getattr(self.settings, name) for name in OPTIONS}
        chosen = {name: choice for name, choice in shared.items() if choice is not None}
        if not self.task.has_classes:  # Even if its standardised targets look like labels.
            chosen.setdefault("loss", "mse")
        return chosen | dict(self.candidate.options)

    @property
    def matches_gain(self) -> bool:
        """An activation that has a named initializer is taken as it is written."""
        return self.candidate.kind == Activation.kind and "initializer" not in self.components

    def component(self, registry: Registry, values: Values) -> Any:
        """The candidate with these values, before its gain is matched."""
        component = self.candidate.component(registry, values)
        if isinstance(component, Activation):
            return with_input_scale(component, values.get(INPUT_SCALE, 1))
        return component

    def options(self, registry: Registry, values: Values) -> dict[str, Any]:
        """For `train`."""
        task, component = self.task, self.component(registry, values)
        options = self.components | {
            "hidden": task.filled_with(component),
            "input_shape": task.layout.shape,
            "bias": self.settings.bias,
            "epochs": task.epochs,
            "batch_size": task.batch_size,
            "metrics": None if task.has_classes else {"mean_square": mean_square},
        }
        if self.matches_gain:
            component, options["initializer"] = with_matched_gain(component), matched_weights
        return options if isinstance(component, Layer) else options | {component.kind: component}

    def splits(self, registry: Registry, seeds: tuple[int, ...]) -> Splits:
        loss = (self.components | {self.candidate.kind: self.candidate.choice}).get("loss")
        return Splits(registry, self.task, seeds, loss)


@attrs.frozen(eq=False)
class Schedule:
    """Scales the hidden layers' first weights, and lowers the rate in a straight line."""

    weight_scale: float

    @hookprop.hookimpl(tryfirst=True)
    def run_start(self, run: hookprop.Run) -> None:
        for weights in run.weights[:-1]:
            weights *= self.weight_scale

    @hookprop.hookimpl
    def epoch_start(self, run: hookprop.Run) -> None:
        if run.uses_lr:
            run.lr = run.initial_lr * (1 - (run.epoch - 1) / run.epochs)


def mean_square(outputs: Any, targets: Any) -> Any:
    return (outputs - targets) ** 2


class Trainer:
    """Its methods take `positions` among the seeds of the splits, and a rate for each."""

    def __init__(self, lab: Lab, entry: Entry, values: Values, splits: Splits) -> None:
        self._task, self._splits = entry.task, splits
        plugins = [Schedule(values.get(WEIGHT_SCALE, 1)), *lab.registry.attached]
        self._options = entry.options(lab.registry, values)
        self._options |= {"plugins": plugins, "threads": lab.threads}
        self._seconds_an_epoch = math.inf

    def _train(self, positions: Array, rates: Array, offset: int) -> Result:
        began, splits = time.process_time(), self._splits
        # Unlike `train`, this shows no bar of its own in a notebook.
        result = hookprop.start(
            *splits.to_train_on(positions),
            validation=of_seeds(splits.validation, positions),
            seeds=splits.seeds[positions] + offset,
            lr=rates,
            **self._options,
        ).finish()
        # The least over several populations leaves out the one that had to compile.
        seconds = (time.process_time() - began) / max(1, result.epochs_run.sum())
        self._seconds_an_epoch = min(self._seconds_an_epoch, seconds)
        return result

    def _errors(self, scores: dict[str, Array], positions: Array, prefix: str = "") -> Array:
        if self._task.has_classes:
            return np.asarray(1 - scores[f"{prefix}accuracy"].astype(float))
        standardised = np.sqrt(scores[f"{prefix}mean_square"])
        return np.asarray((standardised.T * self._splits.units[positions]).T)

    def _scored(self, result: Result, part: Data, positions: Array) -> Array:
        """Each network's error, and below them each one's loss."""
        scores = result.evaluate(*of_seeds(part, positions))
        both = [self._errors(scores, positions), scores["loss"]]
        return np.where(result.diverged, np.nan, both)

    def validate(self, positions: Array, rates: Array) -> tuple[Array, Array]:
        """The errors and losses on the validation rows."""
        errors, losses = np.empty((2, len(rates)))
        size, rows = splits_at_once(self._task), self._splits.validation
        for some in (slice(at, at + size) for at in range(0, len(rates), size)):
            result = self._train(positions[some], rates[some], SEARCH_SEEDS)
            errors[some], losses[some] = self._scored(result, rows, positions[some])
        return errors, losses

    def test(self, positions: Array, rates: Array) -> Arrays:
        """The final runs, from fresh weights."""
        result = self._train(positions, rates, 0)
        errors, _ = self._scored(result, self._splits.test, positions)
        seconds = self._seconds_an_epoch * self._task.epochs
        learned = {
            f"{LEARNED}{layer} {name}": values
            for layer, named in enumerate(result.learned)
            for name, values in named.items()
        }
        shapes = {}
        if SLOT in self._task.hidden:
            shape = result.shapes[self._task.hidden.index(SLOT)]
            shapes["row_shape"] = np.tile(shape, (len(rates), 1))
        return (
            learned
            | shapes
            | {
                "error": np.where(np.isfinite(errors), errors, np.nan),
                "lr": rates,
                "curve": self._curves(result, positions),
                "dead_units": _dead_share(result, self._splits.training.x[positions]),
                "seconds": np.where(result.diverged, np.nan, seconds),
                "parameters": np.full(len(rates), result.parameter_count),
            }
        )

    def _curves(self, result: Result, positions: Array) -> Array:
        """Validation errors: NaN after a plugin stopped the seed, infinite after it diverged."""
        measured = self._errors(result.history, positions, "val_")
        errors = np.full((len(measured), self._task.epochs), np.nan)
        errors[:, : measured.shape[1]] = measured
        return np.where(result.diverged[:, None] & np.isnan(errors), np.inf, errors)


def _dead_share(result: Result, x: Array) -> Array:
    hidden = result.signals(x[:, :: math.ceil(x.shape[1] / PROBE_ROWS)])[1][:-1]
    if not hidden:
        return np.zeros(len(x))
    # Along a picture or a sequence, a unit is a channel.
    hidden = [layer.reshape(len(x), -1, layer.shape[-1]) for layer in hidden]
    with np.errstate(invalid="ignore", over="ignore"):
        is_dead = np.concatenate([np.ptp(layer, axis=1) < DEAD_RANGE for layer in hidden], axis=1)
    return np.where(result.diverged, np.nan, is_dead.mean(axis=1))
