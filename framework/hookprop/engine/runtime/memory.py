"""Where a program's arrays go, and a guard on how much memory they take."""

import itertools
from collections.abc import Sequence, Set
from pathlib import Path

import psutil

from hookprop.engine.codegen.layout import Layout
from hookprop.engine.codegen.places import Arena, Place, Plan, dense_strides
from hookprop.engine.codegen.structs import NUMBER_SHIFT
from hookprop.engine.graph.arrays import shape_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.nests import Nest
from hookprop.engine.graph.network import Task, UpdateRule
from hookprop.engine.graph.step import Step, optimizer_state
from hookprop.engine.graph.views import row_axis
from hookprop.engine.runtime.in_place import Strides
from hookprop.errors import HookpropError

_SOURCES = ("constants", "random")
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    """The machine's, unless this process is in a container with a lower limit."""
    free = int(psutil.virtual_memory().available)
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else "max"
    if limit == "max":
        return free
    return min(free, max(0, int(limit) - int(psutil.Process().memory_info().rss)))


def require_memory(needed: float, purpose: str, remedy: str) -> None:
    """Refuse before allocating: the system grants any amount, and then kills the process."""
    if needed > 2**26 and needed > (free := free_memory()):
        raise HookpropError(
            f"{purpose} would need {needed / 2**30:,.1f} GiB of memory, and "
            f"{free / 2**30:,.1f} GiB are free. {remedy}"
        )


class Places(dict[str, Place]):
    """The place of each array that some nests use, by its key. `work` is the plan for the rest."""

    def __init__(self, work: Plan, nodes: Sequence[Expr]) -> None:
        """The constant and random arrays among the `nodes` get their places at once."""
        self.work, self._layout = work, work.layout
        self._add_constants([node for node in nodes if node.op == "array"])
        self.update({node.key: self._noise(node) for node in nodes if node.op == "random"})

    def _add_constants(self, nodes: Sequence[Expr]) -> None:
        """All seeds share one arena of them."""
        layout, plan = self._layout, Plan("constants", self._layout)
        places = [plan.add(shape_of(node)) for node in nodes]
        self._constants = arena = Arena(plan.size, layout, groups=1)
        for node, place in zip(nodes, places, strict=True):
            arena.view(place, layout.group)[...] = node.value.values
            self[node.key] = place

    @property
    def constants(self) -> int:
        return self._constants.address

    def _noise(self, node: Expr) -> Place:
        shape = self._layout.shape(shape_of(node))
        order = sorted(range(len(shape)), key=lambda axis: axis != row_axis(shape))
        strides, _ = dense_strides(shape, order)
        return Place("random", node.value << NUMBER_SHIFT, shape, tuple(strides))

    def add_work(self, nests: Sequence[Nest], needed_later: Set[str] = frozenset()) -> None:
        """An array that has no place yet gives up the one that it gets after its last use."""
        lasting = needed_later | set(self)
        # A loop's arrays are all in use until its last turn.
        stages = [list(group) for _, group in itertools.groupby(nests, lambda n: n.loop or n)]
        last_use = {key: stage for stage, group in enumerate(stages) for key in _arrays(group)}
        for stage, group in enumerate(stages):
            arrays = _arrays(group)
            self.update({k: self.work.add(shape_of(a)) for k, a in arrays.items() if k not in self})
            for key in arrays:
                # The members of a team are not all at the same stage.
                if last_use[key] == stage and key not in lasting and not self._layout.is_shared:
                    self.work.release(self[key])


class StepPlaces(Places):
    """Those of a task's step. The plans say how large each arena must be."""

    def __init__(
        self,
        task: Task,
        step: Step,
        layout: Layout,
        rows: int,
        rule: UpdateRule | None,
        given: Strides | None,
    ) -> None:
        super().__init__(Plan("work", layout, rows), task.nodes)
        self.parameters, self.state = Plan("parameters", layout), Plan("state", layout)
        for number, node in enumerate(task.network.variables.values()):
            self[node.key] = (
                Place("given", number << NUMBER_SHIFT, shape_of(node), given[number])
                if given
                else self.parameters.add(shape_of(node))
            )
        for parameter in task.network.parameters.values():
            for node in optimizer_state(parameter, rule).values() if rule else ():
                self[node.key] = self.state.add(shape_of(node))
        for node in step.kept:
            if node.key not in self:
                self[node.key] = self.work.add(shape_of(node))
        for node in (*task.data, *step.results):
            self[node.key] = self[node.key]._replace(is_whole=True)
        self.lasting = {key: each for key, each in self.items() if each.arena not in _SOURCES}
        for_gradients = {read.array.key for nest in step.finishing.values() for read in nest.reads}
        self.add_work([*step.forward, *step.backward, *step.further_deltas], for_gradients)


def _arrays(nests: Sequence[Nest]) -> dict[str, Expr]:
    return {each.array.key: each.array for nest in nests for each in (*nest.reads, *nest.writes)}
