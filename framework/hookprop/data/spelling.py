"""When two pieces of text mean the same name or the same category."""

import re
import unicodedata
from collections.abc import Iterable

CURRENCY = r"[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|zł|Kč|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR"
_QUANTITY_WORDS = {
    "age", "amount", "cost", "count", "date", "days", "duration", "height", "hours", "income",
    "length", "mass", "minutes", "population", "price", "quantity", "revenue", "rings", "salary",
    "sales", "score", "size", "time", "timestamp", "total", "value", "volume", "weight", "year",
    "years",
}  # fmt: skip
_WHOLE_AS_FLOAT = re.compile(r"-?[0-9]+[.,]0")  # as pandas writes a column with a missing cell
_OPPOSITES = [
    {"y": 1, "yes": 1, "true": 1, "n": 0, "no": 0, "false": 0},
    {"t": 1, "true": 1, "yes": 1, "1": 1, "f": 0, "false": 0, "no": 0, "0": 0},
    {"m": 1, "male": 1, "f": 0, "female": 0},
]


def name_words(name: str) -> list[str]:
    """The words of a column's name: `PassengerId` and `passenger_id` give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\s_-]+", spaced.casefold())


def name_key(name: str) -> str:
    return "".join(name_words(name))


def names_quantity(name: str) -> bool:
    return not _QUANTITY_WORDS.isdisjoint(name_words(name))


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY, unit) is not None


def folded(text: str) -> str:
    """In one letter case, and with the plain forms of ligatures and apostrophes."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")


def category_key(text: str) -> str:
    """The same for `Male` and `MALE.`, or `7` and `7.0`, but not for the codes `Aa` and `AA`."""
    if _WHOLE_AS_FLOAT.fullmatch(text):
        return text[:-2]
    word = folded(text).removesuffix(".")
    return word if len(word) > 2 or word == "no" else text


def merging_key(text: str) -> str:
    """As `category_key`, but only for words. In a symbol such as `mPa` or `Mg/l`, case matters."""
    words = re.findall(r"[^\W\d_]+", text)
    is_plain = all(word in (word.lower(), word.upper(), word.capitalize()) for word in words)
    has_word = any(len(word) > 2 or word.lower() == "no" for word in words)
    is_merged = (is_plain and has_word) or _WHOLE_AS_FLOAT.fullmatch(text)
    return category_key(text) if is_merged else text


def two_sides(texts: Iterable[str]) -> dict[str, int]:
    """For a column that only says yes and no, or male and female, the side of each `category_key`
    that it could use. Elsewhere `N` may be north, and the result is empty."""
    words = set()
    for text in texts:
        words.add(word := category_key(text).lower())
        if not any(word in sides for sides in _OPPOSITES):
            return {}
    found: dict[str, int] = {}
    for sides in _OPPOSITES:
        if {sides.get(word) for word in words} == {0, 1}:
            found |= sides | {category_key(word.upper()): side for word, side in sides.items()}
    return found


def number_text(number: float) -> str:
    """The shortest text that reads back as the number, with `3` for 3.0."""
    return repr(float(number)).removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str) -> str:
    """A user's text for a message: short, and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(items: list[str], most: int = 12) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest
