"""A run's whole state as named arrays, from which it continues bit for bit."""

from collections.abc import Mapping

import numpy as np

from hookprop.arrays import Array
from hookprop.components.probing import agree, sample_values
from hookprop.errors import HookpropError
from hookprop.kernel import format_1
from hookprop.kernel.state import State


def _live_arrays(state: State) -> dict[str, Array]:
    """Views of the engine's memory, under their names in a snapshot."""
    engine = state.engine
    arrays = {f"parameters/{name}": array for name, array in state.networks.arrays.items()}
    arrays |= {f"optimizer/{name}": array for name, array in engine.optimizer_state().items()}
    names = ("rates", "active", "diverged", "epochs_run")
    return arrays | {name: getattr(engine, name) for name in names}


def _settings(state: State) -> dict[str, Array]:
    """What a run must share with a snapshot, as numbers. Its rows and its length may differ."""
    setup = state.engine.setup
    return {
        "seeds": setup.seeds,
        "layers": np.array(list(" ".join(state.networks.design.model.labels).encode()), np.uint8),
        "activations": np.concatenate([sample_values(each) for each in state.networks.activations]),
        "loss": sample_values(state.loss),
        "optimizer": sample_values(state.optimizer),
        "lr": state.initial_lr,
        "batch_size": np.array([setup.training.batch_size or 0]),
        "shuffle": np.array([setup.shuffle]),
        "dtype": np.array([state.networks.dtype.itemsize]),
    }


def _require_fit(state: State, snapshot: Mapping[str, Array]) -> None:
    for name, own in _settings(state).items():
        is_same = agree if name in ("activations", "loss", "optimizer") else np.array_equal
        if not is_same(snapshot.get(f"settings/{name}", own), own):
            raise HookpropError(
                f"The snapshot is from a run with another choice of {name}. Use the same "
                "settings, or take over only the weights with load_weights(path, into=run)."
            )
    clock = np.asarray(snapshot.get("clock", ()))
    if clock.shape != (2,) or not 0 <= clock[0] <= clock[1] < 2**62:
        raise HookpropError("The snapshot's clock is damaged. Give what run.snapshot() returned.")
    if clock[0] > state.engine.setup.epochs:
        raise HookpropError(f"The snapshot is from epoch {clock[0]}. Allow as many.")
    shapes = {name: array.shape for name, array in _live_arrays(state).items()}
    history = {f"history/{name}" for name in state.history.columns}
    history |= {name for name in snapshot if name.startswith("history/")}
    shapes |= dict.fromkeys(history, (clock[0], len(state.engine.setup.seeds)))
    for name in shapes.keys() | {name for name in snapshot if name.startswith("parameters/")}:
        if name not in snapshot or np.shape(snapshot[name]) != shapes.get(name):
            raise HookpropError(f"The snapshot's {name} does not fit. Use the same settings.")


def take(state: State) -> dict[str, Array]:
    engine = state.engine
    if state.in_epoch or engine.position:
        raise HookpropError("A snapshot can be taken only between two epochs, as in epoch_end.")
    arrays = _live_arrays(state) | {"clock": np.array([engine.epoch, engine.step])}
    arrays |= {f"settings/{name}": array for name, array in _settings(state).items()}
    arrays |= {f"history/{name}": state.history.column(name) for name in state.history.columns}
    for owner, values in state.plugin_states.items():
        for name, value in values.items():
            # A list would come back as an array, and the plugin would then go another way.
            is_numeric = isinstance(value, int | float | np.generic | np.ndarray)
            if not is_numeric or np.asarray(value).dtype.kind not in "biuf" or "/" in name:
                raise HookpropError(
                    f"run.state({owner!r})[{name!r}] cannot be saved. Keep only numbers and "
                    "arrays of numbers there, each under a name of its own without a slash."
                )
            arrays[f"state/{owner}/{name}"] = np.asarray(value)
    snapshot = {name: np.array(array, order="C") for name, array in arrays.items()}
    state.put_back_stopped({name: snapshot[f"parameters/{name}"] for name in state.networks.arrays})
    return snapshot


def restore(state: State, snapshot: Mapping[str, Array]) -> None:
    engine, live = state.engine, _live_arrays(state)
    if state.in_epoch or engine.step:
        raise HookpropError("A snapshot can be restored only before the first step.")
    snapshot = format_1.snapshot(snapshot, state.networks.learned)
    _require_fit(state, snapshot)
    for name, array in live.items():
        array[...] = snapshot[name]
    engine.epoch, engine.step = map(int, snapshot["clock"])
    for key, array in snapshot.items():
        section, _, name = key.partition("/")
        if section == "history":
            state.history.add_column(name)
            state.history.column(name)[...] = array
        elif section == "state":
            owner, _, name = name.rpartition("/")
            values = state.plugin_states.setdefault(owner, {})
            values[name] = array.copy() if array.ndim else array.item()
    state.after_restore()
