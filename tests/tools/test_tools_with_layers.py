"""Scenarios, tables, studies, estimators and the author's kit, on networks that are no stack."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

import hookprop
from hookprop.tools.studies.gains import with_matched_gain

GATE = """
import hookprop

def gate(x, net, floor=0.0):
    return net.activation(x * net.parameter("gain", x.shape[-1], start=1) + floor)

@hookprop.hookimpl
def register_layers():
    return [hookprop.Layer(gate)]
"""
QUICK = {"seeds": 2, "epochs": 2, "frames": 0}
RNG = np.random.default_rng(0)
PICTURES, LABELS = RNG.normal(size=(40, 4, 4, 1)), np.array(["a", "b"] * 20)
PICTURES[LABELS == "b", 1] += 3


@pytest.fixture
def gate(write):
    return write("gate.py", GATE)


def test_a_scenario_takes_layers_as_text_records_and_functions(gate):
    function = runpy.run_path(gate)["gate"]
    forms = "8, gate(floor=0.0)", [8, hookprop.Layer(function)], ["8", function]
    reports = [hookprop.run("spirals", hidden=each, plugins=[gate], **QUICK) for each in forms]
    assert [each.settings["hidden"] for each in reports] == ["8,gate(floor=0.0)", *["8,gate"] * 2]
    gains = [each.result.parameters["1.gain"] for each in reports]
    assert (gains[0] != 1).any() and all(np.array_equal(gains[0], each) for each in gains)


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["run", "digits", "--set", "hidden=8,cnv(size=2)"], "Did you mean 'conv'?"),
        (["run", "digits", "--set", "hidden=conv(sise=2)"], "Did you mean 'size'?"),
        (["run", "digits", "--set", "hidden=0,flatten"], "at least 1"),
        (["run", "xor", "--set", "hidden=dropout"], "dense layers alone"),
        (["sweep", "spirals", "--over", "hidden=8,[8,dropuot]"], "Did you mean 'dropout'?"),
        (["new-plugin", "mine", "--kind", "layers"], "Did you mean 'layer'?"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, arguments, message):
    done = cli(*arguments)
    assert done.returncode == 2 and message in done.stderr
    assert not list(Path().iterdir())


def test_a_sweep_visits_lists_of_layers_and_sees_an_edit_to_one(gate, write):
    def reused():
        over = {"hidden": "[8,gate],[8,gate(floor=-99)]"}
        done = hookprop.sweep("spirals", over, plugins=[gate], out="s", progress=False, **QUICK)
        assert not done.failures
        return done.execution.reused

    assert (reused(), reused()) == (0, 2)
    write(gate, GATE.replace("start=1", "start=2"))
    assert reused() == 0


def test_a_comparison_takes_layers_and_an_activation_that_mixes_units():
    data = hookprop.Data(PICTURES.reshape(40, -1), LABELS, input_shape=(4, 4, 1))
    study = hookprop.compare(
        "softmax", "0 * x", on=data, hidden="conv(channels=2)", seeds=3, epochs=40, progress=False
    )
    assert not study.failures and study.summary()["tasks"][0]["hidden"] == ["conv(channels=2)"]
    assert study.verdicts[0]["difference"] > 50
    assert [run["dead_units"] for run in study.runs] == [0] * 3 + [1] * 3


@pytest.mark.parametrize("width", [2, 40])
def test_the_gain_of_an_activation_that_mixes_units_is_matched_at_each_width(width):
    matched = with_matched_gain(hookprop.activation("softmax"))
    z = np.random.default_rng(1).normal(size=(5000, width))
    assert np.mean(matched(z) ** 2) == pytest.approx(0.5, rel=0.1)


def test_a_table_of_tokens_reaches_its_embedding_unscaled(write):
    tokens = np.random.default_rng(0).integers(6, size=(200, 3))
    rows = [f"{a},{b},{c},{'odd' if a % 2 else 'even'}" for a, b, c in tokens]
    table = write("tokens.csv", "\n".join(["a,b,c,kind", *rows]))
    settings = {"hidden": "embedding(tokens=6, width=4)", "lr": 0.05, "epochs": 10, "seeds": 2}
    report = hookprop.train_table(table, "kind", class_weight="balanced", bias=False, **settings)
    assert report.results["test_accuracy"].min() == 1
    np.testing.assert_array_equal(report.result.preprocessing.inputs(tokens), tokens)
    assert "Network: embedding(tokens=6, width=4) and the output layer, with 48" in str(report)
    with pytest.raises(hookprop.HookpropError, match="'kind' holds categories"):
        hookprop.train_table(table, "a", **settings)


def test_an_estimator_with_layers_is_cloned_pickled_edited_and_continued(gate):
    model = hookprop.HookpropClassifier(
        ["conv(channels=2, activation=false)", "batch_norm", "gate"], "prelu",
        input_shape=(4, 4, 1), bias=False, plugins=[gate], epochs=30, lr=0.03, random_state=0,
    )  # fmt: skip
    whole = clone(model).fit(PICTURES, LABELS)
    expected = whole.predict_proba(PICTURES)
    assert whole.score(PICTURES[..., 0], LABELS) == 1
    parts = pickle.loads(pickle.dumps(model.set_params(epochs=29).fit(PICTURES, LABELS)))
    parts.partial_fit(PICTURES.reshape(40, -1), LABELS)
    np.testing.assert_array_equal(parts.predict_proba(PICTURES), expected)
    whole.other_arrays_["1.mean"] += 1
    assert not np.allclose(whole.predict_proba(PICTURES), expected)
    with pytest.raises(hookprop.HookpropError, match="Channels come last"):
        whole.predict(PICTURES.reshape(40, 1, 4, 4))


def test_class_weights_go_by_label_and_multiply_those_of_the_rows():
    x, y = np.zeros((8, 1)), np.array(["rare"] * 2 + ["usual"] * 6)

    def share_of_rare(class_weight, sample_weight=None):
        options = {"lr": 0.05, "epochs": 300, "random_state": 0}
        model = hookprop.HookpropClassifier([], class_weight=class_weight, **options)
        return model.fit(x, y, sample_weight).predict_proba(x)[0, 0]

    assert share_of_rare(None) == pytest.approx(0.25, abs=1e-3)
    assert share_of_rare("balanced") == pytest.approx(0.5, abs=1e-3)
    assert share_of_rare({"rare": 3}, [3] * 2 + [1] * 6) == pytest.approx(0.75, abs=1e-3)


def unsteady(x, net):
    return x + np.random.normal(size=x.shape[1:])  # noqa: NPY002


def rootless(x, net):
    return np.sqrt(x)


def half_learned(x, net):
    gain = net.parameter("gain", x.shape[-1], start=1)
    return x * gain * hookprop.stop_gradient(gain)


def misshapen(x, net):
    return x + net.dense(x, 3)


@pytest.mark.parametrize(
    "function, check, words",
    [
        (unsteady, "call", "random"),
        (misshapen, "call", "test_tools_with_layers.py, line"),
        (rootless, "slope", "NaN"),
        (half_learned, "slope", "direction of gain"),
    ],
)
def test_a_broken_layer_is_caught(function, check, words):
    skip = ["descent", "repeatability", "seeds", "resume"]
    (fault,) = hookprop.testing.check(hookprop.Layer(function), skip=skip).faults
    assert fault.check == check and words in fault.message


def test_a_generated_layer_passes_its_own_tests(cli, tmp_path, monkeypatch):
    assert "hidden=32,my_block" in cli("new-plugin", "my_block", "--kind", "layer").stdout
    monkeypatch.syspath_prepend(tmp_path / "my_block" / "src")
    tests = runpy.run_path("my_block/tests/test_my_block.py")
    tests["test_the_plugin_keeps_the_contract"]()
    tests["test_most_seeds_learn_xor"]()
