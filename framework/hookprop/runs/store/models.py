"""A network apart from its numbers, as plain data: its layers' labels, and the graph that predicts.

If plugins offer every label, the network is traced again and compared with that graph. If not, the
graph itself stands for it.
"""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.inventory import DenseInfo, ParameterInfo
from hookprop.components.layers import MOST_LAYERS, MOST_UNITS
from hookprop.components.model import Model
from hookprop.components.probing import agree
from hookprop.components.records import Activation, Component, Layer
from hookprop.components.registry import Registry
from hookprop.components.row_counts import ForEachRowCount
from hookprop.components.tracing import in_python
from hookprop.engine.graph.arrays import PythonFunction
from hookprop.engine.graph.expression import ROW_COUNT, variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.network import Memory, Network, Signal
from hookprop.engine.graph.views import RowCount, Shape
from hookprop.engine.trace.session import current
from hookprop.errors import HookpropError
from hookprop.runs.store import components, files
from hookprop.runs.store.graph_checks import MOST_AXES, require, whole
from hookprop.runs.store.graphs import LARGEST_SIZE, GraphReader, write_graph

_ARRAY_NAME = re.compile(r"(\d{1,4})\..+", re.DOTALL)


def describe_model(model: Model, constants: dict[str, Array]) -> dict[str, Any]:
    """The facts of a weights file. The arrays that they refer to are added to `constants`."""
    widths = [each if isinstance(each, int) else None for each in model.layers]
    uses = list(zip(model.activations, [*widths, model.output_shape[-1]], strict=True))
    activations = {
        (each, width): components.describe_activation(each, constants, width)
        for each, width in dict.fromkeys(uses)
    }
    if model.token_limits is not None:
        constants["constants/token limits"] = model.token_limits
    return {
        "layers": list(map(components.describe_layer, model.layers)),
        "activations": [activations[use] for use in uses],
        "shapes": [list(map(int, shape)) for shape in model.shapes],
        "bias": model.bias,
        "batch_size": model.rows,
        "parameters": list(model.parameters),
        "memories": list(model.memories),
        "dense": [[each.weights, each.biases] for each in model.dense],
        "graph": {
            **_plain_graph(model, constants),
            "any_rows": _serves_any_rows(model.predicting),
            "may_fail": model.predicting.may_fail,
        },
    }


def _plain_graph(model: Model, constants: dict[str, Array]) -> dict[str, Any]:
    """Its roots are each layer's signals, before and after the activation."""

    def name_function(called: PythonFunction) -> list[int]:
        activation, is_slope = called.function.args  # type: ignore[attr-defined]
        places = (place for place, each in enumerate(model.activations) if each is activation)
        return [next(places), int(is_slope)]

    roots = [node for signal in model.predicting.first.signals for node in signal]
    return write_graph(roots, constants, name_function)


def _serves_any_rows(graphs: ForEachRowCount[Network]) -> bool:
    """A graph that keeps the rows apart does. Any other is traced for a few numbers of rows."""
    if graphs.general is not None and not graphs.general.couples_rows:
        return True
    with contextlib.suppress(Exception):  # The user's code may fail in any way on other batches.
        return all(graphs.exactly(rows).key == graphs.first.key for rows in (1, 2, 3, 1001))
    return False


class ComponentChanged(HookpropError):
    """A label no longer means what it did when the file was saved."""

    component: Component


@attrs.frozen
class ModelReader:
    """Call it inside `files.reading`, since the facts may be damaged."""

    facts: Mapping[str, Any]
    arrays: Mapping[str, Array]
    origin: Path

    @property
    def shapes(self) -> list[Shape]:
        shapes = self.facts["shapes"]
        require(len(shapes) == len(self.facts["layers"]) + 2, "lacks a layer's shape")
        require(all(0 < len(shape) < MOST_AXES for shape in shapes), "has a row of no shape")
        return [tuple(whole(size, 1, LARGEST_SIZE) for size in shape) for shape in shapes]

    def numbers(self) -> dict[str, Array]:
        """The parameters, then the memories."""
        names = [*self.facts["parameters"], *self.facts["memories"]]
        found = {name: self.arrays[name] for name in names}
        first = found[names[0]]
        for name, array in found.items():
            is_like_first = array.dtype == first.dtype and len(array) == len(first)
            if not (is_like_first and array.size and first.dtype in (np.float32, np.float64)):
                raise ValueError(f"its {name} is {array.dtype} of the shape {array.shape}")
        return found

    def components(
        self, registry: Registry, by_label: bool
    ) -> tuple[list[Any], list[Activation], bool]:
        """The layers and the activations, and whether plugins offer them all.

        Unless `by_label`, only an activation that has no saved formula is looked for.
        """
        whole(len(self.facts["layers"]), 0, MOST_LAYERS)
        require(len(self.facts["activations"]) == len(self.shapes) - 1, "lacks an activation")
        are_offered, layers, activations = True, list[Any](), []
        for saved in self.facts["layers"]:
            if "units" in saved:
                layers.append(whole(saved["units"], 1, MOST_UNITS))
                continue
            layer = components.find_registered(Layer, saved, registry) if by_label else None
            are_offered &= layer is not None
            layers.append(layer or components.substitute_layer(saved, self.origin))
        for saved in self.facts["activations"]:
            is_sought = by_label or saved["formula"] is None
            found = components.find_registered(Activation, saved, registry) if is_sought else None
            are_offered &= found is not None
            activations.append(
                found or components.substitute_activation(saved, self.arrays, registry, self.origin)
            )
        return layers, activations, are_offered

    def model(self, layers: list[Any], activations: list[Activation], is_traced: bool) -> Model:
        shapes, dtype = self.shapes, next(iter(self.numbers().values())).dtype
        rows = whole(self.facts["batch_size"], 1, LARGEST_SIZE)
        given = layers, activations, shapes[0], shapes[-1], bool(self.facts["bias"]), dtype, rows
        if not is_traced:
            return GraphModel(self, *given)
        model = Model(*given, trains=False)
        self._require_same_arrays(model)
        if self.facts["graph"] is not None:
            self._require_same_graph(model)
        return model

    def changed(self, component: Component, how: str) -> ComponentChanged:
        error = ComponentChanged(
            f"The {component.kind} {component.name!r} has changed since {self.origin} was saved: "
            f"it {how}. Pass its plugin as it was, or train again."
        )
        error.component = component
        return error

    def _changed_layer(self, model: Model, place: int, how: str) -> HookpropError:
        if place < len(model.layers) and isinstance(layer := model.layers[place], Layer):
            return self.changed(layer, how)
        return self.changed(model.activations[place], how)

    def _require_same_arrays(self, model: Model) -> None:
        saved = {name: array.shape[1:] for name, array in self.numbers().items()}
        now = {name: info.shape for name, info in (model.parameters | model.memories).items()}
        for name in (name for name in now | saved if now.get(name) != saved.get(name)):
            raise self._changed_layer(model, self.layer_of(name), "has other parameters")
        for place, pair in enumerate(zip(model.shapes[1:], self.shapes[1:], strict=True)):
            if pair[0] != pair[1]:
                raise self._changed_layer(model, place, "gives another shape")

    def _require_same_graph(self, model: Model) -> None:
        """A graph may differ in its spelling alone. Then both are computed on the same numbers."""
        if _plain_graph(model, {}).items() <= self.facts["graph"].items():
            return
        rows = 3 if self.facts["graph"]["any_rows"] else model.rows
        random, values = np.random.default_rng(0), dict[str, Any]({ROW_COUNT.value: rows})
        for name, array in self.numbers().items():
            # Numbers as they start, such as zeros, could hide a change.
            values[name] = np.nan_to_num(array[0]) + random.uniform(0.01, 0.1, array.shape[1:])
        x = random.standard_normal((rows, math.prod(model.input_shape)))
        if (limits := model.token_limits) is not None:
            tokens = np.floor(random.uniform(1e-9, 1, x.shape) * limits)
            x = np.where(np.isfinite(limits), tokens, x)
        then, now = (
            interpret([signal.after for signal in network.signals], values | {"inputs": x})
            for network in (self.network(model.activations, rows), model.predicting.exactly(rows))
        )
        for place, pair in enumerate(zip(then, now, strict=True)):
            if not agree(*pair):
                raise self._changed_layer(model, place, "gives other values")

    def layer_of(self, name: str) -> int:
        match = _ARRAY_NAME.fullmatch(name)
        return whole(match and int(match[1]), 0, len(self.facts["layers"]))

    def network(self, activations: Sequence[Activation], rows: int) -> Network:
        """The saved graph, for a batch of so many rows."""
        saved, shapes, count = self.facts["graph"], self.shapes, RowCount(rows)
        if not saved["any_rows"] and rows != self.facts["batch_size"]:
            raise HookpropError(
                f"A function of the networks in {self.origin} depends on the number of rows, and "
                f"its graph was saved for {self.facts['batch_size']:,}, not {rows:,}. Give that "
                "many rows, or offer the function through --plugin (in Python, plugins=)."
            )

        def find_function(name: Any) -> PythonFunction:
            place, is_slope = name
            activation = activations[whole(place, 0, len(activations) - 1)]
            require(activation.derivative, "calls a function that is compiled")
            return in_python(activation)[whole(is_slope, 0, 1)]

        with files.reading(self.origin):
            sizes = {name: array.shape[1:] for name, array in self.numbers().items()}
            sizes["inputs"] = count, math.prod(shapes[0])
            roots = GraphReader(rows, sizes, self.arrays, find_function).read(saved)
            wanted = [(count, *shape) for shape in shapes[1:] for _ in Signal._fields]
            require(repr([root.shape for root in roots]) == repr(wanted), "has other layers")
        nodes = {name: variable(name, shape) for name, shape in sizes.items()}
        parameters = {name: nodes[name] for name in self.facts["parameters"]}
        memories = {name: Memory(nodes[name], nodes[name]) for name in self.facts["memories"]}
        signals = tuple(map(Signal, roots[::2], roots[1::2]))
        return Network(nodes["inputs"], parameters, memories, signals)


class GraphModel(Model):
    """A model that is read from its saved graph, rather than traced. It can only predict."""

    def __init__(self, reader: ModelReader, *description: Any) -> None:
        self._reader = reader
        super().__init__(*description, trains=False)  # type: ignore[misc]

    def _graphs(self, training: bool) -> ForEachRowCount[Network]:
        reader, inventory = self._reader, self._inventory
        self.shapes, numbers = reader.shapes, reader.numbers()
        for kind, table in ("parameters", inventory.parameters), ("memories", inventory.memories):
            for name in reader.facts[kind]:
                table[name] = ParameterInfo(numbers[name].shape[1:], reader.layer_of(name), None)
        require(not inventory.parameters.keys() & inventory.memories.keys(), "has a name twice")
        for weights, biases in reader.facts["dense"]:
            _, units = inventory.parameters[weights].shape
            require(not biases or inventory.parameters[biases].shape == (units,), "misfits a bias")
            inventory.dense[weights] = DenseInfo(weights, biases, reader.layer_of(weights), None)
        require(inventory.dense, "has no output layer")
        if (limits := reader.arrays.get("constants/token limits")) is not None:
            self.token_limits = limits.reshape(math.prod(self.input_shape))
        graphs = ForEachRowCount(self._read, self.rows, self.dtype)
        graphs.may_fail = bool(reader.facts["graph"].get("may_fail"))
        return graphs

    def run_in_numpy(self, arrays: Mapping[str, Array], x: Array) -> None:
        """The layers' code is not here, so their error can only be described."""
        raise HookpropError(
            "Some of these rows fail a layer's check of its data, or give it an index out of "
            "range. To see its own error, offer it through --plugin (in Python, plugins=)."
        )

    def _read(self, rows: int) -> Network:
        current().saw_rows = True  # So that each other number of rows is read and checked anew.
        return self._reader.network(self.activations, rows)
