"""What a figure is drawn from, as JSON and arrays, so that it can be drawn again.

A JSON object stands for whatever JSON lacks: its one key names the kind. A function is saved
by name, and found only among the drawing functions of modules that are loaded already.
"""

import inspect
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.records import KINDS, Activation, Component, Layer, Loss
from hookprop.components.registry import Registry, installed
from hookprop.errors import HookpropError
from hookprop.kernel import format_1
from hookprop.kernel.data import Data
from hookprop.kernel.networks import Networks
from hookprop.kernel.objective import choose_objective
from hookprop.kernel.result import Result
from hookprop.runs.display.spread import Spread
from hookprop.runs.store import components
from hookprop.runs.store.weights import SavedWeights


@attrs.frozen
class AbsentRows:
    """Stands for rows that were not saved, and tells whoever asks for them."""

    reason: str

    def __getattr__(self, name: str) -> NoReturn:
        raise (AttributeError if name.startswith("_") else HookpropError)(self.reason)


LARGEST_ARRAY = 2**26  # Bytes.
# The format's names for the records that come back as themselves. Others keep only their fields.
_RECORDS = {"Data": Data, "Spread": Spread, "AbsentRows": AbsentRows}
# Of a result. The main one has the rest in its weights and its history.
MAIN_FIELDS = ("data", "validation", "options", "divergence")
_ALL_FIELDS = ("seeds", "epochs_run", "diverged", "history", *MAIN_FIELDS)
_TOO_LARGE = AbsentRows("The run's rows were too large to save. Run it again with this figure.")


class Packer:
    """Gathers the arrays. The `main` result has files of its own, and is only referred to."""

    def __init__(self, main: Result | None) -> None:
        self.arrays: dict[str, Array] = {}
        self._main, self._names = main, dict[int, str]()

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return self.pack(value.item())
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list | range):
            return list(map(self.pack, value))
        if isinstance(value, tuple) and not hasattr(value, "_fields"):
            return {"tuple": list(map(self.pack, value))}
        if isinstance(value, Mapping):
            return {"dict": [list(map(self.pack, pair)) for pair in value.items()]}
        if isinstance(value, np.ndarray) and not hasattr(value, "mask"):
            return self._array(value)
        if isinstance(value, Networks):
            return {"main": None} if value is self._main else self._networks(value)
        if isinstance(value, Activation):
            return {"activation": components.describe_activation(value, self.arrays)}
        if isinstance(value, Layer):
            return {"layer": components.describe_layer(value)}
        if isinstance(value, Component):
            return {"component": [value.plural, value.label]}
        if inspect.isfunction(value) and value.__qualname__.isidentifier():
            return {"function": [value.__module__, value.__name__]}
        if attrs.has(type(value)) or isinstance(value, tuple):
            is_attrs = attrs.has(type(value))
            fields = attrs.asdict(value, recurse=False) if is_attrs else value._asdict()
            name = next((name for name, kind in _RECORDS.items() if type(value) is kind), None)
            return {"record": [name, self.pack(fields)]}
        raise HookpropError(f"It is drawn from a {type(value).__name__}, which cannot be saved.")

    def fields_of(self, result: Result, names: Iterable[str], **replaced: Any) -> Any:
        fields = {name: getattr(result, name) for name in names} | replaced
        for name, rows in fields.items():
            if isinstance(rows, Data) and max(rows.x.nbytes, rows.y.nbytes) > LARGEST_ARRAY:
                fields[name] = _TOO_LARGE
        return self.pack(fields)

    def _array(self, array: Array) -> Any:
        if array.dtype.kind in "UO":
            return {"texts": self.pack(array.tolist())}
        if array.dtype.kind not in "biuf" or array.itemsize > 8:
            raise HookpropError(
                f"It is drawn from an array of {array.dtype}, which cannot be saved."
            )
        if array.nbytes > LARGEST_ARRAY:
            raise HookpropError("What it is drawn from was too large to save.")
        name = self._names.setdefault(id(array), str(len(self._names)))
        self.arrays[name] = array
        return {"array": name}

    def _networks(self, networks: Networks) -> Any:
        saved = SavedWeights.of(networks)
        fields = self.fields_of(networks, _ALL_FIELDS) if isinstance(networks, Result) else None
        return {"networks": [self.pack(saved.arrays), self.pack(saved.facts), fields]}


@attrs.define
class Unpacker:
    arrays: Mapping[str, Array]
    registry: Registry
    origin: Path
    main: Result | None = None

    def unpack(self, packed: Any) -> Any:
        match packed:
            case list():
                return list(map(self.unpack, packed))
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"array": name}:
                return self.arrays[name]
            case {"texts": texts}:
                return np.array(self.unpack(texts))
            case {"main": _}:
                return self.main
            case {"networks": parts}:
                arrays, facts, fields = self.unpack(parts)
                networks = SavedWeights.migrated(arrays, facts, self.origin).networks(self.registry)
                return self.result(networks, **fields) if fields else networks
            case {"activation": saved}:
                found = components.find_registered(Activation, saved, self.registry)
                where = self.arrays, self.registry, self.origin
                return found or components.substitute_activation(saved, *where)
            case {"layer": saved}:
                layer = components.find_registered(Layer, saved, self.registry)
                return layer or components.substitute_layer(saved, self.origin)
            case {"component": [plural, label]}:
                return self.registry.find(KINDS[plural], label)
            case {"function": [module, name]}:
                module = format_1.MOVED_MODULES.get(module, module)
                return self._drawing_function(module, name)
            case {"record": [name, fields]}:
                return _RECORDS.get(name, types.SimpleNamespace)(**self.unpack(fields))
        return packed

    def result(self, networks: Networks, **fields: Any) -> Result:
        """It can `evaluate` again if its rows were saved, and its loss has a registered name."""
        fields["options"] = format_1.options(fields["options"], networks.sizes[0])
        data, loss = fields["data"], fields["options"]["loss"]
        if isinstance(data, Data) and loss.partition("(")[0] in self.registry.names(Loss):
            shape = networks.shapes[-1]
            y = data.y.reshape(-1, shape[-1]) if len(shape) > 1 else data.y
            objective = choose_objective(self.registry, networks.activations[-1], loss, y)
            networks.design.scores = networks.design.scores or objective.scores
        return Result(networks, **fields)

    def _modules(self, name: str) -> Iterator[Any]:
        plugins = [*self.registry.attached, *(plugin for _, plugin in installed().plugins)]
        sources = (getattr(plugin.source, "__name__", "") for plugin in plugins)
        if name.partition(".")[0] in {"hookprop", *(each.partition(".")[0] for each in sources)}:
            yield sys.modules.get(name)
        if name.startswith("hookprop_plugin_"):  # A file's module is named after where it lay.
            yield from (plugin.source for plugin in self.registry.attached)

    def _drawing_function(self, module: str, name: str) -> Any:
        for source in self._modules(module):
            function = getattr(source, "__dict__", {}).get(name)
            if inspect.isfunction(function) and function.__code__.co_varnames[:1] == ("figure",):
                return function
        raise HookpropError(f"No plugin has its function {name!r}. Pass that one with --plugin.")
