"""`hookprop.export_source`: from whatever the user names to the text of a file."""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

import hookprop
from hookprop import Activation, HookpropError, Layer, Networks, Registry, SavedRun
from hookprop.tools.export.source import studies
from hookprop.tools.export.source.for_jax import jax_file
from hookprop.tools.export.source.for_torch import torch_file
from hookprop.tools.export.source.modules import ROWS, is_identity, refusal
from hookprop.tools.export.source.subjects import Subject, find_component, of_networks, read_shape

LIBRARIES = "torch", "jax"
WIDTH = 8  # Of the rows that an activation is traced on, unless it needs another.
_SERVE = {"seed": "a run", "candidate": "a study", "task": "a study", "activation": "a layer"}


def export_source(
    subject: Any,
    to: str = "torch",
    *,
    input_shape: int | Iterable[int] | None = None,
    activation: Any = None,
    seed: int | None = None,
    candidate: str | None = None,
    task: str | None = None,
    plugins: Iterable[Any] = (),
) -> str:
    """The source of a PyTorch module, or for an activation `to="jax"` that of a function.

    `subject` is an activation or a layer in any form, networks or a saved run for their hidden
    activation, a study for one of its candidates, or the folder of either. `input_shape` is that of
    one row, and `activation` is what a layer gets as `net.activation`: by default the study's, or
    ReLU.
    """
    if to not in LIBRARIES:
        hint = hookprop.arguments.suggest(str(to), LIBRARIES)
        raise HookpropError(f"There is no library {to!r} to export to. {hint}")
    registry = Registry(plugins)
    if (folder := _folder(subject)) and not (folder / "study.json").exists():
        subject = hookprop.open_run(folder, registry.given)
    if isinstance(subject, SavedRun | Networks):
        _require_unused(candidate=candidate, task=task)
        subjects = _of_run(subject, seed)
    elif folder or (hasattr(subject, "summary") and hasattr(subject, "component")):
        _require_unused(seed=seed)
        subjects = [_of_study(subject, folder, candidate, task, registry)]
    else:
        _require_unused(seed=seed, candidate=candidate, task=task)
        subjects = [Subject(find_component(registry, subject))]
    if isinstance(subjects[0].component, Activation):
        _require_unused(activation=activation)
    inner = registry.find(Activation, activation or subjects[0].activation or "relu")
    uses = [(each, _use(each, read_shape(input_shape), inner)) for each in subjects]
    return torch_file(uses, inner) if to == "torch" else jax_file(uses)


def _folder(subject: Any) -> Path | None:
    """Text is a component's name unless there is a run or a study of that name, or it is a path."""
    if isinstance(subject, os.PathLike):
        return hookprop.files.user_path(Path(subject))
    if not isinstance(subject, str) or not os.path.isdir(subject):  # noqa: PTH112
        return None
    folder = hookprop.files.user_path(subject)
    is_ours = any((folder / name).exists() for name in ("run.json", "study.json"))
    return folder if is_ours or os.sep in subject else None


def _require_unused(**options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise HookpropError(f"--{name} is for {_SERVE[name]}, and this is none. Leave it out.")


def _of_run(run: SavedRun | Networks, seed: int | None) -> list[Subject]:
    """Without a seed, the first that did not diverge."""
    if isinstance(run, SavedRun):
        networks, seeds, diverged = run.networks, run.predictor.seeds, run.predictor.diverged
    else:
        networks, seeds = run, getattr(run, "seeds", np.arange(len(run.weights[0])))
        diverged = getattr(run, "diverged", ~run.are_finite())
    fit = [int(each) for each in seeds[~diverged]]
    if not fit:
        raise HookpropError("Every seed diverged. Mend what its warning named, and train again.")
    if seed is not None and seed not in fit:
        cause = "diverged" if seed in seeds else "is not in this run"
        raise HookpropError(f"Seed {seed} {cause}. Choose another, such as {fit[0]}.")
    seed = fit[0] if seed is None else seed
    return of_networks(networks, list(seeds).index(seed), seed)


def _of_study(
    study: Any, folder: Path | None, name: str | None, task: str | None, registry: Registry
) -> Subject:
    if folder is None:
        found = studies.read_candidate(study.summary(), name, task)
        return studies.of_candidate(found, registry, study)
    if not (path := folder / "summary.json").exists():
        raise HookpropError(f"The study {folder} has not finished. Repeat its command to go on.")
    with hookprop.files.reading(path):
        found = studies.read_candidate(json.loads(path.read_bytes()), name, task)
    return studies.of_candidate(found, registry, None)


def _use(
    subject: Subject, row: tuple[int, ...] | None, activation: Activation
) -> hookprop.formulas.Use:
    component, row = subject.component, row or subject.row_shape
    if isinstance(component, Layer):
        row = _checked_shape(component, activation, row)
    elif not row:
        row = (WIDTH,)
        with contextlib.suppress(Exception):  # Tracing will tell what is wrong with it.
            row = hookprop.formulas.fitting_shape(component, WIDTH)[1:]
    return _batch_of(component, row)


def _batch_of(component: Activation | Layer, row: tuple[int, ...]) -> hookprop.formulas.Use:
    return hookprop.formulas.Use(component, (hookprop.formulas.RowCount(ROWS), *row))


def _checked_shape(
    layer: Layer, activation: Activation, row: tuple[int, ...] | None
) -> tuple[int, ...]:
    """The shape given, or else the first that it takes. Its trace is compared with NumPy."""
    if row:
        hookprop.arguments.interpret_layer(layer, activation, row)
        return row
    errors, fitting = [], []
    for each in hookprop.arguments.ROW_SHAPES:
        try:
            fitting.append(_checked_shape(layer, activation, each))
        except Exception as error:
            errors.append(error)
        else:
            if not is_identity(_batch_of(layer, each), activation):  # As flatten is on flat rows.
                return each
    if fitting:
        return fitting[0]
    raise refusal(layer, f"{errors[0]} If it needs rows of another shape, give --input-shape.")
