"""A candidate's own settings, its tuning, and the sizes of layers."""

import numpy as np
import pytest

import hookprop
from hookprop.tools.compare.candidates import read_candidates
from hookprop.tools.compare.planning import Plan
from hookprop.tools.studies.gains import gain_factor, with_input_scale, with_matched_gain
from support import plugin

SMALL = {"on": "circles(rows=100)", "hidden": 8, "epochs": 10, "seeds": 3, "progress": False}


def skills(study):
    return [each["skill"] for each in study.scores if each["task"] == "overall"]


def variants(text, **settings):
    registry = hookprop.Registry()
    candidates = read_candidates(registry, [text], None, may_repeat=False)
    where = {"on": SMALL["on"], "suite": None, "target": None, "seeds": 3, "seed": 0}
    plan = Plan.read(registry, [], candidates, settings=settings, **where)
    return plan.tuned(8).baselines[0].variants


def test_a_fast_sine_is_rescued_by_its_own_scale_or_by_tuning():
    fast = "sine(frequency=30)"
    own = f"{fast}; weight_scale=0.03", f"{fast}; input_scale=0.03"
    as_written, *rescued = skills(hookprop.compare(fast, *own, **SMALL))
    tuned = hookprop.compare(fast, "relu", tune=6, **SMALL)
    assert as_written < 20 and min(*rescued, skills(tuned)[0]) > as_written + 60
    tried = {name: set() for name in tuned.candidates}
    for each in tuned.sheets()["searches"]:
        tried[each["candidate"]].add(each["variant"])
    assert [len(each) for each in tried.values()] == [6, 6]
    chosen = tuned.summary()["components"][0]
    assert tuned.component(fast).label == chosen["choice"] != fast


def test_an_own_initializer_serves_its_candidate_alone_and_leaves_it_unscaled():
    starts = {}
    spy = plugin(run_start=lambda run: starts.update({run.options["initializer"]: run.copy()}))
    own = {"candidate": "2*relu(x)", "initializer": "constant(value=0.5)", "name": "Flat"}
    done = hookprop.compare(own, "relu", plugins=[spy], **SMALL)
    flat = starts.pop("constant(value=0.5)")
    assert (flat.weights[0] == 0.5).all() and flat.activations[0](np.ones((1, 1))) == 2
    assert list(starts) == ["matched_weights"] and done.gains == {"relu": 1}


def test_tuning_starts_as_written_and_keeps_to_what_is_given_and_allowed():
    written, *others = variants("hardtanh; low=-2; high=1..3")
    assert written == {"low": -2}
    assert all(each["low"] == -2 and 1 < each["high"] < 3 for each in others)
    assert len({each["weight_scale"] for each in others}) == 7
    momenta = [each["momentum"] for each in variants("sgd(momentum=0.9)")[1:]]
    assert len(momenta) == 7 and max(momenta) < 1
    rates = [each["rate"] for each in variants("dropout", hidden="candidate")[1:]]
    assert len(rates) == 7 and max(rates) < 1
    sized = variants("glu", hidden="candidate")
    assert {name for each in sized for name in each} == {"weight_scale"}


def test_an_input_scale_reaches_a_given_derivative():
    given = hookprop.Activation(np.sin, derivative=np.cos)
    scaled, x = with_input_scale(given, 3), np.linspace(-1, 1, 5)[None]
    np.testing.assert_allclose(scaled(x), np.sin(3 * x))
    np.testing.assert_allclose(scaled.given_slope(x), 3 * np.cos(3 * x))


def test_code_for_one_number_is_rescaled_too():
    def ramp(x):
        return x if x > 0 else x / 4

    x = np.array([[-2.0, 3.0]])
    scaled = with_matched_gain(with_input_scale(hookprop.Activation(ramp), 2))
    assert scaled(x) == pytest.approx(np.array([[-0.5, 3]]) / np.sqrt(1 + 1 / 16), 1e-4)
    assert not hookprop.formulas.trace(scaled).mixes_units


def test_layers_get_as_many_parameters_as_the_baseline(no_figures):
    options = SMALL | {"hidden": "candidate", "epochs": 1, "against": "dense(units=8)"}
    options["activation"] = "tanh"
    done = hookprop.compare("glu", "glu(units=2)", **options)
    counts = [each["parameters"] for each in done.scores if each["task"] != "overall"]
    assert counts == [8 * 5 + 2, 8 * 2 + 2, 5 * 8 + 2]  # Two inputs, and two outputs.
    assert "With glu(units=2), the network has over 5% more or fewer" in repr(done)
    assert done.component("glu").label == "glu(units=5)" and "glu(units=5)" in repr(done)
    assert "torch.tanh" in hookprop.export_source(done)
    source = hookprop.export_source(done.save("study"))
    assert "torch.tanh" in source and "nn.Linear(2, 5)" in source


def test_a_study_keeps_what_was_learned(no_figures):
    done = hookprop.compare("prelu", "relu", **SMALL | {"epochs": 60})
    slopes = [each["value"] for each in done.sheets()["learned"]]
    assert len(set(slopes)) == 3
    kept = done.summary()["components"][0]
    assert kept["learned"] == {"slope": pytest.approx(np.median(slopes))}
    assert kept["gain"] == pytest.approx((1 + 0.25**2) ** -0.5, rel=1e-4)


def test_a_formula_of_learned_values_alone_mixes_no_units():
    def xielu(x, above=0.8, below=0.8):
        negative = (0.5 + np.logaddexp(0, below)) * (np.expm1(np.minimum(x, 0)) - x)
        return 0.5 * x + np.where(x > 0, np.logaddexp(0, above) * x * x, negative)

    learning = hookprop.Activation(xielu, learn=["above", "below"])
    assert gain_factor(learning) == gain_factor(hookprop.Activation(xielu)) > 0
    traced, x = hookprop.formulas.trace(learning), np.linspace(-3, 3, 7)
    np.testing.assert_allclose(hookprop.formulas.values_and_slopes(traced, x)[0], xielu(x))
