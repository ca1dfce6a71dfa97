"""Networks in a safetensors file: their numbers, their description and preprocessing."""

import contextlib
import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn, Self, cast

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.model import Model, outline
from hookprop.components.probing import agree, call
from hookprop.components.records import Activation, Scenario
from hookprop.components.registry import Registry
from hookprop.data.preprocessing import Preprocessing
from hookprop.engine.runtime.in_place import padded_copy
from hookprop.errors import HookpropError
from hookprop.kernel import format_1
from hookprop.kernel.design import Design
from hookprop.kernel.networks import Networks
from hookprop.paths import user_path
from hookprop.runs.store import files
from hookprop.runs.store.formulas import SavedFormula
from hookprop.runs.store.models import ComponentChanged, ModelReader, describe_model
from hookprop.runs.store.provenance import is_built_in
from hookprop.runs.store.rescaling import rescaled

FILE_NAME = "weights.safetensors"
_PROGRESS = {"seeds": "i", "epochs_run": "i", "diverged": "b"}  # With the kinds of their dtypes.
# A file names its activations. Their values here tell whether a name still means the same.
_PROBE = np.sinh(np.linspace(-4.1, 4.3, 24))[None]

log = logging.getLogger("hookprop")


def _probe(activation: Activation, layer: int, arrays: Mapping[str, Array]) -> Array:
    """Empty for one that needs another shape. Then the network's graph alone shows a change."""
    with contextlib.suppress(ValueError, LookupError):
        firsts = {name: arrays[f"{layer}.learned.{name}"][0, 0] for name in activation.learn}
        learned: Any = {name: float(np.nan_to_num(first)) for name, first in firsts.items()}
        return call(activation, _PROBE, **learned)
    return np.zeros((1, 0))


@attrs.frozen
class LostPreprocessing:
    """Stands for a scaling that version 0.1.0 did not save, and tells whoever would use it."""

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


@attrs.frozen
class SavedWeights:
    """What a weights file holds. `origin` names it in messages."""

    arrays: Mapping[str, Array]
    facts: Mapping[str, Any]
    origin: Path = Path(FILE_NAME)

    @classmethod
    def of(cls, networks: Networks, **facts: Any) -> Self:
        arrays, design = dict(networks.arrays), networks.design
        for layer, activation in enumerate(networks.activations):
            arrays[f"{layer}.probe-values"] = _probe(activation, layer, arrays)
        arrays |= {name: getattr(networks, name) for name in _PROGRESS if hasattr(networks, name)}
        arrays["seeds"] = networks._noise_seeds  # A layer may draw from them while predicting.
        facts |= describe_model(design.model, arrays)
        facts |= {"takes_labels": bool(design.takes_labels), "is_weighted": design.is_weighted}
        if design.input_names or design.target_names:
            facts["columns"] = {"x": design.input_names, "y": design.target_names}
        weights = design.class_weights
        facts["class_weights"] = None if weights is None else weights.tolist()
        fitted: Any = networks.preprocessing
        if isinstance(fitted, LostPreprocessing):
            facts["scenario"] = fitted.scenario  # By which the next reader knows of the loss.
        else:
            facts["preprocessing"] = fitted and fitted.to_json()
        return cls(arrays, facts)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """From a file, or from a run's folder."""
        path = user_path(path)
        path = path / FILE_NAME if path.is_dir() else path
        return cls.migrated(*files.read_arrays(path), path)

    @classmethod
    def migrated(cls, arrays: dict[str, Array], facts: dict[str, Any], origin: Path) -> Self:
        """From what a file of any format holds."""
        with files.reading(origin):
            arrays, facts = format_1.weights(arrays, facts)
        return cls(arrays, facts | {"format": files.FORMAT}, origin)

    def write(self, path: Path) -> None:
        files.write_arrays(path, self.arrays, self.facts)

    @property
    def preprocessing(self) -> Preprocessing | None:
        if "preprocessing" not in self.facts:
            registry, name = Registry(), self.facts.get("scenario")
            if name in registry.names(Scenario) and registry.find(Scenario, name).scales:
                return cast(Preprocessing, LostPreprocessing(str(name)))
        saved = self.facts.get("preprocessing")
        return None if saved is None else Preprocessing.from_json(saved)

    def progress(self) -> dict[str, Array]:
        """The seeds, and how far each came, which only networks from a run have."""
        return {name: self._for_each_network(name) for name in _PROGRESS}

    def _for_each_network(self, name: str) -> Array:
        array, count = self.arrays[name], len(next(iter(self._reader.numbers().values())))
        if array.shape != (count,) or array.dtype.kind != _PROGRESS[name] or array.min() < 0:
            raise ValueError(f"its {name} do not fit its {count:,} networks")
        return array

    def networks(self, registry: Registry) -> Networks:
        with files.reading(self.origin):
            numbers = self._reader.numbers()
            try:
                model = self._model(registry, by_label=True)
            except ComponentChanged as error:
                # Nobody can pass a built-in as it was, and the file must outlive this version.
                if self.facts["graph"] is None or not is_built_in(error.component.function):
                    raise
                model = self._model(registry, by_label=False)
                differs = "Today's %s differs from that in %s, so the saved graph is used."
                log.warning(differs, error.component.name, self.origin)
            design = Design(
                model,
                preprocessing=self.preprocessing,
                takes_labels=bool(self.facts["takes_labels"]),
                is_weighted=bool(self.facts["is_weighted"]),
            )
            if (weights := self.facts["class_weights"]) is not None:
                design.class_weights = np.array(weights, float)
            if columns := self.facts.get("columns"):
                design.input_names, design.target_names = tuple(columns["x"]), tuple(columns["y"])
            seeds = self._for_each_network("seeds") if "seeds" in self.arrays else None
            return Networks({name: padded_copy(a) for name, a in numbers.items()}, design, seeds)

    @property
    def _reader(self) -> ModelReader:
        return ModelReader(self.facts, self.arrays, self.origin)

    def _model(self, registry: Registry, by_label: bool) -> Model:
        layers, activations, are_offered = self._reader.components(registry, by_label)
        for layer, activation in enumerate(activations):
            saved = self.arrays[f"{layer}.probe-values"]
            is_found = not isinstance(activation.function, SavedFormula)
            if is_found and saved.size and not agree(_probe(activation, layer, self.arrays), saved):
                raise self._reader.changed(activation, "gives other values")
        return self._reader.model(layers, activations, is_traced=are_offered)

    def copy_into(self, networks: Networks, same_activations: bool = False) -> None:
        """All arrays are checked before any is written."""
        with files.reading(self.origin):
            saved = self._reader.numbers()
            self._require_fit(self._reader.shapes, saved, networks)
            if same_activations:
                self._require_same_activations(saved, networks)
            which = self._positions(networks, len(next(iter(saved.values()))))
            picked = {name: array[which] for name, array in saved.items()}
            self._require_finite([picked[name] for name in networks.parameters])
            new = networks.preprocessing
            if isinstance(new, Preprocessing) and isinstance(
                old := self.preprocessing, Preprocessing
            ):
                picked = rescaled(picked, old, new, networks)
        for name, array in networks.arrays.items():
            array[...] = picked[name]

    def _require_fit(
        self, shapes: list[tuple[int, ...]], saved: Mapping[str, Array], networks: Networks
    ) -> None:
        """Activations and settings may differ, as long as all shapes are the same."""
        theirs, ours = _shapes(saved), _shapes(networks.arrays)
        differing = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
        if shapes == networks.shapes and not differing:
            return
        labels = [str(each.get("units") or each["label"]) for each in self.facts["layers"]]
        then, now = outline(shapes[0], labels, shapes[-1]), networks.design.model.outline
        if then != now or not differing:
            raise HookpropError(
                f"{self.origin} holds {then} networks, and these are {now}. Give them the same "
                "layers."
            )
        if ".learned." in (name := differing[0]):
            used = ", ".join(each["label"] for each in self.facts["activations"])
            raise HookpropError(
                f"{self.origin} has other learned parameters than these networks. It was saved "
                f"with the activations {used}. Choose the same, and pass any plugin that "
                "offered them with --plugin."
            )
        raise HookpropError(
            f"{name} is {theirs.get(name, 'absent')} in {self.origin}, and "
            f"{ours.get(name, 'absent')} in these networks. Give them the same layers, from the "
            f"same plugins, and bias={self.facts['bias']}."
        )

    def _require_same_activations(self, saved: Mapping[str, Array], networks: Networks) -> None:
        for layer, activation in enumerate(networks.activations):
            label = self.facts["activations"][layer]["label"]
            theirs, ours = self.arrays[f"{layer}.probe-values"], _probe(activation, layer, saved)
            is_probed = theirs.size and ours.size
            if not (agree(ours, theirs) if is_probed else label == activation.label):
                raise HookpropError(
                    f"{self.origin} was saved with the activation {label} in layer {layer}, and "
                    f"these networks have {activation.label}. Choose the same, and load it again."
                )

    def _require_finite(self, parameters: list[Array]) -> None:
        """Among sound networks, one that diverged is let in, and is reported as such again."""
        are_finite = [np.isfinite(each).reshape(len(each), -1).all(axis=1) for each in parameters]
        if not np.all(are_finite, axis=0).any():
            raise HookpropError(
                f"{self.origin} holds weights that are NaN or infinite, as after a training that "
                "diverged. Use weights that were saved before that."
            )

    def _positions(self, networks: Networks, count: int) -> Any:
        wanted, seeds = len(networks.biases[0]), getattr(networks, "seeds", None)
        if count != wanted and seeds is not None and "seeds" in self.arrays:
            places = {seed: place for place, seed in enumerate(self.arrays["seeds"].tolist())}
            if places.keys() >= set(seeds.tolist()):
                return [places[seed] for seed in seeds.tolist()]
        if 1 < count < wanted:
            raise HookpropError(
                f"{self.origin} holds {count:,} networks, too few for {wanted:,} seeds. Use at "
                f"most {count:,} seeds."
            )
        return slice(wanted)


def _shapes(arrays: Mapping[str, Array]) -> dict[str, tuple[int, ...]]:
    return {name: array.shape[1:] for name, array in arrays.items()}


def save_weights(networks: Networks, path: str | Path) -> None:
    """Write every seed's network, and any preprocessing, in place of any file of that name."""
    if not isinstance(networks, Networks):
        raise HookpropError("save_weights takes the networks first, such as a report's `result`.")
    SavedWeights.of(networks).write(user_path(path))


def load_weights(
    path: str | Path,
    into: Networks | None = None,
    plugins: Iterable[Any] = (),
    *,
    same_activations: bool = False,
) -> Networks:
    """The networks in a safetensors file or a run's folder, with the components of `plugins`.

    With `into`, such as a live run, the numbers are copied there instead. One saved network
    fills every seed; of too many, those with the same seeds are taken, or else the first. Where
    the two scale their rows differently, the numbers are changed to give the same answers.
    With `same_activations`, a file that was saved with other ones is refused.
    """
    saved = SavedWeights.read(path)
    if into is None:
        return saved.networks(Registry(plugins))
    saved.copy_into(into, same_activations)
    return into
