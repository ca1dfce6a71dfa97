"""What a table's score rests on: the rows' weights, the guess beside it, and leaks."""

import numpy as np
import pandas as pd
import pytest

import hookprop
from hookprop.data import Problem, read_table
from hookprop.tools.tables import leaks

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RANDOM.normal(size=200), "z": RANDOM.normal(size=200)})
FRAME["y"] = np.resize([100.5, 200.5], 200)
FRAME["w"] = np.resize([9.0, 1.0], 200)
OPTIONS = {"seeds": 2, "hidden": 8, "epochs": 60, "lr": 0.03}


def held_out(frame, **columns):
    split = Problem.from_table(read_table(frame), "y", **columns).splitter().split(0)
    return frame.iloc[split.train], frame.iloc[split.test]


def test_rows_count_by_their_weights():
    report = hookprop.train_table(FRAME, "y", sample_weight="w", **OPTIONS)
    assert report.data["left_out"] == {"w": "the rows' weights"}
    assert report.predict(FRAME[["x", "z"]]).mean() == pytest.approx(110.5, abs=8)
    train, test = held_out(FRAME, sample_weight="w")
    guesses = {"test": report.predict(test, seed=0), "baseline": np.average(train.y, 0, train.w)}
    for name, guess in guesses.items():
        error = np.sqrt(np.average((guess - test.y) ** 2, weights=test.w))
        assert report.results[f"{name}_rmse"][0] == pytest.approx(error, rel=1e-5)


def test_rows_without_a_weight_are_left_out_and_bad_weights_refused():
    frame = FRAME.assign(w=[0, np.nan, *FRAME.w[2:]])
    problem = Problem.from_table(read_table(frame), "y", sample_weight="w")
    assert "Left out 2 rows without a target or a weight." in problem.describe()
    for name in "xy":
        with pytest.raises(hookprop.HookpropError, match="cannot weigh the rows"):
            Problem.from_table(read_table(frame), "y", sample_weight=name)


def test_the_guess_is_the_mean_even_where_the_target_is_not_centred():
    report = hookprop.train_table(FRAME, "y", output="softplus", **OPTIONS | {"epochs": 1})
    train, test = held_out(FRAME)
    error = np.sqrt(np.mean((train.y.mean() - test.y) ** 2))
    assert report.results["baseline_rmse"][0] == pytest.approx(error)


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        (FRAME.x > 0, np.where(FRAME.x > 0, "moved", None)),
        (FRAME.x > 0, np.where(FRAME.x > 0, FRAME.w, np.nan)),
        (FRAME.x > 0, np.where(FRAME.x > 0, FRAME.w, -FRAME.w)),
        (FRAME.x, (FRAME.x / -1000).round(5)),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(target, leak):
    frame = pd.DataFrame({"near": FRAME.x + FRAME.z / 4, "side": FRAME.z > 0, "y": target})
    assert not leaks.warning(Problem.from_table(read_table(frame), "y"))
    problem = Problem.from_table(read_table(frame.assign(after=leak)), "y")
    assert leaks.warning(problem).startswith("'after' alone gives the target away")
