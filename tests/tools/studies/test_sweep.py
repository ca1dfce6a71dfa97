import csv
import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import hookprop


@pytest.fixture
def sweep(line):
    return lambda over, **options: hookprop.sweep("line", over, plugins=[line], **options)


def test_rates_train_as_one_population_and_equal_single_runs(sweep, line, trainings):
    done = sweep({"lr": [0.1, 0.2, 0.4], "epochs": "2,3"})
    assert trainings() == [9, 9]
    assert len(done.rows) == 18
    for cell in done.cells:
        alone = hookprop.run("line", plugins=[line], **cell.settings)
        np.testing.assert_array_equal(cell.results["loss"], alone.results["loss"])


def test_a_scenario_that_calculates_with_its_rate_runs_cell_by_cell(sweep, trainings):
    halved = sweep({"lr": [0.2, 0.4]}, mode="calculates")
    assert trainings() == [3, 3]
    plain = sweep({"lr": [0.1, 0.2]})
    assert [row["loss"] for row in halved.rows] == [row["loss"] for row in plain.rows]


def test_ranges_and_samples(sweep):
    def visited(*arguments, **options):
        cells = sweep(*arguments, seeds=1, **options).cells
        return [tuple(cell.settings.values()) for cell in cells]

    assert visited({"lr": "0.001..0.1:3:log"}) == [(0.001,), (0.01,), (0.1,)]
    assert visited({"epochs": "1..3"}) == [(1,), (2,), (3,)]
    assert visited({"lr": "0.1,0.10,1e-1"}) == [(0.1,)]
    over = {"lr": "0.0001..1:log", "epochs": [1, 2]}
    sample = visited(over, samples=30)
    assert len(set(sample)) == 30
    assert 0.002 < np.median([lr for lr, _ in sample]) < 0.05
    assert visited(over, samples=3) == sample[:3] != visited(over, samples=3, seed=1)
    assert sorted(visited({"epochs": [1, 2]}, samples=9)) == [(1,), (2,)]


def test_nan_never_wins(sweep):
    done = sweep({"mode": "never,raises,plain,calculates"}, epochs=20)
    assert done.best("loss").settings == {"mode": "plain"}
    assert done.best("loss", maximize=True).settings == {"mode": "calculates"}
    assert sweep({"mode": ["never"]}).best("loss") is None


def test_a_failed_cell_is_reported_and_tried_again(cli, line, trainings):
    command = "sweep", "line", "--plugin", line, "--over", "mode=raises,plain", "--over", "lr=0,1"
    done = cli(*command)
    assert done.returncode == 1
    assert "Failed: mode=raises, lr=1.0. RuntimeError: no good" in done.stdout
    again = json.loads(cli(*command, "--json").stdout)
    assert (again["cell_counts"], trainings()) == ({"total": 4, "reused": 2}, [6])
    rows = list(csv.DictReader(Path(again["folder"], "results.csv").read_text().splitlines()))
    assert [bool(row["loss"]) for row in rows] == [False] * 6 + [True] * 6
    assert Path(again["folder"], "loss.png").exists()


def test_flags_override_a_plan(cli, line, write, no_figures):
    write("plan.toml", '\ufeffscenario="line"\nseeds=2\n[over]\nlr=[0.1, 0.2]\n[set]\nepochs=9')
    command = "sweep", "plan.toml", "--plugin", line, "--json"
    done = json.loads(cli(*command, "--seeds", 4, "--minimize", "loss").stdout)
    assert (done["seeds"], done["settings"]["epochs"]) == ([0, 1, 2, 3], 9)
    assert done["best"] == {"lr": 0.2}
    assert json.loads(cli(*command, "--over", "epochs=1", "--set", "lr=1").stdout)["over"] == [
        "epochs"
    ]


@pytest.mark.parametrize("over", [{"lr": [0, 0.01, 1]}, {"lr": "0..1", "mode": "never,a,b"}])
def test_curves_and_dots_are_drawn(sweep, over):
    with sweep(over, samples=4).plots["loss"].drawn() as figure:
        assert [axes.get_xlabel() for axes in figure.axes] == list(over)
        for axes in figure.axes:
            assert np.isfinite(axes.lines[0].get_ydata()).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Say what to vary"),
        (["--over", "epoch=1"], "Did you mean 'epochs'?"),
        (["--over", "seed=1,2"], "--seeds"),
        (["--over", "lr=0.1,fast"], "must be a number"),
        (["--over", "lr=0.1,-1"], "at least 0"),
        (["--over", "lr="], "no values"),
        (["--over", "lr=0..1:log"], "above 0"),
        (["--over", "lr=1", "--over", "lr=2"], "twice"),
        (["--over", "lr=1", "--set", "lr=2"], "both swept and set"),
        (["--over", "lr=0..1:1000", "--over", "epochs=1..1000:1000"], "the limit is"),
        (
            ["--over", "lr=1", "--scheduler", "nonsense://"],
            "Dask scheduler" if find_spec("distributed") else "needs Dask",
        ),
    ],
)
def test_bad_sweeps_are_refused_before_any_work(cli, line, arguments, message):
    done = cli("sweep", "line", "--plugin", line, *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert [path.name for path in Path().iterdir()] == [line]


def test_a_misspelt_goal_stops_the_sweep_at_its_first_cell(sweep, trainings):
    with pytest.raises(hookprop.HookpropError, match="Did you mean 'loss'"):
        sweep({"epochs": [1, 2, 3]}, minimize="los")
    assert trainings() == [3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scenario = ", "as TOML"),
        ("seeds = 2", "must name its scenario"),
        ('scenario = "line"\nplugins = ["line.py"]', "--plugin"),
        ('scenario = "line"\nover = 3', "must be a table"),
    ],
)
def test_bad_plans(write, text, message):
    with pytest.raises(hookprop.HookpropError, match=message):
        hookprop.sweep(write("plan.toml", text))


def test_wild_rates_raise_no_warning_about_divergence(line, recwarn):
    done = hookprop.sweep("line", {"lr": [0.1, 1e30]}, plugins=[line])
    assert np.isnan(done.cells[1].results["loss"]).all()
    assert not [each for each in recwarn if each.category is hookprop.DivergenceWarning]
