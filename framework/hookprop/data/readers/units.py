"""Units, after each number of a column or in a row below the header."""

import re
from typing import Any

import pyarrow.compute as pc

from hookprop.data.readers import numerals
from hookprop.data.readers.arrow import matching

MOST_NUMBERED_CATEGORIES = 20
_UNIT = re.compile(
    r"[(\[].*[)\]]|(?:1/|\D)?\D*[/%°²³^·$€£]\S*"
    r"|[kcdmµμunpg]?(?:[mgslavwjnkcfth]|pa|hz|wh|mol|bar|ohm|ev|b)"
    r"|min|sec|hr?s?|yr?s?|d|ft|in|mi|lbs?|oz|pp[mb]|rpm|mph|psi|ph|eur|usd|gbp"
    r"|(?:kilo|centi|milli)?(?:gram|meter|metre|liter|litre|second|volt)s?"
    r"|(?:year|month|week|day|hour|minute|degree|pound|mile|dollar|euro|count|unit)s?"
    r"|percent|inch|inches|feet|kcal|mmhg|deg ?[cf]",
    re.IGNORECASE,
)


def looks_like_unit(cell: str) -> bool:
    return _UNIT.fullmatch(cell) is not None


def is_measure(cell: str) -> bool:
    return re.match(numerals.WITH_UNIT, cell) is not None


def shared_unit(texts: Any, *, stated: bool) -> str:
    """The one unit after the numbers of a column, given its distinct texts, or "".

    Unless the column is `stated` to hold numbers, a few such as 3G and 4G are categories.
    """
    measured = texts.filter(pc.match_substring_regex(texts, numerals.WITH_UNIT))
    bare = matching(texts, numerals.NUMBER_LIKE).sum()
    if bare >= len(measured):
        return ""
    units = pc.replace_substring_regex(measured, numerals.WITH_UNIT, r"\1").unique().to_pylist()
    is_clear = len(measured) > MOST_NUMBERED_CATEGORIES or matching(measured, "[ .,]").any()
    return units[0] if len(units) == 1 and (stated or is_clear) else ""


def without_unit(texts: Any, unit: str) -> Any:
    return pc.replace_substring_regex(texts, rf"([0-9.,]){numerals.GAP}\Q{unit}\E$", r"\1")
