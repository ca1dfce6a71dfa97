"""Looking after a scenario's trainings: first weights, checkpoints, and moments for a film."""

import inspect
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from hookprop.components.hookspecs import hookimpl
from hookprop.components.records import Activation, Component, Loss, Optimizer, Scenario
from hookprop.components.registry import Registry
from hookprop.arrays import Array
from hookprop.errors import HookpropError
from hookprop.kernel.result import Result
from hookprop.kernel.run import Run
from hookprop.kernel.training import start, train
from hookprop.runs.report import Report
from hookprop.runs.store.checkpoints import Checkpoints
from hookprop.runs.store.provenance import only_watches, source_hash
from hookprop.runs.store.results import epochs_to_film, moment_of
from hookprop.runs.store.weights import SavedWeights

_OPTIONS = inspect.signature(start).parameters.keys()
_FORMULAS = {"activation": Activation, "output": Activation, "loss": Loss, "optimizer": Optimizer}


class StartFrom:
    def __init__(self, weights: SavedWeights) -> None:
        self._weights = weights

    @hookimpl
    def run_start(self, run: Run) -> None:
        self._weights.copy_into(run)


@attrs.define
class Recorder:
    """A scenario is a plain function, so a resume calls it again and restores each training."""

    scenario: Scenario
    weights: SavedWeights | None = None
    checkpoints: Path | None = None
    _trainings: list[tuple[Mapping[str, Any], dict[str, Array]]] = attrs.Factory(list)

    @property
    def _loaded_training(self) -> int:
        """Weights that this scenario saved return to the training that they came from."""
        facts = self.weights.facts if self.weights else {}
        number = facts.get("training") if facts.get("scenario") == self.scenario.name else 0
        return number if isinstance(number, int) else 0

    def train(
        self, x: Any, y: Any, own: Sequence[Any], users: Sequence[Any], options: Mapping[str, Any]
    ) -> Result:
        if options.keys() - _OPTIONS:
            return train(x, y, **options)  # It names the mistake.
        number, moments = len(self._trainings), dict[str, Array]()
        loading = [StartFrom(self.weights)] if self.weights else []
        registry = Registry([*own, *loading * (number == self._loaded_training), *users])
        plugins: list[Any] = list(registry.attached)
        if self.checkpoints:
            path = self.checkpoints / f"training-{number + 1}.safetensors"
            sources = self._sources(registry, options)
            plugins.insert(0, Checkpoints(path, registry.attached, sources, moments))

        with start(x, y, plugins=plugins, **options) as training:
            run = training.run
            self._trainings.append((run.options, moments))
            # Stopping from outside leaves the other epochs unwatched.
            epochs = {0, *epochs_to_film(run.epochs)}
            for epoch in sorted(each for each in epochs if each >= run.epoch):
                training.epoch(epoch - run.epoch)
                if training.finished or not run.active[0]:
                    break
                moments |= moment_of(run, epoch)
            return training.finish()

    def _sources(self, registry: Registry, options: Mapping[str, Any]) -> dict[str, str | None]:
        components: list[Component] = [self.scenario]
        for option, kind in _FORMULAS.items():
            given = options.get(option) or ()
            choices = given if isinstance(given, list | tuple) else [given]
            components += [registry.find(kind, choice) for choice in choices]
        code = {f"the {each.kind} {each.name!r}": each.function for each in components}
        for plugin in registry.attached:
            if not only_watches(plugin):
                code[f"the plugin {Path(plugin.name).name.replace(' ', '')}"] = plugin.source
        return {name: source_hash(each) for name, each in code.items()}

    def complete(self, report: Report) -> None:
        if self.weights and self._loaded_training >= len(self._trainings):
            raise HookpropError(
                f"{self.scenario.name} had no training to start from {self.weights.origin}. Use "
                "the settings that the weights were saved with."
            )
        for number, (options, moments) in enumerate(self._trainings):
            if report.result and report.result.options is options:
                report.training, report.moments = number, moments
