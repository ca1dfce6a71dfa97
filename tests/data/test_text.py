import csv
import io
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hookprop.data import limits, read_table, reading_options
from hookprop.data.reading import read_grid
from hookprop.errors import HookpropError
from support import NO_SUCH_FILE

HEAD = "length,mass,kind\n"
BODY = "5.1,35,café\n4.9,NA,tea\n-0.25,32,café\n6.5,31,tea\n7,30,tea\n"
CLEAN = HEAD + BODY
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def each_row(form, text=CLEAN):
    return "".join(form.format(*line.split(",")) + "\n" for line in text.splitlines())


def assert_clean(table):
    assert [column.kind for column in table.columns] == ["number", "number", "category"]
    np.testing.assert_array_equal(table[1].values, [5.1, 4.9, -0.25, 6.5, 7])
    np.testing.assert_array_equal(table[2].values, [35, np.nan, 32, 31, 30])
    assert table[3].categories == ("café", "tea")
    assert table[3].values.tolist() == [0, 1, 0, 1, 1]


WITH_HEADER = {
    "clean": CLEAN,
    "decimal commas": GERMAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": GERMAN.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": each_row("  {:>7} {:>5}   {}"),
    "aligned decimal commas": GERMAN.replace(";", "   "),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "quoted": each_row('"{}","{}","{}"'),
    "padded": each_row('{} , {}, "{}"'),
    "trailing separator": each_row("{},{},{},"),
    "trailing separator below the header": HEAD + each_row("{},{},{},", BODY),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Drinks, as weighed\n\n" + CLEAN,
    "padded title": "Drinks;;\nRows;5;\n;;\n" + GERMAN,
    "aligned title": "Drinks as weighed\n\n" + each_row("{:7}{:6}{}"),
    "excel hint": "sep=;\n" + GERMAN,
    "group names": "size,size,label\n" + CLEAN,
    "comments": "# made by hand, twice, slowly\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "total row": CLEAN + "Total,128,\n",
    "no units": HEAD + "-,-,-\n" + BODY,
    "row of units": HEAD + "mm,g,\n" + BODY,
    "row of bracketed units": HEAD + "[mm],[g],[-]\n" + BODY,
    "row of units in words": HEAD + "metres,kg/m²,text\n" + BODY,
    "units in the cells": HEAD
    + each_row("{} mm,{}g,{}", BODY).replace("NAg", "NA").replace("g,", " g,"),
    "units and decimal commas": HEAD.replace(",", ";")
    + each_row("{} °C;{};{}", BODY).replace(".", ","),
    "failed formula": CLEAN.replace("NA", "#DIV/0!"),
    "rule": each_row("{:7}{:6}{}", HEAD + "------,----,----\n" + BODY),
    "nul padding": CLEAN.replace("tea", "tea\0"),
    "letter case": CLEAN.replace("7,30,tea", "7,30,Tea"),
    "separate accent": CLEAN.replace("é", "e\u0301", 1),
}
WITHOUT_HEADER = {
    "clean": BODY,
    "decimal commas": GERMAN.partition("\n")[2],
    "bom": BODY.encode("utf-8-sig"),
    "title": "Drinks\n" + BODY,
    "units in the cells": each_row("{} mm,{} g,{}", BODY).replace("NA g", "NA"),
    "aligned": each_row("{:7}{:6}{}", BODY),
}


@pytest.mark.parametrize("form", WITH_HEADER)
def test_files_as_people_save_them(save, form):
    table = read_table(save(WITH_HEADER[form]))
    assert table.names == ["length", "mass", "kind"]
    assert_clean(table)


@pytest.mark.parametrize("form", WITHOUT_HEADER)
def test_no_header(save, form):
    table = read_table(save(WITHOUT_HEADER[form]))
    assert table.names == ["column 1", "column 2", "column 3"]
    assert_clean(table)


def test_dashes_among_text_alone_are_data(save):
    table = read_table(save("first,second\n-,-\n+,-\n-,+\n"))
    assert (table.rows, table.notes) == (3, ())


def test_options_leave_other_columns_to_be_parsed_while_split(save):
    path = save("zip;mass\n007;-999\n7;2\n07;gone\n")
    options = {"kinds": {"ZIP": "category"}, "missing": ["-999", "gone"]}
    assert isinstance(read_grid(path, options).columns[1], np.ndarray)
    table = read_table(path, **options)
    assert table["zip"].categories == ("007", "07", "7")
    np.testing.assert_array_equal(table["mass"].values, [np.nan, 2, np.nan])


def test_a_late_decimal_mark_between_semicolons(save):
    for last in "2;1,5;\n", "2;1.5;\n":
        assert read_table(save("a;b;c\n" + "1;9;\n" * 30 + last))["b"].values[-1] == 1.5
    for last in "2;1;2,5\n", "2;1;2.5\n":
        assert read_table(save("a;b;c\n" + "1;9;\n" * 30 + last))["c"].values[-1] == 2.5


def test_reading_does_not_import_pandas(save):
    code = "import sys, hookprop.data as d; d.read_table(sys.argv[1], missing=[' ', -9])"
    path = save(CLEAN.replace("café", '"a\nb"').replace("35", "1 035"))
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'pandas' not in sys.modules", path], check=True
    )


@pytest.mark.parametrize(
    ("text", "first_name", "rows"),
    [
        ("0,1,2\n5,3,4\n7,1,1\n", "0", 2),
        ("1,2,3\n5,3,4\n7,1,1\n", "column 1", 3),
        ("land,2019,2020,2021\na,5,3,4\nb,7,1,1\n", "land", 2),
        ("colour,size\nred,big\nblue,big\nred,small\n", "colour", 3),
        ("Survey\n\ncolour,size\nred,big\nblue,big\nred,small\n", "colour", 3),
        ("red,big\nblue,big\nred,small\n", "column 1", 3),
        ("1,,\n5,3,4\n7,1,1\n", "column 1", 3),
        ("red,,\nred,3,4\nblue,1,1\nred,2,2\n", "column 1", 4),
        (",a,b\n0,3,4\n1,1,1\n", "column 1", 2),
        ("a,,b\n0,3,4\n1,1,1\n", "a", 2),
        ("a,b\n1,2\n", "a", 1),
        ("a,b\nx,y\n", "a", 1),
        ("1.5,2\n", "column 1", 1),
        ("a\n1.5\n2.5\n", "a", 2),
        ("1,5;2,5\n3,5;4,5\n", "column 1", 2),
        ("city      people\nNew York  8\nOslo      1\nLima      9\n", "city", 3),
    ],
)
def test_header_guesses(save, text, first_name, rows):
    table = read_table(save(text))
    assert (table.names[0], table.rows) == (first_name, rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("32", "3o"), r"line 4, column 'mass': '3o' is not a number"),
        ("Title\n\n" + CLEAN.replace("\n", "\n\n").replace("32", "3o"), r"line 9, column 'mass'"),
        (CLEAN.replace("café", '"a\nb"', 1).replace("32", "3o"), r"line 5, column 'mass'"),
        (BODY.replace("5.1", "x"), r"line 1, column 'column 1': 'x'"),
        ("as,it,was\n" + CLEAN, r"line 2, column 'as': 'length'.*`skip`"),
        ("a,b\n" + "".join(f"{n} mm,1\n" for n in range(30)) + "3 cm,1", r"column 'a': '0 mm'"),
        (CLEAN.replace("5.1", "x"), r"line 2, column 'length': 'x'"),
        ("a,b\n" + "".join(f"{n},1\n" for n in range(30)) + "A1,1", r"line 32, column 'a'"),
        ("a;b\n1;1.250\n2;2.500\n", r"could be a decimal mark"),
        ("a;b\n" + "1;999\n" * 30 + "2;1.000\n", r"could be a decimal mark"),
        ("a;b\n" + "1;2,5\n" * 30 + "2;1.250\n", r"line 32, column .b.: .1.250."),
        ("name,age\nBob,tbd\nAnn,3\nEve,4\n", r"line 2, column 'age': 'tbd'"),
        (CLEAN + HEAD, r"line 7, column 'length': 'length'"),
        (CLEAN.replace("32", "inf"), r"line 4, column 'mass': inf is too large"),
        (CLEAN.replace("6.5", '"6,500"'), r"line 5, column 'length': '6,500'.*`decimal`"),
        ("a,b\n$5,1\n6%,2\n$7,3\n", r"line 3, column 'a': '6%'"),
        ("a,b\n1,2\nx,3\nx,4\nx,5\n2,5\n3,1\n", r"line 3, column 'a': 'x'"),
        (CLEAN.replace("32,", "32,8,"), r"line 4 has 4 cells where other rows have 3: cell 4"),
        (CLEAN.replace("32,", ""), r"line 4 has 2 cells .* ends at 'café'"),
        ("5.1,35\n" + BODY, r"line 1 has 2 cells"),
        ("length,mass\n" + BODY, r"line 1 has 2 cells"),
        ("a,b,c,d\n" + BODY, r"line 1 has 4 cells"),
        (CLEAN.replace("tea", '"tea', 2), r"line 3 has a quote"),
        ('a,b\n1,"1,250"\n2,"2,500"\n', r"could be a decimal mark"),
        ("400.5,410.5,kind\n" + "1.5,2.5,a\n2.5,1.5,b\n" * 10, r"could be a header"),
        ("a,a,b\n1,2,3\n4,5,6\n", r"2 columns are named 'a'"),
        ("", r"empty"),
        (HEAD, r"no rows"),
        (bytes(range(256)) * 4, r"not text"),
    ],
)
def test_bad_files_are_refused_with_their_cause(save, text, message):
    with pytest.raises(HookpropError, match=r"table\.csv: .*" + message):
        read_table(save(text))


def test_a_table_cut_into_blocks_keeps_its_order(save, monkeypatch):
    monkeypatch.setattr("hookprop.data.readers.rows._BLOCK_CHARACTERS", 20)
    assert_clean(read_table(save(CLEAN)))
    assert_clean(read_table(save(GERMAN)))


def test_stray_text_far_below_the_sample(save):
    with pytest.raises(HookpropError, match="line 5002, column 'b': 'oops'"):
        read_table(save("a,b\n" + "1,2\n" * 5000 + "1,oops\n"))


@pytest.mark.parametrize(
    ("text", "options", "values"),
    [
        ('a,b\n"1,250",1\n3,2\n', {"decimal": "."}, [1250, 3]),
        ('a,b\n"1,250",1\n3,2\n', {"decimal": ","}, [1.25, 3]),
        ("a;b\n1.250,5;1\n2.000;2\n", {}, [1250.5, 2000]),
        ('a,b\n"3,750",39.1\n950,40.3\n', {}, [3750, 950]),
        ("a;b\n3.750;39,1\n950;40,3\n", {}, [3750, 950]),
        ('a,b\n"3,750 g",39.1\n950 g,40.3\n', {}, [3750, 950]),
        ("a\tb\n39,1 mm\t1\n40,3 mm\t2\n", {}, [39.1, 40.3]),
        ("a;b\n1 250;1\n−3;2\n", {}, [1250, -3]),
        ("a,b\n-999.0,1\n3,2\nNA,3\n", {"missing": [-999]}, [np.nan, 3, np.nan]),
        ('a,b\n"1,250,000",1\n"2,000",2\n', {}, [1_250_000, 2000]),
        ("a,b\n?,1\n.5,2\n-,3\n", {}, [np.nan, 0.5, np.nan]),
        ("1,2\n3,4\n", {"header": True}, [3]),
        ("0,1,2\n5,3,4\n", {"header": False}, [0, 5]),
        ("9,9\na,b\n1,2\n", {"skip": 1}, [1]),
        ("a;b\n1,250;1\n", {}, [1.25]),
        ("a:b\n1:2\n", {"separator": ":"}, [1]),
        ("a,b\tc\n1\t2,3\n", {"separator": "tab"}, [1]),
    ],
)
def test_numbers_and_overrides(save, text, options, values):
    np.testing.assert_array_equal(read_table(save(text), **options)[1].values, values)


def test_kinds_ignore_and_encoding(save):
    path = save("дверей,note\n2,1\n4,2\n5more,x\n".encode("cp1251"))
    table = read_table(path, encoding="cp1251", kinds={"дверей": "category"}, ignore=[2])
    assert table[1].categories == ("2", "4", "5more")
    assert table["note"].kind == "ignored"


def test_the_usual_marks_for_missing_can_be_turned_off(save):
    path = save("n,land\n1,NA\n2,Peru\n3,\n")
    assert read_table(path)["land"].values.tolist() == [-1, 0, -1]
    assert read_table(path, missing=[])["land"].values.tolist() == [0, 1, -1]


def test_what_is_dropped_from_the_cells_is_noted(save):
    assert (
        "row of units below the header: 'mm', 'g'"
        in read_table(save(WITH_HEADER["row of units"])).notes[0]
    )
    assert (
        "without their unit, 'mm'" in read_table(save(WITH_HEADER["units in the cells"])).notes[0]
    )


@pytest.mark.parametrize("cells", [("3G", "4G"), ("1st", "2nd"), ("1 star", "2 stars")])
def test_a_few_numbers_with_letters_are_categories(save, cells):
    assert read_table(save("a,b\n" + "{},1\n{},2\n".format(*cells) * 3))["a"].categories == cells


@pytest.mark.parametrize(
    ("typed", "marks"),
    [
        ("(X)", ["(X)"]),
        ("(X),(D)", ["(X)", "(D)"]),
        ("[x]", ["[x]", "x"]),
        ("[a,b]", ["a", "b"]),
        ("None", ["None"]),
        ("none", None),
        ("", []),
        ("[]", []),
    ],
)
def test_marks_for_missing_as_they_are_typed(typed, marks):
    assert reading_options({"missing": typed}) == {"missing": marks}


def test_a_first_row_of_marks_for_missing_is_no_row_of_units(save):
    table = read_table(save("a,b\n(X),(X)\n1,2\n3,4\n"), missing=["(X)"])
    assert table["a"].missing.tolist() == [True, False, False]


def test_codes_that_differ_in_case_stay_apart(save):
    path = save("n,gene,sex\n1,Aa,male\n2,AA,Male\n3,None,male\n")
    table = read_table(path)
    assert table["gene"].categories == ("AA", "Aa", "None")
    assert table.notes == ("In column 'sex', read 'Male' as 'male'.",)
    assert read_table(path, merge_spellings=False)["sex"].categories == ("Male", "male")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seperator": ";"}, "Did you mean 'separator'"),
        ({"separator": "::"}, "one character"),
        ({"decimal": ";"}, "decimal mark"),
        ({"encoding": "klingon"}, "cannot be read as klingon"),
        ({"header": 0}, "true or false"),
        ({"kinds": {"kind": "number"}}, "line 2, column 'kind'"),
        ({"kinds": {"kind": "float"}}, "'number' or 'category'"),
        ({"ignore": ["Lenght"]}, "Did you mean 'length'"),
        ({"keep": [0]}, "from 1 to 3"),
    ],
)
def test_bad_options(save, options, message):
    with pytest.raises(HookpropError, match=message):
        read_table(save(CLEAN), **options)


def test_a_missing_file(tmp_path):
    with pytest.raises(HookpropError, match=rf"absent\.csv: {NO_SUCH_FILE}"):
        read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(save, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(HookpropError, match="limit"):
        read_table(save(CLEAN))


WORDS = st.sampled_from(["oak", "elm, grey", 'the "ash"', "fir;pine", "two\nlines", "o'clock", "ü"])
NUMBERS = st.floats(-1e30, 1e30)


@settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.tuples(NUMBERS, WORDS, NUMBERS), min_size=3), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(save, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("a", "b", "c"), *rows])
    a, b, c = read_table(save(text.getvalue())).columns
    assert list(zip(a.values, [b.categories[i] for i in b.values], c.values, strict=True)) == rows
