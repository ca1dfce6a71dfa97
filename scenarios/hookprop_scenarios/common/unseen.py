"""Learning from some rows of a data set, and being judged on others."""

from __future__ import annotations

import math
import zlib
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Data, Plot, Spread, setting
from hookprop_scenarios.common import outcomes

VALIDATION_SHARE, TEST_SHARE = 0.1, 0.2


@attrs.frozen
class TrainingSettings:
    hidden: tuple[int, ...] = setting((32, 32), "Units in each hidden layer.", at_least=1)
    activation: str = setting("relu", "The hidden activation.", names=hookprop.Activation)
    initializer: str = setting("auto", "The first weights.", names=hookprop.Initializer)
    optimizer: str = setting("adam", "The update rule.", names=hookprop.Optimizer)
    lr: float = setting(0.002, "The learning rate.", at_least=0)
    batch_size: int = setting(32, "Rows for each update.", at_least=1)
    epochs: int = setting(60, "Passes over the training rows.", at_least=1)


def _parts(data: Data) -> list[Data]:
    """Training, validation and test rows. Copies of a row stay together, so none counts as new."""
    x, y = np.asarray(data.x), np.reshape(data.y, (len(data.y), -1))
    checksums = [zlib.crc32(row.tobytes()) for row in x]  # Far smaller than images to compare.
    splitter = hookprop.Splitter(checksums, y, VALIDATION_SHARE, 0 if data.test else TEST_SHARE)
    parts = [(x[rows], y[rows]) for rows in splitter.split(0)]
    if data.test:
        parts[-1] = np.asarray(data.test.x), np.asarray(data.test.y)
    return [Data(x.reshape(len(x), -1), y.reshape(len(y), -1)) for x, y in parts]


@attrs.frozen(eq=False)
class Task:
    """A data set, split alike for all seeds and scaled by its training rows alone.

    Plugins see the validation rows and may stop on them. Nothing sees the test rows until the end.
    """

    training: Data
    validation: Data
    test: Data
    features: tuple[str, ...]
    classes: tuple[str, ...]
    are_pictures: bool
    scaler: hookprop.Scaler
    target_scaler: hookprop.Scaler | None  # Only for targets that are quantities.

    @classmethod
    def of(cls, data: Data) -> Task:
        if not isinstance(data, Data):
            raise hookprop.HookpropError("A data set must return a hookprop.Data(x, y).")
        parts = _parts(data)
        x, y = parts[0].x, parts[0].y
        are_pictures = not data.features and math.isqrt(x.shape[1]) ** 2 == x.shape[1] >= 16
        if are_pictures:  # One scale for all pixels, so that a picture still looks like itself.
            mean, spread = float(x.mean(dtype=float)), float(x.std()) or 1.0
            scaler = hookprop.Scaler(mean, spread)
            # Unlike `scaler.scale`, this keeps a large set of float32 pictures in float32.
            parts = [Data((part.x - mean) / spread, part.y) for part in parts]
        else:
            scaler = hookprop.Scaler.fit(x)
            parts = [Data(scaler.scale(part.x), part.y) for part in parts]
        target_scaler = None
        if not (np.isin(y, (0, 1)).all() or np.isin(y, (-1, 1)).all()):
            target_scaler = hookprop.Scaler.fit(y)
            parts = [Data(part.x, target_scaler.scale(part.y)) for part in parts]
        training, validation, test = parts
        names = data.features, data.classes
        return cls(training, validation, test, *names, are_pictures, scaler, target_scaler)

    def train(
        self, lab: hookprop.Lab, settings: TrainingSettings, **options: Any
    ) -> hookprop.Result:
        return lab.train(
            self.training.x,
            self.training.y,
            validation=self.validation,
            hidden=settings.hidden,
            activation=settings.activation,
            initializer=settings.initializer,
            optimizer=settings.optimizer,
            lr=settings.lr,
            batch_size=settings.batch_size,
            epochs=settings.epochs,
            x_scaled_by=self.scaler,
            y_scaled_by=self.target_scaler,
            features=self.features,
            classes=self.classes,
            **options,
        )

    def on_test_rows(self, visualizer: str, result: hookprop.Result, title: str) -> Plot:
        return Plot(visualizer, result, x=self.test.x, y=self.test.y, title=title)

    def report(self, result: hookprop.Result, things: str) -> hookprop.Report:
        """The scores on seen and on unseen `things`, in numbers and words, with the curves."""
        name = "error" if self.target_scaler else "accuracy"
        seen, unseen = (self._score(result, part) for part in (self.training, self.test))
        if self.target_scaler:
            claim = "the root mean square error is"
            words = [Spread.of(each).describe(missing="undefined") for each in (seen, unseen)]
        else:
            claim = "the share of right answers is"
            words = [Spread.of(np.nan_to_num(each)).describe("{:.1%}") for each in (seen, unseen)]
        findings: list[str | hookprop.Table] = [
            f"On {self.test.rows:,} unseen {things}, {claim} {words[1]}. "
            f"On the {self.training.rows:,} that it learned from, it is {words[0]}."
        ]
        if result.diverged.any():
            findings.append(
                f"{outcomes.how_many(result.diverged)} diverged, and count as the worst."
            )
        return hookprop.Report(
            results={f"test_{name}": unseen, f"train_{name}": seen},
            findings=findings,
            plots={"learning-curves": Plot("learning_curves", result)},
            result=result,
        )

    def _score(self, result: hookprop.Result, part: Data) -> Any:
        if self.target_scaler:
            misses = (result.predict(part.x) - part.y.astype(float)) * self.target_scaler.spread
            scores = np.sqrt(np.mean(misses**2, axis=(1, 2)))
        else:
            scores = result.evaluate(part.x, part.y)["accuracy"]
        return np.where(result.diverged, np.nan, scores)

    @property
    def is_one_hot(self) -> bool:
        y = self.training.y
        return not self.target_scaler and y.shape[1] > 1 and bool((np.abs(y).sum(1) == 1).all())

    def against_averages(self, report: hookprop.Report, rule: str) -> str:
        """Sets the networks against a rule that needs no training: the nearest class average."""
        x, y = self.training.x, self.training.y
        averages = y.T @ x / np.maximum(y.sum(axis=0), 1)[:, None]
        nearest = np.argmax(self.test.x @ averages.T - (averages**2).sum(axis=1) / 2, axis=1)
        share = np.mean(nearest == self.test.y.argmax(axis=1))
        # Half a row's margin keeps rounding from turning a tie into a win.
        better = report.results["test_accuracy"] > share + 0.5 / self.test.rows
        return f"{rule} gets {share:.1%} right. {outcomes.how_many(better)} did better."
