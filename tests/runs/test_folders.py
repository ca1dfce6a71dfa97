"""No work is lost in a folder: not to `os.chdir`, another process, a reader or a new report."""

import json
import os
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

import hookprop
from hookprop.runs.folders import locked
from hookprop.runs.store import files

TINY = """
    import os
    import numpy as np
    import hookprop

    def dot(figure):
        figure.set_size_inches(1, 1)
        figure.text(0, 0, ".")

    def tiny(lab, settings):
        x = np.linspace(-1, 1, 8)
        result = lab.train(x, 2 * x, hidden=[], optimizer="sgd", epochs=3)
        plots = {"dot": hookprop.Plot(dot)}
        return hookprop.Report({"loss": result.history["loss"][:, -1]}, [], plots, result)

    @hookprop.hookimpl
    def register_scenarios():
        return [hookprop.Scenario(tiny)]
"""
WANDER = """
    import os
    import hookprop

    @hookprop.hookimpl
    def run_start():
        os.chdir("away")

    @hookprop.hookimpl
    def epoch_start(run):
        if run.epoch == 3 and os.path.exists("stop"):
            os.remove("stop")
            raise KeyboardInterrupt
"""
ROWS = "a,b\n" + "".join(f"{n % 7},{n / 10}\n" for n in range(40))
TRAIN = "train", "rows.csv", "--target", "b", "--seeds", 1, "--set", "epochs=2"
COMPARE = "compare", "relu", "tanh", "--on", "circles(rows=40)", "--seeds", 3, "--set", "epochs=1"
SWEEP = "sweep", "autoencoder", "--over", "cycles=2,3", "--seeds", 1


@pytest.fixture
def tiny(cli, write):
    write("tiny.py", TINY)
    return lambda *arguments: cli(*arguments, "--plugin", "tiny.py")


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr(hookprop.Report, "draw", lambda *arguments, **options: None)


@pytest.mark.parametrize("command", [("run", "tiny"), TRAIN, SWEEP])
def test_a_hook_may_change_the_working_folder(tiny, write, tmp_path, no_figures, command):
    write("rows.csv", ROWS)
    Path("away").mkdir()
    done = tiny(*command, "--plugin", write("wander.py", WANDER), "--out", "kept")
    assert done.stdout.endswith(" in kept\n"), done.stderr
    assert (tmp_path / "kept/summary.json").exists() and not any((tmp_path / "away").iterdir())


def test_a_run_that_changed_the_working_folder_resumes(tiny, write, monkeypatch, caplog):
    monkeypatch.setenv("HOOKPROP_CHECKPOINT_SECONDS", "0")
    monkeypatch.setattr("time.monotonic", iter(np.arange(1e4)).__next__)
    write("away/stop", "")
    plugin = "--plugin", write("wander.py", WANDER)
    assert "hookprop resume kept " in tiny("run", "tiny", *plugin, "--out", "kept").stderr
    assert tiny("resume", "kept", *plugin).returncode == 0
    assert "Continuing from epoch 2" in caplog.text


def test_a_new_report_keeps_what_was_edited(tiny):
    tiny("run", "tiny", "--out", "run")
    drawn = {name: Path("run", name).read_bytes() for name in ("report.html", "dot.png")}
    tiny("report", "run")
    assert not Path("run/earlier-1").exists()
    for number, name in enumerate(drawn, 1):
        Path("run", name).write_bytes(b"my notes")
        assert tiny("report", "run").returncode == 0
        assert Path(f"run/earlier-{number}", name).read_bytes() == b"my notes"
        assert Path("run", name).read_bytes() == drawn[name]
    with locked(Path("run")):
        assert "Another process" in tiny("report", "run").stderr


@pytest.mark.parametrize(
    "command", [("run", "tiny"), ("report", "run"), TRAIN, COMPARE, SWEEP, ("inspect", "relu")]
)
def test_a_file_managers_clutter_leaves_a_folder_empty(tiny, write, no_figures, command):
    write("rows.csv", ROWS)
    tiny("run", "tiny", "--out", "run")
    clutter = [write(f"out/{name}", "") for name in (".DS_Store", "Thumbs.db", "Desktop.ini")]
    assert tiny(*command, "--out", "out").returncode == 0
    assert all(map(os.path.exists, clutter))


@pytest.fixture
def hold(monkeypatch):
    """Opens a file. Until it is closed, it can be neither moved nor replaced, as on Windows."""
    held, replace = [], Path.replace

    def refusing(source, target):
        busy = {Path(file.name).absolute() for file in held if not file.closed}
        if busy & {source.absolute(), target.absolute()}:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", refusing)
    with ExitStack() as stack:
        yield lambda name: held.append(stack.enter_context(Path(name).open("rb"))) or held[-1]


def test_a_writer_waits_for_a_reader(hold):
    files.write_json(path := Path("facts.json"), {"version": 1})
    threading.Timer(0.2, hold(path).close).start()
    files.write_json(path, {"version": 2})
    assert json.loads(path.read_text())["version"] == 2


def test_a_reader_that_stays_loses_neither_run_nor_edit(tiny, hold, monkeypatch):
    def held_then_written(*arguments):
        readers.append(hold("run/run.json"))
        write(*arguments)

    readers, write = [], hookprop.Report.write
    monkeypatch.setattr(files, "PAUSES", [0])
    with monkeypatch.context() as patch:
        patch.setattr("hookprop.Report.write", held_then_written)
        message = tiny("run", "tiny", "--out", "run").stderr
    assert "has run.json open" in message and "hookprop resume run" in message
    readers[0].close()
    assert tiny("resume", "run").returncode == 0

    Path("run/report.html").write_text("my notes")
    with hold("run/report.html"):
        assert "has report.html open" in tiny("report", "run").stderr
    assert Path("run/report.html").read_text() == "my notes"
    assert tiny("report", "run").returncode == 0
    assert Path("run/dot.png").exists() and not list(Path("run").glob(files.UNFINISHED))


OWN_PLUGIN = """
import hookprop

@hookprop.hookimpl
def register_activations():
    return [hookprop.Activation(lambda x: 2 * x, name="own")]
"""


def test_a_tilde_means_the_home_folder_in_every_path(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    report = hookprop.run("shoes", seeds=1)
    report.plots.clear()
    report.save("~/run")
    hookprop.redraw(hookprop.open_run("~/run"), hookprop.Drawing(), Path("~/again"))
    hookprop.export_onnx(hookprop.train([0, 1], [0, 1], epochs=1), "~/model.onnx")
    hookprop.inspect("relu", layers=1, out="~/relu")
    hookprop.Plot(lambda figure: figure.text(0, 0, "a")).save("~/a.png")
    written = {each.name for each in Path("home").iterdir()}
    assert written >= {"run", "again", "model.onnx", "relu", "a.png"}
    assert not Path("~").exists()
    Path("home/own.py").write_text(OWN_PLUGIN)
    assert "own" in hookprop.Registry(["~/own.py"]).names(hookprop.Activation)


@pytest.mark.skipif(sys.platform == "win32", reason="There, any ~name is a user's folder.")
def test_a_name_may_start_with_a_tilde(cli):
    Path("~own.py").write_text(OWN_PLUGIN)
    Path("~rows.csv").write_text("a,b\n1,2\n3,4\n")
    assert hookprop.data.read_table("~rows.csv").rows == 2
    assert cli("run", "shoes", "--seeds", 1, "--plugin", "~own.py", "--out", "~run").returncode == 0
    assert hookprop.open_run("~run").folder == Path("~run")
