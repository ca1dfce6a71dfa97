"""One threshold neuron makes a decision."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

import hookprop
from hookprop import setting
from hookprop_scenarios.common import checks, neurons, outcomes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FACTS = ("money", "old shoes", "time")
DECISIONS = ("do not buy", "buy")


@attrs.frozen
class Settings:
    inputs: tuple[float, ...] = setting(
        (0, 1, 1), "Have I the money? Are my shoes old? Have I time? 1 is yes and 0 is no."
    )
    input_weights: tuple[float, ...] = setting((5, 1, 1), "How much each of the three counts.")
    bias: float = setting(-3.0, "The inclination to buy, before any of them is counted.")

    def __attrs_post_init__(self) -> None:
        checks.require_one_each(self, "inputs", "input_weights", meanings=FACTS)


def describe_rule(buys: Any) -> str:
    """A fact matters if changing it alone ever changes the decision."""
    cube = buys.reshape(2, 2, 2)
    deciding = [fact for axis, fact in enumerate(FACTS) if np.diff(cube, axis=axis).any()]
    count = f"The neuron buys in {buys.sum()} of the 8 cases"
    if not deciding:
        return f"{count}: none of the three facts can change its mind."
    if len(deciding) == len(FACTS):
        return f"{count}, and each of the three facts can tip the decision."
    return f"{count}. With these weights, only {outcomes.listed(deciding)} can tip the decision."


def draw_cases(figure: Figure, cases: Any, sums: Any, buys: Any) -> None:
    axes = figure.subplots()
    names = [" + ".join(itertools.compress(FACTS, case)) or "none of the three" for case in cases]
    for decision, colour in ((1, "C0"), (0, "C1")):
        if len(rows := np.flatnonzero(buys == decision)):
            bars = axes.barh(rows, sums[rows], color=colour, label=DECISIONS[decision])
            axes.bar_label(bars, padding=3)
    axes.axvline(0, color="black", lw=1)
    axes.set_yticks(range(len(cases)), names)
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.margins(x=0.1)
    axes.set(
        xlabel="weighted sum, with the bias",
        ylabel="the facts that are true",
        title="The neuron buys at a sum of 0 or more",
    )
    figure.legend(loc="outside right center")


def shoes(lab: hookprop.Lab, settings: Settings) -> hookprop.Report:
    """Should I buy new shoes? One neuron weighs three facts and decides.

    Each fact is an input, 1 for yes and 0 for no. The neuron multiplies each input by a weight,
    which says how much that fact counts, and adds a bias, its leaning before it knows anything. If
    the sum is 0 or more, its output is 1: buy. Nothing is learned yet: change the weights and the
    bias, and it becomes another shopper. Where you see a target, an accuracy or a loss, the neuron
    is being compared with a shopper who buys whenever there is money, and never otherwise.
    """
    cases = np.array(list(itertools.product((0, 1), repeat=3)))
    targets = cases[:, 0]  # Those of a shopper who buys whenever there is money.
    result = neurons.try_weights(
        lab,
        cases,
        targets,
        settings.input_weights,
        settings.bias,
        features=FACTS,
        classes=DECISIONS,
    )

    (sums,), (outputs,) = result.signals(np.vstack([cases, settings.inputs]))
    total, decision = sums[:, -1, 0], outputs[:, -1, 0]
    case_sums, buys = sums[0, :-1, 0], outputs[0, :-1, 0] == 1
    terms = [
        (fact, f"{value:g}", f"{weight:g}", f"{value * weight + 0:g}")
        for fact, value, weight in zip(
            FACTS, settings.inputs, result.weights[0][0, :, 0], strict=True
        )
    ]
    terms += [("bias", "", "", f"{result.biases[0][0, 0]:g}"), ("sum", "", "", f"{total[0]:g}")]
    rows = [
        (*case, f"{value:g}", DECISIONS[int(buy)])
        for case, value, buy in zip(cases, case_sums, buys, strict=True)
    ]
    side, bit = ("0 or more", 1) if decision[0] == 1 else ("below 0", 0)
    title = "Today's decision: an output of 1 means buy, and 0 means do not"
    return hookprop.Report(
        results={"sum": total, "output": decision, "cases_bought": outputs[:, :-1, 0].sum(axis=1)},
        findings=[
            hookprop.Table(
                ("fact", "input", "weight", "adds"),
                terms,
                "Today, term by term: each fact adds its input × its weight",
            ),
            f"The sum is {total[0]:g}. That is {side}, so the output is {bit}: "
            f"{DECISIONS[bit]} the shoes.",
            hookprop.Table((*FACTS, "sum", "decision"), rows, "All eight cases"),
            f"{describe_rule(buys)} In {(buys == targets).sum()} of the 8 it agrees with the "
            "shopper who buys whenever there is money.",
        ],
        plots={
            "neuron": hookprop.Plot("network_diagram", result, settings.inputs, title=title),
            "cases": hookprop.Plot(draw_cases, cases, case_sums, buys),
        },
        result=result,
    )


@hookprop.hookimpl
def register_scenarios() -> list[hookprop.Scenario]:
    return [
        hookprop.Scenario(
            shoes,
            settings=Settings,
            order=10,
            live_input="inputs",
            question="How can multiplying and adding make a decision?",
            to_try={
                "Let all three facts count the same. Which cases change?": {
                    "input_weights": (2, 2, 2)
                },
                "Raise the bias by 1, for a keener shopper. Does today's answer change?": {
                    "bias": -2
                },
            },
        )
    ]
