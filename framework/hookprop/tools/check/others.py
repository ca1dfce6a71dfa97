"""Data sets, grammars, visualizers, scenarios and commands."""

import functools
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import Command, Data, Dataset, Grammar, Plot, Result, Scenario, Stream, Visualizer
from hookprop.tools.check.outcomes import Checks, Fault, NotApplicable


def dataset_checks(dataset: Dataset) -> Checks:
    def rows_of_a_call() -> Any:
        if not isinstance(data := dataset(), Stream):
            return data
        # Held-out rows come in other numbers than an epoch's.
        return attrs.evolve(data.sample(), test=data.sample(data.rows + 1, purpose="test"))

    first = functools.cache(rows_of_a_call)

    def call() -> None:
        if not isinstance(data := first(), Data):
            raise Fault(
                f"It returns a {type(data).__name__}. Return hookprop.Data(x, y) or a Stream."
            )
        widths: tuple[Any, int | None] = data.input_shape or len(data.features) or None, None
        for part in filter(None, (data, data.test)):
            rows = hookprop.arguments.read_data(part.x, part.y, widths)
            widths = rows.x.shape[-1], rows.y.shape[-1]
            is_one_hot = np.isin(rows.y, (0, 1)).all() and (rows.y.sum(axis=-1) == 1).all()
            if data.classes and not (is_one_hot and len(data.classes) == widths[1]):
                raise Fault("y is not one-hot over its classes. Use np.eye(len(classes))[labels].")

    def repeatability() -> None:
        again = rows_of_a_call()
        if not (np.array_equal(first().x, again.x) and np.array_equal(first().y, again.y)):
            raise Fault("Two calls give different rows. Use np.random.default_rng with a seed.")

    return {"call": call, "repeatability": repeatability}


def grammar_checks(grammar: Grammar) -> Checks:
    def call() -> None:
        for text in grammar.formulas():
            grammar.registry.find(hookprop.Activation, text)

    return {"call": call}


def _small_runs() -> Iterator[Result]:
    """Classes of points and of pictures, an autoencoder, a curve and a sequence: all synthetic."""
    random = np.random.default_rng(0)
    points, pictures = random.standard_normal((30, 2)), random.integers(2, size=(30, 25))
    classes = np.eye(3)[np.arange(30) % 3]
    options: dict[str, Any] = {"hidden": [4], "epochs": 3, "seeds": 2, "threads": 1}
    for x, y in ((points, classes), (pictures, classes), (pictures, pictures), tuple(points.T)):
        yield hookprop.train(x, y, validation=(x, y), **options)
    yield hookprop.train(pictures, classes, input_shape=(5, 5), **options)


def visualizer_checks(visualizer: Visualizer) -> Checks:
    def fitting() -> Result:
        for result in filter(visualizer.fits, _small_runs()):
            return result
        raise NotApplicable("It fits none of the small runs that are tried.")

    def call() -> None:
        before = (result := fitting()).copy().arrays
        with Plot(visualizer, result).drawn(visualizer.registry):
            pass
        if not all(np.array_equal(before[name], array) for name, array in result.arrays.items()):
            raise Fault("Drawing changes the result's weights. Work on a copy of them.")

    return {"call": call, "run": lambda: Plot(visualizer, fitting()).png(visualizer.registry)}


def scenario_checks(scenario: Scenario) -> Checks:
    def settings() -> None:
        try:
            scenario.signature.bind("lab", "settings")
        except TypeError:
            raise Fault("It must take two arguments: function(lab, settings).") from None
        lab = hookprop.Lab(plugins=scenario.registry)
        defaults = lab.prepare(scenario, {})[1]
        values = attrs.asdict(defaults, recurse=False, filter=lambda _, value: value != math.inf)
        read_back = lab.prepare(scenario, values)[1]
        for name, value in values.items():
            if getattr(read_back, name) != value:
                raise Fault(f"The default of {name}, {value!r}, is not of its declared type.")
        lab.prepare(scenario, scenario.live_settings)

    def run_twice() -> None:
        plugins = scenario.registry.attached
        first, again = (hookprop.run(scenario, seeds=2, plugins=plugins) for _ in range(2))
        for name, values in first.results.items():
            if not np.array_equal(values, again.results[name], equal_nan=True):
                raise Fault(f"Two runs differ in {name!r}. Draw random numbers from lab.random.")
        with tempfile.TemporaryDirectory() as scratch:
            first.draw(Path(scratch))

    return {"settings": settings, "run": run_twice}


def command_checks(command: Command) -> Checks:
    def call() -> None:
        import typer

        app = typer.Typer()
        app.command(command.name)(command.function)
        try:
            typer.main.get_command(app)
        except (RuntimeError, AssertionError, NameError) as error:
            raise Fault(
                f"Typer cannot make a command of it ({error}). Annotate each argument with a type "
                "that is imported at the top of the file, such as str, int, float, bool or Path."
            ) from None

    return {"call": call}
