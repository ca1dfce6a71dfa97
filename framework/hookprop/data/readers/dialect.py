"""The lines of a table, and what separates the cells of a line."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

import clevercsv

from hookprop.data import limits
from hookprop.errors import HookpropError
from hookprop.text_files import read_text

_BINARY = re.compile(r"[\x01-\x08]|\0[^\0]\0[^\0]\0")
_SEPARATORS = [",", ";", "\t", "|", " "]
_SAMPLE_LINES = 60
_SAMPLE_CHARACTERS = 6_000
_WIDE_GAP = re.compile(r"\s{2,}|\t")


class Dialect(NamedTuple):
    separator: str
    quote: str = '"'

    def row(self, cells: list[str]) -> str:
        """The cells as one row of text, each in quotes."""
        quote = self.quote
        return self.separator.join(quote + cell.replace(quote, 2 * quote) + quote for cell in cells)


def read_lines(path: Path, encoding: str | None) -> tuple[list[str], str]:
    """The lines of a file, whichever way they end, and its encoding."""
    text, encoding = read_text(path, limits.MAX_BYTES, encoding)
    lines = text.removesuffix("\n").split("\n")
    if any(_BINARY.search(line, endpos=1000) for line in lines[:5]):
        raise HookpropError("It is not text. Save it as CSV, xlsx or NPZ, or set `encoding`.")
    return lines, encoding


def _first_lines(lines: list[str]) -> list[str]:
    filled = (line for line in lines if line.strip() and not line.startswith("#"))
    return list(itertools.islice(filled, _SAMPLE_LINES))


def guess_dialect(lines: list[str], separator: str | None) -> Dialect:
    # The detector is slow, so it sees only the end of the sample, which is also below any title.
    sample: list[str] = []
    for line in reversed(_first_lines(lines)):
        if len(sample) >= 3 and sum(map(len, sample)) > _SAMPLE_CHARACTERS:
            break
        # It knows nothing of padding either.
        single_spaced = re.sub(" +", " ", line[:_SAMPLE_CHARACTERS]).strip(" ")
        sample.insert(0, re.sub(r" ?([,;|\t]) ?", r"\1", single_spaced))
    candidates = [separator] if separator else _SEPARATORS
    text = "\n".join(sample).replace("\0", "")
    found = clevercsv.Detector().detect(text, candidates, method="consistency") if text else None
    if found is None and sum(candidate in text for candidate in candidates) > 1:
        raise HookpropError("It is not clear what separates its cells. Set `separator`.")
    only = next((candidate for candidate in candidates if candidate in text), candidates[0])
    if found is None or not found.delimiter:
        return Dialect(separator or (only if only != " " else ","))
    return Dialect(found.delimiter, "'" if found.quotechar == "'" else '"')


def collapse_alignment(lines: list[str]) -> tuple[list[str], str]:
    """Space-aligned lines with one separator between cells, and that separator.

    Where single spaces would make the rows ragged and wider gaps do not, they are part of a cell.
    """
    sample = _first_lines(lines)
    by_gaps = [len(_WIDE_GAP.split(line.strip())) for line in sample]
    table = [line for line, cells in zip(sample, by_gaps, strict=True) if cells > 1]
    even_gaps = len(set(by_gaps) - {1}) == 1 and 2 * len(table) > len(sample)
    if even_gaps and len({len(line.split()) for line in table}) > 1:
        return [_WIDE_GAP.sub("\t", line.strip()) for line in lines], "\t"
    cells = (line.split() for line in lines)
    # numpy.savetxt puts "# " before the header, where it would count as a cell.
    return [" ".join(row[1:] if row[:1] == ["#"] else row) for row in cells], " "
