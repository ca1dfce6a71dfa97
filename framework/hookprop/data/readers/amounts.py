"""Money and percentages: `$1,200`, `-1.200,50 €`, an accountant's `(300)` and `5%`."""

from typing import Any

import pyarrow.compute as pc

from hookprop.arrays import Array
from hookprop.data.readers.arrow import NO_TEXT, matching
from hookprop.data.readers.numerals import NUMBER_LIKE, SPACE, SYMBOL

_NEGATIVE = r"^\(([0-9.,].*)\)$|^([0-9.,].*)-$"


def symbols(texts: Any) -> dict[str, Array]:
    """Each currency or percent sign that stands with a number, and which of the texts have it."""
    if not matching(texts, SYMBOL).any():  # Spares most columns the longer pattern's compiling.
        return {}
    numbers = pc.if_else(pc.match_substring_regex(texts, NUMBER_LIKE), texts, NO_TEXT)
    found = pc.extract_regex(numbers, f"(?P<symbol>{SYMBOL})").flatten()[0]
    signs = found.drop_null().unique().to_pylist()
    return {sign: matching(found, rf"^\Q{sign}\E$") for sign in signs}


def has_accountants_minus(texts: Any) -> bool:
    return bool(matching(texts, r"\(.*[0-9].*\)|[0-9]-$").any())


def look_like_codes(texts: Any) -> bool:
    """Whether all are such as the answer (2), the grade 2- or the gene GBP2, or else digits."""
    is_code = matching(texts, r"^(?:\([0-9]+\)|[0-9]+-?|[A-Z]{3}[0-9]+)$")
    return bool(is_code.sum() == len(texts) - texts.null_count)


def plain(texts: Any) -> Any:
    """Without symbols, and with -300 for (300) and 300-. An accountant's `$ -` is 0."""
    bare = pc.replace_substring_regex(texts, f"{SPACE}*(?:{SYMBOL}){SPACE}*", "")
    bare = pc.replace_substring_regex(bare, _NEGATIVE, r"-\1\2")
    bare = pc.replace_substring_regex(bare, "^-$", "0")
    return pc.if_else(pc.match_substring_regex(texts, NUMBER_LIKE), bare, texts)


def with_three_decimals(digits: Any, mark: str) -> Array:
    """Which sums of money, such as 1.200, may have grouped thousands and not a decimal `mark`."""
    return matching(digits, f"^[-+−]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}$")
