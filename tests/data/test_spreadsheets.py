"""Tables as analysts keep them: money, percentages, totals, remarks and merged cells."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from hookprop.data import Preprocessing, Problem, read_table, reading_options
from hookprop.errors import HookpropError


@pytest.fixture
def column(save):
    def write(cells, other="7"):
        return save("a\tb\n" + "".join(f"{cell}\t{other}\n" for cell in cells.split("|")))

    return write


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        ("$1,200|$950", [1200, 950], "$"),
        ("$1,200|$12.50|40", [1200, 12.5, 40], "$"),
        ("-$5|$-6|($7.25)|$ (1,000)| $ -  |NA", [-5, -6, -7.25, -1000, 0, np.nan], "$"),
        ("1.200,50 €|-3,00\u00a0€|2.000 €", [1200.5, -3, 2000], "€"),
        ("R$ 1.200,00|R$ 5,10", [1200, 5.1], "R$"),
        ("CHF 1'200.50|CHF 3", [1200.5, 3], "CHF"),
        ("5%|-12.5%|0|(2%)", [0.05, -0.125, 0, -0.02], "%"),
        ("12,5 %|100 %", [0.125, 1], "%"),
        ("(300)|20", [-300, 20], ""),
        ("1.200,00-|5,00", [-1200, 5], ""),
        ("1.200|0|2.125", [1.2, 0, 2.125], ""),
    ],
)
def test_money_and_percentages(column, cells, values, unit):
    read = read_table(column(cells))["a"]
    np.testing.assert_array_equal(read.values, values)
    assert read.unit == unit


@pytest.mark.parametrize(
    ("cells", "other", "message"),
    [
        ("$5|€6|$7", "7", r"line 3, column 'a': '€6' is not in the unit .* '\$5'"),
        ("5%|6%|7", "7", r"line 4, column 'a': '7' is not in the unit .* '5%'"),
        ("$5|$6|tbd", "7", r"line 4, column 'a': 'tbd' is not a number"),
        ("(5|6|7", "7", r"line 2, column 'a': '\(5' is not a number"),
        ("1.200|950|12.000", "7", "could be a decimal mark"),
        ("1.200 €|2.500 €", "7", "could be a decimal mark"),
        ("1.200 €|950 €", "0.5", r"'1.200 €' in column 'a' could be a decimal mark"),
        ("$1,200|$950|$950", "0,5", r"'\$1,200' in column 'a' could be a decimal mark"),
    ],
)
def test_doubtful_amounts_are_refused(column, cells, other, message):
    with pytest.raises(HookpropError, match=message):
        read_table(column(cells, other))


def test_price_bands_are_categories(column):
    cells = "$|$$|$0-$50|5% off"
    assert read_table(column(cells))["a"].categories == tuple(cells.split("|"))


def test_a_few_prices_are_a_quantity(save):
    table = read_table(save("x,fee\n" + "1,$10\n2,$20\n" * 5))
    assert Problem.from_table(table, "fee").task == "regression"


def fitted_on(path):
    problem = Problem.from_table(read_table(path), "y")
    return Preprocessing.fit(problem, np.arange(problem.rows))


@pytest.mark.parametrize(
    ("trained", "new", "refusal"),
    [
        (("10%", "30%"), "0.3", None),
        (("0.1", "0.3"), "30%", None),
        (("10", "30"), "$30", None),
        (("$10", "$30"), "30", None),
        (("10%", "30%"), "30", "5% is read as 0.05"),
        (("10", "30"), "30%", "5% is read as 0.05"),
        (("$10", "$30"), "€30", "Convert it"),
    ],
)
def test_new_rows_must_mean_what_the_training_rows_did(save, trained, new, refusal):
    fitted = fitted_on(save("a,y\n{},1.5\n{},2.5\n".format(*trained)))
    if refusal:
        with pytest.raises(HookpropError, match=refusal):
            fitted.inputs(save(f"a\n{new}\n"))
    else:
        np.testing.assert_allclose(fitted.inputs(save(f"a\n{new}\n")), [[1]])


def test_new_numbers_of_another_size_get_a_note(save):
    fitted = fitted_on(save("kg,y\n3,1.5\n5,2.5\n"))
    assert not fitted.read(save("kg\n2\n6\n900\n")).notes
    assert "'kg' lies around 4000, far from" in fitted.read(save("kg\n3000\n5000\n")).notes[0]
    assert "missing in 1 row" in fitted.read(save("kg\n2\nNA\n")).notes[0]


def test_another_format_is_named(save):
    with pytest.raises(HookpropError, match=r"\.json files are not read"):
        read_table(save('[{"a": 1}]', "rows.json"))


NORTH, SOUTH = "1,north,a,10\n2,north,b,20\n", "3,south,a,30\n4,south,b,40\n"
HEAD = "n,area,rep,sales\n"


@pytest.mark.parametrize(
    "rows",
    [
        f"{NORTH},north Total,,30\n{SOUTH},south Total,,70\nGrand Total,,,100\n",
        f"{NORTH}0,Total for north,all,30\n{SOUTH}",
        f"{NORTH}Subtotal,,,30\n{SOUTH}Subtotal,,,70\n",
        f"Total,,,100\n{NORTH}{SOUTH}",
        f"{NORTH}{SOUTH},,Gesamt:,100\n",
        f"{NORTH}{SOUTH}Total,-,-,100\nAverage,-,-,25\n",
        f"{NORTH}{SOUTH}Total,,,100\n,,,\nAs of May,,,\nBy finance,,,\n",
        f"{NORTH}{SOUTH}Source: the ledger, 2024\n* before tax\n",
    ],
)
def test_totals_and_remarks_are_left_out(save, rows):
    table = read_table(save(HEAD + rows))
    assert table["n"].values.tolist() == [1, 2, 3, 4]
    assert table["sales"].values.tolist() == [10, 20, 30, 40]
    assert table["area"].categories == ("north", "south")
    assert table.notes[0].startswith("Left out")


@pytest.mark.parametrize(
    "rows",
    [
        "dent,1,5\nTotal loss,2,\ndent,3,6\nTotal loss,4,\n",
        "part,1,5\nTotal,2,\nTotal,3,\npart,4,6\n",
        "Good,1,5\nAverage,2,\nGood,3,6\nAverage,4,7\n",
        "Good,1,5\nAverage,2,6\nGood,1.5,6\nAverage,1.5,70\n",
        "Shell,1,5\nTotal Energies,2,6\nBP,3,7\nEni,4,8\n",
        "Ann,1,5\nBo,2,6\nCy,3,7\nDi Lee,,\n",
    ],
)
def test_rows_that_only_look_like_them_are_kept(save, rows):
    table = read_table(save("a,b,c\n" + rows))
    assert (table.rows, table.notes) == (4, ())


@pytest.mark.parametrize(
    ("last", "is_total"),
    [(",,$84", True), ("-,28,", True), (",,$95", False), ("z,28,$84", False), (",4,$12", False)],
)
def test_a_last_row_of_sums_needs_no_label(save, last, is_total):
    rows = "".join(f"{name},{n},${3 * n}\n" for n, name in enumerate("abcdefg", 1))
    table = read_table(save(f"shop,sold,sales\n{rows}{last}\n"))
    assert table.rows == 8 - is_total
    assert any("sums up" in note for note in table.notes) == is_total


def test_labels_keep_their_rows_when_a_subtotal_goes(save):
    table = read_table(save("area,y\nn,1\nn,2\nn Total,3\ns,2\ns,1\n"))
    assert Problem.from_table(table, "y").answers.tolist() == [0, 1, 1, 0]


def test_a_cell_merged_down_is_in_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    rows = [["area", "sales", None], [None, "Q1", "Q2"], ["north", 1, 2], [None, 3, 4]]
    for row in [[], *rows, ["south", 5, 6], [None, 7, 8], [], ["Unaudited"]]:
        book.active.append([None, *row])
    for cells in "B2:B3", "C2:D2", "B4:B5", "A1:A9", "F3:F20":
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    table = read_table(tmp_path / "a.xlsx")
    assert table.names == ["area", "Q1", "Q2"]
    assert table["area"].values.tolist() == [0, 0, 1, -1]


@pytest.mark.parametrize(
    "rows",
    [
        "Shell,cat,5\nBP,dog,6\nEni,cat,7\nTotal,dog,4\n",
        "Knee,61,5\nTotal Knee,61,8\nHip,70,6\nTotal Hip,55,7\n",
        "Trix,1,5\nTotal Raisin Bran,,6\nKix,3,7\nLife,2,9\n",
    ],
)
def test_a_total_by_name_alone_is_kept_with_a_note(save, rows):
    table = read_table(save("a,b,c\n" + rows))
    assert table.rows == 4
    assert table.notes[0].startswith("Kept line")


@pytest.mark.parametrize(
    "rows",
    [
        "n;x;1.200,50 €\nn;x;10,00 €\nn Total;x;1.210,50 €\ns;x;3,00 €\n",
        "n;x;1\nn;x;2\nn Total;x;1,5\ns;x;3\n",
        "n;x;1\nn Total;x;1\ns;x;3\ns Total;x;3\nw;x;2\n",
        "n;x;1\ns;x;3\nw;x;2\nTotal;x;900\n",
        "n;x;1\ns;x;3\nTotal;x;2\nTotal;;6\n",
    ],
    ids=["sum", "mean", "groups of one", "rows that are not listed", "below a shop of that name"],
)
def test_the_numbers_show_a_total(save, rows):
    path = save("a;b;c\n" + rows)
    assert read_table(path).rows == 3
    assert read_table(path, **reading_options({"every_row": "true"})).rows == rows.count("\n")


@pytest.mark.parametrize("cells", ["(1)|(12)|(2)", "1|1-|2", "100-|18-", "GBP1|GBP2"])
def test_a_few_repeating_codes_are_no_amounts(column, cells):
    path = column(f"{cells}|{cells}")
    assert read_table(path)["a"].categories == tuple(cells.split("|"))
    assert read_table(path, kinds={"a": "number"})["a"].kind == "number"


def test_a_target_of_percentages_says_what_its_answers_are(save):
    path = save("x,y\n" + "1,5%\n2,18%\n" * 2)
    assert "task=classification" in Problem.from_table(read_table(path), "y").describe()[-1]
    assert Problem.from_table(read_table(path), "y", "classification").labels == ("5%", "18%")
    fitted = Preprocessing.from_json(fitted_on(path).to_json())
    assert fitted.read(path).notes == ("The answers are fractions: 0.05 stands for 5%.",)


def test_day_numbers_get_a_note(save):
    table = read_table(save("OrderDate,updated,days,y\n45000,45000,45000,1\n45100,4e4,4e4,2\n"))
    (note,) = Problem.from_table(table, "y").table.notes
    assert "'OrderDate' seems to hold dates" in note


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        ("Yes|Yes|Y|y|N", ("N", "Yes")),
        ("M|M|male|F", ("F", "M")),
        ("A7|7|7|7.0|7.00|07", ("07", "7", "7.00", "A7")),
        ("N|No|S|Y|Yes", ("N", "No", "S", "Y", "Yes")),
        ("O'Hara|O'Hara|O\u2019Hara|Li", ("Li", "O'Hara")),
        ("N|NO", ("N", "NO")),
    ],
)
def test_other_ways_to_write_a_category(column, cells, categories):
    assert read_table(column(cells), kinds={"a": "category"})["a"].categories == categories


@pytest.mark.parametrize(
    ("trained", "new"),
    [(("10001", "94110"), "94110.0"), (("1.0", "2.0"), "2"), (("No", "Yes"), "Y")],
)
def test_new_rows_may_write_a_category_another_way(save, trained, new):
    table = read_table(save("a,y\n{},1.5\n{},2.5\n".format(*trained)), kinds={"a": "category"})
    fitted = Preprocessing.fit(Problem.from_table(table, "y"), np.arange(2))
    assert fitted.inputs(save(f"a\n{new}\n")).tolist() == [[0, 1]]


def test_parquet_is_read_as_its_frame(tmp_path):
    path = tmp_path / "a.parquet"
    frame = pd.DataFrame({"n": [1.5, None], "zip": pd.Categorical(["07", "9"])}, index=[8, 3])
    frame.set_axis(["p", "q"]).to_parquet(path)
    table = read_table(path)
    assert (table.names, table["zip"].categories) == (["n", "zip"], ("07", "9"))
    np.testing.assert_array_equal(table["n"].values, [1.5, np.nan])
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(HookpropError, match="not a readable Parquet file"):
        read_table(path)
