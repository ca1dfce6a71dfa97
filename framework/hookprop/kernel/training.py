"""`start` and `train`: check the options, and put the engine, the run and the loop together."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from hookprop.components.records import Initializer, Optimizer
from hookprop.components.registry import Registry
from hookprop.components.slopes import check_derivative
from hookprop.components.tracing import trace_optimizer
from hookprop.engine.engine import Engine, Task
from hookprop.engine.rows import Rows
from hookprop.engine.threads import thread_count
from hookprop.errors import HookpropError, suggest
from hookprop.kernel import options
from hookprop.kernel.data import MOST_ROWS, Data, as_data, require_finite
from hookprop.kernel.initializing import initialize
from hookprop.kernel.listeners import Listeners
from hookprop.kernel.loop import Training
from hookprop.kernel.networks import trace_network
from hookprop.kernel.objective import choose_objective
from hookprop.kernel.result import Result
from hookprop.kernel.state import Run

P = ParamSpec("P")
T = TypeVar("T")


def _explaining_options(function: Callable[P, T]) -> Callable[P, T]:
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*args: P.args, **given: P.kwargs) -> T:
        for name in given.keys() - known.keys():
            raise HookpropError(f"Training has no option {name!r}. {suggest(name, known)}")
        return function(*args, **given)

    return checked


@_explaining_options
def start(
    x: Any,
    y: Any,
    *,
    hidden: Sequence[int] | int = (32,),
    activation: Any = "relu",
    output: Any = None,
    loss: Any = None,
    initializer: Any = "auto",
    optimizer: Any = "adam",
    lr: Any = None,
    batch_size: int | None = 32,
    epochs: int = 20,
    shuffle: bool = True,
    dtype: Any = "float32",
    seeds: Iterable[int] | int = 1,
    validation: Data | tuple[Any, Any] | None = None,
    metrics: Mapping[str, Any] | None = None,
    plugins: Iterable[Any] = (),
    threads: int | None = None,
) -> Training:
    """Set up one network for each seed, on `x` (rows, inputs) and `y` (rows, outputs) as given.

    A component is a name, a name with values such as "sgd(momentum=0.9)", or a function.
    `output` and `loss` default to what suits the targets, and `lr` to the optimizer's own; it
    may differ by seed. `batch_size=None` is the full batch. `metrics` are further functions of
    (outputs, targets) for one row, whose means join the history.
    """
    registry = Registry(plugins)
    seeds, dtype = options.read_seeds(seeds), options.read_dtype(dtype)
    epochs = options.whole_number("epochs", epochs, 0, options.MOST_EPOCHS)
    if batch_size is not None:
        batch_size = options.whole_number("batch_size (or None)", batch_size, 1, MOST_ROWS)
    if shuffle not in (True, False):
        raise HookpropError(f"shuffle must be True or False, not {shuffle!r}.")
    data, validation = _checked_data(x, y, validation, dtype, len(seeds))

    sizes = [data.x.shape[-1], *options.read_hidden(hidden), data.y.shape[-1]]
    objective = choose_objective(registry, output, loss, data.y, metrics)
    output, loss, scores = objective.output, objective.loss, objective.scores
    if validation:
        scores.check_targets(validation.y, "validation y")
    activations = [*options.hidden_activations(registry, activation, len(sizes) - 2), output]
    network = trace_network(sizes, activations, dtype)
    for each in dict.fromkeys(activations):
        check_derivative(each)
    initializer = registry.find(Initializer, initializer)
    optimizer = registry.find(Optimizer, optimizer)
    rates = options.read_rates(optimizer.lr if lr is None else lr, len(seeds))
    task = Task(
        network,
        scores,
        trace_optimizer(optimizer),
        seeds,
        batch_size,
        epochs,
        shuffle=shuffle and batch_size is not None,  # A full batch has no order to change.
        threads=thread_count(threads),
    )
    held_out = Rows(validation.x, validation.y) if validation else None
    engine = Engine(task, Rows(data.x, data.y), held_out)
    engine.rates[:] = rates
    chosen = {
        "hidden": sizes[1:-1],
        "activation": [each.label for each in activations[:-1]],
        "output": output.label,
        "loss": loss.label,
        "initializer": initializer.label,
        "optimizer": optimizer.label,
        "lr": rates.tolist(),
        "batch_size": batch_size,
        "epochs": epochs,
        "shuffle": bool(shuffle),
        "dtype": dtype.name,
    }
    sources = [plugin.source for plugin in registry.attached]
    run = Run(engine, activations, loss, optimizer, scores, data, validation, chosen, sources)
    initialize(run, initializer)
    return Training(run, engine, Listeners(registry.attached))


def _checked_data(x: Any, y: Any, other: Any, dtype: Any, seeds: int) -> tuple[Data, Data | None]:
    data, validation = as_data(x, y, dtype, seeds), None
    arrays = {"x": data.x, "y": data.y}
    if other is not None:
        pair = (other.x, other.y) if isinstance(other, Data) else other
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise HookpropError("validation must be a pair of arrays, (x, y).")
        widths = data.x.shape[-1], data.y.shape[-1]
        validation = as_data(pair[0], pair[1], dtype, seeds, widths, "validation ")
        arrays |= {"validation x": validation.x, "validation y": validation.y}
    for name, array in arrays.items():
        require_finite(name, array)
    return data, validation


def _to_the_end(set_up: Callable[P, Training]) -> Callable[P, Result]:
    @functools.wraps(set_up, assigned=("__module__",))
    def train(*args: P.args, **given: P.kwargs) -> Result:
        return set_up(*args, **given).finish()

    train.__doc__ = f"Train to the end, with the options of `start`:\n\n{inspect.getdoc(set_up)}"
    return train


train = _to_the_end(start)
