import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from hookprop.data import Preprocessing, Problem, read_table
from hookprop.errors import HookpropError

LONG = 1234567890123456788, 1234567890123456789
APART = [("007", "7"), ("MPa", "mPa"), ("EU", "NA"), tuple(map(str, LONG))]


def csv(cells, name="y", form="{n}.5,{cell}"):
    header = form.replace("{n}.5", "x").format(cell=name)
    return "\n".join([header, *(form.format(n=n, cell=cell) for n, cell in enumerate(cells))])


def spelt(problem):
    return [problem.labels[answer] for answer in problem.answers]


@pytest.fixture(params=["last", "first", "middle", "quoted", "xlsx", "pandas", "polars"])
def source(request, save, tmp_path):
    """Makes a table whose column `y` holds the given texts."""
    forms = {"last": "{n}.5,{cell}", "first": "{cell};{n}.5", "quoted": '{n}.5,"{cell}"'}

    def make(cells):
        columns = {"x": np.arange(len(cells)) + 0.5, "y": list(cells)}
        if request.param in forms:
            return save(csv(cells, form=forms[request.param]))
        if request.param == "middle":
            return save(pd.DataFrame(columns | {"z": 1}).to_csv(index=False))
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for row in [list(columns), *zip(*columns.values(), strict=True)]:
                book.active.append(row)
            book.save(tmp_path / "a.xlsx")
            return tmp_path / "a.xlsx"
        return {"pandas": pd, "polars": pl}[request.param].DataFrame(columns)

    return make


@pytest.mark.parametrize(
    "labels", [*APART, ("1.1", "1.10"), ("01", "02"), ("+1", "-1"), ("NA", "b")]
)
def test_labels_are_kept_as_spelt(source, labels):
    assert spelt(Problem.from_table(read_table(source(labels * 4)), "y")) == [*labels] * 4


@pytest.mark.parametrize("values", APART)
def test_categories_are_kept_apart_in_training_and_in_new_rows(source, values):
    problem = Problem.from_table(read_table(source(values * 4)), "x")
    fitted = Preprocessing.fit(problem, np.arange(8))
    assert fitted.input_names[-2:] == [f"y={value}" for value in values]
    assert fitted.inputs(source(values[1:] * 2))[:, -2:].tolist() == [[0, 1]] * 2


def test_a_spelling_that_first_comes_far_down(save):
    cells = ["7", "8"] * 200 + ["007"]
    assert spelt(Problem.from_table(read_table(save(csv(cells) + "\nTotal,")), "y")) == cells
    assert spelt(Problem.from_table(read_table(save(csv(cells))), "y")) == cells


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["10", "2"], (2, 10)),
        (["1", "1.0", "2"], (1, 2)),
        (["0.0", "1.0"], (0.0, 1.0)),
        (["1.000000e+00", "0.000000e+00"], (0, 1)),
        (["Male", "male", "MALE.", "no", "No"], ("Male", "no")),
        (["0.5 mg", "1.0 mg"], ("0.5 mg", "1.0 mg")),
        (["5 mg", "none"], ("5 mg", "none")),
        (["1", "2", "NA"], (1, 2)),
        (["yes", "no"] * 5 + ["NA"], ("no", "yes")),
    ],
)
def test_one_class_in_several_spellings(save, cells, labels):
    assert repr(Problem.from_table(read_table(save(csv(cells * 4))), "y").labels) == repr(labels)


def test_na_is_no_class_where_the_table_or_the_user_marks_missing_with_it(save):
    text = csv(["male", "female", "NA"] * 4)
    for table in read_table(save(text + "\nNA,male")), read_table(save(text), missing=["NA"]):
        assert Problem.from_table(table, "y").labels == ("female", "male")


@pytest.mark.parametrize("labels", [LONG, (5, LONG[1])])
def test_long_integers_stay_integers(tmp_path, labels):
    columns = {"x": np.arange(8) + 0.5, "y": np.array(labels * 4)}
    np.savez(tmp_path / "a.npz", **columns)
    for source in pd.DataFrame(columns), pl.DataFrame(columns), tmp_path / "a.npz":
        assert Problem.from_table(read_table(source), "y").labels == labels
    assert Problem.from_arrays(*columns.values()).labels == labels


BELL = np.random.default_rng(0).normal(50, 10, 400).round().astype(int)


@pytest.mark.parametrize(
    ("name", "cells", "classes"),
    [
        ("letter", [*range(26)] * 4, 26),
        ("fine_label", [*range(1, 101)] * 2, 100),
        ("class", [*range(101, 400, 10)] * 3, 30),
        ("age", [*range(90)] * 3, 0),
        ("y", BELL, 0),
        ("price", ["2.5", "2.50", "3.25"] * 4, 0),
    ],
)
def test_many_whole_numbers(save, name, cells, classes):
    assert len(Problem.from_table(read_table(save(csv(cells, name))), name).labels) == classes


@pytest.mark.parametrize("cells", [[*range(26)] * 2, [*range(101, 400, 10)] * 3])
def test_whole_numbers_that_could_be_either_are_asked_about(save, cells):
    table = read_table(save(csv(cells)))
    with pytest.raises(HookpropError, match=r"classes or a quantity\. Set `task`"):
        Problem.from_table(table, "y")
    assert spelt(Problem.from_table(table, "y", "classification")) == cells
    assert Problem.from_table(table, "y", "regression").answers[:, 0].tolist() == cells
