"""`start` and `train`: check the options, and put the engine, the run and the loop together."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import attrs

from hookprop.arrays import Array
from hookprop.components.layers import read_hidden
from hookprop.components.model import Model
from hookprop.components.optimizer_trace import trace_optimizer
from hookprop.components.records import Initializer, Optimizer
from hookprop.components.registry import Registry
from hookprop.components.slopes import check_derivative
from hookprop.engine.runtime.engine import Engine, Setup
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError, suggest
from hookprop.kernel import checking
from hookprop.kernel.columns import column_names
from hookprop.kernel.data import MOST_ROWS, Data, as_data, as_pair, as_rows, finite, require_finite
from hookprop.kernel.design import Design
from hookprop.kernel.fresh_rows import FreshRows, preview
from hookprop.kernel.initializing import initialize
from hookprop.kernel.loop import Training
from hookprop.kernel.networks import Networks
from hookprop.kernel.objective import choose_objective, is_on_classes
from hookprop.kernel.options import Options
from hookprop.kernel.result import Result
from hookprop.kernel.run import FIXED, Run
from hookprop.kernel.state import State
from hookprop.kernel.stream import Stream
from hookprop.kernel.targets import (
    are_labels,
    count_classes,
    one_hot,
    read_class_weights,
    read_row_weights,
)
from hookprop.kernel.views import Sealed

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class _TakesRows(Protocol[P, T_co]):
    @overload
    def __call__(self, x: Stream, *args: P.args, **options: P.kwargs) -> T_co: ...
    @overload
    def __call__(self, x: Any, y: Any, *args: P.args, **options: P.kwargs) -> T_co: ...


def _with_keywords_of(
    record: Callable[P, Options],
) -> Callable[[Callable[[Any, Any, Options], T]], _TakesRows[P, T]]:
    """Makes a function of `(x, y, options)` take each option as a keyword."""
    known = inspect.signature(record).parameters

    def decorate(function: Callable[[Any, Any, Options], T]) -> Any:
        @functools.wraps(function)
        def with_keywords(x: Any, y: Any = None, **given: Any) -> T:
            for name in given.keys() - known.keys():
                raise HookpropError(f"Training has no option {name!r}. {suggest(name, known)}")
            return function(x, y, Options(**given))

        signature = inspect.signature(function)
        x, y, _ = signature.parameters.values()
        parameters = [x, y.replace(default=None), *known.values()]
        with_keywords.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return with_keywords

    return decorate


@_with_keywords_of(Options)
def train(x: Any, y: Any, options: Options) -> Result:
    """Train one network for each seed, on `x` (rows, inputs) and `y` (rows, outputs) as given.

    A `Stream` in place of the two gives each seed fresh rows in each epoch.

    A component is a name, a name with values such as "sgd(momentum=0.9)", or a function.
    `output` and `loss` default to what suits the targets, and `lr` to the optimizer's own; it
    may differ by seed. `batch_size=None` is the full batch. `metrics` are further functions of
    (outputs, targets), which join the history. Each of `hidden` is a number of units or a layer.
    """
    return _set_up(x, y, options).finish(notebook_progress=True)


@_with_keywords_of(Options)
def start(x: Any, y: Any, options: Options) -> Training:
    """The run that `train` would make, waiting to be driven by `step`, `epoch` and `finish`."""
    return _set_up(x, y, options)


def _set_up(x: Any, y: Any, given: Options) -> Training:
    registry = Registry(given.plugins)
    seeds, dtype = checking.read_seeds(given.seeds), checking.read_dtype(given.dtype)
    epochs = checking.whole_number("epochs", given.epochs, 0, checking.MOST_EPOCHS)
    if (batch_size := given.batch_size) is not None:
        batch_size = checking.whole_number("batch_size (or None)", batch_size, 1, MOST_ROWS)
    shuffle = checking.read_flag("shuffle", given.shuffle)
    input_shape, fresh_rows = checking.read_shape(given.input_shape), None
    if stream := _stream_among(x, y, given):
        example = preview(stream, int(seeds[0]))
        x, y, input_shape = example.x, example.y, input_shape or example.input_shape
    data = finite(as_data(x, y, dtype, len(seeds), (input_shape, None)))
    rows, classes = (stream.rows, len(stream.classes)) if stream else (data.rows, 0)
    batch_rows = min(batch_size or rows, rows)
    design, data = _design(registry, given, data, batch_rows, len(seeds), classes)
    design.input_names, design.target_names = column_names(x), column_names(y)
    if stream:
        fresh_rows = FreshRows(stream, example, design, seeds)
        data = fresh_rows.first
    validation = _validation(design, given.validation, len(seeds))
    initializer = registry.find(Initializer, given.initializer)
    optimizer = registry.find(Optimizer, given.optimizer)
    rates = checking.read_rates(optimizer.lr if given.lr is None else given.lr, len(seeds))

    tasks, model = design.tasks(), design.model
    setup = Setup(
        tasks.learning(batch_size, trace_optimizer(optimizer)),
        dtype,
        seeds,
        design.threads,
        epochs,
        shuffle and batch_size is not None,  # A full batch has no order to change.
        tasks.predicting(validation.rows) if validation else None,
    )
    engine = Engine(setup, design.rows(data), design.rows(validation) if validation else None)
    engine.rates[:] = rates

    loss = design.scores["loss"]
    in_force = {
        "hidden": [each if isinstance(each, int) else each.label for each in model.layers],
        "activation": [each.label for each in model.activations[:-1]],
        "output": model.activations[-1].label,
        "loss": loss.label,
        "initializer": initializer.label,
        "optimizer": optimizer.label,
        "lr": rates.tolist(),
        "batch_size": batch_size,
        "epochs": epochs,
        "shuffle": shuffle,
        "dtype": dtype.name,
        "input_shape": list(model.input_shape),
        "bias": model.bias,
        **({"stream": stream.name} if stream else {}),
    }
    networks, options = Networks(engine.arrays, design), Sealed(in_force, FIXED)
    sources = [plugin.source for plugin in registry.attached]
    state = State(engine, networks, loss, optimizer, data, validation, options, sources, fresh_rows)
    run = Run(state)
    initialize(run, initializer)
    return Training(run, state, registry.attached)


def _stream_among(x: Any, y: Any, given: Options) -> Stream | None:
    if isinstance(given.validation, Stream):
        raise HookpropError("Validation rows are fixed. Give validation=stream.sample().")
    if not isinstance(x, Stream):
        if y is None:
            raise HookpropError("Training needs x and y, or a hookprop.Stream in place of both.")
        return None
    if y is not None:
        raise HookpropError("A stream makes its own targets, so leave out y.")
    if given.sample_weight is not None:
        raise HookpropError(
            "sample_weight is for fixed rows, and a stream has none. Use class_weight, or draw "
            "the rows that matter more often."
        )
    return x


def _design(
    registry: Registry, given: Options, data: Data, batch_rows: int, seeds: int, named_classes: int
) -> tuple[Design, Data]:
    """The network that suits the data, and the data with its labels one-hot and its weights.

    `named_classes` is how many a stream says that it has, or 0.
    """
    hidden, y = read_hidden(registry, given.hidden), data.y
    output_shape: tuple[int, ...] = y.shape[-1:]
    may_have_tokens = len(data.input_shape or ()) > 1 or not all(isinstance(n, int) for n in hidden)
    has_labels = are_labels(y, may_have_tokens) and is_on_classes(
        registry, given.output, given.loss, y
    )
    if has_labels:
        classes = count_classes(y, *_held_out_labels(given.validation, data, seeds))
        classes = named_classes or classes
        output_shape = (*output_shape, classes) if y.shape[-1] > 1 else (classes,)
        y = one_hot("y", y, classes)
    if named_classes and named_classes != output_shape[-1]:
        raise HookpropError(
            f"The stream has {named_classes:,} classes, but its y has {y.shape[-1]:,} columns. "
            "Give one for each class, or labels. Labels for each token need loss='cross_entropy'."
        )
    by_answer = y.reshape(-1, output_shape[-1]) if len(output_shape) > 1 else y
    objective = choose_objective(registry, given.output, given.loss, by_answer, given.metrics)

    activations = [*checking.hidden_activations(registry, given.activation, len(hidden))]
    activations.append(objective.output)
    input_shape, bias = (
        data.input_shape or data.x.shape[-1:],
        checking.read_flag("bias", given.bias),
    )
    model = Model(hidden, activations, input_shape, output_shape, bias, y.dtype, batch_rows)
    for each in dict.fromkeys(activations):
        check_derivative(each)
    weights = read_row_weights("sample_weight", given.sample_weight, data.rows, seeds)
    class_weights = read_class_weights(given.class_weight, y, output_shape)
    design = Design(
        model,
        objective.scores,
        thread_count(given.threads),
        takes_labels=has_labels,
        class_weights=class_weights,
        is_weighted=weights is not None or class_weights is not None,
    )
    design.check_tokens("x", data.x)
    return design, attrs.evolve(data, y=y, weights=weights)


def _held_out_labels(validation: Any, data: Data, seeds: int) -> list[Array]:
    """They may have a class that the training rows lack."""
    if validation is None:
        return []
    y = as_rows("validation y", as_pair("validation", validation)[1], data.y.dtype, seeds, None)
    require_finite("validation y", y)
    return [y] if y.shape[-1] == data.y.shape[-1] else []


def _validation(design: Design, given: Any, seeds: int) -> Data | None:
    if given is None:
        return None
    data = finite(design.data(*as_pair("validation", given), seeds, "validation "), "validation ")
    design.scores.check_targets(data.y, "validation y")
    weights = getattr(given, "weights", None)
    if weights is not None and not design.is_weighted:
        raise HookpropError("The validation rows have weights, so give sample_weight= too.")
    return attrs.evolve(
        data, weights=read_row_weights("validation.weights", weights, data.rows, seeds)
    )
