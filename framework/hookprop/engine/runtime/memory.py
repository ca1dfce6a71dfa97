"""The arenas of one population, and the NumPy views of them that plugins see."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attrs
import psutil

from hookprop.arrays import Array
from hookprop.engine.codegen.layout import (
    Arena,
    Layout,
    Plan,
    Region,
    aligned_zeros,
    bytes_of,
    round_up,
)
from hookprop.engine.graph.architecture import Architecture, UpdateRule
from hookprop.errors import HookpropError


def require_memory(needed: float, purpose: str, remedy: str) -> None:
    """Refuse before allocating: the system grants any amount, and then kills the process."""
    if needed > 2**26 and needed > (free := psutil.virtual_memory().available):
        raise HookpropError(
            f"{purpose} would need {needed / 2**30:,.1f} GiB of memory, and "
            f"{free / 2**30:,.1f} GiB are free. {remedy}"
        )


class ParameterViews(NamedTuple):
    """One array a layer, each with the seed axis first."""

    weights: Sequence[Array]
    biases: Sequence[Array]
    learned: Sequence[Mapping[str, Array]]


class Parameters:
    """The weights, the optimizer's state and, if anyone is to see them, the gradients."""

    def __init__(
        self,
        network: Architecture,
        layout: Layout,
        seeds: int,
        rule: UpdateRule | None,
        in_place: bool,
    ) -> None:
        """Weights that are read `in_place` need no room. Only learned values past them do."""
        self._network, self._seeds = network, seeds
        self.groups = round_up(seeds, layout.group) // layout.group
        self.plan = Plan(layout)
        self.regions = [
            self.plan.add(
                0 if in_place and not layer.nonlinearity.learned else layer.parameter_rows,
                layer.outputs,
            )
            for layer in network.layers
        ]
        memories = len(rule.state) if rule else 0
        self._state_plan = attrs.evolve(self.plan, size=self.plan.size * memories)
        self._gradients: Arena | None = None

    @property
    def bytes(self) -> int:
        return bytes_of(self.plan, self.groups) + bytes_of(self._state_plan, self.groups)

    def allocate(self) -> None:
        self.values = Arena(self.plan, self.groups)
        self.state = Arena(self._state_plan, self.groups)

    @property
    def gradients(self) -> Arena:
        if self._gradients is None:
            self._gradients = Arena(self.plan, self.groups)
        return self._gradients

    def matrices(self, arena: Arena, part: int = 0) -> list[Array]:
        """Each layer's whole parameter matrix. `part` picks a variable of the optimizer's state."""
        skip = part * self.plan.size
        regions = (attrs.evolve(region, offset=region.offset + skip) for region in self.regions)
        return [arena.view(region, self._seeds) for region in regions]

    def views(self, arena: Arena) -> ParameterViews:
        weights, biases, learned = [], [], []
        for layer, matrix in zip(self._network.layers, self.matrices(arena), strict=True):
            weights.append(matrix[:, : layer.inputs])
            biases.append(matrix[:, layer.inputs : layer.inputs + 1].reshape(len(matrix), -1))
            learned.append({
                parameter.name: matrix[:, row, : layer.outputs if parameter.per_unit else 1]
                for row, parameter in enumerate(layer.nonlinearity.learned, layer.inputs + 1)
            })  # fmt: skip
        return ParameterViews(weights, biases, learned)

    def fill(self, given: ParameterViews, only_learned: bool) -> None:
        own = self.views(self.values)
        for targets, sources in zip(own.learned, given.learned, strict=True):
            for name, target in targets.items():
                target[...] = sources[name]
        if not only_learned:
            pairs = zip([*own.weights, *own.biases], [*given.weights, *given.biases], strict=True)
            for target, source in pairs:
                target[...] = source


class Workspace:
    """What a step computes on its way: one copy a thread, or one a seed if it is to be paused."""

    def __init__(
        self, network: Architecture, layout: Layout, rows: int, score_count: int, seeds: int
    ) -> None:
        self.rows, self.plan, self._seeds = rows, Plan(layout), seeds
        self._arenas: dict[int | None, Arena] = {}
        self._views: dict[tuple[str, int], list[Array]] = {}
        inputs = self.plan.add(rows, network.layers[0].inputs)
        shared = {
            "targets": self.plan.add(rows, network.layers[-1].outputs),
            "scores": self.plan.add(rows, score_count),
        }
        self.layers: list[dict[str, Region]] = []
        for layer in network.layers:
            own = {n: self.plan.add(rows, layer.outputs) for n in ("sums", "outputs", "slopes")}
            # Only learned parameters need the upstream gradient once the deltas are known.
            is_needed = bool(layer.nonlinearity.learned)
            own["upstream"] = self.plan.add(rows * is_needed, layer.outputs)
            if self.layers:
                below = self.layers[-1]
                own |= {"slopes_below": below["slopes"], "upstream_below": below["upstream"]}
            self.layers.append({"inputs": inputs, **own, **shared})
            inputs = own["outputs"]

    def arena(self, teams: int | None = None) -> Arena:
        """A copy for each team of threads, or else for each group of seeds."""
        if teams not in self._arenas:
            copies = teams or -(-self._seeds // self.plan.layout.group)
            needed = bytes_of(self.plan, copies)
            require_memory(needed, "The batches", "Use a smaller batch size or fewer seeds.")
            self._arenas[teams] = Arena(self.plan, copies, is_viewed=teams is None)
        return self._arenas[teams]

    def views(self, name: str, rows: int) -> list[Array]:
        """One of a paused step's matrices, for every layer, as (seeds, rows, units)."""
        if (name, rows) not in self._views:
            arena, regions = self.arena(), (layer[name] for layer in self.layers)
            self._views[name, rows] = [arena.view(each, self._seeds)[:, :rows] for each in regions]
        return self._views[name, rows]


def scratch_for(network: Architecture, layout: Layout) -> Array:
    """A thread's room for one layer's transposed weights, or its learned parameters' gradients."""
    transposed = [
        round_up(layer.outputs, layout.lanes) * layout.stride(layer.inputs)
        for layer in network.layers[1:]
    ]
    learned = [
        len(layer.nonlinearity.learned) * layout.stride(layer.outputs) * layout.group
        for layer in network.layers
    ]
    return aligned_zeros(max(transposed + learned), layout.dtype)
