"""Coded points as a frame in the user's own columns."""

from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx.model.data.categories import TEXT, checked_codes, column_title
from advtv_cvx.model.data.frames import ORDERED
from advtv_cvx.model.data.points import Table

if TYPE_CHECKING:
    import pandas as pd


def decoded_frame(table: Table) -> "pd.DataFrame":
    import pandas as pd

    columns = {}
    for at, (numbers, dtype) in enumerate(zip(table.points.T, table.dtypes, strict=True)):
        if at in table.categories:
            name = column_title(table.columns, at)
            columns[at] = _values(numbers, table.categories[at], dtype, name)
        else:
            columns[at] = _narrowed(numbers, dtype)
    return pd.DataFrame(columns).set_axis(pd.Index(table.columns or range(len(columns))), axis=1)


def _values(numbers: Floats, categories: Array, dtype: str, name: str) -> Any:
    import pandas as pd

    codes = checked_codes(numbers, categories, name)
    levels = pd.Index(categories.tolist(), tupleize_cols=False)
    if dtype == TEXT:
        return levels.take(codes)
    return pd.Categorical.from_codes(codes, levels, ordered=dtype == ORDERED)


def _narrowed(numbers: Floats, dtype: str) -> Array:
    """In this dtype, unless that would change one."""
    with np.errstate(invalid="ignore", over="ignore"):
        narrow = numbers.astype(dtype)
    return narrow if np.array_equal(narrow, numbers) else numbers
