"""What version 0.2.0 saved opens, and gives the answers that it gave then.

Never write these fixtures again: for a new format, add others. All their data is synthetic.

    format-2-all/operations   a network with every operation, and a figure with every kind of value
    format-2-all/classes      `train birds.csv --target kind`, with its history in Parquet
    format-2-all/quantities   the weights of `train birds.csv --target mass`
    format-2-all/frames       the weights of `hookprop.train` on a data frame, with class weights
    format-2-all/interrupted  `run spirals` from given weights, with Ctrl-C in epoch 5 of 8
    format-2-all/snapshot     `run.snapshot()` after epoch 3 of `SNAPSHOT`
    format-2-all/study        `sweep xor`
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import hookprop
from hookprop.engine.trace.vocabulary import OPERATIONS
from hookprop.runs.redrawing import read_report
from hookprop.runs.store import files
from hookprop.runs.store.graph_checks import OPERANDS
from support import plugin

FIXTURES = Path(__file__).parent / "fixtures" / "format-2-all"
BIRDS = FIXTURES.parent / "birds.csv"
X = np.linspace(-1, 1, 24).reshape(12, 2) ** [1, 2]
TOKENS = np.arange(15).reshape(5, 3) ** 2 % 7 % 4
SNAPSHOT = {
    "hidden": [3, "batch_norm", "dropout"], "activation": "prelu", "loss": "mse", "seeds": [5, 2],
    "epochs": 6, "batch_size": 6, "lr": 0.05, "dtype": "float64", "validation": (X[:4], X[:4, 1]),
}  # fmt: skip
STUDY = {"over": {"lr": [1.0, 2.0]}, "seeds": 2, "passes": 20}
PLUGIN = """
    import numpy as np
    import hookprop

    def opaque(x):
        return np.tanh(np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape))

    def draw(figure, *values, **options):
        pass

    @hookprop.hookimpl
    def register_activations():
        return [hookprop.Activation(opaque, derivative=lambda x: 1 - opaque(x) ** 2)]
"""


def assert_as_recorded(name, values, tolerance=1e-5):
    recorded = json.loads((FIXTURES / "answers.json").read_text())[name]
    np.testing.assert_allclose(values, recorded, rtol=tolerance, atol=tolerance)


def copied(name):
    return Path(shutil.copytree(FIXTURES / name, name))


@pytest.fixture
def operations(write):
    return hookprop.open_run(FIXTURES / "operations", [write("own.py", PLUGIN)])


def test_the_fixture_has_every_operation_and_the_format_all_that_are_traced():
    nodes = files.read_arrays(FIXTURES / "operations/weights.safetensors")[1]["graph"]["nodes"]
    assert {node[0] for node in nodes} == {*OPERANDS, "add_up"} >= OPERATIONS


def test_every_operation_means_what_it_did(operations):
    assert_as_recorded("operations", operations.networks.predict(TOKENS), 1e-9)
    assert_as_recorded("operations' loss", operations.history["loss"], 1e-12)
    assert list(operations.networks.memories) == ["1.shift"]
    with pytest.raises(hookprop.HookpropError, match="whole numbers from 0 to 3"):
        operations.predict(TOKENS + 2)


def test_a_figure_gets_every_kind_of_value_back(operations):
    report = read_report(operations)
    assert report.findings[0] == "Synthetic." and report.findings[1].rows == (("1", "2"),)
    assert report.lesson.question == "Why?" and len(report.lesson.to_try) == 1
    assert report.plots["curves"].args == (report.result,)
    assert report.result.data.x.shape == (5, 3) and "moments/1/1.shift" in report.moments

    plot = report.plots["values"]
    plain, texts, spread, own, other, learned, mixing, given, layer, loss = plot.args
    assert plot.visualizer.__name__ == "draw" and plot.options == {"limit": np.inf}
    assert plain == {(1, 2): [None, 0.5]} and texts.tolist() == ["a", "b"]
    assert spread == hookprop.Spread.of([1, 2, 6]) and own.size == 3
    assert (layer.label, loss.label) == ("dropout(rate=0.25)", "huber")
    assert_as_recorded("another result", other.history["loss"])
    assert_as_recorded("formulas", [learned(X, a=2.0), mixing(X), given.given_slope(X)], 1e-9)


def test_a_table_s_run_answers_for_raw_rows_and_is_drawn_again(caplog):
    saved = hookprop.open_run(copied("classes"))
    assert_as_recorded("classes", saved.predictor.outputs(BIRDS)[:8])
    assert_as_recorded("classes' loss", saved.history["val_loss"], 1e-12)
    assert set(saved.predict(BIRDS)) == {"gull", "tern"}
    report = read_report(saved)
    assert set(report.plots) == {"learning-curves", "test"} and not caplog.text
    assert report.picture("test").startswith(b"\x89PNG")


def test_weights_keep_their_preprocessing_and_their_columns():
    networks = hookprop.load_weights(FIXTURES / "quantities.safetensors")
    fitted = networks.preprocessing
    outputs = networks.predict(fitted.inputs(fitted.read(BIRDS), networks.dtype))
    assert_as_recorded("quantities", fitted.decode(outputs[0])[:8])

    networks = hookprop.load_weights(FIXTURES / "frames.safetensors")
    frame = pd.DataFrame({"b": X[:, 1], "a": X[:, 0]})
    scores = networks.evaluate(frame, X[:, 0] > 0.5, {"loss": "binary_cross_entropy"})
    assert_as_recorded("frames", scores["loss"])
    np.testing.assert_allclose(networks.design.class_weights, [[1 / 9, 1 / 3]])


def test_an_interrupted_run_goes_on_from_its_checkpoint(monkeypatch, caplog):
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments: None)
    report = hookprop.Job.interrupted(copied("interrupted"), hookprop.Registry()).run()
    assert "Continuing from epoch 4 of 8" in caplog.text and "moments/2/1.mean" in report.moments
    assert_as_recorded("interrupted", hookprop.open_run("interrupted").predict(X), 1e-4)


def test_a_snapshot_restores():
    snapshot = safetensors.numpy.load_file(FIXTURES / "snapshot.safetensors")
    plugins = ["keep_best", plugin(run_start=lambda run: run.restore(snapshot))]
    result = hookprop.train(X, X[:, 1], plugins=plugins, **SNAPSHOT)
    assert_as_recorded("snapshot", result.predict(X), 1e-9)
    assert_as_recorded("snapshot's loss", result.history["loss"], 1e-9)


def test_a_study_s_folder_takes_its_study_again_and_loses_nothing(monkeypatch):
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments: None)
    before = {path.name: path.read_bytes() for path in copied("study").rglob("*") if path.is_file()}
    cells = [files.read_arrays(path)[1]["label"] for path in Path("study/cells").iterdir()]
    assert sorted(cells) == ["lr=1.0", "lr=2.0"]
    recorded = pd.read_csv("study/results.csv")
    again = hookprop.sweep("xor", out="study", **STUDY).to_frame()
    np.testing.assert_allclose(again["last_error"], recorded["last_error"], rtol=1e-5)
    after = {path.read_bytes() for path in Path("study").rglob("*") if path.is_file()}
    assert all(content in after for name, content in before.items() if name != "study.json")
