"""Networks in a safetensors file: their parameters, activations and preprocessing."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn, Self, cast

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import Activation, Scenario
from hookprop.components.registry import Registry
from hookprop.data.preprocessing import Preprocessing
from hookprop.errors import HookpropError
from hookprop.kernel.networks import Networks
from hookprop.paths import user_path
from hookprop.runs.store import files
from hookprop.runs.store.formulas import activation_of, formula_of
from hookprop.runs.store.rescaling import rescaled

FILE_NAME = "weights.safetensors"
_PARAMETER = re.compile(r"\d+\.(weights|biases|learned)")
# A file names its activations. Their values here tell whether a name still means the same.
_PROBE = np.sinh(np.linspace(-4.1, 4.3, 24))[None]


def _probe(networks: Networks, layer: int) -> Array:
    learned = {name: float(np.nan_to_num(v[0, 0])) for name, v in networks.learned[layer].items()}
    return np.asarray(networks.activations[layer](_PROBE.copy(), **learned), float)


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
        arrays = dict(networks.arrays)
        arrays |= {f"{i}.probe": _probe(networks, i) for i in range(len(networks.activations))}
        for name in ("seeds", "epochs_run", "diverged") if hasattr(networks, "seeds") else ():
            arrays[name] = getattr(networks, name)
        formulas = {each: formula_of(each) for each in dict.fromkeys(networks.activations)}
        facts["activations"] = [each.label for each in networks.activations]
        facts["formulas"] = [formulas[each] for each in networks.activations]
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
        return cls(*files.read_arrays(path), path)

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

    def networks(self, registry: Registry) -> Networks:
        with files.reading(self.origin):
            labels = self.facts["activations"]
            formulas = self.facts.get("formulas") or [None] * len(labels)
            activations = [
                self._activation(registry, *layer) for layer in zip(labels, formulas, strict=True)
            ]
            weights, biases = (
                [self.arrays[f"{layer}.{part}"] for layer in range(len(activations))]
                for part in ("weights", "biases")
            )
            networks = Networks.from_weights(
                weights, biases, activations, dtype=weights[0].dtype, plugins=registry.attached
            )
            self.copy_into(networks)
            networks.preprocessing = self.preprocessing
            probes = [self.arrays[f"{layer}.probe"].reshape(1, -1) for layer in range(len(weights))]
        for layer, saved in enumerate(probes):
            if not np.allclose(_probe(networks, layer), saved, 1e-6, 1e-9, equal_nan=True):
                raise HookpropError(
                    f"The activation {activations[layer].name!r} has changed since {self.origin} "
                    "was saved: it gives other values. Pass its plugin as it was, or train again."
                )
        return networks

    def _activation(self, registry: Registry, label: str, formula: Any) -> Activation:
        try:
            return activation_of(label, formula, registry)
        except HookpropError:
            raise HookpropError(
                f"{self.origin} needs the activation {label!r}, whose plugin is missing. Pass it "
                "again with --plugin (in Python, plugins=), or install it."
            ) from None

    def copy_into(self, networks: Networks) -> None:
        """All arrays are checked before any is written."""
        with files.reading(self.origin):
            saved = {name: a for name, a in self.arrays.items() if _PARAMETER.match(name)}
            matrices = [saved[f"{i}.weights"] for i in range(len(self.facts["activations"]))]
            sizes = [matrices[0].shape[1], *(matrix.shape[2] for matrix in matrices)]
            if sizes != networks.sizes:
                theirs, ours = ("-".join(map(str, each)) for each in (sizes, networks.sizes))
                raise HookpropError(
                    f"{self.origin} holds {theirs} networks, and these are {ours}. Give them the "
                    "same layers."
                )
            if _shapes(saved) != _shapes(networks.arrays):
                raise HookpropError(
                    f"{self.origin} has other learned parameters than these networks. It was "
                    f"saved with the activations {', '.join(self.facts['activations'])}. Choose "
                    "the same, and pass any plugin that offered them with --plugin."
                )
            which = self._positions(networks, len(matrices[0]))
            picked = {name: array[which] for name, array in saved.items()}
            new = networks.preprocessing
            if isinstance(new, Preprocessing) and isinstance(self.preprocessing, Preprocessing):
                picked = rescaled(picked, self.preprocessing, new, networks)
        for name, array in networks.arrays.items():
            array[...] = picked[name]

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
    path: str | Path, into: Networks | None = None, plugins: Iterable[Any] = ()
) -> Networks:
    """The networks in a safetensors file or a run's folder. `plugins` offer their activations.

    With `into`, such as a live run, the numbers are copied there instead. One saved network
    fills every seed; of too many, those with the same seeds are taken, or else the first. Where
    the two scale their rows differently, the numbers are changed to give the same answers.
    """
    saved = SavedWeights.read(path)
    if into is None:
        return saved.networks(Registry(plugins))
    saved.copy_into(into)
    return into
