"""One seed's step of a 2-2-1 network, as tables of arithmetic and in words."""

from __future__ import annotations

from typing import Any

import numpy as np

import hookprop
from hookprop_scenarios.common import outcomes
from hookprop_scenarios.common.arithmetic import Written, digits
from hookprop_scenarios.common.step_notes import NEURONS, NUDGE, SOURCES, Step

number = Written.number
ONE, HALF = number(1), number(0.5)
LOSS_DECIMALS = 10  # A nudge changes the loss only far behind the point.
AGREEMENT = 0.0001  # The last printed digit.
# Each weight's place in a step's arrays, and its name.
WEIGHTS = {
    (row, column): name
    for row, (neuron, sources) in enumerate(zip(NEURONS, SOURCES, strict=True))
    for column, name in enumerate([*(f"{s} to {neuron}" for s in sources), f"bias of {neuron}"])
}


def signals_into(step: Step) -> Any:
    """What each weight multiplies, as (neuron, 3). A bias is a weight on a signal that is 1."""
    inputs, hidden = step["inputs"], step["activations"][:2]
    return np.array([[*inputs, 1], [*inputs, 1], [*hidden, 1]])


def error_of(step: Step) -> Any:
    return step["activations"][2] - step["target"]


def forward(step: Step, caption: str) -> hookprop.Table:
    rows = []
    for row, name in enumerate(NEURONS):
        (w1, w2, bias), (a, b, _) = (
            map(number, v[row]) for v in (step["weights"], signals_into(step))
        )
        total, activation = step["sums"][row], step["activations"][row]
        rows += [(f"sum of {name}", (w1 * a + w2 * b + bias).equals(total))]
        rows += [(f"activation of {name}", number(total).sigmoid().equals(activation))]
    output, error = number(step["activations"][2]), error_of(step)
    rows += [("error: output - target", (output - number(step["target"])).equals(error))]
    rows += [("loss: half its square", (HALF * number(error) * number(error)).equals(step["loss"]))]
    return hookprop.Table(("to find", "arithmetic"), rows, caption)


def backward(step: Step) -> hookprop.Table:
    deltas, rows = step["deltas"], []
    for row in (2, 0, 1):
        if row == 2:
            rule, blame = "error", number(error_of(step))
        else:
            rule = "delta of out × weight"
            blame = number(deltas[2]) * number(step["weights"][2, row])
        a = number(step["activations"][row])
        delta = blame * a * (ONE - a).bracketed()
        rows += [(NEURONS[row], f"{rule} × a × (1 - a)", delta.equals(deltas[row]))]
    return hookprop.Table(("delta of", "rule", "arithmetic"), rows, "Step 1, backward")


def update(step: Step) -> hookprop.Table:
    rows = []
    for place, name in WEIGHTS.items():
        old, gradient, new = (step[key][place] for key in ("weights", "gradients", "new_weights"))
        product = number(step["deltas"][place[0]]) * number(signals_into(step)[place])
        correction = number(-step["lr"]) * number(gradient)
        moved = number(old) + number(new - old)
        rows += [(name, product.equals(gradient), correction.equals(new - old), moved.equals(new))]
    header = "weight", "gradient: delta × signal", "correction: -rate × gradient", "new weight"
    return hookprop.Table(header, rows, "Step 1, the update")


def nudge_gaps(step: Step) -> Any:
    """How far each seed's gradients are from the slopes that the nudges measure, at most."""
    slopes = (step["nudged_losses"] - step["loss"][:, None, None]) / NUDGE
    return np.abs(slopes - step["gradients"]).max(axis=(1, 2))


def check(step: Step, gap: float) -> list[str | hookprop.Table]:
    loss, rows = number(step["loss"], LOSS_DECIMALS), []
    for place, name in WEIGHTS.items():
        rise = number(step["nudged_losses"][place], LOSS_DECIMALS) - loss
        slope = rise.bracketed() / number(NUDGE)
        rows += [(name, slope.equals(slope.exact), digits(step["gradients"][place]))]
    verdict = (
        f"All nine agree to within {AGREEMENT:g}. Nudging took nine more forward passes, and "
        "backpropagation got the same from one backward pass."
        if gap < AGREEMENT
        else f"They differ by up to {digits(gap)}. Either the loss bends too sharply here for this "
        "nudge, or a plugin has changed the gradients."
    )
    return [
        "Are those gradients right? A gradient says how fast the loss rises as one weight rises. "
        f"So go back to the first weights, nudge one up by {NUDGE:g}, and find the loss again.",
        hookprop.Table(("weight", "(nudged loss - loss) / nudge", "gradient"), rows, "The check"),
        verdict,
    ]


def describe_change(first: Step, second: Step) -> str:
    if any(np.any(first[name] != second[name]) for name in ("inputs", "target")):
        return "A plugin gave step 2 another pattern, so the two losses cannot be compared."
    before, after = digits(first["loss"]), digits(second["loss"])
    if before == after:
        return f"To four decimals, the step left the loss at {before}."
    errors = f"The error went from {digits(error_of(first))} to {digits(error_of(second))}"
    if second["loss"] < first["loss"]:
        return f"{errors}, nearer to 0, and the loss fell from {before} to {after}."
    is_overshot = error_of(first) * error_of(second) < 0
    why = " The step was too large: the output jumped past the target." if is_overshot else ""
    return f"{errors}, and the loss rose from {before} to {after}.{why}"


def answers(second: Step) -> str:
    deltas = outcomes.listed(map(digits, second["deltas"][[2, 0, 1]]))
    weights = outcomes.listed(map(digits, second["new_weights"].flat))
    return (
        f"Now finish step 2 yourself. In the order of the tables above, its deltas are {deltas}, "
        f"and its new weights are {weights}. Rounding may change your last digits."
    )
