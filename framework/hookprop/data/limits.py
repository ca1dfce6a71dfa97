"""How large a table may be. Each limit is checked before the memory is spent."""

import zipfile

from hookprop.errors import HookpropError

MAX_BYTES = 2**30
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_CLASSES = 1_000
MAX_CATEGORIES = 256
MAX_MAGNITUDE = 3e38  # float32 ends just above
MAX_EXACT_INTEGER = 2**53  # from here on, float64 takes neighbours for one number


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise HookpropError(
            f"It holds {size:,} bytes, and the limit is {MAX_BYTES:,}. Use a sample of its rows."
        )


def is_within(rows: int, columns: int) -> bool:
    return columns <= MAX_COLUMNS and rows * columns <= MAX_CELLS


def check_shape(rows: int, columns: int) -> None:
    if not is_within(rows, columns):
        raise HookpropError(
            f"A table of {rows:,} by {columns:,} is past the limit of {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells. Use fewer rows or columns."
        )


def check_unpacked_size(archive: zipfile.ZipFile) -> None:
    check_bytes(sum(member.file_size for member in archive.infolist()))
