import doctest
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from hookprop.data import Preprocessing, Problem, Scaler, read_table
from hookprop.errors import HookpropError

BIRDS = "kind,mass,isle,wing\ntern,0,north,5\ngull,2,,7\ntern,,south,6\ngull,100,west,6\n"
TRAIN, HELD_OUT = np.arange(3), np.array([3])


@pytest.fixture
def birds(save):
    problem = Problem.from_table(read_table(save(BIRDS)), "kind")
    return problem, Preprocessing.fit(problem, TRAIN)


def test_only_training_rows_are_fitted(birds):
    problem, fitted = birds
    assert fitted.scaler.mean[0] == 1
    assert fitted.input_names == ["mass", "wing", "isle=(missing)", "isle=north", "isle=south"]
    x, y = fitted.arrays(problem, np.arange(4))
    assert x.dtype == y.dtype == np.float32
    assert x[:, 0].tolist() == [-1, 1, 0, 99]
    assert x[:, 2:].tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]]
    assert fitted.decode(y).tolist() == ["tern", "gull", "tern", "gull"]
    assert fitted.baseline(problem, HELD_OUT) == 0


def test_a_constant_or_empty_column_scales_to_zero():
    values = [[0.1, np.nan]] * 3
    assert not Scaler.fit(values).scale([*values, [5, 5]]).any()


def test_scaling_agrees_with_scikit_learn():
    values = np.random.default_rng(0).normal([0, 1e6, 0], [1, 1, 1e-9], (50, 3))
    values[::7, 1] = np.nan
    expected = np.nan_to_num(StandardScaler().fit_transform(values))
    np.testing.assert_allclose(Scaler.fit(values).scale(values), expected, atol=1e-8)


def test_regression_is_decoded_and_scored_in_the_users_units():
    problem = Problem.from_arrays([1, 2, 3, 4], [100.5, 200.5, 300.5, 230.5])
    fitted = Preprocessing.fit(problem, TRAIN)
    _, y = fitted.arrays(problem, TRAIN, "float64")
    assert (y.mean(), y.std()) == pytest.approx((0, 1))
    np.testing.assert_allclose(fitted.decode(y), [100.5, 200.5, 300.5])
    assert fitted.score([y, 0 * y], problem, TRAIN) == pytest.approx([0, 100 * (2 / 3) ** 0.5])
    assert (fitted.metric, fitted.baseline(problem, HELD_OUT)) == ("rmse", 30)


def test_a_diverged_seed_has_no_accuracy(birds):
    problem, fitted = birds
    _, y = fitted.arrays(problem, TRAIN)
    np.testing.assert_equal(fitted.score([y, 1 - y, y * np.nan], problem, TRAIN), [1, 0, np.nan])


@pytest.mark.parametrize(
    "text",
    [
        "wing,isle,mass\n5,north,0\n7,,2\n",
        "Wing;junk;ISLE;Mass;kind\n5;1;North;0,0;\n7;x;;2;3\n",
        "tern,0,north,5\ngull,2,,7\n",
        "0,north,5\n2,,7\n",
    ],
    ids=["reordered", "respelt, with more", "no header", "no header or target"],
)
def test_new_files_are_matched_with_the_training_columns(birds, save, text):
    problem, fitted = birds
    np.testing.assert_equal(fitted.inputs(save(text)), fitted.arrays(problem, np.arange(2))[0])


def test_unseen_categories_are_counted(birds):
    table = birds[1].read(pd.DataFrame({"mass": [1, 1], "wing": [6, 6], "isle": ["east", None]}))
    assert birds[1].inputs(table).tolist() == [[0, 0, 0, 0, 0], [0, 0, 1, 0, 0]]
    assert birds[1].unseen(table) == {"isle": 1}


def test_new_files_are_read_as_the_training_file_was(save):
    path = save("zip,a,y\n01,1,p\nA1,3,q\nB2,-9,p\n")
    problem = Problem.from_table(read_table(path, missing=["-9"]), "y")
    x = Preprocessing.fit(problem, TRAIN).inputs(save("zip,a\n01,-9\n"))
    assert x.tolist() == [[0, 1, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mas,isle,wing\n1,north,5\n", "trained on 'mass', which this table lacks.*'mas'"),
        ("mass,isle,wing\nheavy,north,5\n", "line 2, column 'mass': 'heavy'"),
        ("1,5\n2,6\n", "no header"),
    ],
)
def test_new_files_that_do_not_fit(birds, save, text, message):
    with pytest.raises(HookpropError, match=message):
        birds[1].inputs(save(text))


@pytest.mark.parametrize(
    "y", [list("aba"), list("121"), [2, 4, 2], [True, False, True], [0.1, 0.2, 0.7], [[1, 2.5]] * 3]
)
def test_json_round_trip(y):
    fitted = Preprocessing.fit(Problem.from_arrays([0.1, np.nan, 0.3], y), TRAIN)
    loaded = Preprocessing.from_json(json.loads(json.dumps(fitted.to_json(), allow_nan=False)))
    assert repr(loaded) == repr(fitted)


def test_new_rows_in_another_unit_are_refused(save):
    problem = Problem.from_table(read_table(save("a,y\n1 mm,p\n3 mm,q\n2 mm,p\n")), "y")
    fitted = Preprocessing.from_json(Preprocessing.fit(problem, TRAIN).to_json())
    assert fitted.inputs(save("a,b\n2 mm,1\n")) == fitted.inputs(save("a,b\n2,1\n")) == 0
    with pytest.raises(HookpropError, match="is in 'cm', but was trained on 'mm'"):
        fitted.inputs(save("a,b\n2 cm,1\n"))


def test_damaged_or_newer_json(birds):
    saved = birds[1].to_json()
    assert Preprocessing.from_json(saved) == birds[1]
    for damaged in None, {}, saved | {"numbers": []}, saved | {"answers": {}}:
        with pytest.raises(HookpropError, match="damaged"):
            Preprocessing.from_json(damaged)
    with pytest.raises(HookpropError, match="Upgrade"):
        Preprocessing.from_json(saved | {"format": 2})


def test_the_manuals_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    manual = Path(__file__).parents[2] / "docs" / "tables.md"
    outcome = doctest.testfile(str(manual), module_relative=False, encoding="utf-8")
    assert outcome.attempted
    assert not outcome.failed


def test_importing_loads_no_reader():
    code = "import sys, hookprop.data; print({'pyarrow', 'clevercsv', 'pandas'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
