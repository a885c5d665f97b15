"""A Parquet file as a table."""

from pathlib import Path

import numpy as np

from advtv_cvx._extras import require
from advtv_cvx.frontends.readers.tables import TEXT, Table, as_text


def read_parquet(path: Path, wanted: list[str]) -> Table:
    """A saved pandas index is left out, unless it is ``wanted`` by name."""
    arrow = require("pyarrow", "parquet")
    try:
        with open(path, "rb") as file:
            content = require("pyarrow.parquet", "parquet").ParquetFile(file).read()
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
    index = (content.schema.pandas_metadata or {}).get("index_columns", [])
    table = Table({}, np.arange(content.num_rows))
    for name, column in zip(content.column_names, content.columns, strict=True):
        if name in index and name not in wanted:
            table.notes.append(f"Left out the saved index {name!r}.")
        elif arrow.types.is_floating(column.type) or (
            # Integers with gaps would become floats, in which long codes for classes merge.
            arrow.types.is_integer(column.type) and not (column.null_count and name in wanted)
        ):
            table.add(name.strip(), column.to_numpy())
        else:
            cells = ["" if cell is None else str(cell) for cell in column.to_pylist()]
            table.add(name.strip(), as_text(np.array(cells, dtype=TEXT)))
    return table
