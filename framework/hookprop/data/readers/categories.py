"""Columns of text as categories, and whether `NA` is one of them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from hookprop.data.spelling import merging_key
from hookprop.data.table import Column

NA = "NA"
_CODE_LIKE_NA = re.compile(r"(?!NA|NO|OK)[A-Z]{2}")


def as_categories(
    name: str, texts: list[str], codes: NDArray[Any], missing: Collection[str], *, merge: bool
) -> tuple[Column, dict[str, str]]:
    """The column, and the commoner spelling that each merged one was read as."""
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if text not in missing:
            counts[text] += count
    key = merging_key if merge else str
    commonest: dict[str, str] = {}
    spelling = {text: commonest.setdefault(key(text), text) for text, _ in counts.most_common()}
    categories = tuple(sorted(commonest.values()))
    position = {category: index for index, category in enumerate(categories)}
    recode = np.array([position[spelling[t]] if t in spelling else -1 for t in texts])
    merged = {text: other for text, other in spelling.items() if text != other}
    return Column(name, "category", recode[codes], categories), merged


def has_na_among_codes(column: Column) -> bool:
    """Beside EU or ZA, NA is North America or Namibia."""
    return NA in column.categories and any(map(_CODE_LIKE_NA.fullmatch, column.categories))


def has_na_as_often_as_a_class(column: Column) -> bool:
    counts = np.bincount(column.values[~column.missing])
    index = column.categories.index(NA)
    return len(counts) > 1 and bool(2 * counts[index] >= np.delete(counts, index).min())


def with_na_missing(column: Column) -> Column:
    if NA not in column.categories:
        return column
    index, codes = column.categories.index(NA), column.values
    return attrs.evolve(
        column,
        values=np.where(codes == index, -1, codes - (codes > index)),
        categories=tuple(text for text in column.categories if text != NA),
    )
