"""Reading a file or a data frame as a table."""

import contextlib
import importlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from hookprop.data import limits
from hookprop.data.options import ReadOptions, checked
from hookprop.data.pictures import names_pictures
from hookprop.data.table import Table
from hookprop.errors import HookpropError
from hookprop.paths import user_path

if TYPE_CHECKING:
    from hookprop.data.readers.grid import Grid

_READERS = {".npz": "arrays", ".arff": "arff", ".parquet": "parquet"} | dict.fromkeys(
    [".xlsx", ".xlsm", ".xls"], "workbook"
)
_OTHER_FORMATS = (".json", ".jsonl", ".feather", ".ods", ".xlsb", ".gz", ".zip")


def read_table(source: object, **options: Unpack[ReadOptions]) -> Table:
    """Read a path (CSV, TSV, space-aligned text, xlsx, xls, Parquet, ARFF, NPZ) or a data frame.

    Whatever `options` leave open is guessed, and `Table.settings` shows the guesses.
    """
    from hookprop.data.readers.kinds import typed_table
    from hookprop.data.readers.totals import without_totals

    options = checked(options)
    with errors_naming(source):
        grid = read_grid(source, options).trimmed()
        grid = grid if options.get("every_row") else without_totals(grid)
        return typed_table(source_name(source), grid, options)


def source_name(source: object) -> str:
    return str(source) if isinstance(source, str | os.PathLike) else "data frame"


@contextlib.contextmanager
def errors_naming(source: object) -> Iterator[None]:
    try:
        yield
    except HookpropError as error:
        raise HookpropError(f"{source_name(source)}: {error}") from None
    except UnicodeEncodeError as error:
        raise HookpropError(
            f"{source_name(source)}: {error.object[:40]!r} holds bytes that were never decoded. "
            "Load it again with its file's encoding."
        ) from None
    except OSError as error:
        raise HookpropError(f"{source_name(source)}: {error.strerror or error}.") from None


def read_grid(source: object, options: ReadOptions) -> "Grid":
    """The cells of any source. A reader, and its library, is imported only when it is needed."""
    name = "frames"
    if isinstance(source, str | os.PathLike):
        source = user_path(source)
        limits.check_bytes(source.stat().st_size)
        if names_pictures(source):
            raise HookpropError(
                "It is a folder or a picture, and a table is needed. To learn from pictures, use "
                "the data set image_folder(path='FOLDER')."
            )
        if source.suffix.lower() in _OTHER_FORMATS:
            raise HookpropError(
                f"{source.suffix} files are not read. Save it as CSV or xlsx or, in Python, load "
                "it as a data frame and pass that."
            )
        name = _READERS.get(source.suffix.lower(), "text")
    grid: Grid = importlib.import_module(f"hookprop.data.readers.{name}").read(source, options)
    return grid
