import contextlib
import errno
import io
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import hookprop
from hookprop.cli import streams
from hookprop.kernel import progress

ROWS = "größe,kind\n" + "".join(f"{i},{'猫犬'[i >= 20]}\n" for i in range(40))
TRAIN = ["--target", "kind", "--seeds", "1", "--set", "epochs=2", "--out", "run"]


def status_when_nobody_reads(*arguments):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-u", "-m", "hookprop", *arguments]
    with os.fdopen(writer, "wb") as pipe:
        return subprocess.run(command, stdout=pipe, stderr=pipe, timeout=200).returncode


@pytest.mark.parametrize("argument, status", [("--help", 0), ("nothing", 2)])
def test_help_and_errors_need_no_reader(argument, status):
    assert status_when_nobody_reads("list", argument) == status


def test_a_pipe_that_closes_as_on_windows_raises_nothing():
    class Closed(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.EINVAL, "Invalid argument")

    with (
        Closed(Path("pipe").open("wb")) as pipe,
        contextlib.redirect_stdout(pipe),
        streams.forgiving(),
    ):
        assert sys.stdout.write("unread") == 6


def test_a_full_disk_under_the_output_costs_no_run_but_is_reported(cli, monkeypatch):
    class Full(io.TextIOWrapper):
        def write(self, text):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("hookprop.Report.draw", lambda *arguments: None)
    with Full(Path("log").open("wb")) as log, contextlib.redirect_stdout(log):
        done = cli("run", "shoes", "--out", "run")
    assert done.returncode == 2 and "standard output: No space left" in done.stderr
    assert hookprop.open_run("run").summary["results"]["sum"] == [-1]


def test_a_formula_is_no_pattern_of_file_names(cli, write):
    write("x-values.xlsx", "")
    done = cli("inspect", "x*x", "--layers", 2)
    assert done.returncode == 0 and "x*x" in done.stdout


@pytest.mark.filterwarnings("always")
def test_a_warning_is_one_plain_line(cli, write):
    plugin = """
        import warnings
        import hookprop

        @hookprop.hookimpl
        def epoch_end():
            warnings.warn("Mind the gap.")
    """
    done = cli("loop", "ocr", "--seeds", 1, "--set", "cycles=3", "--plugin", write("w.py", plugin))
    assert (done.returncode, done.stderr) == (0, "Warning: Mind the gap.\n")


def test_a_run_is_saved_though_nobody_reads_its_output():
    assert status_when_nobody_reads("run", "shoes", "--out", "run") == 0
    assert json.loads(Path("run/summary.json").read_text())["results"]["sum"] == [-1]


def test_labels_survive_an_output_that_cannot_encode_them(cli, write, monkeypatch):
    monkeypatch.setattr("hookprop.Report.draw", lambda *arguments: None)
    assert cli("train", write("pets.csv", ROWS), *TRAIN).returncode == 0
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "hookprop", "predict", "run", "pets.csv"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=200)
    assert done.stdout == cli("predict", "run", "pets.csv").stdout
    assert set(done.stdout.split()[1:]) & {"猫", "犬"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf8_gets_its_report(cli, write):
    name = write(os.fsdecode(b"caf\xe9.csv"), ROWS.replace("猫", "cat").replace("犬", "dog"))
    done = cli("train", name, *TRAIN)
    assert done.returncode == 0, done.stderr
    assert "caf?" in Path("run/report.html").read_text(encoding="utf-8")


def test_json_stands_alone_though_a_child_process_prints(python, write):
    plugin = """
        import subprocess
        import hookprop

        subprocess.run("echo from a child", shell=True)

        @hookprop.hookimpl
        def run_start(): ...
    """
    done = python("-m", "hookprop", "list", "--plugin", write("loud.py", plugin), "--json")
    assert "scenarios" in json.loads(done.stdout)
    assert "from a child" in done.stderr


def test_a_run_needs_no_standard_error(cli, monkeypatch):
    monkeypatch.setattr("hookprop.Report.draw", lambda *arguments: None)
    with contextlib.redirect_stderr(None):
        done = cli("run", "shoes", "--json")
    assert json.loads(done.stdout)["results"]["sum"] == [-1]


@pytest.mark.filterwarnings("always")
def test_divergence_is_one_plain_line_with_its_cause(cli):
    done = cli("loop", "ocr", "--seeds", 2, "--set", "activation=sqrt(x)")
    (line,) = (line for line in done.stderr.splitlines() if "Compiling" not in line)
    assert line.startswith("Warning: 2 of 2 seeds diverged") and "sqrt(x)" in line


def test_progress_is_a_few_lines_outside_a_terminal(monkeypatch, capsys):
    ticks = iter([0, 0, 1, 3, 4, 9])
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    lines = hookprop.Progress(time_left=True)
    lines.start("Cells", total=8, done=2)
    for done in (3, 4, 5, 8):
        lines.show(done, f"{done} of 8")
    assert capsys.readouterr() == ("", "4 of 8; about 0:00:06 left\n")


def test_many_short_trainings_show_progress_too(monkeypatch, capsys):
    ticks = itertools.count(step=0.4)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    lines = hookprop.Progress()
    for training in range(4):
        lines.start("Training", total=2)
        lines.show(1, f"training {training}")
        lines.close()
    assert capsys.readouterr().err == "training 2\n"


def test_progress_is_a_bar_in_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    bar = hookprop.Progress()
    bar.start("Cells", total=8)
    bar.show(4, "half of them")
    bar.close()
    shown = capsys.readouterr().err
    assert "half of them" in shown and "50%" in shown
