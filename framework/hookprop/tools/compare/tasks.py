"""What candidates are compared on: a data set, a network and a training budget."""

import functools
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Array, Data, Dataset, HookpropError, Registry, setting

HELD_OUT = 0.2  # For validation, and again for the test.
USUAL_HIDDEN, USUAL_STEPS, USUAL_EPOCHS = (32, 32), 1000, (3, 100)
# Each task's data set, hidden layers and epochs. One width lets them share compiled kernels.
SUITE = {
    "breast_cancer": ("breast_cancer", (32,), 30),
    "digits": ("digits", (32,), 20),
    "digits-deep": ("digits", (32,) * 6, 15),
    "spirals-deep": ("spirals", (32,) * 4, 60),
    "diabetes": ("diabetes", (32,), 30),
    "function_fit": ("function_fit", (32, 32), 100),
}
_COMPONENTS = "activation", "initializer", "loss", "optimizer"
# What all candidates share; None leaves the choice to the task. The budget is stricter than in
# `train`: a comparison needs some epochs, and batches that it can count.
Settings: Any = attrs.make_class(
    "Settings",
    {
        **hookprop.Options.as_settings("hidden", "input_shape", "bias", hidden=None),
        "epochs": setting(None, "The epochs.", kind=int | None, at_least=1, at_most=10**9),
        "batch_size": setting(32, "Rows in a batch.", kind=int, at_least=1),
        **hookprop.Options.as_settings(*_COMPONENTS, **dict.fromkeys(_COMPONENTS)),
    },
    frozen=True,
)


@attrs.frozen(eq=False, slots=False)
class Task:
    name: str
    problem: hookprop.data.Problem
    hidden: tuple[Any, ...]
    epochs: int
    layout: hookprop.data.InputLayout = attrs.Factory(hookprop.data.InputLayout)

    @property
    def has_classes(self) -> bool:
        return bool(self.problem.labels)

    @property
    def is_table(self) -> bool:
        return self.problem.table.source != "arrays"

    @property
    def metric(self) -> str:
        return "error rate" if self.has_classes else "RMSE"

    @functools.cached_property
    def trivial_error(self) -> float:
        """Of always answering with the commonest class or the mean: the unit of skill."""
        answers = self.problem.answers
        if self.has_classes:
            return 1 - float(np.bincount(answers).max()) / len(answers)
        return math.sqrt(answers.var(axis=0).mean())

    def skill(self, errors: Array) -> Array:
        """100 is perfect and 0 the trivial answer. NaN, a diverged run, gets the lowest."""
        worst = min(2 * self.trivial_error, 1 if self.has_classes else math.inf)
        return np.asarray(100 * (1 - np.fmin(errors, worst) / self.trivial_error))

    def error_at(self, skill: Any) -> Any:
        return (1 - skill / 100) * self.trivial_error

    @functools.cached_property
    def splitter(self) -> hookprop.Splitter:
        return self.problem.splitter(HELD_OUT, HELD_OUT)

    @functools.cached_property
    def inputs(self) -> int:
        """The most columns that any split's encoding can have."""
        fitted = hookprop.data.Preprocessing.fit(self.problem, np.arange(self.problem.rows))
        return len(fitted.input_names)

    def fingerprint(self) -> str:
        problem = self.problem
        return hookprop.files.fingerprint(
            problem.inputs, problem.answers, problem.labels, self.hidden, self.epochs, self.layout
        )


Source = tuple[str, hookprop.data.Problem, tuple[int, ...] | None]  # With a name and a row's shape.


def _from_data(data: Any, name: str, task: Any) -> Source:
    if not isinstance(data, Data):
        raise HookpropError(f"The data set {name} must return a hookprop.Data.")
    problem = hookprop.data.Problem.from_arrays(data.x, data.y, task)
    return name, problem, tuple(data.input_shape or np.shape(data.x)[1:])


def _problem(registry: Registry, source: Any, table: Mapping[str, Any]) -> Source:
    options = dict(table)
    target, task = options.pop("target", None), options.pop("task", None)
    if isinstance(source, Data | tuple):
        if isinstance(source, tuple) and len(source) != 2:
            raise HookpropError(
                "A tuple in `on` must be a pair (x, y). Put several tasks in a list."
            )
        data = Data(*source) if isinstance(source, tuple) else source
        return _from_data(data, "data", task)
    if isinstance(source, str):
        name = SUITE[source][0] if source in SUITE else source
        is_known = name.partition("(")[0].strip() in registry.names(Dataset)
        is_path = re.search(r"[./]", source.partition("(")[0]) or os.access(source, os.F_OK)
        if is_known or not is_path:
            return _from_data(registry.find(Dataset, name)(), source, task)
    elif callable(source):
        found = registry.find(Dataset, source)
        return _from_data(found(), found.label, task)
    read = hookprop.data.read_table(source, **options)
    if target is None:
        raise HookpropError(
            f"Say which column to predict with --target. The last is {read.names[-1]!r}."
        )
    name = Path(source).name if isinstance(source, str | os.PathLike) else "table"
    return name, hookprop.data.Problem.from_table(read, target, task), None


def _laid_out(
    registry: Registry, task: Task, settings: Settings, shape: tuple[int, ...] | None
) -> Task:
    """The task, with its rows as the layers take them. Layers that do not fit are refused here."""
    chosen = hookprop.Options.among(settings)
    options = {name: value for name, value in chosen.items() if value is not None}
    try:
        layout = hookprop.data.InputLayout.of(registry, options, shape or (task.inputs,))
    except HookpropError as error:
        raise HookpropError(f"On {task.name}: {error}") from None
    return attrs.evolve(task, layout=layout)


def uses_activation(registry: Registry, task: Task) -> bool:
    """Whether any hidden layer calls it. A GRU, for one, has gates of its own."""
    if any(isinstance(layer, int) for layer in task.hidden):
        return True
    calls = []

    def noting_calls(x: Any) -> Any:
        calls.append(x)
        return x

    options = {"hidden": task.hidden, "activation": noting_calls}
    shape = task.layout.shape or (task.inputs,)
    hookprop.data.InputLayout.of(registry, options | {"input_shape": shape}, shape)
    return bool(calls)


def read_tasks(
    registry: Registry, on: Any, settings: Settings, table: Mapping[str, Any]
) -> list[Task]:
    """`on` is a source or a list of them. `table` holds the target and the reading options."""
    is_names = isinstance(on, tuple) and all(isinstance(each, str | os.PathLike) for each in on)
    on = list(SUITE) if on is None else on
    tasks: list[Task] = []
    for source in on if is_names or isinstance(on, list) else [on]:
        name, problem, shape = _problem(registry, source, table)
        steps = math.ceil(problem.rows * (1 - 2 * HELD_OUT) / settings.batch_size)
        usual = None, USUAL_HIDDEN, int(np.clip(round(USUAL_STEPS / steps), *USUAL_EPOCHS))
        _, hidden, epochs = SUITE.get(source, usual) if isinstance(source, str) else usual
        if name == "overall" or any(name == other.name for other in tasks):
            name = f"{name} #{len(tasks) + 1}"
        hidden = hidden if settings.hidden is None else settings.hidden
        task = Task(name, problem, hidden, settings.epochs or epochs)
        tasks.append(task := _laid_out(registry, task, settings, shape))
        if not task.trivial_error > 0:
            raise HookpropError(f"The target of {name} never varies. Choose another.")
        _ = task.splitter  # Refuses too few rows before any cell is computed.
    if not tasks:
        raise HookpropError("There is no task to compare on. Name one, or leave `on` out.")
    for_tables = [name for name in table if name != "task"]
    if for_tables and not any(task.is_table for task in tasks):
        raise HookpropError(f"{for_tables[0]} applies to a table. Name its file with --on.")
    return tasks
