from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from hookprop.data import read_table
from hookprop.errors import HookpropError

COLUMNS = {"mass": [1.25, None, 3.0], "legs": [2, 4, 4], "kind": ["hen", None, "cat"]}
ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]


def assert_animals(table):
    assert table.names == list(COLUMNS)
    np.testing.assert_array_equal(table["mass"].values, [1.25, np.nan, 3])
    np.testing.assert_array_equal(table["legs"].values, [2, 4, 4])
    assert table["kind"].categories == ("cat", "hen")
    assert table["kind"].values.tolist() == [1, -1, 0]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


@pytest.mark.parametrize(
    "frame",
    [pd.DataFrame(COLUMNS), pd.DataFrame(COLUMNS).convert_dtypes(), pl.DataFrame(COLUMNS)],
    ids=["pandas", "nullable pandas", "polars"],
)
def test_frames(frame):
    assert_animals(read_table(frame))


def test_a_frame_keeps_its_own_kinds_and_names():
    table = read_table(pd.DataFrame({0: pd.Categorical([1, 2, 1]), 1: [True, False, True]}))
    assert table["0"].categories == ("1", "2")
    assert table["1"].categories == ("False", "True")


def test_stray_text_in_a_frame():
    with pytest.raises(HookpropError, match="data frame: row 2, column 'a': 'x'"):
        read_table(pd.DataFrame({"a": [1.5, "x", 2]}))


def test_undecoded_bytes_in_a_frame():
    names = pd.Series([b"caf\xe9".decode(errors="surrogateescape"), "tea"], dtype=object)
    with pytest.raises(HookpropError, match=r"caf.*encoding"):
        read_table(pd.DataFrame({"name": names}))


def test_what_is_no_table():
    with pytest.raises(HookpropError, match="not dict"):
        read_table(COLUMNS)


def test_the_largest_sheet_is_read_below_its_title(tmp_path):
    path = workbook(tmp_path, notes=[["a", "b"], [1, 2]], animals=[[], ["Animals"], [], *ROWS])
    assert_animals(read_table(path))
    assert_animals(read_table(path, decimal=","))
    assert read_table(path).settings["sheet"] == "animals"
    assert read_table(path, sheet="Notes").names == read_table(path, sheet=2).names == ["a", "b"]
    with pytest.raises(HookpropError, match="no sheet 'plants'"):
        read_table(path, sheet="plants")


def test_stray_text_in_a_sheet_is_placed_by_its_row_number(tmp_path):
    with pytest.raises(HookpropError, match="row 6, column 'mass': 'heavy'"):
        read_table(workbook(tmp_path, animals=[[], *ROWS, ["heavy", 4, "cat"]]))


def test_an_error_cell_is_missing_with_a_note(tmp_path):
    table = read_table(workbook(tmp_path, data=[*ROWS, ["#N/A", "#DIV/0!", "#REF!"]]))
    assert [column.missing[-1] for column in table.columns] == [True] * 3
    assert table.notes == (
        "In column 'legs', read '#DIV/0!' as missing.",
        "In column 'kind', read '#REF!' as missing.",
    )


def test_xls():
    assert_animals(read_table(Path(__file__).with_name("animals.xls")))


ARFF = """% Synthetic, with commas
@RELATION animals
@attribute mass real
@ATTRIBUTE 'legs' integer
@attribute kind{hen, cat}

@data
1.25,2,hen
% a remark
?, 4, ?
3,4,'cat' % another
"""


def test_arff(save):
    assert_animals(read_table(save(ARFF, "a.arff")))
    text = "@attribute 'a b' {1,2}\n@attribute c string\n@data\n2,'it\\'s 5%, café'\n1,\"x y\"\n"
    table = read_table(save(text, "b.arff"))
    assert (table["a b"].categories, table["c"].categories) == (
        ("1", "2"),
        ("it's 5%, café", "x y"),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [(ARFF + "1,2\n", "line 12 has 2 cells"), (ARFF + "{0 1}", "sparse"), ("1,2", "@attribute")],
)
def test_bad_arff(save, text, message):
    with pytest.raises(HookpropError, match=message):
        read_table(save(text, "a.arff"))


def test_a_far_off_cell_that_is_only_coloured_makes_no_difference(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b", "c"], *([n, 2 * n, n % 2] for n in range(61))]:
        book.active.append(row)
    book.active["XFD20000"].fill = openpyxl.styles.PatternFill("solid", fgColor="FFFF00")
    book.save(tmp_path / "coloured.xlsx")
    table = read_table(tmp_path / "coloured.xlsx")
    assert (table.rows, table.names) == (61, ["a", "b", "c"])


def test_a_number_that_marks_missing_in_a_frame():
    frame = pd.DataFrame({"mass": [-999.0, 2, np.inf]})
    assert read_table(frame, missing=[-999, "inf"])["mass"].missing.tolist() == [True, False, True]
    assert frame["mass"][0] == -999


def test_a_far_off_cell_is_refused_before_the_sheet_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(HookpropError, match="limit"):
        read_table(tmp_path / "far.xlsx")


def test_npz(tmp_path):
    x = np.arange(12).reshape(3, 2, 2)
    np.savez(tmp_path / "a.npz", x=x, y=np.eye(3)[[2, 0, 1]], name=["a", "b", "a"], version=1)
    table = read_table(tmp_path / "a.npz")
    assert table.names == ["x_1", "x_2", "x_3", "x_4", "y", "name"]
    assert table["x_2"].values.tolist() == [1, 5, 9]
    assert table["y"].values.tolist() == [2, 0, 1]
    assert table["name"].categories == ("a", "b")


@pytest.mark.parametrize(
    ("y", "message"),
    [(np.array([{}, {}]), "never loaded"), ([1], "differ in length"), ([1j, 2j], "complex")],
)
def test_bad_npz(tmp_path, y, message):
    np.savez(tmp_path / "a.npz", x=[1, 2], y=y)
    with pytest.raises(HookpropError, match=message):
        read_table(tmp_path / "a.npz")


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.npz"])
def test_a_truncated_archive(save, name):
    with pytest.raises(HookpropError, match="It is not a"):
        read_table(save(b"PK\x03\x04 and no more", name))


@pytest.mark.parametrize("mark", [-9.99, np.float64(-9.99)])
def test_one_number_can_mark_missing_cells(tmp_path, mark):
    np.savez(tmp_path / "t.npz", x=[1, -9.99, 3])
    assert read_table(tmp_path / "t.npz", missing=mark)["x"].missing.tolist() == [0, 1, 0]


def test_kinds_must_be_a_mapping(tmp_path):
    with pytest.raises(HookpropError, match="maps columns to their kinds"):
        read_table(tmp_path / "t.csv", kinds=["zip"])


def test_bytes_in_an_array_are_read_as_utf_8(tmp_path):
    np.savez(tmp_path / "t.npz", y=["café".encode(), b"th\xe9"])
    assert read_table(tmp_path / "t.npz")["y"].categories == ("café", r"th\xe9")
