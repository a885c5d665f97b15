"""A Parquet file as a table."""

import numpy as np

from advtv_cvx._extras import require
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.tables import Source, Table, text_column


def read_parquet(source: Source, reading: Reading) -> Table:
    arrow = require("pyarrow", "parquet")
    try:
        content = require("pyarrow.parquet", "parquet").ParquetFile(source.file).read()
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"{source.name} cannot be read as Parquet: {error}") from None
    index = (content.schema.pandas_metadata or {}).get("index_columns", [])
    table = Table({}, np.arange(content.num_rows))
    table.index = [name.strip() for name in content.column_names if name in index]
    for name, column in zip(content.column_names, content.columns, strict=True):
        # Integers with gaps would become floats, in which long codes for classes merge.
        is_whole = arrow.types.is_integer(column.type) and not column.null_count
        is_number = is_whole or arrow.types.is_floating(column.type)
        table.add(name.strip(), column.to_numpy() if is_number else text_column(column.to_pylist()))
    return table
