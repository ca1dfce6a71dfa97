import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from hookprop.data import Preprocessing, Problem, read_table

NAN = np.nan


def first_column(source, names):
    """The first input of each new row, as read for a network trained on `names`."""
    frame = pd.DataFrame({name: [0.5, 1.5] for name in [*names, "y"]})
    fitted = Preprocessing.fit(Problem.from_table(read_table(frame), "y"), np.arange(2))
    return fitted.read(source)[1].values


@pytest.mark.parametrize(
    ("text", "names", "values"),
    [
        ("a,b,c\n1,2,3\n,,\n4,5,6\n", "abc", [1, NAN, 4]),
        ("a,b,c\n,,\n1,2,3\n,,\n", "abc", [NAN, 1, NAN]),
        ("a,b,c\n,,\n", "abc", [NAN]),
        (",,\n1,2,3\n,,\n4,5,6\n", "abc", [NAN, 1, NAN, 4]),
        ('a,b\n1,2\n"",""\n , \n4,5\n', "ab", [1, NAN, NAN, 4]),
        ("a\tb\n1\t2\n\t\n4\t5\n", "ab", [1, NAN, 4]),
        ("a;b\n1,5;2\n;\n4;5\n", "ab", [1.5, NAN, 4]),
        ("a,b\nNA,NA\n1,2\n?,?\n", "ab", [NAN, 1, NAN]),
        ('a,b,note\n1,2,"x\n,,\ny"\n,,\n4,5,z\n', "ab", [1, NAN, 4]),
        ("Title,\n,\na,b\nmm,g\n1,2\n,\n4,5\n", "ab", [1, NAN, 4]),
        ("\na,b\n\n1,2\n  \n4,5\n\n", "ab", [1, 4]),
        ("a  b\n1  2\n\n4  5\n", "ab", [1, 4]),
        ("a\n1\n\n4\n\n", "a", [1, NAN, 4]),
        ('a\n""\n1\n""\n4\n""\n', "a", [NAN, 1, NAN, 4, NAN]),
        ("a\r\r\n1\r\r\n4\r\r\n5\r\r\n", "a", [1, 4, 5]),
    ],
)
def test_in_text(save, text, names, values):
    np.testing.assert_array_equal(first_column(save(text), names), values)


def test_in_frames_and_sheets(tmp_path):
    columns = {"a": [1, None, 4], "b": [2, None, 5]}
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    for source in pd.DataFrame(columns), pl.DataFrame(columns), tmp_path / "a.xlsx":
        np.testing.assert_array_equal(first_column(source, "ab"), [1, NAN, 4])
