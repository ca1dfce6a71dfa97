"""The characters of a small font, drawn as text: a name, the rows of its pixels, an empty line."""

from __future__ import annotations

import itertools
import statistics
import unicodedata
from importlib import resources
from typing import NamedTuple

import numpy as np

import hookprop
from hookprop_plugins.datasets.common import MOST_CLASSES, labelled

INK, PAPER = "#Xx1*@█■", ".0-_·□"
SEPARATORS = " \t,;"  # Between pixels, as spreadsheets save them.
MOST_BYTES, MOST_PIXELS, LONGEST_NAME = 4_000_000, 1024, 40
FORM = "Each glyph is a line with its name, then its rows, such as .###., then an empty line."


class Line(NamedTuple):
    number: int
    text: str

    @property
    def marks(self) -> str:
        """One for each pixel. Normalising undoes a word processor's "…" and its fixed spaces."""
        text = unicodedata.normalize("NFKC", self.text)
        return "".join(mark for mark in text if mark not in SEPARATORS)

    def error(self, problem: str) -> hookprop.HookpropError:
        return hookprop.HookpropError(f"Line {self.number:,}: {problem}")


def glyphs(path: str | None = None) -> hookprop.Data:
    """A font with one picture for each character: 36 of 5x5 pixels, or your own file.

    In the file, each glyph is a line with its name, then its rows with # for ink and . for paper,
    then an empty line. Ink becomes 1 and paper 0.
    """
    if path is None:
        return _parse(resources.files(__package__).joinpath("font-5x5.txt").read_text("utf-8"))
    try:
        return _parse(_read(str(path)))
    except hookprop.HookpropError as error:
        raise hookprop.HookpropError(f"Cannot read the font {path}. {error}") from None


def _read(path: str) -> str:
    text, _ = hookprop.files.read_text(hookprop.files.user_path(path), MOST_BYTES)
    if "\0" in text or text.startswith(("{\\rtf", "STARTFONT")):
        raise hookprop.HookpropError(f"It must be plain text, not a font or a document. {FORM}")
    return text


def _parse(text: str) -> hookprop.Data:
    blocks = _blocks(text)
    if not blocks:
        raise hookprop.HookpropError(f"It holds no glyph. {FORM}")
    names: dict[str, Line] = {}
    pictures = []
    for heading, *rows in blocks:
        name = _name(heading, rows)
        if name in names:
            raise heading.error(
                f"{name!r} is the name on line {names[name].number:,} too. Rename one of them."
            )
        names[name] = heading
        pictures.append([_pixels(row) for row in rows])
    height, width = _common_size(blocks)
    if not 2 <= len(names) <= MOST_CLASSES:
        raise hookprop.HookpropError(
            f"A font needs 2 to {MOST_CLASSES:,} glyphs, and this has {len(names):,}."
        )
    if height * width > MOST_PIXELS:
        raise hookprop.HookpropError(
            f"Its glyphs have {height:,} × {width:,} pixels, and the limit is {MOST_PIXELS:,} in "
            "all, such as 32 × 32. Draw them smaller."
        )
    x = np.array(pictures, float).reshape(len(names), -1)
    if x.all():
        raise blocks[0][1].error("every pixel is ink. Spaces are skipped, so write paper as a dot.")
    return labelled(x, range(len(names)), list(names), input_shape=(height, width, 1))


def _blocks(text: str) -> list[list[Line]]:
    """The runs of lines between empty ones. Single lines above the first glyph are a title."""
    lines = [Line(*numbered) for numbered in enumerate(text.splitlines(), 1)]
    runs = itertools.groupby(lines, _is_empty)
    blocks = [list(run) for is_empty, run in runs if not is_empty]
    return list(itertools.dropwhile(lambda block: len(block) == 1, blocks))


def _is_empty(line: Line) -> bool:
    return not line.marks and line.text.strip() not in (",", ";")  # These two can be names.


def _name(heading: Line, rows: list[Line]) -> str:
    name = heading.text.strip()
    name = name.rstrip(SEPARATORS) or name  # A spreadsheet pads it with empty cells.
    if not rows:
        raise heading.error(f"{hookprop.data.quoted(name)} has no rows under it. {FORM}")
    if len(heading.marks) == len(rows[0].marks) > 1 and set(heading.marks) <= set(INK + PAPER):
        raise heading.error(f"these pixels have no name directly above them. {FORM}")
    if len(name) > LONGEST_NAME:
        raise heading.error(f"a name may have {LONGEST_NAME} characters at most. {FORM}")
    return name


def _pixels(row: Line) -> list[bool]:
    for mark in row.marks:
        if mark not in INK + PAPER:
            raise row.error(f"{mark!r} is neither ink ({INK}) nor paper ({PAPER}). {FORM}")
    return [mark in INK for mark in row.marks]


def _common_size(blocks: list[list[Line]]) -> tuple[int, int]:
    """Height and width. An error points at the line that differs from most."""
    rows = [row for block in blocks for row in block[1:]]
    width = statistics.mode(len(row.marks) for row in rows)
    height = statistics.mode(len(block) - 1 for block in blocks)
    for row in rows:
        if len(row.marks) != width:
            raise row.error(
                f"this row has {hookprop.data.counted(len(row.marks), 'pixel')}, and others have "
                f"{width:,}. Make all rows as wide, with a dot and not a space for paper. {FORM}"
            )
    for heading, *own in blocks:
        if len(own) != height:
            raise heading.error(
                f"this glyph has {hookprop.data.counted(len(own), 'row')}, and others have "
                f"{height:,}. Make all glyphs as tall, with rows of dots."
            )
    return height, width
