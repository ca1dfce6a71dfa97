"""Where a `Net` gets its arrays. What is here is common to tracing and to running in NumPy."""

import abc
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from hookprop.components.records import Activation, Layer
from hookprop.engine.graph.views import Shape
from hookprop.errors import HookpropError

Step = Callable[[Any, Any], Any]
Turn = Callable[[Sequence[Any], Any], tuple[list[Any], list[Any]]]  # The same, on flat lists.


@attrs.frozen
class Context:
    """What the run says about one of its layers."""

    place: int
    activation: Activation
    bias: bool
    batch_size: int
    training: bool


def sizes_of(x: Any) -> Shape:
    """Its shape, asked so that a trace does not count it as a look at the number of rows."""
    shape: Shape = x.sizes if hasattr(x, "sizes") else x.shape
    return shape


class Backend(abc.ABC):
    """Serves one layer of `hidden`, and the layers that it applies."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.is_scanning = False
        self._counts: Counter[str] = Counter()
        self._learned_widths: list[int] = []

    def count(self, name: str) -> str:
        """What tells this use of a name from earlier ones: "", then "2", "3" and so on."""
        self._counts[name] += 1
        return str(self._counts[name]) if self._counts[name] > 1 else ""

    def learned_name(self, name: str, width: int) -> str:
        """Values for each unit cannot be shared between widths, so a second width has its own."""
        if width not in self._learned_widths:
            self._learned_widths.append(width)
        number = self._learned_widths.index(width) + 1
        return f"{self.context.place}.learned.{name}{number if number > 1 else ''}"

    def is_training(self) -> bool:
        return self.context.training

    def scan(self, prefix: str, step: Step, state: Any, xs: Any) -> tuple[Any, Any]:
        if self.is_scanning:
            raise HookpropError("A scan cannot be inside another. Write one as a Python loop.")
        if (xs := self.as_array(xs)).ndim < 2:
            raise HookpropError(f"net.scan loops over axis 1, which the shape {xs.shape} lacks.")
        name = f"{prefix}scan{self.count(f'{prefix}scan()')}"
        counts, outputs = self._counts, None

        def turn(states: Sequence[Any], x: Any) -> tuple[list[Any], list[Any]]:
            nonlocal outputs
            self._counts = counts.copy()  # Each turn gets the same names, and so the same arrays.
            following, outputs = _read_step(step(_like(state, states), x), state)
            after = self._flat(following)
            for old, new in zip(states, after, strict=True):
                if sizes_of(old) != sizes_of(new):
                    raise HookpropError(
                        f"The step of net.scan was given a state of shape {old.shape}, and "
                        f"returns one of shape {new.shape}. They must be the same."
                    )
            return after, self._flat(outputs)

        self.is_scanning = True
        try:
            last, stacked = self.loop(name, turn, self._flat(state), xs)
        finally:
            self.is_scanning = False
        return _like(state, last), _like(outputs, stacked)

    def _flat(self, arrays: Any) -> list[Any]:
        return list(map(self.as_array, arrays if isinstance(arrays, tuple) else [arrays]))

    def note_dense(self, weights: str, biases: str | None, x: Any, y: Any) -> None:  # noqa: B027
        """Told of each `net.dense`, with its input and its output."""

    @abc.abstractmethod
    def as_array(self, value: Any) -> Any: ...
    @abc.abstractmethod
    def parameter(self, name: str, shape: Shape, start: Any) -> Any: ...
    @abc.abstractmethod
    def memory(self, name: str, shape: Shape, start: Any) -> Any: ...
    @abc.abstractmethod
    def uniform(self, name: str, shape: Shape) -> Any: ...
    @abc.abstractmethod
    def activate(self, x: Any, learned: Mapping[str, Any]) -> Any: ...
    @abc.abstractmethod
    def call(self, layer: Layer, x: Any, net: Any) -> Any: ...
    @abc.abstractmethod
    def loop(self, name: str, turn: Turn, states: list[Any], xs: Any) -> tuple[Any, Any]:
        """The last states, and the outputs stacked along axis 1."""


def _like(pattern: Any, arrays: Sequence[Any]) -> Any:
    return tuple(arrays) if isinstance(pattern, tuple) else arrays[0]


def _is_like(pattern: Any, value: Any) -> bool:
    if not isinstance(pattern, tuple):
        return value is not None and not isinstance(value, tuple | list)
    is_as_long = isinstance(value, tuple) and len(value) == len(pattern)
    return is_as_long and all(_is_like(None, each) for each in value)


def _read_step(result: Any, state: Any) -> tuple[Any, Any]:
    """A state holds no tuples, so it cannot be mistaken for a pair of a state and an output."""
    if _is_like(state, result):
        return result, result
    is_pair = isinstance(result, tuple) and len(result) == 2
    if is_pair and _is_like(state, result[0]) and _is_like(result[1], result[1]):
        return result[0], result[1]
    form = f"a tuple of {len(state)} arrays" if isinstance(state, tuple) else "one array"
    raise HookpropError(
        f"The step of net.scan must return the next state, which is {form}, or (state, output)."
    )
