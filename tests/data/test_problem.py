import json

import numpy as np
import pandas as pd
import pytest

from hookprop.data import Problem, read_table
from hookprop.errors import HookpropError

ROWS = 40
RANDOM = np.random.default_rng(0)
SIZE = RANDOM.normal(size=ROWS)
SERIALS = RANDOM.choice(10**6, ROWS, replace=False)


def problem(columns, task=None, **options):
    frame = pd.DataFrame({**columns, "size": SIZE} | {"y": columns.get("y", ["a", "b"] * 20)})
    return Problem.from_table(read_table(frame, **options), "y", task)


@pytest.mark.parametrize(
    ("y", "task", "labels"),
    [
        (["b", "a"] * 20, None, ("a", "b")),
        ([4.0, 2.0] * 20, None, (2, 4)),
        ([True, False] * 20, None, (False, True)),
        ([4, 2] * 20, "regression", ()),
        ([0.5, 1.5] * 20, None, ()),
        ([0.5, 1.5] * 20, "classification", (0.5, 1.5)),
        (SERIALS, None, ()),
    ],
)
def test_classes_or_regression(y, task, labels):
    for made in problem({"y": y}, task), Problem.from_arrays(SIZE, y, task):
        assert repr(made.labels) == repr(labels)
        assert made.task == ("classification" if labels else "regression")


@pytest.mark.parametrize(
    ("name", "values", "left_out"),
    [
        ("PassengerId", SERIALS, True),
        ("patient_id", np.repeat(SERIALS[:21], 2)[:ROWS], True),
        ("Sample code number", SERIALS, True),
        ("Unnamed: 0", RANDOM.permutation(ROWS), True),
        ("n", np.arange(1, ROWS + 1), True),
        ("name", [f"bird {n}" for n in SERIALS], True),
        ("", SERIALS, True),
        ("Ticket", [f"A/5 {n}" if n % 4 == 0 else str(n) for n in SERIALS], True),
        ("PID", SERIALS, True),
        ("lot", 526_301_100 + 500 * SERIALS, True),
        ("revenue", 526_301_100 + 500 * SERIALS, False),
        ("population", SERIALS, False),
        ("year", np.arange(1980, 1980 + ROWS), False),
        ("shop_id", [1, 2, 3, 4] * 10, False),
        ("acid", SERIALS, False),
        ("price index", SERIALS, False),
        ("", SIZE * 1e6, False),
    ],
)
def test_identifiers(name, values, left_out):
    assert len(problem({name: values}).inputs) == 2 - left_out
    assert len(problem({name: values}, keep=[1]).inputs) == 2


def test_the_x_of_a_curve_is_no_identifier():
    table = read_table(pd.DataFrame({"x": range(ROWS), "y": SIZE}))
    assert Problem.from_table(table, 2).left_out == {}


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%b %Y", "%Y-%m-%d %H:%M:%S"])
@pytest.mark.parametrize("rows", [5, ROWS])
def test_a_date_and_one_value(save, form, rows):
    dates = pd.date_range("2020-01-01", periods=rows, freq="MS").strftime(form)
    table = read_table(save(pd.DataFrame({"date": dates, "y": SIZE[:rows]}).to_csv(index=False)))
    with pytest.raises(HookpropError, match=r"'date' \(dates .* add columns of numbers"):
        Problem.from_table(table, "y")


def test_description(save):
    path = save(
        "Birds\nid;mass;isle;note;kind\n1;2,5;north;x;tern\n2;;south;y;gull\n3;1,5;;z;tern\n"
        "4;3;north;w;\n"
    )
    made = Problem.from_table(read_table(path, ignore="note"), "5")
    assert made.describe() == [
        f"Read 4 rows and 5 columns from {path} (separated by semicolons, decimal commas, "
        "1 line skipped at the top).",
        "Target 'kind': 2 classes, 'gull' (1), 'tern' (2).",
        "Left out 1 row without a target.",
        "Numbers: 'mass'.",
        "Categories: 'isle' (2 values).",
        "2 missing cells: 'mass' (1), 'isle' (1).",
        "Left out: 'note' (ignored on request), 'id' (an identifier: named as an identifier).",
    ]
    summary = json.loads(json.dumps(made.summary(), allow_nan=False))
    assert (summary["rows"], summary["columns"], made.rows) == (4, 5, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: problem({"y": ["a"] * ROWS}), "only one value"),
        (lambda: problem({"y": [None] * ROWS}), "no values"),
        (lambda: problem({}, "regression"), "Regression needs numbers"),
        (lambda: problem({}, "regresion"), "Did you mean 'regression'"),
        (lambda: problem({}, ignore=["y"]), "also listed"),
        (lambda: problem({}, ignore=["size"]), "No column is left"),
        (lambda: Problem.from_arrays([1, 2], [1, 2, 3]), "x has 2 rows"),
        (lambda: Problem.from_arrays([1, 2], [1, np.nan]), "NaN"),
        (lambda: Problem.from_arrays([1, np.inf], [1, 2]), "infinite"),
        (lambda: Problem.from_arrays(["a", "b"], [1, 2]), "must hold numbers"),
        (lambda: Problem.from_arrays(range(1001), range(1001), "classification"), "1,001 classes"),
    ],
)
def test_problems_that_cannot_be_learned(make, message):
    with pytest.raises(HookpropError, match=message):
        make()


@pytest.mark.parametrize("y", [np.linspace(0, 1, 40), np.arange(40) % 3, np.eye(2)[[0, 1] * 20]])
def test_numbers_in_an_array_of_objects_are_numbers(y):
    plain, boxed = (Problem.from_arrays(range(40), each) for each in (y, y.astype(object)))
    assert boxed.labels == plain.labels
    np.testing.assert_array_equal(boxed.answers, plain.answers)


@pytest.mark.parametrize("absent", [None, np.nan])
def test_a_missing_label_in_an_array_is_no_class(absent):
    with pytest.raises(HookpropError, match="no answer"):
        Problem.from_arrays(range(4), np.array(["a", "b", absent, "a"], object))
