"""Numbers as people write them: decimal marks, grouped thousands and marks for missing."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hookprop.arrays import Array
from hookprop.data.readers.arrow import NO_TEXT, to_flags, to_numbers
from hookprop.data.spelling import CURRENCY, quoted
from hookprop.errors import HookpropError

OTHER_MARK = {".": ",", ",": "."}
_SWAP_MARKS = bytes.maketrans(b",.", b".,")
_SPACERS = " '\u00a0\u202f\u2019"


def _plain(mark: str) -> str:
    return rf"[-+−]?(?:[0-9]+(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _grouped(mark: str, spacers: str) -> str:
    return rf"[-+−]?[1-9][0-9]{{0,2}}(?:[{spacers}][0-9]{{3}})+(?:[{mark}][0-9]*)?"


_NUMBER = {
    mark: f"{_plain(mark)}|{_grouped(mark, other + _SPACERS)}" for mark, other in OTHER_MARK.items()
}
_FITS = {mark: re.compile(pattern).fullmatch for mark, pattern in _NUMBER.items()}
SPACE = "[ \u00a0\u202f]"
GAP = f"{SPACE}?"
SYMBOL = f"{CURRENCY}|%"
# Wider than what is read, so that "(5" and "inf" are reported and do not become categories.
NUMBER_LIKE = (
    rf"^[-+−(]?(?:(?:{CURRENCY}){SPACE}*)?\(?(?:{_NUMBER['.']}|{_NUMBER[',']}|-?[Ii]nf)[-)]?"
    rf"{GAP}(?:{SYMBOL})?\)?$|^(?:{CURRENCY}){SPACE}*-$|^-{SPACE}*(?:{CURRENCY})$"
)
_UNIT = "[A-Za-zµμΩ°][A-Za-zµμΩ°/²³]{0,7}"
WITH_UNIT = rf"^(?:{_NUMBER['.']}|{_NUMBER[',']}){GAP}({_UNIT})$"
_TRAILING_UNIT = re.compile(f"{GAP}{_UNIT}$")
_NUMBER_LIKE = re.compile(NUMBER_LIKE)
_AROUND_AN_AMOUNT = re.compile(f"{SPACE}*(?:{SYMBOL}){SPACE}*|[()]|-$")
_THOUSANDS_OF_DOLLARS = re.compile(r"[-(]?[$£¥₹] *[-(]?[1-9][0-9]{0,2},[0-9]{3}\)?")
_CODE = re.compile(r"\s*(0\d+|\d{16,})\s*")


def looks_numeric(cell: str) -> bool:
    return _NUMBER_LIKE.match(cell.strip()) is not None


def is_amount(cell: str) -> bool:
    """Whether a cell that looks numeric has a currency, a percent sign or an accountant's minus."""
    return _AROUND_AN_AMOUNT.search(cell) is not None


def looks_like_code(cell: str) -> bool:
    """Digits that a number would not keep: zeros in front, or more than float64 holds."""
    return _CODE.fullmatch(cell) is not None


def possible_marks(cell: str) -> list[str]:
    """The decimal marks with which a cell is a number, with or without a unit, if it has a mark."""
    if "." not in cell and "," not in cell:
        return []
    if marks := [mark for mark, fits in _FITS.items() if fits(cell)]:
        return marks
    if _THOUSANDS_OF_DOLLARS.fullmatch(cell):
        return ["."]
    cell = _AROUND_AN_AMOUNT.sub("", cell)
    number = _TRAILING_UNIT.sub("", cell) if cell[:1].isdigit() and not cell[-1].isdigit() else cell
    return [mark for mark, fits in _FITS.items() if fits(number)]


def guess_decimal(cells: Iterable[tuple[str, str]], separator: str | None) -> str:
    """The decimal mark of a sample of cells, each given with its column's name."""
    votes = {".": 0, ",": 0}
    expected = "," if separator == ";" else "."
    unexpected, doubtful, seen_expected = OTHER_MARK[expected], None, False
    whole: set[str] = set()
    padded: dict[str, str] = {}
    for name, cell in cells:
        if cell.isdecimal():
            if cell.strip("0"):
                whole.add(name)
        elif len(marks := possible_marks(cell)) == 1:
            votes[marks[0]] += 1
        elif marks and (unexpected in cell or (expected in cell and re.search(CURRENCY, cell))):
            doubtful = name, cell
        elif marks and expected in cell:
            seen_expected = True
            if cell.endswith("0"):
                padded[name] = cell
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # Whatever writes 1.2 as 1.200 does not write 950 bare.
    if doubtful := doubtful or next((each for each in padded.items() if each[0] in whole), None):
        raise doubtful_mark(*doubtful)
    return expected if seen_expected else "."


def doubtful_mark(name: str, cell: str) -> HookpropError:
    return HookpropError(
        f"The {',' if ',' in cell else '.'!r} of {quoted(cell)} in column {quoted(name)} could be "
        "a decimal mark or could group thousands. Set `decimal` to ',' or to '.'."
    )


def cast_numbers(texts: Any, mark: str) -> Array | None:
    """Plain numbers, quickly, or None if any text is something else."""
    try:
        for part in texts[:32], texts:  # a failing cast is slow, so let it fail on a few
            numbers = (part if mark == "." else _with_points(part)).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return to_numbers(numbers)


def _with_points(texts: Any) -> Any:
    """Commas become points, and points commas, which no cast accepts."""
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    swapped = []
    for chunk in chunks:
        # One pass over the bytes is far quicker than pyarrow's replacement, a text at a time.
        validity, offsets, content = chunk.buffers()
        buffers = [validity, offsets, pa.py_buffer(bytes(content).translate(_SWAP_MARKS))]
        swapped.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(swapped, pa.string())


def parse_numbers(texts: Any, mark: str, *, may_group: bool = False) -> tuple[Array, Array]:
    """The value of each text, and which texts are not numbers. Nulls become NaN.

    `may_group` says whether the other mark groups thousands.
    """
    if (values := cast_numbers(texts, mark)) is not None:
        return values, np.zeros(len(values), bool)
    spacers = _SPACERS + OTHER_MARK[mark] * may_group
    valid = pc.match_substring_regex(texts, f"^(?:{_plain(mark)}|{_grouped(mark, spacers)})$")
    digits = pc.replace_substring_regex(pc.if_else(valid, texts, NO_TEXT), f"[{spacers}]", "")
    digits = pc.replace_substring(pc.replace_substring(digits, mark, "."), "−", "-")
    return to_numbers(digits), to_flags(pc.invert(valid))
