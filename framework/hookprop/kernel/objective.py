"""The output activation, the loss and the accuracy: what suits the targets and one another."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.loss_traits import LossTraits, Takes
from hookprop.components.probing import acts_like, sample_values
from hookprop.components.records import Activation, Loss
from hookprop.components.registry import Registry
from hookprop.components.tracing import trace_activation, trace_score
from hookprop.engine.graph.expression import Expr
from hookprop.errors import HookpropError
from hookprop.kernel.data import Targets, kind_of_targets

USUAL_LOSS = {"softmax": "cross_entropy", "sigmoid": "binary_cross_entropy"}
USUAL_OUTPUT = {"one-hot": "softmax", "binary": "sigmoid"}
FEW_CLASSES = 20


class Scores(dict[str, Expr]):
    """The formulas of the loss and the metrics. `of_shares` names any that takes only 0 to 1."""

    of_shares: str | None = None

    def check_targets(self, y: Array, name: str) -> None:
        if self.of_shares and not _are_shares(y):
            raise HookpropError(
                f"The loss {self.of_shares!r} needs targets from 0 to 1, but {name} runs from "
                f"{y.min():g} to {y.max():g}. Make classes one-hot, or for regression use "
                "loss='mse'."
            )


def trace_scores(metrics: Mapping[str, Any], output: Activation, width: int) -> Scores:
    """Each gets what it needs of a network with this `output` and so many outputs."""
    found = {name: output.registry.find(Loss, each) for name, each in metrics.items() if each}
    fitted = {name: _fitted(_traits(each, width), output) for name, each in found.items()}
    traced = Scores({name: trace_score(each) for name, each in fitted.items()})
    traced.of_shares = next((each.name for each in fitted.values() if each.from_logits), None)
    return traced


def _are_shares(y: Array) -> bool:
    """NaN is passed over: a hook may label rows with the answers of a diverged seed."""
    return not (np.fmin.reduce(y, axis=None) < 0 or np.fmax.reduce(y, axis=None) > 1)


def _refuse_class_labels(y: Array) -> None:
    if y.shape[-1] > 1 or (y != np.rint(y)).any():
        return
    values = np.unique(y)
    do_repeat, are_few = 2 * len(values) <= y.shape[-2], 1 < len(values) <= FEW_CLASSES
    are_a_count = values[0] in (0, 1) and len(values) >= 0.9 * values[-1]
    if (do_repeat and are_few) or (are_a_count and (do_repeat or (are_few and values[0] == 0))):
        raise HookpropError(
            f"y holds {len(values):,} whole numbers from {values[0]:g} to {values[-1]:g}, which "
            "may be class labels or amounts. For classes, make it one-hot, as "
            "np.eye(classes)[labels] does. For amounts, give loss='mse'."
        )


@attrs.frozen
class Objective:
    output: Activation
    loss: Loss
    scores: Scores


def choose_objective(
    registry: Registry, output: Any, loss: Any, y: Array, metrics: Mapping[str, Any] | None = None
) -> Objective:
    """Whichever of `output` and `loss` is None follows from the other, or else from the targets."""
    targets = kind_of_targets(y)
    if output is None and loss is None:
        if targets == "numbers":
            _refuse_class_labels(y)
        output = USUAL_OUTPUT.get(targets, "identity")
    if output is not None:
        output = registry.find(Activation, output)
    if loss is None:
        loss = USUAL_LOSS.get(_which_of(registry, output, *USUAL_LOSS) or "", "mse")
    traits = _traits(registry.find(Loss, loss), y.shape[-1])
    takes = _check_targets_suit(traits, y)
    output = output or registry.find(Activation, _output_for(traits, takes, y))
    loss = _fitted(traits, output) if takes == "logits" else traits.loss
    is_identity = _which_of(registry, output, "identity") is not None
    if takes == "logits" and not is_identity:
        _check_output_suits(traits, output)

    gives_logits = is_identity and takes == "logits"
    metrics = _checked(metrics)
    further = trace_scores(metrics, output, y.shape[-1])
    for name, metric in metrics.items():
        is_at_risk = gives_logits and metric
        if is_at_risk and _traits(registry.find(Loss, metric), y.shape[-1]).is_logarithmic:
            raise HookpropError(
                f"The metric {name!r} takes probabilities, but the outputs are logits. Give "
                f"output={traits.applies!r}."
            )
    scores = Scores(loss=trace_score(loss))
    if targets != "numbers" and "accuracy" not in metrics:
        at_zero = targets == "signs" or gives_logits or (is_identity and traits.divides_at_zero)
        scores["accuracy"] = _accuracy(targets, middle=0 if at_zero else 0.5)
    scores.update(further)
    scores.of_shares = loss.name if takes != "numbers" else further.of_shares
    scores.check_targets(y, "y")
    return Objective(output, loss, scores)


def _checked(metrics: Any) -> Mapping[str, Any]:
    metrics = {} if metrics is None else metrics
    if not isinstance(metrics, Mapping) or not all(isinstance(name, str) for name in metrics):
        raise HookpropError("metrics must give each a name, as in {'error': 'mae'}.")
    if any(name == "loss" or name.startswith("val_") for name in metrics):
        raise HookpropError("A metric cannot be called 'loss' or start with 'val_'. Rename it.")
    return metrics


def _which_of(registry: Registry, output: Activation, *names: str) -> str | None:
    """The first of these activations whose values the output has."""
    known = {name: registry.find(Activation, name) for name in names}
    for name, activation in known.items():
        if output.function is activation.function and not output.chosen:
            return name
    try:
        return next((name for name, other in known.items() if acts_like(output, other)), None)
    except Exception:
        trace_activation(output)  # A function that does not work gets the tracer's message.
        raise


def _traits(loss: Loss, width: int) -> LossTraits:
    try:
        return LossTraits.of(loss, width)
    except Exception:
        trace_score(loss)  # A function that does not work gets the tracer's message.
        raise


def _check_targets_suit(traits: LossTraits, y: Array) -> Takes:
    """What the loss takes, given these targets. A loss on counts is no loss on probabilities."""
    takes, name = traits.takes, traits.loss.name
    if not traits.loss.from_logits:
        if takes != "probabilities or their logarithms" and traits.needs_signs:
            if y.min() == 0:
                raise HookpropError(
                    f"The loss {name!r} ignores targets of 0. Give it targets of -1 and 1, or "
                    "write 2 * targets - 1 in it."
                )
            return "numbers"
        furthest = float(max(y.min(), y.max(), key=lambda end: abs(end - 0.5)))
        if not 0 <= furthest <= 1 and traits.is_least_at(furthest):
            return "numbers"
    is_one_of_several = traits.applies == "softmax" if takes == "logits" else traits.ignores_zeros
    if takes != "numbers" and is_one_of_several and y.shape[-1] == 1:
        raise HookpropError(
            f"The loss {name!r} needs one column of y for each class. Make y one-hot, as "
            "np.eye(classes)[labels] does."
        )
    return takes


def _output_for(traits: LossTraits, takes: Takes, y: Array) -> str:
    name = traits.loss.name
    if takes == "probabilities or their logarithms":
        raise HookpropError(
            f"The loss {name!r} may be meant for {takes}. Give output='softmax', or for "
            "logarithms a function that computes the log-softmax."
        )
    if takes == "probabilities":
        sum_to_one = y.shape[-1] > 1 and np.allclose(y.sum(axis=-1), 1, atol=1e-3)
        return "softmax" if sum_to_one or traits.ignores_zeros else "sigmoid"
    if takes == "numbers" and traits.needs_positive_outputs:
        raise HookpropError(
            f"The loss {name!r} is undefined for outputs below 0. Give an output that stays "
            "above it, such as output='softplus'."
        )
    return traits.loss.from_logits or "identity"


def _fitted(traits: LossTraits, output: Activation) -> Loss:
    """A loss that applies the output activation itself gets the sums, or it would be twice."""
    loss = traits.loss
    applies_it = traits.takes == "logits" and _which_of(output.registry, output, traits.applies)
    return attrs.evolve(loss, from_logits=traits.applies) if applies_it else loss


def _check_output_suits(traits: LossTraits, output: Activation) -> None:
    """An own loss on logits may follow an output that scales or bends them, but no squashing."""
    values = sample_values(output)
    is_in_doubt = traits.loss.from_logits or 0 <= values.min() <= values.max() <= 1
    if is_in_doubt and not _which_of(output.registry, output, traits.applies):
        raise HookpropError(
            f"The loss {traits.loss.name!r} assumes the output {traits.applies!r}, but "
            f"{output.name!r} gives other values. Change one of the two."
        )


@functools.cache
def _accuracy(targets: Targets, middle: float) -> Expr:
    """Whether a row is classified correctly, for targets that are classes."""

    def largest_is_right(outputs: Any, targets: Any) -> Any:
        # A tie is wrong, so that a network with constant outputs scores nothing.
        best = np.max(outputs, axis=-1, keepdims=True)
        return np.all((outputs == best) == (targets > 0.5), axis=-1)

    def all_on_the_right_side(outputs: Any, targets: Any) -> Any:
        return np.all(np.where(targets > between, outputs >= middle, outputs < middle), axis=-1)

    between = 0 if targets == "signs" else 0.5
    return trace_score(Loss(largest_is_right if targets == "one-hot" else all_on_the_right_side))
