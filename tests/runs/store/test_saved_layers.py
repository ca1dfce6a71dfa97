"""Networks with layers open again: by their labels, or else from their saved graph."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hookprop
from hookprop.runs.store.weights import SavedWeights
from support import problem

X, Y = problem(12, 2, rows=20)
TOKENS = np.random.default_rng(0).integers(0, 5, (20, 4))
GATE = """
    import numpy as np
    import hookprop

    def gate(x, net, units=3):
        probe = net.parameter("probe", units, start=1.0)
        return net.dense(x, units) * np.tanh(net.dense(x, units, bias=False) * probe)

    @hookprop.hookimpl
    def register_layers():
        return [hookprop.Layer(gate)]
"""


def reopened(networks, name="w", **options):
    hookprop.save_weights(networks, name)
    return hookprop.load_weights(name, **options)


def assert_same_networks(loaded, networks, x):
    assert str(loaded) in str(networks) and list(loaded.arrays) == list(networks.arrays)
    assert list(loaded.memories) == list(networks.memories)
    assert [w.shape for w in loaded.weights] == [w.shape for w in networks.weights]
    np.testing.assert_array_equal(loaded.predict(x), networks.predict(x), strict=True)


def unregistered(*names):
    """A function that no label finds, so that its network opens from the graph."""

    def block(x, net):
        for name in names:
            x = net.apply(name, x)
        return x

    return block


@pytest.mark.parametrize("wrap", [lambda *names: list(names), lambda *n: [unregistered(*n)]])
@pytest.mark.parametrize(
    "names, x, y, shape",
    [
        (["conv(channels=2, size=2, padding=1)", "batch_norm", "max_pool"], X, Y, (3, 4, 1)),
        (["gru(units=2, bidirectional=true)", "dropout"], X, Y, (4, 3)),
        (["embedding(tokens=5, width=2)", "attention(heads=1, causal=true)"], TOKENS, TOKENS, None),
    ],
)
def test_layers_open_again_and_can_be_saved_again(wrap, names, x, y, shape):
    options = {"input_shape": shape, "loss": "cross_entropy", "seeds": 2, "epochs": 0}
    result = hookprop.train(x, y, hidden=wrap(*names), **options)
    for array in result.arrays.values():
        array += np.random.default_rng(0).uniform(0, 0.3, array.shape)
    loaded = reopened(reopened(result), "again")
    assert_same_networks(loaded, result, x)
    assert_same_networks(pickle.loads(pickle.dumps(loaded)), result, x[:1])
    metrics = {"loss": "cross_entropy"}
    assert loaded.evaluate(x, y, metrics)["loss"][0] == result.evaluate(x, y, metrics)["loss"][0]
    if x is TOKENS:
        with pytest.raises(hookprop.HookpropError, match="whole numbers from 0 to 4"):
            loaded.predict(x + 1)


def test_a_plugin_s_layer_predicts_without_its_plugin_but_needs_it_to_train(write):
    plugins = [write("gate.py", GATE)]
    result = hookprop.train(X, Y, hidden=["gate(units=4)"], bias=False, plugins=plugins, epochs=1)
    assert_same_networks(bare := reopened(result), result, X)
    with pytest.raises(hookprop.HookpropError, match=r"layer 'gate\(units=4\)'.*--plugin"):
        hookprop.train(X, Y, hidden=bare.layers)
    found = hookprop.load_weights("w", plugins=plugins)
    again = hookprop.train(X, Y, hidden=found.layers, bias=False, epochs=1)
    assert_same_networks(found, again, X)


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("np.tanh", "np.sin", "gives other values"),
        ("* probe", "* probe**2", "gives other values"),  # The same while probe is 1.
        (", bias=False", "", "has other parameters"),
        ("* probe", "* probe * 2 / 2", None),
    ],
)
def test_an_edited_layer_is_noticed_if_it_means_something_else(write, old, new, message):
    result = hookprop.train(X, Y, hidden=["gate"], plugins=[write("g.py", GATE)], epochs=0)
    hookprop.save_weights(result, "w")
    plugins = [write("g.py", GATE.replace(old, new))]
    if message is None:
        assert hookprop.load_weights("w", plugins=plugins).layers[0].name == "gate"
    else:
        with pytest.raises(hookprop.HookpropError, match=f"layer 'gate' has changed.*{message}"):
            hookprop.load_weights("w", plugins=plugins)


def test_a_built_in_layer_that_has_changed_gives_way_to_the_saved_graph(caplog):
    result = hookprop.train(X, Y, hidden=["layer_norm(eps=1)"], epochs=0)
    saved = SavedWeights.of(result)
    saved.facts["layers"][0]["label"] = "layer_norm"  # As if that had been its default.
    saved.write(Path("w"))
    np.testing.assert_array_equal(hookprop.load_weights("w").predict(X), result.predict(X))
    assert "layer_norm differs from that in w" in caplog.text


def test_noise_in_predicting_is_each_seed_s_own_after_opening():
    def noisy(x, net):
        return x + net.random.uniform(x.shape)

    result = hookprop.train(X, Y, hidden=[noisy], seeds=[7, 3], epochs=0)
    assert_same_networks(reopened(reopened(result), "again"), result, X)


def test_a_layer_s_check_of_its_data_still_refuses_after_opening():
    def root(x, net):
        assert (x >= 0).all()
        return np.sqrt(x)

    result = hookprop.train(abs(X), Y, hidden=[root], epochs=0)
    assert_same_networks(loaded := reopened(reopened(result), "again"), result, abs(X))
    with pytest.raises(hookprop.HookpropError, match="fail a layer's check"):
        loaded.predict(X)


def test_a_function_is_not_taken_for_the_registered_layer_of_its_name():
    def flatten(x, net):
        return x[:, ::-1]

    result = hookprop.train(X, Y, hidden=[flatten], epochs=0)
    assert_same_networks(reopened(result), result, X)


def test_rows_that_affect_each_other_do_so_after_opening(monkeypatch):
    monkeypatch.setattr("hookprop.runs.store.prediction.NUMBERS_AT_ONCE", 8)
    result = hookprop.train(X, Y, hidden=[lambda x, net: x - x.mean(axis=0)], epochs=0)
    assert_same_networks(loaded := reopened(result), result, X[:7])
    report = hookprop.Report(result=result)
    np.testing.assert_array_equal(report.predict(X), loaded.predict(X)[0])


def test_a_graph_for_one_number_of_rows_refuses_others():
    def numbered(x, net):
        return x + np.arange(len(x))[:, None]

    result = hookprop.train(X, Y, hidden=[numbered], batch_size=5, epochs=0)
    assert_same_networks(loaded := reopened(result), result, X[:5])
    with pytest.raises(hookprop.HookpropError, match=r"saved for 5, not 20.*--plugin"):
        loaded.predict(X)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"hidden": ["glu(units=3)"]}, r"12-linear\(units=3\)-dropout-2 networks, and these are"),
        ({"bias": False}, r"0.biases is \(3,\) in w, and absent.*bias=True"),
        ({"hidden": ["linear(units=3)", "dropout(rate=0.1)"]}, None),
    ],
)
def test_weights_go_into_networks_of_the_same_shapes(options, message):
    usual = {"hidden": ["linear(units=3)", "dropout"], "epochs": 0}
    hookprop.save_weights(source := hookprop.train(X, Y, **usual), "w")
    target = hookprop.train(X, Y, seeds=[5, 6], **usual | options)
    if message is None:
        hookprop.load_weights("w", into=target)
        np.testing.assert_array_equal(target.weights[0][1], source.weights[0][0])
    else:
        with pytest.raises(hookprop.HookpropError, match=message):
            hookprop.load_weights("w", into=target)


def scenario(x, y, **options):
    def layered(lab, settings):
        result = lab.train(x, y, epochs=1, loss="cross_entropy", **options)
        layer = hookprop.Plot(lambda figure, layer: figure.text(0, 0, layer.name), result.layers[0])
        return hookprop.Report(result=result, plots={"layer": layer})

    return hookprop.Scenario(layered, seeds=2)


def test_a_run_on_pictures_is_drawn_and_answers_without_its_plugin(cli, write):
    pictures, labels, weights = X.reshape(20, 3, 4), Y.argmax(axis=1), np.arange(20)
    options = {"input_shape": (3, 4, 1), "sample_weight": weights, "class_weight": "balanced"}
    made = scenario(pictures, labels, hidden=["gate"], **options)
    report = hookprop.run(made, plugins=[write("gate.py", GATE)], out="run")
    saved = hookprop.open_run("run")
    for rows in (pictures, pictures[..., None], X, X.tolist()):
        np.testing.assert_array_equal(saved.predict(rows), report.predict(X))
    np.savez("rows.npz", x=pictures)
    answers = json.loads(cli("predict", "run", "rows.npz", "--json").stdout)["predictions"]
    np.testing.assert_array_equal(answers, report.predict(X))

    again = hookprop.redraw(saved, hookprop.Drawing(), "again").result
    assert again.data.input_shape == (3, 4, 1) and again.data.weights.shape == (20,)
    np.testing.assert_equal(again.evaluate(X, labels), report.result.evaluate(X, labels))
    for page in (Path("again/report.html").read_text(encoding="utf-8"), again._repr_html_()):
        assert "<td>gate</td><td>3 × 4 × 3</td><td>12</td>" in page


def test_a_run_on_tokens_answers_at_each_token(cli):
    made = scenario(TOKENS, TOKENS, hidden=["embedding(tokens=5, width=2)"], classes="abcde")
    outputs = hookprop.run(made, out="run").predict(TOKENS)
    assert outputs.shape == (20, 4, 5)
    np.savetxt("rows.csv", TOKENS, "%d", ",")
    table = pd.read_csv(io.StringIO(cli("predict", "run", "rows.csv", "--probabilities").stdout))
    assert table["token 2"].tolist() == ["abcde"[n] for n in outputs[:, 1].argmax(axis=1)]
    np.testing.assert_allclose(table["token 4 p(b)"], outputs[:, 3, 1], rtol=1e-6)
    assert cli("report", "run").returncode == 0
    np.savetxt("rows.csv", TOKENS + 1, "%d", ",")
    assert "whole numbers from 0 to 4" in cli("predict", "run", "rows.csv").stderr
