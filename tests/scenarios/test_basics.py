"""The lessons neuron, backprop and overfitting, and the pages that lead a student to them."""

import functools
import math
import re
from pathlib import Path

import numpy as np
import pytest

import hookprop
from support import plugin

DOCS = Path(__file__).parents[2] / "docs"
HALF_A_DIGIT = 0.00005 + 1e-12
run = functools.cache(hookprop.run)


def sigmoid(total):
    return 1 / (1 + math.exp(-total))


def equations(report):
    """Each line of arithmetic, as (formula, sign, answer)."""
    tables = [each for each in report.findings if isinstance(each, hookprop.Table)]
    cells = (cell for table in tables for row in table.rows for cell in row)
    return [found.groups() for cell in cells if (found := re.fullmatch(r"(.+) ([=≈≠]) (.+)", cell))]


def miss(formula, answer):
    """How far a calculator's answer is from the printed one."""
    return abs(eval(formula.replace("×", "*"), {"sigmoid": sigmoid}) - float(answer))


def by_hand(keep, inputs, target, h1, h2, output, lr):
    """The answers of a step's lines in their order, and the new weights. `keep` may round each."""
    answers = []

    def note(value):
        answers.append(keep(value))
        return answers[-1]

    def activate(neuron, a, b):
        return note(sigmoid(note(neuron[0] * a + neuron[1] * b + neuron[2])))

    def correct(neuron, delta, a, b):
        pairs = zip(neuron, (a, b, 1), strict=True)
        return [note(old + note(-lr * note(delta * signal))) for old, signal in pairs]

    a1, a2 = activate(h1, *inputs), activate(h2, *inputs)
    out = activate(output, a1, a2)
    error = note(out - target)
    note(error**2 / 2)
    delta = note(error * out * (1 - out))
    delta1 = note(delta * output[0] * a1 * (1 - a1))
    delta2 = note(delta * output[1] * a2 * (1 - a2))
    new = correct(h1, delta1, *inputs), correct(h2, delta2, *inputs), correct(output, delta, a1, a2)
    return answers, new


def numbers(report, name):
    return [float(each) for each in str(report.settings[name]).split(",")]


def two_steps_by_hand(keep, report):
    """The answers that the lesson prints, and the second step's deltas and new weights."""
    names = "inputs", "target", "h1", "h2", "output", "lr"
    inputs, (target,), *start, (lr,) = (numbers(report, name) for name in names)
    first, weights = by_hand(keep, inputs, target, *start, lr)
    second, weights = by_hand(keep, inputs, target, *weights, lr)
    gradients = first[11::3]  # The nudges should give them again.
    return first + gradients + second[:8], second[8:11], np.array(weights)


def test_a_student_who_rounds_every_line_gets_exactly_our_numbers():
    report = run("backprop")
    on_paper, _, _ = two_steps_by_hand(lambda value: round(value, 4), report)
    assert [float(answer) for _, _, answer in equations(report)] == on_paper
    for formula, sign, answer in equations(report):
        assert sign == "=" and miss(formula, answer) < 0.0000499  # No tie to break, either.
    assert "All nine agree" in repr(report) and "fell from 0.2638 to 0.2412" in repr(report)


@pytest.mark.parametrize("case", range(4))
def test_any_exercise_has_the_numbers_of_a_hand_calculation_and_true_signs(case):
    random = np.random.default_rng(case)
    neurons = dict(zip(("h1", "h2", "output"), random.uniform(-2, 2, (3, 3)).round(2), strict=True))
    report = hookprop.run(
        "backprop", inputs=random.uniform(-3, 3, 2), target=case / 3, lr=case + 0.3, **neurons
    )
    answers, deltas, weights = two_steps_by_hand(float, report)
    printed = [float(answer) for _, _, answer in equations(report)]
    np.testing.assert_allclose(printed[:38], answers[:38], rtol=0, atol=HALF_A_DIGIT)
    np.testing.assert_allclose(printed[38:47], answers[38:47], rtol=0, atol=0.0001)
    np.testing.assert_allclose(printed[47:], answers[47:], rtol=0, atol=HALF_A_DIGIT)
    for formula, sign, answer in equations(report):
        gap = miss(formula, answer)
        assert gap < HALF_A_DIGIT if sign == "=" else sign == "≈" and 0.0000499 < gap < 0.001

    homework = re.search(r"its deltas are (.*)\. Rounding", repr(report))[1]
    given = [float(each) for each in re.findall(r"-?[\d.]+", homework)]
    np.testing.assert_allclose(given, [*deltas, *weights.flat], rtol=0, atol=HALF_A_DIGIT)
    np.testing.assert_allclose(report.result.weights[0][0].T, weights[:2, :2], rtol=1e-12)
    losses = [report.results[name][0] for name in ("first_loss", "second_loss")]
    np.testing.assert_allclose(losses, report.result.history["loss"][0], rtol=1e-12)


def test_the_gradients_are_the_runs_own_so_the_nudges_catch_false_ones():
    def double(gradients):
        gradients.weights[1] *= 2

    text = repr(hookprop.run("backprop", plugins=[plugin(post_backprop=double)]))
    assert "-0.1444 × 0.7685 ≠ -0.2219" in text and "a plugin has changed it" in text
    assert "They differ by up to 0.111" in text and "agree" not in text


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"target": 0.4, "lr": 50}, r"the loss rose from .* jumped past the target"),
        ({"lr": 0}, r"left the loss at 0\.2638"),
        ({"plugins": ["input_noise"]}, r"another pattern"),
        ({"epochs": 1}, r"one backward pass\.$"),
    ],
)
def test_the_loss_is_said_to_fall_only_if_it_does(settings, words):
    text = "\n".join(map(str, hookprop.run("backprop", **settings).findings))
    assert re.search(words, text) and "loss fell" not in text


@pytest.mark.parametrize("settings", [{"inputs": "1,2,3"}, {"h2": "1,2"}])
def test_an_exercise_of_the_wrong_size_is_explained(settings):
    with pytest.raises(hookprop.HookpropError, match=r"takes [23] numbers"):
        hookprop.run("backprop", **settings)


def test_the_tutorials_numbers_are_those_of_the_lessons():
    page = (DOCS / "tutorial.md").read_text("utf-8")
    lines = "\n".join(re.findall(r"```text\n(.*?)```", page, re.S))
    shown = [each for each in re.split(r" {2,}|\n", lines) if " = " in each]
    printed = [" ".join(each) for name in ("neuron", "backprop") for each in equations(run(name))]
    assert len(shown) == 24 and set(shown) <= set(printed)
    for name, setting in (("h1", "h1"), ("h2", "h2"), ("out", "output")):
        a, b, bias = numbers(run("backprop"), setting)
        assert re.search(rf"\| {name} \| {a}, from \w+ \| {b}, from \w+ \| {bias} \|", page)
    output = re.search(r"After 1,000 of them the output is (0\.\d+)", page)[1]
    assert f"After 1,000 steps, the output is {output}." in repr(run("backprop", epochs=1000))


def test_the_map_of_topics_has_every_lesson_and_the_glossary_no_other():
    def named(page, pattern):
        cells = re.findall(pattern, (DOCS / page).read_text("utf-8"), re.M)
        return set(re.findall(r"`([\w-]+)`", " ".join(cells)))

    lessons = set(hookprop.Registry().names(hookprop.Scenario))
    assert named("course.md", r"^\|.*") == lessons
    assert {"backprop"} < named("glossary.md", r"[^|]*\|$") <= lessons


@pytest.mark.parametrize("settings", [{}, {"weight": -0.5, "bias": 0.25}, {"lr": 10}])
def test_a_neurons_curves_cross_a_half_where_and_as_steeply_as_its_table_says(settings):
    report = run("neuron", **settings)
    assert len(equations(report)) == 14
    assert all(miss(formula, answer) < 0.001 for formula, _, answer in equations(report))
    line = np.linspace(-4, 4, 201)
    curve, _, moved = report.plots["curves"].args
    curves = {"as it is": curve, **moved["weight"], **moved["bias"]}
    for name, weight, bias, direction, middle, slope in report.findings[1].rows:
        sums = float(weight) * line + float(bias)
        np.testing.assert_allclose(curves[name], list(map(sigmoid, sums)), atol=0.001)
        near = [float(weight) * (float(middle) + side) + float(bias) for side in (-0.01, 0.01)]
        left, right = map(sigmoid, near)
        assert (left + right) / 2 == pytest.approx(0.5, abs=0.001)
        assert (right - left) / 0.02 == pytest.approx(float(slope), abs=0.01)
        assert direction == ("rises" if right > left else "falls")


def test_a_neuron_learns_only_if_asked_and_a_flat_curve_has_no_middle():
    assert run("neuron").results["weight"] == 2 and "nothing was learned" in repr(run("neuron"))
    learned = run("neuron", lr=10).results
    assert -2 < -learned["bias"] / learned["weight"] < -1  # Between the last 0 and the first 1.
    flat = repr(hookprop.run("neuron", weight=0))
    assert "the input does not count" in flat and "rises" not in flat


def test_a_network_overfits_noise_and_the_remedies_help():
    report = hookprop.run("overfitting", seeds=6, epochs=1200)
    plain = report.results["no_remedy_held_out_error"]
    assert np.median(report.results["no_remedy_training_error"]) < 0.25 < plain.min()
    assert re.search("that happened in [4-6] of 6 seeds", repr(report))
    for name, _, _, error, wins in report.findings[1].rows[1:]:
        errors = report.results[f"{name.replace(' ', '_')}_held_out_error"]
        assert (error, wins) == (f"{np.median(errors):.4f}", f"{sum(errors < plain)} of 6 seeds")
        assert name == "early stopping" or np.median(errors) < np.median(plain)

    clean = hookprop.run("overfitting", seeds=2, epochs=300, noise=0)
    assert "that happened in 0 of 2 seeds" in repr(clean)


def test_no_remedy_learns_from_or_stops_on_the_points_that_score_it():
    runs = []
    spy = plugin(run_start=lambda run: runs.append((run.data, run.validation)))
    report = hookprop.run("overfitting", seeds=1, epochs=3, plugins=[spy])
    (training, held_out), *_, (kept, checked) = runs
    assert not any(np.isin(held_out.x, data.x).any() for data, _ in runs)
    np.testing.assert_array_equal(np.concatenate([kept.x, checked.x], axis=-2), training.x)
    scored = report.result.evaluate(held_out.x, held_out.y)["loss"]
    assert scored == report.results["no_remedy_held_out_error"]


BRIEF = {"neuron": {"lr": 1, "epochs": 3}, "backprop": {}, "overfitting": {"epochs": 3}}


@pytest.mark.parametrize("name", BRIEF)
def test_a_seed_is_the_same_alone_and_mishaps_are_reported(name):
    alone, among = (hookprop.run(name, seeds=seeds, **BRIEF[name]) for seeds in ([2], 3))
    for key, values in alone.results.items():
        np.testing.assert_array_equal(values, among.results[key][2:], err_msg=key)

    poison = plugin(post_update=lambda run: run.weights[0].fill(np.nan))
    diverged = hookprop.run(name, seeds=2, plugins=[poison], **BRIEF[name])
    assert "diverged in 2 of 2 seeds" in repr(diverged)
    assert not re.search(r"\bnan\b", repr(diverged))
    for plot in diverged.plots.values():
        with plot.drawn() as figure:
            assert figure.axes
