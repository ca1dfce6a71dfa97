"""Parquet files, which are read as the data frames that they hold."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from hookprop.data import limits
from hookprop.data.options import ReadOptions
from hookprop.data.readers import frames
from hookprop.data.readers.grid import Grid
from hookprop.errors import HookpropError


def read(path: Path, options: ReadOptions) -> Grid:
    with path.open("rb") as file:
        try:
            stored = pyarrow.parquet.ParquetFile(file)
            facts = stored.metadata
            limits.check_shape(facts.num_rows, facts.num_columns)
            groups = map(facts.row_group, range(facts.num_row_groups))
            limits.check_bytes(sum(group.total_byte_size for group in groups))
            table = stored.read()
        except (pa.ArrowException, OSError) as error:
            raise HookpropError(
                f"It is not a readable Parquet file ({str(error).strip()}). Copy or save it again."
            ) from None
    pandas_index = [name for name in table.column_names if name.startswith("__index_level_")]
    return frames.read(table.drop_columns(pandas_index), options)
