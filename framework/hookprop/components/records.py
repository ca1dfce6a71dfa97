"""The kinds of component. Each record says how its function is called."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

import attrs
import numpy as np

from hookprop.components.component import Component as Component
from hookprop.components.grammars import expand
from hookprop.components.loss_arguments import label_axes, targets_come_first
from hookprop.components.scenario import Scenario as Scenario
from hookprop.errors import HookpropError


def _names(names: Any) -> tuple[str, ...]:
    is_list = isinstance(names, Iterable) and not isinstance(names, str)
    listed = tuple(names) if is_list else (names,)
    if not all(isinstance(name, str) for name in listed):
        raise HookpropError(f'learn takes the names of parameters, as in ["a"], not {names!r}.')
    return listed


@attrs.frozen(eq=False, kw_only=True)
class Activation(Component):
    """`function(x, **parameters)` in plain NumPy.

    The parameters named in `learn` are trained, one value `per` layer or unit. A `derivative`
    takes the same arguments and replaces the derived slope; an untraceable function needs one.
    It must be the true slope, unless `surrogate` says that it is meant to differ.
    """

    kind, plural, _settable_fields = "activation", "activations", ("learn", "per")
    is_traced = may_be_scalar_code = True

    learn: tuple[str, ...] = attrs.field(default=(), converter=_names)
    per: Literal["layer", "unit"] = "layer"
    derivative: Callable[..., Any] | None = None
    surrogate: bool = False

    def __attrs_post_init__(self) -> None:
        if self.per not in ("layer", "unit"):
            raise HookpropError(f"per must be 'layer' or 'unit', not {self.per!r}.")
        for name in self.learn:
            if not isinstance(self.parameters.get(name), int | float):
                raise HookpropError(
                    f"The activation {self.name!r} cannot learn {name!r}: it needs a keyword "
                    f"argument with a number to start from, such as `{name}=1.0`."
                )

    @property
    def given_slope(self) -> Self | None:
        """`derivative`, to be called with the same values as the function."""
        return attrs.evolve(self, function=self.derivative) if self.derivative else None

    def __call__(self, *args: Any, **values: Any) -> Any:
        # np.where computes both branches, and the unused one may overflow harmlessly.
        with np.errstate(all="ignore"):
            return super().__call__(*args, **values)


@attrs.frozen(eq=False, kw_only=True)
class Loss(Component):
    """`function(outputs, targets, **parameters)` in plain NumPy, on a batch of rows.

    The two arrays are told apart by their names, so `(y_true, y_pred)` serves too.
    One number is the batch's loss, and an array, such as one for each row, is averaged. With
    `from_logits="softmax"` it receives the values before that output activation instead.
    """

    kind, plural = "loss", "losses"
    is_traced = may_be_scalar_code = True

    from_logits: str | None = None

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.from_logits, str | None):
            raise HookpropError(
                'from_logits names the output activation, such as "softmax" or "sigmoid", '
                f"not {self.from_logits!r}."
            )

    @functools.cached_property
    def targets_first(self) -> bool | None:
        """Whether the function takes the targets first. None if its names do not say."""
        return targets_come_first(self.signature)

    @functools.cached_property
    def _label_axes(self) -> int | None:
        return label_axes(self._call_in_order)

    @property
    def takes_labels(self) -> bool:
        """Whether it wants each row's class as a whole number, rather than one-hot."""
        return self._label_axes is not None

    def __call__(self, outputs: Any, targets: Any, /, **values: Any) -> Any:
        if self.takes_labels:
            targets = np.argmax(targets, axis=-1, keepdims=self._label_axes == 2)
        return self._call_in_order(outputs, targets, **values)

    def _call_in_order(self, outputs: Any, targets: Any, /, **values: Any) -> Any:
        arrays = (targets, outputs) if self.targets_first else (outputs, targets)
        return Component.__call__(self, *arrays, **values)


class Layer(Component):
    """`function(x, net, **settings)` in plain NumPy, on a batch of shape (rows, ...).

    It asks `net`, a `hookprop.Net`, for its weights and for whatever else it needs.
    """

    kind, plural = "layer", "layers"
    is_traced = True


@attrs.frozen
class LayerInfo:
    """The layer that an initializer is asked to fill."""

    index: int
    depth: int
    inputs: int
    outputs: int
    activation: Activation
    previous_activation: Activation | None
    population: slice  # A large population is filled in parts: these are the seeds in this one.

    @property
    def shape(self) -> tuple[int, int]:
        return self.inputs, self.outputs


class Initializer(Component):
    """`function(layer, random, **parameters)` returns the weights, or `(weights, biases)`."""

    kind, plural = "initializer", "initializers"


@attrs.frozen(eq=False, kw_only=True)
class Optimizer(Component):
    """`function(weight, gradient, lr, ...)` in plain NumPy returns the next weight.

    It may also ask for `step`, counted from 1. Each further argument without a default is a
    memory that starts at zero; their next values are returned after the weight, in order.
    """

    kind, plural, _filled_by_run = "optimizer", "optimizers", ("weight", "gradient", "lr", "step")
    is_traced = may_be_scalar_code = True

    lr: float = attrs.field()  # For runs that give none.

    @lr.default
    def _declared_rate(self) -> Any:
        lr = self.signature.parameters.get("lr")
        return 0.01 if lr is None or lr.default is lr.empty else lr.default

    @property
    def inputs(self) -> list[str]:
        """The arguments that training fills, memories included."""
        declared, parameters = self.signature.parameters.values(), self.parameters
        named = (p.name for p in declared if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        return [name for name in named if name not in parameters]

    @property
    def memories(self) -> list[str]:
        return [name for name in self.inputs if name not in self._filled_by_run]


class Dataset(Component):
    """`function(**parameters)` returns a `hookprop.Data`, with classes one-hot, or a `Stream`."""

    kind, plural = "dataset", "datasets"


class Grammar(Component):
    """`function(**parameters)` returns two lists of text, `(unary, binary)`, for `search`.

    The unary operations are formulas of x, and the binary ones formulas of a and b.
    """

    kind, plural = "grammar", "grammars"

    def formulas(self) -> list[str]:
        """Every binary(unary(x), unary(x)), the shortest first."""
        return expand(self.name, self())


class Callback(Component):
    """`function(**parameters)`, often a class, returns a plugin with training hooks."""

    kind, plural = "callback", "callbacks"


@attrs.frozen(eq=False, kw_only=True)
class Visualizer(Component):
    """`function(figure, result, **parameters)` draws on a matplotlib figure.

    `fits(result)` says whether a run has a shape that it can draw.
    """

    kind, plural = "visualizer", "visualizers"

    fits: Callable[[Any], bool] = lambda result: True


@attrs.frozen(eq=False, kw_only=True)
class Command(Component):
    """`function(...)`, which Typer turns into a subcommand of `hookprop`.

    `from_python` does the same work for a caller in Python, who finds it through the registry.
    """

    kind, plural = "command", "commands"

    from_python: Callable[..., Any] | None = None


KINDS: dict[str, type[Component]] = {
    kind.plural: kind
    for kind in (
        Scenario, Layer, Activation, Loss, Initializer, Optimizer, Callback, Dataset, Grammar,
        Visualizer, Command,
    )
}  # fmt: skip
