"""Looking after a scenario's trainings: first weights, checkpoints, and moments for a film."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from hookprop.components.hookspecs import hookimpl
from hookprop.components.records import Activation, Component, Loss, Optimizer, Scenario
from hookprop.components.registry import Registry
from hookprop.errors import HookpropError
from hookprop.kernel.result import Result
from hookprop.kernel.run import Run
from hookprop.runs.camera import Camera
from hookprop.runs.lab import Lab, Start
from hookprop.runs.report import Report
from hookprop.runs.store.checkpoints import Checkpoints
from hookprop.runs.store.provenance import only_watches, source_hash
from hookprop.runs.store.weights import SavedWeights

_FORMULAS = {"activation": Activation, "output": Activation, "loss": Loss, "optimizer": Optimizer}


@attrs.frozen
class StartFrom:
    _weights: SavedWeights

    @hookimpl
    def run_start(self, run: Run) -> None:
        self._weights.copy_into(run)


@attrs.define
class Recording:
    """A scenario is a plain function, so a resume calls it again and restores each training."""

    lab: Lab
    scenario: Scenario
    weights: SavedWeights | None
    checkpoints: Path | None
    _camera: Camera = attrs.Factory(Camera)
    _trainings: list[Mapping[str, Any]] = attrs.Factory(list)  # A result knows its own by identity.

    def run(self, settings: Any) -> Report:
        report = attrs.evolve(self.lab, on_train=self._train).run(self.scenario, settings)
        if self.weights and self._loaded_training >= len(self._trainings):
            raise HookpropError(
                f"{self.scenario.name} had no training to start from {self.weights.origin}. Use "
                "the settings that the weights were saved with."
            )
        for number, options in enumerate(self._trainings):
            if report.result and report.result.options is options:
                report.training, report.moments = number, self._camera.moments_of(report.result)
        return report

    @property
    def _loaded_training(self) -> int:
        """Weights that this scenario saved return to the training that they came from."""
        facts = self.weights.facts if self.weights else {}
        number = facts.get("training") if facts.get("scenario") == self.scenario.name else 0
        return number if isinstance(number, int) else 0

    def _train(self, start: Start, options: dict[str, Any], title: str) -> Result:
        number, plugins = len(self._trainings), options.pop("plugins")
        if self.weights and number == self._loaded_training:
            scenarios_own = len(plugins) - len(self.lab.registry.attached)
            plugins.insert(scenarios_own, StartFrom(self.weights))
        registry = Registry(plugins)
        plugins = list(registry.attached)
        if self.checkpoints:
            path = self.checkpoints / f"training-{number + 1}.safetensors"
            sources = self._sources(registry, options)
            plugins.insert(0, Checkpoints(path, registry.attached, sources))
        training = start(plugins=[*plugins, self._camera], **options)
        self._trainings.append(training.run.options)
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
