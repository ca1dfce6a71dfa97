"""What hooks receive beside the run: the batch, the gradients and the metrics."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from hookprop.arrays import Array
from hookprop.components.model import Model
from hookprop.errors import HookpropError
from hookprop.kernel.history import RECORDING, History
from hookprop.kernel.parameters import ParameterArrays
from hookprop.kernel.run import Run
from hookprop.kernel.state import State
from hookprop.kernel.views import Sealed, Signals, all_live, copy_into, live, read_only

# The arguments that hold an array for each layer, and what the engine calls them.
SIGNALS = {
    "post_forward": {"pre_activations": "before", "activations": "after"},
    "post_backprop": {"deltas": "deltas", "activations": "after"},
}
# The layers' new memories are stored with the update, and would replace what these events wrote.
MEMORIES_PENDING = ("post_forward", "post_backprop")


class PausedStep(Protocol):
    def shown(self, kind: str) -> list[Array]: ...
    def source_rows(self) -> Array: ...


class Batch:
    """This step's inputs `x` and targets `y`, each (seeds, rows, *the shape of a row).

    They can be changed in `pre_forward`. After it they have been used, and are only to be read.
    """

    __slots__ = ("_engine", "_is_used", "_shapes")

    def __init__(self, engine: PausedStep, model: Model, is_used: bool) -> None:
        self._engine, self._is_used = engine, is_used
        self._shapes = model.input_shape, model.output_shape

    def _view(self, side: int) -> Array:
        view, shape = self._engine.shown("data")[side], self._shapes[side]
        if view.ndim != 2 + len(shape):
            view = view.reshape((*view.shape[:2], *shape), copy=False)
        if self._is_used:
            return read_only(view)
        return live(view) if isinstance(view, np.ndarray) else view

    def _assign(self, name: str, values: Any) -> None:
        if self._is_used:
            raise HookpropError(f"batch.{name} has been used. Change it in pre_forward.")
        copy_into(getattr(self, name), values, f"batch.{name}")

    @property
    def x(self) -> Array:
        return self._view(0)

    @x.setter
    def x(self, values: Any) -> None:
        self._assign("x", values)

    @property
    def y(self) -> Array:
        return self._view(1)

    @y.setter
    def y(self, values: Any) -> None:
        self._assign("y", values)

    @property
    def indices(self) -> Array:
        """Which rows of `run.data` these are, (seeds, rows)."""
        return read_only(self._engine.source_rows())


class Gradients(ParameterArrays):
    """Writable views, with the shapes of `run.parameters`, `run.weights` and the like."""

    __slots__ = ()


class Metrics(Mapping[str, Array]):
    """This epoch's metrics, one value a seed. Assigning a new name records it in the history."""

    def __init__(self, history: History) -> None:
        self._history = history

    def __len__(self) -> int:
        return len(self._history.columns)

    def __iter__(self) -> Iterator[str]:
        return iter(self._history.columns)

    def __getitem__(self, name: str) -> Array:
        return read_only(self._history.column(name)[-1])

    def __setitem__(self, name: str, values: Any) -> None:
        self._history.record(name, values)

    def __repr__(self) -> str:
        return repr(dict(self))


class Arguments:
    """Builds the arguments of each event, and no array that nobody asks for."""

    def __init__(self, run: Run, state: State) -> None:
        engine, model = state.engine, run.design.model
        self._gradients: tuple[object, Gradients] | None = None
        self._run, self._state, self._engine = run, state, engine
        self._memories = list(run.memories.values())
        self._before_forward = {"run": run, "batch": Batch(engine, model, is_used=False)}
        self._after_forward = {"run": run, "batch": Batch(engine, model, is_used=True)}
        self.of_epoch_end: dict[str, Any] = {"run": run, "metrics": Metrics(state.history)}

    def _current_gradients(self) -> Gradients:
        engine = self._engine
        if self._gradients is None or self._gradients[0] is not engine.workspace:
            self._gradients = (
                engine.workspace,
                Gradients(all_live(engine.gradients()), self._run.design.model),
            )
        return self._gradients[1]

    def emit_in_step(self, emit: Callable[..., Any], event: str, wanted: Collection[str]) -> None:
        sealed = self._memories if event in MEMORIES_PENDING else ()
        try:
            for memory in sealed:
                memory.flags.writeable = False
            emit(**self._of_step(event, wanted))
        finally:
            for memory in sealed:
                memory.flags.writeable = True

    def _of_step(self, event: str, wanted: Collection[str]) -> dict[str, Any]:
        if event == "pre_forward":
            return self._before_forward
        if event == "post_update":
            return self._after_forward
        arguments: dict[str, Any] = dict(self._after_forward)
        if event == "post_backprop":
            arguments["gradients"] = self._current_gradients()
        for name, kind in SIGNALS[event].items():
            is_wanted = name in wanted
            arguments[name] = (
                Signals(map(read_only, self._engine.shown(kind))) if is_wanted else None
            )
        return arguments

    def prepare_epoch(self, wanted: Collection[str]) -> None:
        """Hand the engine this epoch's rows, with room for what `epoch_end` will want of each."""
        run, engine = self._run, self._engine
        if (rows := self._state.rows()) is not engine.training:
            engine.use(rows)
        self.of_epoch_end |= {"outputs": None, "scores": None}
        if "outputs" in wanted:
            outputs = rows.keep("outputs", len(run.lr), run.sizes[-1])
            self.of_epoch_end["outputs"] = read_only(outputs).reshape(
                len(outputs), -1, *run.shapes[-1]
            )
        if "scores" in wanted:
            scores = read_only(rows.keep("scores", len(run.lr), len(engine.task.scores)))
            by_name = dict(zip(engine.task.scores, scores.transpose(2, 0, 1), strict=True))
            self.of_epoch_end["scores"] = Sealed(by_name, RECORDING)

    def require_kept(self, wanted: Collection[str]) -> None:
        for name in wanted:
            if self._engine.position and self.of_epoch_end[name] is None:
                raise HookpropError(
                    f"This epoch's {name} have not been kept, since no hook asked for them when it "
                    "began. Give the plugin from an epoch's first step on, or to `start`."
                )
