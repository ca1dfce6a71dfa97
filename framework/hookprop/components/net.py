"""`net`: what a layer function asks for its weights, and for all else that NumPy lacks.

A `Net` gives out names and does the arithmetic. The arrays come from a backend, which either
traces the layer (`layer_trace`) or runs it on real numbers to check that trace (`layer_check`).
"""

import itertools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from hookprop.components.component import current_registry
from hookprop.components.layers import read_units
from hookprop.components.net_backend import Backend, Step, sizes_of
from hookprop.components.records import Initializer, Layer
from hookprop.components.registry import Registry
from hookprop.engine.graph.views import Shape
from hookprop.errors import HookpropError

Sizes = int | Sequence[int]
MOST_NESTED = 32
_SHAPE_FIRST = "net.random takes the shape first, as in net.random.normal(x.shape, 0, 1)."


class Net:
    """The second argument of a layer function. It serves one layer, and one seed's batch."""

    def __init__(self, backend: Backend, prefix: str) -> None:
        self._backend, self._prefix = backend, prefix
        self.random = NetRandom(backend, prefix)

    @property
    def training(self) -> bool:
        """Whether this pass trains, rather than predicts."""
        return self._backend.is_training()

    @property
    def batch_size(self) -> int:
        """The rows of a full batch in training. The batch at hand has `len(x)`."""
        return self._backend.context.batch_size

    def dense(self, x: Any, units: int, bias: bool = True) -> Any:
        """`x @ weights + biases` on the last axis, with weights from the run's initializer."""
        backend, units = self._backend, read_units("The units of net.dense", units)
        x = backend.as_array(x)
        if not x.ndim:
            raise HookpropError("net.dense needs an array with at least one axis, not a number.")
        number = backend.count(f"{self._prefix}dense()")
        weights, biases = self._claim(f"weights{number}"), None
        y = x @ backend.parameter(weights, (int(sizes_of(x)[-1]), units), None)
        if bias and backend.context.bias:
            biases = self._claim(f"biases{number}")
            y = y + backend.parameter(biases, (units,), None)
        backend.note_dense(weights, biases, x, y)
        return y

    def parameter(self, name: str, shape: Sizes, start: Any = 0.0) -> Any:
        """Another array to learn. `start` is a number, an array, or an initializer or its name."""
        shape = tuple(map(int, _read_shape(shape)))
        return self._backend.parameter(self._claim(name), shape, _read_start(name, start, shape))

    def memory(self, name: str, shape: Sizes, start: Any = 0.0) -> Any:
        """An array that is saved but not learned. What training writes into it in place is kept."""
        shape = tuple(map(int, _read_shape(shape)))
        return self._backend.memory(self._claim(name), shape, _read_start(name, start, shape))

    def activation(self, x: Any) -> Any:
        """The run's activation for this layer. All its calls share the values that it learns."""
        backend, x = self._backend, self._backend.as_array(x)
        activation, learned = backend.context.activation, {}
        width = int(sizes_of(x)[-1]) if activation.per == "unit" and x.ndim else 1
        for name in activation.learn:
            start = float(activation.parameters[name])
            learned[name] = backend.parameter(backend.learned_name(name, width), (width,), start)
        return backend.activate(x, learned)

    def scan(self, step: Step, state: Any, xs: Any) -> tuple[Any, Any]:
        """Call `step(state, x)` for each `x` along axis 1 of `xs`, with shared parameters.

        `state` and `xs` are each an array or a tuple of arrays. `step` returns the next state, or
        that and an output. The result is the last state, and the outputs (else the states) along
        axis 1.
        """
        if isinstance(xs, tuple | list):
            step, xs = _side_by_side(step, [self._backend.as_array(each) for each in xs])
        return self._backend.scan(self._prefix, step, state, xs)

    def apply(self, name: Any, x: Any, /, **settings: Any) -> Any:
        """The output of another layer, given as in `hidden`. Its parameters get its name first."""
        if self._prefix.count(".") > MOST_NESTED:
            raise HookpropError(f"Layers can apply one another at most {MOST_NESTED} deep.")
        layer = _registry().find(Layer, name)
        prefix = f"{self._prefix}{layer.name}"
        inner = Net(self._backend, f"{prefix}{self._backend.count(f'{prefix}.')}.")
        return self._backend.call(layer.using(**settings), self._backend.as_array(x), inner)

    def _claim(self, name: str) -> str:
        if not (isinstance(name, str) and name.isidentifier()):
            raise HookpropError(f"Name an array with letters, digits and _, not {name!r}.")
        if self._backend.count(self._prefix + name):
            raise HookpropError(
                f"It uses the name {name!r} twice. Give each parameter and memory its own, other "
                "than the weights and biases of net.dense. To share one, keep it in a variable."
            )
        return self._prefix + name


class NetRandom:
    """`net.random`: the seed's own numbers, fresh at each step and at each turn of a scan."""

    def __init__(self, backend: Backend, prefix: str) -> None:
        self._backend, self._name = backend, f"{prefix}random()"

    def uniform(self, shape: Sizes = (), low: Any = 0.0, high: Any = 1.0) -> Any:
        if isinstance(high, tuple):
            raise HookpropError(_SHAPE_FIRST)
        name = self._name + self._backend.count(self._name)
        return self._backend.uniform(name, _read_shape(shape)) * (high - low) + low

    def normal(self, shape: Sizes = (), mean: Any = 0.0, std: Any = 1.0) -> Any:
        """By the method of Box and Muller."""
        if isinstance(std, tuple):
            raise HookpropError(_SHAPE_FIRST)
        radius = np.sqrt(-2 * np.log(self.uniform(shape)))
        return radius * np.cos(2 * np.pi * self.uniform(shape)) * std + mean

    def bernoulli(self, shape: Sizes = (), probability: Any = 0.5) -> Any:
        return self.uniform(shape) < probability


def _side_by_side(step: Step, sequences: list[Any]) -> tuple[Step, Any]:
    """Several sequences as one, and a step that takes each turn's part of it apart again."""
    shapes = [each.shape for each in sequences]
    if len({shape[:2] for shape in shapes}) != 1 or min(map(len, shapes)) < 2:
        raise HookpropError(
            f"net.scan loops over axis 1, so its arrays must agree in their first two axes. They "
            f"have the shapes {shapes}."
        )
    flat = [each.reshape(*shapes[0][:2], -1) for each in sequences]
    ends = list(itertools.accumulate(each.shape[-1] for each in flat))

    def step_on_parts(state: Any, x: Any) -> Any:
        parts = zip(np.split(x, ends[:-1], axis=-1), sequences, shapes, strict=True)
        own = (part.reshape(shape[0], *shape[2:]).astype(like.dtype) for part, like, shape in parts)
        return step(state, tuple(own))

    return step_on_parts, np.concatenate(flat, axis=-1)


def _registry() -> Registry:
    return current_registry.get() or Registry()


def _read_shape(shape: Any) -> Shape:
    sizes = tuple(shape) if np.iterable(shape) else (shape,)
    if not all(isinstance(size, numbers.Integral) and int(size) > 0 for size in sizes):
        raise HookpropError(f"A shape must be whole numbers from 1 up, not {shape!r}.")
    return sizes


def _read_start(name: str, start: Any, shape: Shape) -> Any:
    if isinstance(start, str) or callable(start):
        return _registry().find(Initializer, start)
    try:
        values = np.array(start, float)
        if np.broadcast_shapes(values.shape, shape) == shape and np.isfinite(values).all():
            return values if values.ndim else float(values)
    except (TypeError, ValueError):
        pass
    given = f"the shape {start.shape}" if getattr(start, "ndim", 0) else repr(start)
    raise HookpropError(
        f"The start of {name!r} must be an initializer, or finite numbers that do not depend on "
        f"the data and fit its shape {shape}. It has {given}."
    )
