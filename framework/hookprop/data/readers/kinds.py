"""Deciding whether each column holds numbers or categories."""

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pyarrow as pa

from hookprop.data.limits import MAX_CATEGORIES
from hookprop.data.missing import MISSING_NUMBER, marks_in_text
from hookprop.data.options import ReadOptions
from hookprop.data.readers import numerals
from hookprop.data.readers.categories import NA, NaRules, as_categories
from hookprop.data.readers.grid import Cells, Grid
from hookprop.data.readers.layout import SAMPLE_ROWS
from hookprop.data.readers.numbers import NumberReader
from hookprop.data.spelling import listed, quoted
from hookprop.data.table import Column, Table, find_column


def typed_table(
    source: str, grid: Grid, options: ReadOptions, known: Collection[str] | None = None
) -> Table:
    """`known` holds the categories of a training table, none of which is a mark for missing."""
    names = grid.full_names()
    grid, indices = attrs.evolve(grid, names=names), range(len(names))
    kinds: dict[int, str] = dict.fromkeys(grid.categorical, "category")
    stated = {find_column(names, c): kind for c, kind in (options.get("kinds") or {}).items()}
    kinds |= stated | {find_column(names, c): "ignored" for c in options.get("ignore") or ()}
    kept = {*stated, *(find_column(names, column) for column in options.get("keep") or ())}

    candidates = [index for index in indices if kinds.get(index, "number") == "number"]
    numbers = NumberReader(grid, options, candidates)
    marks = marks_in_text(options.get("missing"), [NA] if known is None else known)
    merges = bool(options.get("merge_spellings", True))

    def read(index: int) -> tuple[Column, list[str]]:
        kind, cells = kinds.get(index), grid.columns[index]
        if kind == "ignored":
            return Column(names[index], "ignored", np.broadcast_to(np.nan, len(cells))), []
        is_text = kind == "category" or (kind is None and _has_codes_of_one_value(cells))
        if not is_text and (found := numbers.read(index, stated=kind == "number")):
            return found
        return as_categories(names[index], *grid.texts(index, numbers.decimal), marks, merges)

    columns, remarked = [], defaultdict(list)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # pyarrow works without the GIL
        for i, (column, remarks) in enumerate(pool.map(read, indices)):
            is_long = i in grid.long_integers
            columns.append(attrs.evolve(column, kept=i in kept, long_integers=is_long))
            for remark in remarks:
                remarked[remark].append(quoted(column.name))
    notes = list(grid.notes)
    for remark, where in remarked.items():
        notes.append(f"In column{'s' * (len(where) > 1)} {listed(where)}, {remark}.")
    settings = grid.settings | {"decimal": numbers.decimal}
    if "missing" in options:
        settings["missing"] = options["missing"]
    may_be_missing = known is None and options.get("missing") != []
    rules = NaRules(grid, numbers.decimal, columns, may_be_missing)
    return Table(source, len(grid.lines), rules.inputs(), settings, tuple(notes), rules.target)


def _has_codes_of_one_value(cells: Cells) -> bool:
    """Whether reading digits as numbers would merge two codes, such as 007 and 7."""
    if isinstance(cells, np.ndarray):
        return False
    if not any(map(numerals.looks_like_code, cells[:SAMPLE_ROWS].unique().to_pylist())):
        return False
    if len(distinct := cells.unique()) > MAX_CATEGORIES:
        return False
    texts = {text.strip() for text in distinct.to_pylist()} - MISSING_NUMBER
    return all(map(str.isdecimal, texts)) and len(set(map(float, texts))) < len(texts)
