"""The output activation, the loss and the accuracy: what suits the targets and one another."""

import functools
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.loss_traits import LossTraits
from hookprop.components.probing import acts_like, sample_values
from hookprop.components.records import Activation, Loss
from hookprop.components.registry import Registry
from hookprop.components.tracing import trace_activation
from hookprop.errors import HookpropError
from hookprop.kernel.data import Targets, kind_of_targets
from hookprop.kernel.formulas import trace

USUAL_LOSS = {"softmax": "cross_entropy", "sigmoid": "binary_cross_entropy"}
USUAL_OUTPUT = {"one-hot": "softmax", "binary": "sigmoid"}
FEW_CLASSES = 20


class Scores(dict[str, Loss]):
    """The loss and the metrics, by their names in the history."""

    of_shares: str | None = None  # The name of a loss among them that needs targets from 0 to 1.

    def check_targets(self, y: Array, name: str) -> None:
        for each in self.values():
            if each.takes_labels and (y.shape[-1] < 2 or not np.isin(y, (0, 1)).all()):
                raise HookpropError(
                    f"The loss {each.name!r} takes class labels, but {name} does not give each row "
                    "one class. Give labels, or write it for targets of shape (rows, outputs)."
                )
        if not self.of_shares:
            return
        # NaN is passed over: a hook may label rows with the answers of a diverged seed.
        if np.fmin.reduce(y, axis=None) < 0 or np.fmax.reduce(y, axis=None) > 1:
            raise HookpropError(
                f"The loss {self.of_shares!r} needs targets from 0 to 1, but {name} runs from "
                f"{y.min():g} to {y.max():g}. Make classes one-hot, or for regression use "
                "loss='mse'."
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
    targets, metrics = kind_of_targets(y), _checked(metrics)
    if targets != "numbers" and metrics.get("accuracy") == "accuracy":  # It comes unasked.
        metrics = {name: each for name, each in metrics.items() if name != "accuracy"}
    if output is None and loss is None:
        if targets == "numbers":
            _refuse_class_labels(y)
        output = USUAL_OUTPUT.get(targets, "identity")
    if output is not None:
        output = registry.find(Activation, output)
    if loss is None:
        loss = next((usual for name, usual in USUAL_LOSS.items() if is_named(output, name)), "mse")
    traits = _traits_for_targets(registry.find(Loss, loss), y)
    output = output or registry.find(Activation, _output_for(traits, y))
    is_identity = is_named(output, "identity")
    loss = _placed_after(output, traits)
    if traits.takes == "logits" and not (is_identity or traits.includes(output)):
        _check_output_before_logits(output, traits)

    gives_logits = is_identity and traits.takes == "logits"
    further = choose_metrics(metrics, output, y.shape[-1], traits.applies if gives_logits else None)
    scores = Scores(loss=loss)
    if targets != "numbers" and "accuracy" not in metrics:
        are_signs = targets == "signs" and traits.takes == "numbers"
        at_zero = are_signs or gives_logits or (is_identity and traits.divides_at_zero(0))
        scores["accuracy"] = _accuracy(targets, middle=0 if at_zero else 0.5)
    scores.update(further)
    scores.of_shares = loss.name if _needs_shares(traits, y) else further.of_shares
    scores.check_targets(y, "y")
    return Objective(output, loss, scores)


def choose_metrics(
    metrics: Mapping[str, Any], output: Activation, width: int, logits_of: str | None = None
) -> Scores:
    """Metrics of `width` outputs. If those are logits, `logits_of` is the activation they lack."""
    scores = Scores()
    for name, metric in metrics.items():
        if not metric:  # As in {"accuracy": None}, which leaves it out.
            continue
        traits = _traits(output.registry.find(Loss, metric), width)
        if logits_of and traits.is_logarithmic:
            raise HookpropError(
                f"The metric {name!r} takes probabilities, but the outputs are logits. Give "
                f"output={logits_of!r}."
            )
        metric = _placed_after(output, traits)
        scores[name] = metric
        if metric.from_logits:
            scores.of_shares = scores.of_shares or metric.name
    return scores


def _refuse_class_labels(y: Array) -> None:
    if y.shape[-1] > 1 or (y != np.rint(y)).any():
        return
    values = np.unique(y)
    do_repeat, are_few = 2 * len(values) <= y.shape[-2], 1 < len(values) <= FEW_CLASSES
    are_a_count = values[0] in (0, 1) and len(values) >= 0.9 * values[-1]
    if (do_repeat and are_few) or (are_a_count and (do_repeat or (are_few and values[0] == 0))):
        raise HookpropError(
            f"y holds {len(values):,} whole numbers from {values[0]:g} to {values[-1]:g}, which "
            "may be class labels or amounts. For classes, give "
            "loss='cross_entropy'. For amounts, give loss='mse'."
        )


def named_metrics(metrics: Any) -> Mapping[str, Any]:
    """A list of registered names, such as ["mae"], names itself."""
    metrics = [metrics] if isinstance(metrics, str) else metrics
    if isinstance(metrics, list | tuple) and all(isinstance(each, str) for each in metrics):
        return {each: each for each in metrics}
    if not isinstance(metrics, Mapping) or not all(isinstance(name, str) for name in metrics):
        raise HookpropError("metrics must give each a name, as in {'error': 'mae'}.")
    return metrics


def _checked(metrics: Any) -> Mapping[str, Any]:
    named = named_metrics({} if metrics is None else metrics)
    if any(name == "loss" or name.startswith("val_") for name in named):
        raise HookpropError("A metric cannot be called 'loss' or start with 'val_'. Rename it.")
    return named


def is_named(output: Activation, name: str) -> bool:
    """Whether the output has the values of the activation with this name."""
    try:
        return acts_like(output, output.registry.find(Activation, name))
    except Exception:
        trace_activation(output)  # A function that does not work gets the tracer's message.
        raise


def _traits(loss: Loss, width: int) -> LossTraits:
    try:
        return LossTraits.of(loss, width)
    except Exception:
        trace(loss)  # A function that does not work gets the tracer's message.
        raise


def _traits_for_targets(loss: Loss, y: Array) -> LossTraits:
    """The targets have a say: o - t * log(o) takes probabilities for classes, not for counts."""
    traits = _traits(loss, y.shape[-1])
    if not loss.from_logits and _takes_numbers_after_all(traits, y):
        return attrs.evolve(traits, takes="numbers")
    if traits.takes == "numbers" or y.shape[-1] > 1:
        return traits
    if _needs_each_class(traits):
        raise HookpropError(
            f"The loss {loss.name!r} needs one column of y for each class, or whole numbers as "
            "labels. Make y one-hot, as np.eye(classes)[labels] does."
        )
    return traits


def _needs_each_class(traits: LossTraits) -> bool:
    return traits.applies == "softmax" if traits.takes == "logits" else traits.ignores_zeros


def is_on_classes(registry: Registry, output: Any, loss: Any, y: Array) -> bool:
    """Whether the chosen output or loss picks one class of several, so that y may hold labels."""
    if output is not None and is_named(registry.find(Activation, output), "softmax"):
        return True
    if loss is None:
        return False
    if (loss := registry.find(Loss, loss)).takes_labels:
        return True
    traits = _traits(loss, y.shape[-1])
    if not traits.loss.from_logits and _takes_numbers_after_all(traits, y.clip(max=1)):
        return False
    return _needs_each_class(traits)


def _takes_numbers_after_all(traits: LossTraits, y: Array) -> bool:
    if traits.takes == "probabilities or their logarithms":
        return bool(y.min() < 0)  # Gains and losses, which no classes are.
    if traits.needs_signs:
        if y.min() == 0:
            raise HookpropError(
                f"The loss {traits.loss.name!r} ignores targets of 0. Give it targets of -1 and 1, "
                "or write 2 * targets - 1 in it."
            )
        return True
    if traits.takes == "numbers":
        return True
    furthest = float(max(y.min(), y.max(), key=lambda end: abs(end - 0.5)))
    return not 0 <= furthest <= 1 and traits.is_least_at(furthest, target=furthest)


def _needs_shares(traits: LossTraits, y: Array) -> bool:
    """Whether to hold all targets to 0 to 1: not if y has others that the loss is written for."""
    if traits.takes == "numbers":
        return False
    outside = [float(end) for end in (y.min(), y.max()) if not 0 <= end <= 1]
    if traits.loss.from_logits or not outside:
        return True
    # Weights of classes, or in a policy gradient the advantage of each row's one action.
    are_weights = y.min() >= 0 or np.count_nonzero(y, axis=-1).max() == 1
    if are_weights and traits.weighs_by_target:
        return False
    return not all(map(traits.masks_or_rounds, outside))


def _output_for(traits: LossTraits, y: Array) -> str:
    name, takes = traits.loss.name, traits.takes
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


def _placed_after(output: Activation, traits: LossTraits) -> Loss:
    """A loss that applies the output activation itself gets the sums, or it would be twice."""
    if traits.loss.from_logits or not traits.includes(output):
        return traits.loss
    return attrs.evolve(traits.loss, from_logits=traits.applies)


def _check_output_before_logits(output: Activation, traits: LossTraits) -> None:
    """An own loss on logits may follow an output that scales or bends them, but no squashing."""
    values = sample_values(output)
    if traits.loss.from_logits or 0 <= values.min() <= values.max() <= 1:
        raise HookpropError(
            f"The loss {traits.loss.name!r} assumes the output {traits.applies!r}, but "
            f"{output.name!r} gives other values. Change one of the two."
        )


def _largest_is_right(outputs: Any, targets: Any) -> Any:
    # A tie is wrong, so that a network with constant outputs scores nothing.
    best = np.max(outputs, axis=-1, keepdims=True)
    return np.all((outputs == best) == (targets > 0.5), axis=-1)


def _all_on_the_right_side(
    outputs: Any, targets: Any, between: float = 0, middle: float = 0
) -> Any:
    return np.all(np.where(targets > between, outputs >= middle, outputs < middle), axis=-1)


@functools.cache
def _accuracy(targets: Targets, middle: float) -> Loss:
    """Whether a row is classified correctly, for targets that are classes."""
    if targets == "one-hot":
        return Loss(_largest_is_right)
    between = 0 if targets == "signs" else 0.5
    return Loss(_all_on_the_right_side).using(between=between, middle=middle)
