"""Rows that sum up others, as spreadsheets have below a table and below each of its groups."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.data.readers import sums
from hookprop.data.readers.arrow import distinct, matching
from hookprop.data.readers.grid import Cells, Grid, text_cells
from hookprop.data.spelling import listed, quoted

_TOTAL = (
    "(?:grand |sub[- ]?)?totals?|sum|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|(?:gesamt)?ergebnis"
    "|sous-total|total général|totale|totaal"
)
_ALONE = re.compile(rf"(?i)(?:{_TOTAL}|average|mean|median) ?:?")
_IN_A_LABEL = rf"(?i)^(?:{_TOTAL})(?:$|[ :])| (?:{_TOTAL}):?$|^(?:average|mean|median):?$"
_COLUMNS_SEARCHED = 30
_FEWEST_SUMMED = 6
_RARELY = 0.05

Labels = dict[int, tuple[int, str]]  # For each row, the column and the text of its label.


def without_totals(grid: Grid) -> Grid:
    totals, others = _find_totals(grid)
    notes = grid.notes
    if totals:
        notes += (f"Left out {_named(grid, totals)}.",)
    if others:
        notes += (f"Kept {_named(grid, others)}, as the numbers there are no totals.",)
    if totals:
        grid = grid.take(np.delete(np.arange(len(grid.lines)), list(totals)))
    elif _ends_in_bare_sums(grid):
        notes += (f"Left out {grid.line_word} {grid.lines[-1]}, which sums up the rows above it.",)
        grid = grid.take(np.arange(len(grid.lines) - 1))
    return attrs.evolve(grid, notes=notes)


def with_totals_unlabelled(grid: Grid, categories: Collection[str]) -> Grid:
    """For predicting: each label becomes a missing cell, unless it is one of `categories`."""
    totals, _ = _find_totals(grid)
    labels = {row: each for row, each in totals.items() if each[1] not in categories}
    if not labels:
        return grid
    columns = list(grid.columns)
    for index in {index for index, _ in labels.values()}:
        cells = columns[index].to_pylist()
        for row, (column, _) in labels.items():
            cells[row] = "" if column == index else cells[row]
        columns[index] = text_cells(cells)
    note = f"There is an answer even for {_named(grid, labels)}."
    return attrs.evolve(grid, columns=columns, notes=(*grid.notes, note))


def _ends_in_bare_sums(grid: Grid) -> bool:
    """As AutoSum leaves them: in a last row that has no label, nor any other text."""
    if len(grid.lines) < _FEWEST_SUMMED:
        return False
    searched = grid.columns[:_COLUMNS_SEARCHED]
    filled = [c for c in searched if isinstance(c, np.ndarray) or c[-1].as_py().strip(" -")]
    numbers = []
    for cells in filled:
        if (values := sums.as_numbers(cells)) is None:
            return False
        numbers.append(values)
    return any(map(sums.ends_in_its_sum, numbers))


def _named(grid: Grid, labels: Labels) -> str:
    rows = sorted(labels)
    places = listed([str(grid.lines[row]) for row in rows], 6)
    names = listed([quoted(name) for name in dict.fromkeys(labels[row][1] for row in rows)], 6)
    plural, verb = ("", "is") if len(rows) == 1 else ("s", "are")
    return f"{grid.line_word}{plural} {places}, which {verb} labelled {names}"


def _find_totals(grid: Grid) -> tuple[Labels, Labels]:
    """The rows of totals, and those that only look so, as `Total Knee` does below `Knee`.

    The numbers decide. Only a bare `Total` needs none, in a row that is of no category.
    """
    searched = grid.columns[:_COLUMNS_SEARCHED]
    if not (labels := _find_labels(searched)):
        return {}, {}
    is_data = np.ones(len(grid.lines), bool)
    is_data[list(labels)] = False
    numbers = {index: sums.as_numbers(cells) for index, cells in enumerate(searched)}
    matrix = np.transpose([values for values in numbers.values() if values is not None])
    texts = [searched[index] for index, values in numbers.items() if values is None]
    alike = defaultdict(list)
    for row, (index, label) in sorted(labels.items()):
        alike[index, bool(_ALONE.fullmatch(label))].append(row)
    totals, others = dict(labels), {}
    for (index, is_bare), rows in alike.items():
        recurring = set(_of_a_category([searched[index]], rows, is_data))
        if matrix.size and sums.sum_up(matrix, rows, is_data, exactly=len(recurring) == len(rows)):
            continue
        kept = _of_a_category(texts, rows, is_data) if is_bare else rows
        for row in kept:
            del totals[row]
            if row not in recurring:  # Such a label is plainly a category, and needs no note.
                others[row] = labels[row]
    return totals, others


def _of_a_category(columns: list[Cells], rows: list[int], is_data: Array) -> list[int]:
    """Those of `rows` that have a text which rows of data have too."""
    shares = np.zeros(len(rows), bool)
    for texts, codes in map(distinct, columns):
        is_word = matching(texts, r"[\pL\pN]")
        shares |= np.isin(codes[rows], codes[is_data]) & is_word[codes[rows]]
    return list(itertools.compress(rows, shares))


def _find_labels(searched: list[Cells]) -> Labels:
    """Those that may be of totals.

    A word is not enough, since `Total loss` may be a category. The row must also end the table,
    name the group above it, or lack a cell that the other rows have.
    """
    found = _closing_labels(searched[0])
    for index, cells in enumerate(searched):
        if isinstance(cells, np.ndarray):
            continue
        texts, codes = distinct(cells)
        is_label = matching(texts, _IN_A_LABEL)
        if not (rows := np.flatnonzero(is_label[codes])).size:
            continue
        names = texts.to_pylist()
        lacks = _lack_a_usual_cell(searched, is_label[codes])
        rows_by_label = defaultdict(list)
        for row in rows.tolist():
            rows_by_label[names[codes[row]]].append(row)
        for label, own in rows_by_label.items():
            ends_groups = own[0] > 0 and all(_names_group(label, names[codes[r - 1]]) for r in own)
            is_bare = re.fullmatch(f"(?i)(?:{_TOTAL}):?", label)
            stands_apart = len(own) == 1 or (is_bare and np.diff(own).min() > 1)
            if ends_groups or (stands_apart and lacks[own].all()):
                found |= {row: (index, label) for row in own if row not in found}
    return found


def _closing_labels(first: Cells) -> Labels:
    """Those of the last rows, each once."""
    found: Labels = {}
    for row in () if isinstance(first, np.ndarray) else range(len(first) - 1, 1, -1):
        label = first[row].as_py().strip()
        if not _ALONE.fullmatch(label) or (0, label) in found.values():
            break
        found[row] = 0, label
    return found


def _names_group(label: str, group: str) -> bool:
    """Whether a label is like `North Total` or `Total for North`, below a row of `North`."""
    rest = re.sub(rf"(?i)^(?:{_TOTAL}):? (?:for )?| (?:{_TOTAL}):?$", "", label)
    return rest == group != label


def _lack_a_usual_cell(columns: list[Cells], is_labelled: Array) -> Array:
    """Which rows are empty in a column where those without a label seldom are."""
    lack = np.zeros(len(is_labelled), bool)
    for cells in columns:
        is_empty = np.isnan(cells) if isinstance(cells, np.ndarray) else matching(cells, r"^\s*$")
        if is_empty[~is_labelled].sum() < _RARELY * np.sum(~is_labelled):
            lack |= is_empty
    return lack
