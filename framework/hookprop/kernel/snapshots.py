"""A run's whole state as named arrays, from which it continues bit for bit."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from hookprop.components.probing import agree, sample_values
from hookprop.engine.network import Array
from hookprop.errors import HookpropError

if TYPE_CHECKING:
    from hookprop.kernel.state import Run


def _live_arrays(run: "Run") -> dict[str, Array]:
    engine, parameters = run._engine, run._engine.parameters
    arrays = {f"parameters/{name}": array for name, array in run.arrays.items()}
    for part, memory in enumerate(engine.task.rule.state if engine.task.rule else ()):
        for layer, matrix in enumerate(parameters.matrices(parameters.state, part)):
            arrays[f"optimizer/{layer}.{memory}"] = matrix
    names = ("rates", "active", "diverged", "epochs_run")
    return arrays | {name: getattr(engine, name) for name in names}


def _settings(run: "Run") -> dict[str, Array]:
    """What a run must share with a snapshot, as numbers. Its rows and its length may differ."""
    task = run._engine.task
    return {
        "seeds": run.seeds,
        "activations": np.concatenate([sample_values(each) for each in run.activations]),
        "loss": sample_values(run._loss),
        "optimizer": sample_values(run._optimizer),
        "lr": run.initial_lr,
        "batch_size": np.array([task.batch_size or 0]),
        "shuffle": np.array([task.shuffle]),
        "dtype": np.array([run.dtype.itemsize]),
    }


def _require_fit(run: "Run", snapshot: Mapping[str, Array]) -> None:
    for name, own in _settings(run).items():
        is_same = agree if name in ("activations", "loss", "optimizer") else np.array_equal
        if not is_same(snapshot.get(f"settings/{name}", own), own):
            raise HookpropError(
                f"The snapshot is from a run with another choice of {name}. Use the same "
                "settings, or take over only the weights with load_weights(path, into=run)."
            )
    clock = np.asarray(snapshot.get("clock", ()))
    if clock.shape != (2,) or not 0 <= clock[0] <= clock[1] < 2**62:
        raise HookpropError("The snapshot's clock is damaged. Give what run.snapshot() returned.")
    if clock[0] > run.epochs:
        raise HookpropError(f"The snapshot is from epoch {clock[0]}. Allow as many.")
    shapes = {name: array.shape for name, array in _live_arrays(run).items()}
    history = {f"history/{name}" for name in run._history.columns}
    history |= {name for name in snapshot if name.startswith("history/")}
    shapes |= dict.fromkeys(history, (clock[0], len(run.seeds)))
    for name in shapes.keys() | {name for name in snapshot if name.startswith("parameters/")}:
        if name not in snapshot or np.shape(snapshot[name]) != shapes.get(name):
            raise HookpropError(f"The snapshot's {name} does not fit. Use the same settings.")


def take(run: "Run") -> dict[str, Array]:
    engine = run._engine
    if run._in_epoch or engine.position:
        raise HookpropError("A snapshot can be taken only between two epochs, as in epoch_end.")
    arrays = _live_arrays(run) | {"clock": np.array([engine.epoch, engine.step])}
    arrays |= {f"settings/{name}": array for name, array in _settings(run).items()}
    arrays |= {f"history/{name}": run._history.column(name) for name in run._history.columns}
    for owner, state in run._states.items():
        for name, value in state.items():
            # A list would come back as an array, and the plugin would then go another way.
            is_numeric = isinstance(value, int | float | np.generic | np.ndarray)
            if not is_numeric or np.asarray(value).dtype.kind not in "biuf" or "/" in name:
                raise HookpropError(
                    f"run.state({owner!r})[{name!r}] cannot be saved. Keep only numbers and "
                    "arrays of numbers there, each under a name of its own without a slash."
                )
            arrays[f"state/{owner}/{name}"] = np.asarray(value)
    snapshot = {name: np.array(array, order="C") for name, array in arrays.items()}
    for which, kept in run._stopped:
        for name, array in kept.arrays.items():
            snapshot[f"parameters/{name}"][which] = array
    return snapshot


def restore(run: "Run", snapshot: Mapping[str, Array]) -> None:
    engine, live = run._engine, _live_arrays(run)
    if run._in_epoch or engine.step:
        raise HookpropError("A snapshot can be restored only before the first step.")
    _require_fit(run, snapshot)
    for name, array in live.items():
        array[...] = snapshot[name]
    engine.epoch, engine.step = map(int, snapshot["clock"])
    for key, array in snapshot.items():
        section, _, name = key.partition("/")
        if section == "history":
            run._history.add_column(name)
            run._history.column(name)[...] = array
        elif section == "state":
            owner, _, name = name.rpartition("/")
            run.state(owner)[name] = array.copy() if array.ndim else array.item()
    run._rates_seen = engine.rates.tobytes()
    run._any_active = bool(engine.active.any())
    stopped = np.flatnonzero(~engine.active)
    run._just_stopped, run._stopped = [stopped] if len(stopped) else [], []
