"""The output activation, the loss and the accuracy: what suits the targets and one another."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.probing import Wants, acts_like, wants_of
from hookprop.components.records import Activation, Loss
from hookprop.components.registry import Registry
from hookprop.components.tracing import trace_activation, trace_score
from hookprop.engine.graph.expression import Expr
from hookprop.errors import HookpropError

Targets = Literal["one-hot", "binary", "signs", "numbers"]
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


def trace_scores(registry: Registry, scores: Mapping[str, Any]) -> Scores:
    found = {name: registry.find(Loss, score) for name, score in scores.items()}
    traced = Scores({name: trace_score(score) for name, score in found.items()})
    traced.of_shares = next((score.name for score in found.values() if score.from_logits), None)
    return traced


def _are_shares(y: Array) -> bool:
    """NaN is passed over: a hook may label rows with the answers of a diverged seed."""
    return not (np.fmin.reduce(y, axis=None) < 0 or np.fmax.reduce(y, axis=None) > 1)


def kind_of_targets(y: Array) -> Targets:
    is_one = y == 1
    if (is_one | (y == 0)).all():
        return "one-hot" if y.shape[-1] > 1 and (is_one.sum(axis=-1) == 1).all() else "binary"
    return "signs" if (is_one | (y == -1)).all() else "numbers"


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
    loss = registry.find(Loss, loss)
    wants = _wants(loss, y)
    output = output or registry.find(Activation, _output_for(loss, wants, y))

    gives_logits = False
    if wants == "logits":
        usual = [loss.from_logits] if loss.from_logits else USUAL_LOSS
        applied = _which_of(registry, output, *usual, "identity")
        gives_logits = applied == "identity"
        if loss.from_logits and not applied:
            raise HookpropError(
                f"The loss {loss.name!r} assumes the output {loss.from_logits!r}, but "
                f"{output.name!r} gives other values. Change one of the two."
            )
        if applied and not gives_logits:  # The loss applies it too, and so gets the sums.
            loss = attrs.evolve(loss, from_logits=applied)

    accuracy = _accuracy(targets, middle=0 if targets == "signs" or gives_logits else 0.5)
    wanted = {"loss": loss, "accuracy": accuracy, **_checked(metrics)}
    scores = trace_scores(registry, {name: score for name, score in wanted.items() if score})
    if wants in ("probabilities", "logits"):
        scores.of_shares = loss.name
    scores.check_targets(y, "y")
    if loss.from_logits == "softmax" and y.shape[-1] == 1:
        raise HookpropError(
            f"The loss {loss.name!r} needs one column of y for each class, as "
            "np.eye(classes)[labels] gives."
        )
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
    trace_activation(output)  # A function that does not work gets the tracer's message.
    return next((name for name, other in known.items() if acts_like(output, other)), None)


def _wants(loss: Loss, y: Array) -> Wants:
    if loss.from_logits:
        return "logits"
    trace_score(loss)  # A function that does not work gets the tracer's message.
    return wants_of(loss, y.shape[-1], _are_shares(y))


def _output_for(loss: Loss, wants: Wants, y: Array) -> str:
    if wants == "positive numbers":
        raise HookpropError(
            f"The loss {loss.name!r} is undefined for outputs below 0. Give an output that stays "
            "above it, such as output='softplus', or for classes make y one-hot."
        )
    if wants == "probabilities":
        is_one_of_several = y.shape[-1] > 1 and np.allclose(y.sum(axis=-1), 1, atol=1e-3)
        return "softmax" if is_one_of_several else "sigmoid"
    return loss.from_logits or "identity"


def _accuracy(targets: Targets, middle: float) -> Callable[..., Any] | None:
    """Whether a row is classified correctly, for targets that are classes."""

    def largest_is_right(outputs: Any, targets: Any) -> Any:
        # A tie is wrong, so that a network with constant outputs scores nothing.
        best = np.max(outputs, axis=-1, keepdims=True)
        return np.all((outputs == best) == (targets > 0.5), axis=-1)

    def all_on_the_right_side(outputs: Any, targets: Any) -> Any:
        return np.all(np.where(targets > between, outputs >= middle, outputs < middle), axis=-1)

    between = 0 if targets == "signs" else 0.5
    rules = {"one-hot": largest_is_right, "numbers": None}
    return rules.get(targets, all_on_the_right_side)
