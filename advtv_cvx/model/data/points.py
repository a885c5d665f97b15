"""Reading a user's points: a table, an array or images."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx.model.data.categories import column_title
from advtv_cvx.model.data.columns import Column, read_column, read_numbers
from advtv_cvx.model.data.frames import Cells, as_array, frame_cells, vector_cells
from advtv_cvx.model.validation import real_array


class Table(NamedTuple):
    """``points`` are rows of float64, with codes in the columns that have ``categories``."""

    points: Floats
    dtypes: list[str]
    categories: dict[int, Array]
    columns: list[Any] | None = None
    image_shape: tuple[int, ...] | None = None


def read_table(X: Any) -> Table:
    if columns := frame_cells(X, "X"):
        return table_of_columns(list(columns.values()), list(columns))
    if (cells := vector_cells(X)) is not None:
        return table_of_columns([cells], None)
    return table_of_array(cell_array(X))


def cell_array(X: Any) -> Array:
    """An array of numbers, text or objects, in which a number beside text is still a number."""
    is_refused = hasattr(X, "toarray") or (np.ma.isMaskedArray(X) and np.ma.is_masked(X))
    if not is_refused:
        with suppress(TypeError, ValueError, OverflowError, RuntimeError):
            array = as_array(X, "X")
            became_text = array.dtype.kind in "US" and not isinstance(X, np.ndarray)
            return np.array(X, dtype=object) if became_text else array
    return real_array(X, "X")[0]  # which says what is wrong


def table_of_array(array: Array) -> Table:
    if not array.ndim:
        raise ValueError("X must have one row a point, but its shape is ().")
    image_shape = array.shape[1:] if array.ndim > 2 else None
    rows = array.reshape(len(array), math.prod(array.shape[1:]))
    if rows.dtype.kind in "OUSTMm" and rows.shape[1]:
        table = table_of_columns([Cells(values) for values in rows.T], None)
        return table._replace(image_shape=image_shape)
    points, dtype, _ = read_numbers(rows, "X")
    return Table(points, [dtype] * rows.shape[1], {}, None, image_shape)


def table_of_columns(cells: list[Cells], names: list[Any] | None) -> Table:
    parts: list[Column] = [
        read_column(column, column_title(names, at)) for at, column in enumerate(cells)
    ]
    points = np.ascontiguousarray(np.array([part.numbers for part in parts]).T)
    categories = {
        at: part.categories for at, part in enumerate(parts) if part.categories is not None
    }
    return Table(points, [part.dtype for part in parts], categories, names)
