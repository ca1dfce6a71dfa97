"""Whether the numbers of some rows sum up those of the others."""

import numpy as np

from hookprop.arrays import Array
from hookprop.data.readers import amounts, numerals
from hookprop.data.readers.arrow import distinct, matching
from hookprop.data.readers.grid import Cells

_ROUNDING = 2e-3
_FAR_LARGER = 3
_NEAR_THE_MEAN = 2e-4  # Narrower, since a row of data may lie there by chance.


def as_numbers(cells: Cells) -> Array | None:
    """With NaN for any other cell, or None for a column of text. The decimal mark is not known
    yet, so it is the one that reads the most."""
    if isinstance(cells, np.ndarray):
        return cells
    texts, codes = distinct(cells)
    if matching(texts, numerals.NUMBER_LIKE)[codes].sum() <= matching(texts, r"\pL")[codes].sum():
        return None
    digits = amounts.plain(texts)
    readings = (numerals.parse_numbers(digits, mark, may_group=True) for mark in ".,")
    values, _ = min(readings, key=lambda reading: reading[1].sum())
    return np.asarray(values[codes])


def sum_up(numbers: Array, rows: list[int], is_data: Array, *, exactly: bool) -> bool:
    """Whether in some column at least half of `rows` sum up the data since the one before, or all
    of the data. `numbers` is (rows, columns). Unless `exactly`, a mean will do too."""
    data = numbers[is_data]
    with np.errstate(all="ignore"):  # An infinite cell is refused later, with its line.
        if exactly:
            fits = _is_sum(numbers[rows], data)
        else:
            # A total may also count rows that the table does not list.
            fits = _is_huge(numbers[rows], data) | _is_summary(numbers[rows], data)
            for place, (start, row) in enumerate(zip([0, *rows], rows, strict=False)):
                group = numbers[start:row][is_data[start:row]]
                fits[place] |= _is_summary(numbers[[row]], group)[0]
    return bool(fits.mean(axis=0).max() >= 0.5)


def ends_in_its_sum(column: Array) -> bool:
    """Only if that is far larger than any other, as no row of data is by chance."""
    last, data = column[-1], column[:-1]
    with np.errstate(all="ignore"):
        return bool(_is_huge(last, data) and _is_sum(last, data))


def _is_huge(candidates: Array, group: Array) -> Array:
    return np.asarray(np.abs(candidates) > _FAR_LARGER * np.fmax.reduce(np.abs(group), initial=0))


def _is_summary(candidates: Array, group: Array) -> Array:
    """Which numbers of the `candidates` are the sum or the mean of their column in `group`."""
    if len(group) <= 1:  # Two rows often agree in one cell, such as an age, so all must agree.
        agrees = (candidates == group.sum(axis=0)) | np.isnan(candidates)
        return np.asarray(agrees.all(axis=1, keepdims=True) & ~np.isnan(candidates))
    mean = np.nansum(group, axis=0) / np.sum(~np.isnan(group), axis=0)
    spread = np.fmax.reduce(group) - np.fmin.reduce(group)
    is_mean = np.abs(candidates - mean) < _NEAR_THE_MEAN * np.fmin(spread, np.abs(mean))
    is_telling = mean % 1 != 0  # Among small counts, many a row is the mean.
    return np.asarray(_is_sum(candidates, group) | (is_mean & is_telling))


def _is_sum(candidates: Array, group: Array) -> Array:
    total, has_terms = np.nansum(group, axis=0), np.sum(np.abs(group) > 0, axis=0) > 1
    return np.asarray(has_terms & (np.abs(candidates - total) < _ROUNDING * np.abs(total)))
