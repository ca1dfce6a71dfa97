"""What is stored, what is reused, and what is never overwritten."""

import csv
import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hookprop
from hookprop.runs.store.fingerprints import fingerprint
from hookprop.tools.studies import code_fingerprint, exports
from hookprop.tools.studies.folder import open_study

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.fixture
def sweep(line):
    return lambda over: hookprop.sweep("line", over, plugins=[line], out="study")


def test_a_killed_study_neither_repeats_nor_loses_a_cell(python, cli, line, write, trainings):
    command = "sweep", "line", "--plugin", line, "--over", "mode=a,b,dies,c", "--json"
    write("die-once", "")
    assert python("-m", "hookprop", *command).returncode == 9
    assert trainings() == [3, 3]
    done = json.loads(cli(*command).stdout)
    assert (done["cell_counts"]["reused"], trainings()) == (2, [3] * 4)
    assert [cell["results"] for cell in done["cells"]] == [done["cells"][0]["results"]] * 4
    assert len(list(Path("runs").iterdir())) == 1


def test_a_changed_plugin_reuses_nothing_and_the_earlier_report_is_kept(sweep, line):
    before = sweep({"lr": [0.1]})
    table = Path("study/results.csv").read_text()
    Path("study/notes.txt").write_text("mine")
    Path(line).write_text(Path(line).read_text().replace("2.0", "3.0"))
    after = sweep({"lr": [0.1]})
    assert (after.execution.reused, after.rows != before.rows) == (0, True)
    assert Path("study/earlier-1/results.csv").read_text() == table
    assert Path("study/notes.txt").read_text() == "mine"


def test_a_wider_sweep_computes_only_new_and_damaged_cells(sweep, trainings):
    sweep({"lr": [0.1, 0.2, 0.3]})
    damaged = next(Path("study/cells").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-5])
    assert sweep({"lr": [0.1, 0.2, 0.3, 0.4]}).execution.reused == 2
    assert trainings() == [9, 6]


@pytest.mark.parametrize("name", ["thesis.tex", "study.json"])
def test_a_folder_with_other_things_is_refused(sweep, write, name):
    write(f"study/{name}", "{}")
    with pytest.raises(hookprop.HookpropError, match="Choose another"):
        sweep({"lr": [0.1]})
    assert [(p.name, p.read_text()) for p in Path("study").iterdir()] == [(name, "{}")]


@pytest.mark.parametrize(
    ("command", "advice"),
    [("resume", "repeat its command"), ("report", "repeat its command"), ("export", "--to torch")],
)
def test_a_study_is_not_taken_for_a_run(cli, command, advice):
    with open_study("study"):
        assert advice in cli(command, "study").stderr


def test_fingerprints_follow_closures_globals_and_attributes():
    def scaled(factor):
        return lambda x: factor * x

    def with_global(value):
        return eval("lambda x: [K * v for v in x]", {"K": value})

    class Clip:
        def __init__(self, limit):
            self.limit = limit

    def frame(value):
        return pd.DataFrame({"a": np.where(np.arange(5000) == 2500, value, 0)})

    for make in (scaled, with_global, Clip, frame, lambda value: np.full(5000, value)):
        assert fingerprint(make(1.0)) == fingerprint(make(1.0)) != fingerprint(make(2.0))


@pytest.mark.parametrize("imports", ["import helper\n", "def later():\n    import helper\n"])
def test_fingerprints_follow_a_plugin_into_its_own_modules(write, monkeypatch, imports):
    hook = "import hookprop\n@hookprop.hookimpl\ndef run_start(run): pass\n"
    monkeypatch.syspath_prepend(Path(write("uses.py", imports + hook)).resolve().parent)
    prints = []
    for limit in (1, 1, 22):
        write("helper.py", f"LIMIT = {limit}")
        prints.append(code_fingerprint(hookprop.Registry(["uses.py"])))
        sys.modules.pop("helper", None)
    assert prints[0] == prints[1] != prints[2]


def test_text_stays_text_in_every_table(sweep):
    text = r"=<b>_$x$|\input{y}&50%"
    sweep({"mode": [text]})
    rows = list(csv.DictReader(Path("study/results.csv").read_text().splitlines()))
    assert rows[0]["mode"] == "'" + text
    assert r"=\<b\>\_\$x\$\|\\input{y}\&50%" in Path("study/tables.md").read_text()
    latex = Path("study/tables.tex").read_text()
    assert r"\_\$x\$\textbar{}\textbackslash{}input\{y\}\&50\%" in latex
    assert "=&lt;b&gt;" in Path("study/report.html").read_text()


def test_negative_numbers_stay_numbers():
    exports.write_csv(Path("t.csv"), [{"a": -1e-9, "b": float("nan"), "c": "-x"}])
    assert Path("t.csv").read_text() == "a,b,c\n-1e-09,,'-x\n"


def test_a_second_study_is_kept_out_until_the_report_is_written(line, monkeypatch):
    def intrude(*arguments):
        with pytest.raises(hookprop.HookpropError, match="Another process is working in study"):
            hookprop.sweep("line", {"lr": [0.2]}, plugins=[line], out="study")
        refusals.append(1)

    refusals = []
    monkeypatch.setattr(hookprop.Report, "draw", intrude)
    hookprop.sweep("line", {"lr": [0.1]}, plugins=[line], out="study")
    assert refusals and len(list(Path("study/cells").glob("*.safetensors"))) == 1


@pytest.mark.parametrize("manifest", ["", '{"hookprop_study": 1, "files": ["results.csv"]}'])
def test_a_folder_of_the_first_release_is_accepted(sweep, write, manifest):
    write("study/study.json", manifest)
    write("study/results.csv", "earlier")
    sweep({"lr": [0.1]})
    assert Path("study/earlier-1/results.csv").read_text() == "earlier"
