"""Reading a text file that a user wrote, such as a table, a font or a list of formulas."""

from pathlib import Path
from typing import NamedTuple

from hookprop.errors import HookpropError

# A byte-order mark decides, or else the first of these that fits. Statistical detectors take
# valid UTF-8 for something else when, as in most tables, few letters are accented.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


class TextFile(NamedTuple):
    text: str
    encoding: str


def read_text(path: Path, most_bytes: int, encoding: str | None = None) -> TextFile:
    """A file's text, with "\\n" for any line end. An error says "It", for the caller to name."""
    from bs4 import UnicodeDammit

    try:
        with path.open("rb") as file:
            content = file.read(most_bytes + 1)  # A pipe has no size to check beforehand.
    except OSError as error:
        raise HookpropError(f"{error.strerror}. Give the path of a text file.") from None
    if len(content) > most_bytes:
        raise HookpropError(f"It is past the limit of {most_bytes:,} bytes. Use a part of it.")
    if not content:
        return TextFile("", "utf-8")
    if encoding:
        try:
            text = content.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError):
            raise HookpropError(f"It cannot be read as {encoding}. Set `encoding`.") from None
    else:
        decoded = UnicodeDammit(content, user_encodings=_ENCODINGS)
        text, encoding = decoded.unicode_markup or "", str(decoded.original_encoding)
    return TextFile(text.replace("\r\n", "\n").replace("\r", "\n"), encoding)
