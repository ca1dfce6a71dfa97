import types

import numpy as np
import pandas as pd
import pytest

import hookprop
from hookprop.data import Parts, Preprocessing, Problem, read_table

X = np.random.default_rng(0).normal(size=120)
FRAME = pd.DataFrame({"x": X, "y": 30 * np.exp(X / 2)})
SETTINGS = types.SimpleNamespace(
    task=None, validation=0.2, test=0.2, split_seed=0, group_identical=True, dtype="float32"
)


def relative(outputs, targets):
    return np.abs(outputs - targets) / targets


def squared_log(outputs, targets):
    return (np.log1p(outputs) - np.log1p(targets)) ** 2


@pytest.mark.parametrize(
    ("output", "loss", "is_centred", "is_scaled"),
    [
        (None, None, True, True),
        ("x", "huber", True, True),
        ("relu", None, False, True),
        (None, relative, False, True),
        ("softplus", squared_log, False, False),
        ("sigmoid", "mse", False, False),
    ],
)
def test_a_target_is_changed_only_as_output_and_loss_allow(output, loss, is_centred, is_scaled):
    parts = Parts.read(FRAME, "y", {}, SETTINGS).suited_to(hookprop.Registry(), output, loss)
    scaler = parts.preprocessing.target_scaler
    assert (scaler.mean != (0,), scaler.spread != (1,)) == (is_centred, is_scaled)
    decoded = parts.preprocessing.decode(parts.test.y)
    np.testing.assert_allclose(decoded, FRAME["y"][parts.split.test], rtol=1e-5)


def test_a_positive_output_can_answer_below_the_mean():
    report = hookprop.train_table(FRAME, "y", seeds=1, lr=0.03, hidden=16, output="softplus")
    assert report.predict(FRAME).min() < FRAME["y"].mean() / 2


def test_a_comparison_gives_a_relative_error_positive_targets():
    on = X[:, None], 1000 + 50 * X
    found = hookprop.compare(relative, "mae", kind="loss", on=on, seeds=3, hidden=8, progress=False)
    assert max(run["error"] for run in found.runs) < 25


def test_weights_for_a_centred_target_cannot_take_a_positive_output():
    saved = Parts.read(FRAME, "y", {}, SETTINGS).preprocessing
    with pytest.raises(hookprop.HookpropError, match="learned a standardised target"):
        Parts.read(FRAME, "y", {}, SETTINGS, saved).suited_to(hookprop.Registry(), "relu")


def test_weights_for_an_uncentred_target_go_on_with_their_own_rows():
    first = Parts.read(FRAME, "y", {}, SETTINGS).suited_to(hookprop.Registry(), "relu")
    again = Parts.read(FRAME, "y", {}, SETTINGS, first.preprocessing)
    assert again.suited_to(hookprop.Registry(), "relu").checksum == first.checksum
    assert not again.is_fitted_on_other_rows


def test_a_table_is_read_as_its_saved_preprocessing_says(save):
    """As in version 0.1.0, where 01 was the class 1, and numbers with a unit were text."""
    rows = [f"{n / 7},{36 + n % 2 * 24} months,{n}.5 mm,{n % 3 + 1:02}" for n in range(30)]
    path = save("\n".join(["a,term,length,k", *rows]))
    table = read_table(path, kinds={"term": "category", "length": "category"}, ignore=["length"])
    columns = (*table.columns[:3], hookprop.data.Column("k", "number", np.arange(30.0) % 3 + 1))
    problem = Problem.from_table(hookprop.data.Table("old", 30, columns), "k")
    saved = Preprocessing.fit(problem, problem.splitter(0.2, 0.2).split(0).train)

    assert not saved.suits(Parts.read(path, "k", {}, SETTINGS).problem)
    parts = Parts.read(path, "k", {}, SETTINGS, saved)
    assert parts.problem.labels == (1, 2, 3) and not parts.is_fitted_on_other_rows
    assert parts.checksum == Parts.of(problem, parts.split).checksum
    with pytest.raises(hookprop.HookpropError, match="other columns"):
        Parts.read(path, "k", {"keep": ["length"]}, SETTINGS, saved)


def test_a_part_without_rows_has_no_score():
    parts = Parts.of_data(hookprop.Data(X[:, None], X[:, None]), validation=0, test=0.2)
    result = hookprop.train(parts.train.x, parts.train.y, epochs=1)
    assert parts.score(result).shape == (1,)
    with pytest.raises(hookprop.HookpropError, match="no validation rows"):
        parts.score(result, "validation")
