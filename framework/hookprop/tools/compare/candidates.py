"""What is compared: several components of one kind."""

import contextlib
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import (
    Activation,
    Array,
    Component,
    HookpropError,
    Initializer,
    LayerInfo,
    Loss,
    Optimizer,
    Random,
    Registry,
)

MOST_CANDIDATES = 50
KINDS: dict[str, type[Component]] = {k.kind: k for k in (Activation, Initializer, Loss, Optimizer)}
BASELINES = {
    "activation": ("relu", "gelu", "tanh"),
    "initializer": ("auto", "he_normal", "glorot_uniform"),
    "loss": ("mse", "mae"),
    "optimizer": ("adam", "sgd(momentum=0.9)", "rmsprop"),
}
BASELINES_FOR_PROBABILITIES = ("cross_entropy", "mse")


@attrs.frozen(eq=False)
class Candidate:
    """`choice` is as the user gave it, so that a worker can look it up again."""

    name: str
    kind: str
    choice: Any

    def component(self, registry: Registry) -> Any:
        return registry.find(KINDS[self.kind], self.choice)

    def fingerprint(self, registry: Registry) -> str:
        """Of its traced formula. One that cannot train is refused here, before any work."""
        traced = hookprop.formulas.trace(self.component(registry))
        return hookprop.files.fingerprint(self.kind, self.choice, repr(traced))


def _guess_kind(registry: Registry, choices: Sequence[Any]) -> str:
    def count_known(kind: str) -> int:
        known = 0
        for choice in choices:
            with contextlib.suppress(HookpropError):
                registry.find(KINDS[kind], choice)
                known += 1
        return known

    return max(KINDS, key=count_known)


def read_candidates(
    registry: Registry, choices: Sequence[Any], kind: str | None, may_repeat: bool
) -> list[Candidate]:
    """The candidates in the order given. One alone is joined by the usual baselines."""
    if not 1 <= len(choices) <= MOST_CANDIDATES:
        raise HookpropError(f"Give from 1 to {MOST_CANDIDATES} candidates, not {len(choices)}.")
    kind = kind or _guess_kind(registry, choices)
    if kind not in KINDS:
        raise HookpropError(
            f"There is no kind {kind!r} to compare. {hookprop.arguments.suggest(kind, KINDS)}"
        )
    if len(choices) == 1:
        alone = registry.find(KINDS[kind], choices[0])
        is_for_probabilities = isinstance(alone, Loss) and alone.from_logits
        usual = BASELINES_FOR_PROBABILITIES if is_for_probabilities else BASELINES[kind]
        choices = [*choices, *(name for name in usual if name != alone.label)]
    candidates: list[Candidate] = []
    for index, choice in enumerate(choices):
        text = hookprop.arguments.as_text(choice)
        if choice in choices[:index] and not may_repeat:
            raise HookpropError(
                f"{text} is given twice. To compare it with itself, add --independent."
            )
        name = " ".join(text.split())
        if any(name == other.name for other in candidates):
            name = f"{name} #{index + 1}"
        if isinstance(choice, Component):
            choice = attrs.evolve(choice, registry=None)
        candidates.append(Candidate(name, kind, choice))
    return candidates


def gain_factor(activation: Activation) -> float | None:
    """The constant that gives an activation ReLU's mean square, for standard normal input.

    It is None for one that mixes units, whose constant depends on how many there are.
    """
    return None if hookprop.formulas.trace(activation).mixes_units else _factor_at(activation, 1)


def _factor_at(activation: Activation, width: int) -> float:
    relu = Activation(lambda x: np.maximum(x, 0))  # Measured too, so that its own factor is just 1.
    return hookprop.formulas.gain(activation, width) / hookprop.formulas.gain(relu)


def matched_weights(layer: LayerInfo, random: Random) -> Array:
    """He's weights, which suit ReLU's gain. Inputs that have passed no activation need less."""
    limit = math.sqrt(3 * (2 if layer.previous_activation else 1) / layer.inputs)
    return random.uniform(layer.shape, -limit, limit)


def with_matched_gain(activation: Activation) -> Activation:
    """The activation times its `gain_factor`. Smaller weights would leave its steps larger."""
    factor = gain_factor(activation)
    factor_at = functools.cache(functools.partial(_factor_at, activation))

    def scaled(function: Callable[..., Any]) -> Callable[..., Any]:
        def times_factor(x: Any, **values: Any) -> Any:
            return (factor or factor_at(x.shape[-1])) * function(x, **values)

        is_ufunc = isinstance(function, np.ufunc)
        return times_factor if is_ufunc else functools.wraps(function)(times_factor)

    if factor == 1:
        return activation
    slope = activation.derivative and scaled(activation.derivative)
    return attrs.evolve(activation, function=scaled(activation.function), derivative=slope)
