"""One cell of a comparison: a candidate on a task, for some seeds.

For each seed: split the rows, search for a learning rate on the validation rows, train again
from fresh weights at that rate, and only then look at the test rows.
"""

import math
import time
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Array, Data, Lab, Result
from hookprop.tools.compare.candidates import KINDS, Candidate, matched_weights, with_matched_gain
from hookprop.tools.compare.search import search_rates
from hookprop.tools.compare.tasks import Settings, Task
from hookprop.tools.studies import Arrays

SEARCH_SEEDS = 2**32  # Added to a seed for its search, so that the final run starts afresh.
NUMBERS_AT_ONCE = 2**24  # Of data, in one population: every network has its own copy.
PROBE_ROWS, DEAD_RANGE = 256, 1e-3  # A unit is dead if its output varies less over these rows.


@attrs.frozen(eq=False)
class Trial:
    task: Task
    candidate: Candidate
    settings: Settings
    seeds: tuple[int, ...]


def matches_gain(kind: str, settings: Settings) -> bool:
    """Whether activations are scaled to one gain. With a named initializer, they are not."""
    return kind == "activation" and settings.initializer is None


def splits_at_once(task: Task) -> int:
    outputs = len(task.problem.labels) or task.problem.answers.shape[1]
    return max(1, NUMBERS_AT_ONCE // (task.problem.rows * (task.inputs + outputs)))


class LinearDecay:
    @hookprop.hookimpl
    def epoch_start(self, run: hookprop.Run) -> None:
        if run.uses_lr:
            run.lr = run.initial_lr * (1 - (run.epoch - 1) / run.epochs)


def mean_square(outputs: Any, targets: Any) -> Any:
    return (outputs - targets) ** 2


class SplitRuns:
    """Each seed's split of the rows, scaled by its own training rows, and the runs made on it."""

    def __init__(self, lab: Lab, trial: Trial) -> None:
        self._lab, self._task, self._seeds = lab, trial.task, np.array(trial.seeds)
        self._options = _options(lab, trial)
        self._seconds_an_epoch = math.inf
        task, loss = trial.task, self._options.get("loss")
        splits = map(task.splitter.split, trial.seeds)
        parts = [hookprop.data.Parts.of(task.problem, each, layout=task.layout) for each in splits]
        parts = [each.suited_to(lab.registry, loss=loss) for each in parts]
        self._training = _stacked([each.train for each in parts], task.inputs)
        self._validation = _stacked([each.validation for each in parts], task.inputs)
        self._test = _stacked([each.test for each in parts], task.inputs)
        # Networks learn standardised quantities. This turns an RMSE back into the user's units.
        spreads = [each.preprocessing.target_scaler.spread for each in parts]
        self._units = np.sqrt(np.mean(np.square(spreads), axis=1))

    def _train(self, positions: Array, rates: Array, offset: int) -> Result:
        began = time.process_time()
        result = hookprop.train(
            *_of_seeds(self._training, positions),
            validation=_of_seeds(self._validation, positions),
            seeds=self._seeds[positions] + offset,
            lr=rates,
            plugins=[LinearDecay(), *self._lab.registry.attached],
            **self._options,
        )
        # The least over several populations leaves out the one that had to compile.
        seconds = (time.process_time() - began) / max(1, result.epochs_run.sum())
        self._seconds_an_epoch = min(self._seconds_an_epoch, seconds)
        return result

    def _errors(self, scores: dict[str, Array], positions: Array, prefix: str = "") -> Array:
        if self._task.has_classes:
            return np.asarray(1 - scores[f"{prefix}accuracy"].astype(float))
        return np.asarray((np.sqrt(scores[f"{prefix}mean_square"]).T * self._units[positions]).T)

    def _scored(self, result: Result, part: Data, positions: Array) -> Array:
        """Each network's error, and below them each one's loss."""
        scores = result.evaluate(*_of_seeds(part, positions))
        both = [self._errors(scores, positions), scores["loss"]]
        return np.where(result.diverged, np.nan, both)

    def validate(self, positions: Array, rates: Array) -> tuple[Array, Array]:
        errors, losses = np.empty((2, len(rates)))
        size = splits_at_once(self._task)
        for some in (slice(at, at + size) for at in range(0, len(rates), size)):
            result = self._train(positions[some], rates[some], SEARCH_SEEDS)
            errors[some], losses[some] = self._scored(result, self._validation, positions[some])
        return errors, losses

    def final_runs(self, rates: Array) -> Arrays:
        everyone = np.arange(len(rates))
        result = self._train(everyone, rates, 0)
        errors, _ = self._scored(result, self._test, everyone)
        return {
            "error": np.where(np.isfinite(errors), errors, np.nan),
            "lr": rates,
            "curve": self._curves(result),
            "dead_units": _dead_share(result, self._training.x),
            "seconds": np.where(
                result.diverged, np.nan, self._seconds_an_epoch * self._task.epochs
            ),
        }

    def _curves(self, result: Result) -> Array:
        """Validation errors: NaN after a plugin stopped the seed, infinite after it diverged."""
        measured = self._errors(result.history, np.arange(len(result.seeds)), "val_")
        errors = np.full((len(measured), self._task.epochs), np.nan)
        errors[:, : measured.shape[1]] = measured
        return np.where(result.diverged[:, None] & np.isnan(errors), np.inf, errors)


def _stacked(parts: Sequence[Any], inputs: int) -> Data:
    """A category that a split never trains on leaves it fewer columns: pad those with zeros."""
    padded = [np.pad(part.x, ((0, 0), (0, inputs - part.x.shape[1]))) for part in parts]
    return Data(np.stack(padded), np.stack([part.y for part in parts]))


def _of_seeds(part: Data, positions: Array) -> tuple[Array, Array]:
    return part.x[positions], part.y[positions]


def _options(lab: Lab, trial: Trial) -> dict[str, Any]:
    task, settings, kind = trial.task, trial.settings, trial.candidate.kind
    component = trial.candidate.component(lab.registry)
    chosen = {name: value for name in KINDS if (value := getattr(settings, name)) is not None}
    if not task.has_classes:  # Even if its standardised targets look like labels.
        chosen.setdefault("loss", "mse")
    if matches_gain(kind, settings):
        component, chosen["initializer"] = with_matched_gain(component), matched_weights
    return chosen | {
        kind: component,
        "hidden": task.hidden,
        "input_shape": task.layout.shape,
        "bias": settings.bias,
        "epochs": task.epochs,
        "batch_size": settings.batch_size,
        "metrics": None if task.has_classes else {"mean_square": mean_square},
        "threads": lab.threads,
    }


def _dead_share(result: Result, x: Array) -> Array:
    hidden = result.signals(x[:, :: math.ceil(x.shape[1] / PROBE_ROWS)])[1][:-1]
    if not hidden:
        return np.zeros(len(x))
    # Along a picture or a sequence, a unit is a channel.
    hidden = [layer.reshape(len(x), -1, layer.shape[-1]) for layer in hidden]
    with np.errstate(invalid="ignore", over="ignore"):
        is_dead = np.concatenate([np.ptp(layer, axis=1) < DEAD_RANGE for layer in hidden], axis=1)
    return np.where(result.diverged, np.nan, is_dead.mean(axis=1))


def run_trial(lab: Lab, trials: Sequence[Trial]) -> list[Arrays]:
    """A study's `compute`. Trials have no family, so they come one at a time."""
    [trial] = trials
    runs = SplitRuns(lab, trial)
    rates, searched = search_rates(len(trial.seeds), runs.validate)
    return [runs.final_runs(rates) | {"search": searched}]
