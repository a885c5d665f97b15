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
    of_pandas = content.schema.pandas_metadata or {}
    index, described = of_pandas.get("index_columns", []), of_pandas.get("columns", [])
    # Categories that are numbers are stored as plain numbers.
    coded = [each.get("field_name") for each in described if each["pandas_type"] == "categorical"]
    table = Table({}, np.arange(content.num_rows))
    table.index = [name.strip() for name in content.column_names if name in index]
    for name, column in zip(content.column_names, content.columns, strict=True):
        # Integers with gaps would become floats, in which long codes for classes merge.
        is_whole = arrow.types.is_integer(column.type) and not column.null_count
        is_number = is_whole or arrow.types.is_floating(column.type)
        if is_number and name not in coded:
            table.add(name.strip(), column.to_numpy())
            continue
        values = column.to_pylist()
        table.add(name.strip(), text_column(values))
        if name in coded or any(isinstance(value, str | bytes) for value in values):
            table.nominal.append(name.strip())
    return table
