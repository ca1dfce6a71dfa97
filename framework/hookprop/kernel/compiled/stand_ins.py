"""What a compiled hook is given in place of the run, while it is traced or checked."""

import math
import numbers
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, NoReturn

import attrs
import numpy as np

from hookprop.components.plugins import Hook
from hookprop.engine.graph.expression import Untraceable
from hookprop.engine.graph.views import Shape
from hookprop.engine.trace.array import Traced, as_sizes
from hookprop.engine.trace.namespaces import real
from hookprop.kernel.arguments import MEMORIES_PENDING, SIGNALS, Batch, Gradients
from hookprop.kernel.parameters import ParameterArrays
from hookprop.kernel.randomness import Random, stream_number
from hookprop.kernel.run import Run
from hookprop.kernel.state import State
from hookprop.kernel.views import Signals, copy_into, read_only

# What is fixed for a whole run, and so is simply read from the real one.
FIXED = frozenset({
    "epochs", "options", "layers", "activations", "input_shape", "shapes", "sizes", "dtype",
    "token_counts", "is_dense", "parameter_count", "uses_lr",
})  # fmt: skip
Name = tuple[str, Any]  # The kind of an array, and which of that kind it is.


class Form(NamedTuple):
    """The shape of one seed's part of an array, and "b", "i" or "f" for its kind of number."""

    shape: Shape
    kind: str = "f"
    is_shared: bool = False  # Whether it is one number for all seeds, with no axis for them.


def form_of(value: Any, seeds: int) -> Form | None:
    """None for what is neither a number nor an array with the seed axis first."""
    if isinstance(value, Traced):
        shape, kind = value.sizes, value.kind
    elif isinstance(value, numbers.Real | np.generic | np.ndarray):
        array = np.asarray(value)
        shape, kind = array.shape, array.dtype.kind.replace("u", "i")
    else:
        return None
    if kind not in "bif" or shape[:1] not in ((), (seeds,)) or 0 in shape:
        return None
    return Form(tuple(map(int, shape[1:])), kind, is_shared=not shape)


class Unsettled(KeyError):
    """This call gives `run.state` a new entry or a new shape, so it has to be made in Python."""


class _Entries(dict[str, Any]):
    def __missing__(self, name: str) -> NoReturn:
        raise Unsettled(name)


@attrs.define
class Usage:
    """What a hook has used of the run, on any of its paths."""

    owners: set[str] = attrs.Factory(set)
    rebound: set[Name] = attrs.Factory(set)  # Entries that were assigned, not changed in place.


class StandInRandom(Random):
    def __init__(self, uniform: Callable[[int, Shape], Any], purpose: str, block: int) -> None:
        self._uniform, self._purpose, self._block = uniform, purpose, block
        self._draws = Counter()

    def _draw(self, shape: Any, odds: int = -1) -> Any:
        self._draws[self._block] += 1
        stream = stream_number(self._purpose, self._block, self._draws[self._block])
        drawn = self._uniform(stream, as_sizes(shape))
        return drawn if odds < 0 else drawn < odds / 2**52


@attrs.frozen
class _StandInStep:
    """What `Batch` asks of the engine."""

    arrays: Mapping[Name, Any]

    def shown(self, kind: str) -> list[Any]:
        return [array for name, array in self.arrays.items() if name[0] == kind]

    def source_rows(self) -> NoReturn:
        raise Untraceable("batch.indices")


class StandInRun(ParameterArrays):
    """`arrays` are stand-ins or real arrays, and `uniform(stream, shape)` draws the like."""

    __slots__ = ("_entries", "_given", "_hook", "_run", "_state", "_streams", "_uniform", "_usage")

    def __init__(
        self,
        run: Run,
        state: State,
        hook: Hook,
        arrays: dict[Name, Any],
        uniform: Callable[[int, Shape], Any],
        usage: Usage,
    ) -> None:
        own, model = _of_kind(arrays, "arrays"), run.design.model
        if hook.name in MEMORIES_PENDING:
            own |= {name: read_only(own[name]) for name in model.memories}
        super().__init__(own, model)
        self._run, self._state, self._hook, self._given = run, state, hook, arrays
        self._uniform, self._usage = uniform, usage
        self._entries: dict[str, _Entries] = {}
        self._streams: dict[str, Random] = {}

    def __getattr__(self, name: str) -> Any:
        if name in FIXED or not hasattr(Run, name):
            return getattr(self._run, name)
        if ("run", name) not in self._given:
            raise Untraceable(f"run.{name}")
        value = self._given["run", name]
        return read_only(value) if np.ndim(value) else value

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(StandInRun, name):
            raise Untraceable(f"an assignment to run.{name}")
        object.__setattr__(self, name, value)

    @property
    def lr(self) -> Any:
        return self._given["run", "lr"]

    @lr.setter
    def lr(self, rates: Any) -> None:
        copy_into(self.lr, rates, "run.lr")

    def random(self, purpose: str) -> Random:
        if purpose not in self._streams:
            block = self._state.claim_stream(purpose, self._hook)
            self._streams[purpose] = StandInRandom(self._uniform, purpose, block)
        return self._streams[purpose]

    def state(self, owner: Any) -> dict[str, Any]:
        name = self._state.owner_name(real(owner))
        if name not in self._entries:
            self._usage.owners.add(name)
            self._entries[name] = _Entries(
                (key, self._given.get(("state", (name, key)), value))
                for key, value in self._state.plugin_states.get(name, {}).items()
            )
        return self._entries[name]

    def call(self, function: Callable[..., Any]) -> dict[Name, Any]:
        """Call the hook's function, and give each of the arrays as it is afterwards."""
        event, model, step = self._hook.name, self._model, _StandInStep(self._given)
        arguments = {"run": self, "batch": Batch(step, model, is_used=event != "pre_forward")}
        if gradients := _of_kind(self._given, "gradients"):
            arguments["gradients"] = Gradients(gradients, model)
        for name, kind in SIGNALS.get(event, {}).items():
            arguments[name] = Signals(map(read_only, step.shown(kind)))
        given = [arguments[name] for name in self._hook.arguments]
        self._hook.require_no_result(function(*given), given)
        return self._given | self._changed_entries()

    def _is_the_runs(self, array: Any) -> bool:
        own = (each for (kind, _), each in self._given.items() if kind != "state")
        return any(np.may_share_memory(array, each) for each in own)

    def _changed_entries(self) -> dict[Name, Any]:
        changed = {}
        for owner, entries in self._entries.items():
            before = self._state.plugin_states.get(owner, {})
            if before.keys() - entries.keys():
                raise Untraceable("`pop` or `del` on run.state (set the entry to zero instead)")
            for key, value in entries.items():
                name = "state", (owner, key)
                old = self._given.get(name, before.get(key, math.nan))
                if value is not old:
                    form = form_of(value, self._count)
                    if name not in self._given or form != form_of(old, self._count):
                        raise Unsettled(key)
                    if isinstance(value, np.ndarray) and self._is_the_runs(value):
                        raise Untraceable(f"a view of the run as the entry {key!r} (store a copy)")
                    changed[name] = value
                    self._usage.rebound.add(name)
        return changed


def _of_kind(arrays: Mapping[Name, Any], kind: str) -> dict[str, Any]:
    return {name[1]: array for name, array in arrays.items() if name[0] == kind}
