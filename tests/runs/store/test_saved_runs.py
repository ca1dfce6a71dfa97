"""`format-1` was written by `hookprop train birds.csv --target kind`, on a synthetic table.

`format-2` is a run of the layers in `LAYERS` on synthetic tokens, and `format-2-answers.csv` has
what it predicted. Every later version must open both. Never write them again: for a new
format, add a folder.
"""

import collections
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hookprop
from hookprop.runs.store import files, history
from hookprop.runs.store.packing import Packer, Unpacker

FIXTURES = Path(__file__).parent / "fixtures"
LAYERS = """
    import numpy as np
    import hookprop

    def damped(x, net, units=2):
        return net.apply("gru", x * np.array([1.0, 0.5]), units=units)

    @hookprop.hookimpl
    def register_layers():
        return [hookprop.Layer(damped)]
"""


@pytest.fixture
def run():
    return Path(shutil.copytree(FIXTURES / "format-1", "run"))


def test_the_first_format_predicts_what_it_did(run, cli):
    saved, expected = hookprop.open_run(run), pd.read_csv(FIXTURES / "birds-answers.csv")
    assert saved.predict(FIXTURES / "birds.csv").tolist() == expected["kind"].tolist()
    outputs = saved.predictor.outputs(FIXTURES / "birds.csv")
    np.testing.assert_allclose(outputs, expected[["p(gull)", "p(tern)"]], atol=1e-5)
    assert saved.history["val_loss"].shape == (2, 12)


def test_the_first_format_is_drawn_again(run, cli, caplog):
    done = cli("report", run, "--format", "svg", "--json")
    assert json.loads(done.stdout)["results"] == hookprop.open_run(run).summary["results"]
    assert {path.name for path in run.glob("*.svg")} == {"learning-curves.svg", "test.svg"}
    assert "Test accuracy" in (run / "report.html").read_text() and not caplog.text


@pytest.mark.parametrize("has_plugin", [False, True])
def test_the_second_format_predicts_what_it_did(write, has_plugin):
    plugins = [write("layers.py", LAYERS)] * has_plugin
    saved = hookprop.open_run(shutil.copytree(FIXTURES / "format-2", "run"), plugins)
    tokens, expected = np.split(
        np.loadtxt(FIXTURES / "format-2-answers.csv", delimiter=","), [6], 1
    )
    np.testing.assert_allclose(saved.predict(tokens), expected, atol=1e-5)
    result = hookprop.redraw(saved, hookprop.Drawing()).result
    assert list(result.memories) == ["2.mean", "2.variance"]
    loss = result.evaluate(tokens, tokens[:, 0] % 2)["loss"]
    np.testing.assert_allclose(loss, saved.summary["results"]["loss"], rtol=1e-5)


@pytest.mark.parametrize("fixture", ["format-1", "format-1-spirals"])
def test_a_new_process_finds_the_function_of_every_figure(python, fixture):
    """A figure names its function by module, and only loaded modules are searched."""
    run = Path(shutil.copytree(FIXTURES / fixture, "run"))
    names = set(files.read_arrays(run / "figures.safetensors")[1]["plots"])
    done = python("-m", "hookprop", "report", "run", "--format", "svg")
    assert done.returncode == 0 and not done.stderr
    assert len(names) >= 2 and {path.stem for path in run.glob("*.svg")} == names


@pytest.mark.parametrize(
    "name",
    ["run.json", "summary.json", "weights.safetensors", "figures.safetensors", "history.csv"],
)
def test_a_truncated_or_absent_file_is_named(run, cli, name):
    content = (run / name).read_bytes()
    (run / name).write_bytes(content[: len(content) // 2])
    done = cli("report", run)
    assert done.returncode == 2 and f"{name} is cut short" in done.stderr
    (run / name).unlink()
    done = cli("report", run)
    assert done.returncode == 2 and (name in done.stderr or "not finished" in done.stderr)


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda lines: [lines[0], *lines[13:], *lines[1:13]], "order of their seeds"),
        (lambda lines: [lines[0], *lines[12:0:-1], *lines[13:]], "order of their epochs"),
        (lambda lines: [*lines[:-1], lines[-1][:-1]], "last line has no end"),
    ],
)
def test_a_history_that_was_sorted_or_lost_its_last_digits_is_refused(run, edit, message):
    lines = (run / "history.csv").read_text().splitlines(keepends=True)
    (run / "history.csv").write_text("".join(edit(lines)))
    with pytest.raises(hookprop.HookpropError, match=message):
        _ = hookprop.open_run(run).history


def test_a_figure_s_arguments_come_back_as_they_were_or_are_not_saved():
    packer, own = Packer(None), collections.namedtuple("Data", "low high")
    packed = packer.pack([own(1, 2), np.arange(3, dtype=">i4")])
    files.write_arrays(Path("f"), packer.arrays, {})
    unpacker = Unpacker(files.read_arrays(Path("f"))[0], hookprop.Registry(), Path("f"))
    record, array = unpacker.unpack(packed)
    assert (record.low, record.high, array.tolist()) == (1, 2, [0, 1, 2])
    for odd in (np.ma.masked_less([1, 2], 2), np.zeros(1, "datetime64[ns]")):
        with pytest.raises(hookprop.HookpropError, match="cannot be saved"):
            packer.pack(odd)


@pytest.mark.parametrize("command", [["report"], ["resume"], ["predict", FIXTURES / "birds.csv"]])
def test_a_newer_format_is_refused(run, cli, command):
    (run / "run.json").write_text('{"format": 3}')
    done = cli(command[0], run, *command[1:])
    assert done.returncode == 2 and "Upgrade Hookprop" in done.stderr


@pytest.mark.parametrize(
    "name, read", [(history.CSV, pd.read_csv), (history.PARQUET, pd.read_parquet)]
)
def test_the_history_is_a_tidy_table(monkeypatch, name, read):
    monkeypatch.setattr(history, "ROWS_AT_ONCE", 100)
    if name == history.PARQUET:
        monkeypatch.setattr(history, "MOST_CSV_ROWS", 10)
    result = hookprop.run("autoencoder", seeds=[7, 3, 7, 1]).result
    assert np.ptp(result.epochs_run)
    history.write_history(Path(), result)
    table = read(name)
    assert list(table) == ["seed", "epoch", *result.history]
    assert len(table) == result.epochs_run.sum()
    row = table.query("seed == 3 and epoch == 5")
    assert row["loss"].item() == pytest.approx(result.history["loss"][1, 4], rel=1e-12)
    np.testing.assert_equal(
        history.read_history(Path(), result.seeds, result.epochs_run), result.history
    )
