"""Excel workbooks."""

import itertools
import re
import zipfile
import zlib
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from hookprop.data import limits
from hookprop.data.options import ReadOptions
from hookprop.data.readers.grid import Grid, Record, cell_text, text_cells
from hookprop.data.readers.layout import SAMPLE_ROWS, find_layout, with_footer
from hookprop.data.spelling import listed, quoted
from hookprop.data.table import find_name
from hookprop.errors import HookpropError

_LAST_CELL = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^<>]*><(?:v|is|f)\b')


def read(path: Path, options: ReadOptions) -> Grid:
    try:
        if zipfile.is_zipfile(path):  # The older xls ends at 65,536 rows of 256 cells.
            _check_size(path)
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = _candidates(book, options.get("sheet"))
        sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in names)
        # The largest, since a cover page or notes often come first.
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise HookpropError(
            f"It is not a readable workbook ({error}). Save it as xlsx or CSV, without a password."
        ) from None

    decimal = options.get("decimal") or "."
    first_row = sheet.start[0] + 1 if sheet.start else 1
    rows = [
        [each.value if isinstance(each, CellError) else cell_text(each, decimal) for each in row]
        for row in sheet.to_python(preserve_errors=True)
    ]
    _fill_merged(rows, sheet)
    records = list(itertools.starmap(Record, enumerate(rows, first_row)))
    filled = [
        record
        for record in records
        if record.line > (options.get("skip") or 0) and any(map(str.strip, record.cells))
    ]
    layout = find_layout(filled[:SAMPLE_ROWS], options)
    below = (record for record in reversed(filled) if layout.holds(record.line))
    layout = with_footer(layout, below)
    kept = records if options.get("every_row") else filled
    data = [record for record in kept if layout.holds(record.line)]
    limits.check_shape(len(data), len(layout.names))
    columns = [text_cells(cells) for cells in zip(*(row.cells for row in data), strict=True)]
    numbers = [record.line for record in data]
    settings = {"sheet": sheet.name, "header": layout.header, "skip": layout.skip}
    return Grid(layout.names, columns, numbers, "row", settings, notes=layout.notes)


def _fill_merged(rows: list[list[str]], sheet: CalamineSheet) -> None:
    """A cell that is merged down over several rows is stored in the first, and meant for all."""
    first_row, first_column = sheet.start or (0, 0)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        column = left - first_column
        if top >= first_row and 0 <= column < sheet.width:
            for row in range(top - first_row + 1, min(bottom - first_row + 1, len(rows))):
                rows[row][column] = rows[row][column] or rows[top - first_row][column]


def _check_size(path: Path) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell can take all the memory."""
    with zipfile.ZipFile(path) as archive:
        limits.check_unpacked_size(archive)
        for member in archive.namelist():
            with archive.open(member) as part:
                last = _LAST_CELL.search(part.read(4096))
            if last and not limits.is_within(int(last[2]), _column_number(last[1])):
                # The stated size also counts cells that are only formatted, which are not loaded.
                rows, letters = 0, set[bytes]()
                for cell in _FILLED_CELL.finditer(archive.read(member)):
                    rows = max(rows, int(cell[2]))
                    letters.add(cell[1])
                if not letters:  # They are written some other way.
                    rows, letters = int(last[2]), {last[1]}
                limits.check_shape(rows, max(map(_column_number, letters)))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _candidates(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    names = book.sheet_names
    if wanted is None:
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        return shown or names
    if isinstance(wanted, str) and (index := find_name(names, wanted)) is not None:
        return [names[index]]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return [names[int(wanted) - 1]]
    raise HookpropError(
        f"There is no sheet {wanted!r}. Its sheets are {listed([quoted(n) for n in names])}."
    )
