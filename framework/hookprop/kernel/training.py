"""`start` and `train`: check the options, and put the engine, the run and the loop together."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from hookprop.components.records import Initializer, Optimizer
from hookprop.components.registry import Registry
from hookprop.components.slopes import check_derivative
from hookprop.components.tracing import trace_optimizer
from hookprop.engine.runtime.engine import Engine, Setup
from hookprop.engine.runtime.rows import Rows
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError, suggest
from hookprop.kernel import checking
from hookprop.kernel.data import MOST_ROWS, as_data, as_pair, finite
from hookprop.kernel.initializing import initialize
from hookprop.kernel.listeners import Listeners
from hookprop.kernel.loop import Training
from hookprop.kernel.networks import Design, Networks, trace_network
from hookprop.kernel.objective import choose_objective
from hookprop.kernel.options import Options
from hookprop.kernel.result import Result
from hookprop.kernel.run import FIXED, Run
from hookprop.kernel.state import State
from hookprop.kernel.views import ParameterArrays, Sealed

P = ParamSpec("P")
T = TypeVar("T")


def _with_keywords_of(
    record: Callable[P, Options],
) -> Callable[[Callable[[Any, Any, Options], T]], Callable[Concatenate[Any, Any, P], T]]:
    """Makes a function of `(x, y, options)` take each option as a keyword."""
    known = inspect.signature(record).parameters

    def decorate(function: Callable[[Any, Any, Options], T]) -> Any:
        @functools.wraps(function)
        def with_keywords(x: Any, y: Any, **given: Any) -> T:
            for name in given.keys() - known.keys():
                raise HookpropError(f"Training has no option {name!r}. {suggest(name, known)}")
            return function(x, y, Options(**given))

        signature = inspect.signature(function)
        parameters = [*list(signature.parameters.values())[:2], *known.values()]
        with_keywords.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return with_keywords

    return decorate


@_with_keywords_of(Options)
def train(x: Any, y: Any, options: Options) -> Result:
    """Train one network for each seed, on `x` (rows, inputs) and `y` (rows, outputs) as given.

    A component is a name, a name with values such as "sgd(momentum=0.9)", or a function.
    `output` and `loss` default to what suits the targets, and `lr` to the optimizer's own; it
    may differ by seed. `batch_size=None` is the full batch. `metrics` are further functions of
    (outputs, targets) for one row, whose means join the history.
    """
    return _set_up(x, y, options).finish()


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
    if np.ndim(given.shuffle) or given.shuffle not in (True, False):
        raise HookpropError(f"shuffle must be True or False, not {given.shuffle!r}.")
    data, validation = finite(as_data(x, y, dtype, len(seeds), (None, None))), None
    if given.validation is not None:
        pair, widths = as_pair("validation", given.validation), (data.x.shape[-1], data.y.shape[-1])
        validation = finite(as_data(*pair, dtype, len(seeds), widths, "validation "), "validation ")

    objective = choose_objective(registry, given.output, given.loss, data.y, given.metrics)
    if validation:
        objective.scores.check_targets(validation.y, "validation y")
    hidden = checking.read_hidden(given.hidden)
    inner = checking.hidden_activations(registry, given.activation, len(hidden))
    activations = (*inner, objective.output)
    sizes = [data.x.shape[-1], *hidden, data.y.shape[-1]]
    architecture = trace_network(sizes, activations, dtype)
    for each in dict.fromkeys(activations):
        check_derivative(each)
    initializer = registry.find(Initializer, given.initializer)
    optimizer = registry.find(Optimizer, given.optimizer)
    rates = checking.read_rates(optimizer.lr if given.lr is None else given.lr, len(seeds))

    design = Design(activations, architecture, objective.scores, thread_count(given.threads))
    shuffle = given.shuffle and batch_size is not None  # A full batch has no order to change.
    rule = trace_optimizer(optimizer)
    setup = Setup(
        architecture, design.scores, rule, seeds, batch_size, epochs, shuffle, design.threads
    )
    held_out = Rows(validation.x, validation.y) if validation else None
    engine = Engine(setup, Rows(data.x, data.y), held_out)
    engine.rates[:] = rates

    in_force = {
        "hidden": hidden,
        "activation": [each.label for each in inner],
        "output": objective.output.label,
        "loss": objective.loss.label,
        "initializer": initializer.label,
        "optimizer": optimizer.label,
        "lr": rates.tolist(),
        "batch_size": batch_size,
        "epochs": epochs,
        "shuffle": bool(given.shuffle),
        "dtype": dtype.name,
    }
    networks = Networks(ParameterArrays(*engine.parameters.views(engine.parameters.values)), design)
    options = Sealed(in_force, FIXED)
    sources = [plugin.source for plugin in registry.attached]
    state = State(engine, networks, objective.loss, optimizer, data, validation, options, sources)
    run = Run(state)
    initialize(run, initializer)
    return Training(run, state, Listeners(registry.attached, epochs))
