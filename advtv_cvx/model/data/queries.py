"""A user's query points, in the columns and codes of the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx.model.data.categories import category_keys, column_title, recoded
from advtv_cvx.model.data.frames import frame_cells, index_names, is_default_index, order_by_name
from advtv_cvx.model.data.points import (
    Table,
    cell_array,
    read_table,
    table_of_array,
    table_of_columns,
)
from advtv_cvx.model.validation import require_finite


@dataclass(frozen=True)
class Coded:
    """Points that are in the data's coding already. A user's numbers are never taken for codes."""

    points: Floats


def query_points(
    X: Any,
    dimension: int,
    columns: list[Any] | None,
    categories: dict[int, Array] | None = None,
    image_shape: tuple[int, ...] | None = None,
) -> Floats:
    """Points as rows, with any named columns in the order of the data's."""
    if isinstance(X, Coded):
        return X.points
    table = _read_queries(X, dimension, columns, image_shape)
    if table.columns is not None and columns is not None and table.columns != columns:
        table = _reordered(table, order_by_name(table.columns, columns, "X has the columns"))
    points, categories = table.points, categories or {}
    if points.shape[1] != dimension:
        raise ValueError(f"X has {points.shape[1]} columns, but the data had {dimension}.")
    require_finite(points, "X", by_row=True)
    for at in sorted(categories.keys() | table.categories.keys()):
        given, known = table.categories.get(at), categories.get(at)
        points[:, at] = _in_coding(points[:, at], given, known, column_title(columns, at))
    return points


def _read_queries(
    X: Any, dimension: int, columns: list[Any] | None, image_shape: tuple[int, ...] | None
) -> Table:
    if cells := frame_cells(X, "X"):
        return table_of_columns(list(cells.values()), list(cells))
    array = cell_array(X)
    if array.shape == image_shape:
        return table_of_array(array[None])
    if array.ndim > 2 and array.shape[1:] != image_shape:
        had = f"images of shape {image_shape}" if image_shape else f"rows of {dimension} columns"
        raise ValueError(f"X has the shape {array.shape}, but the data had {had}.")
    if array.ndim != 1:
        return table_of_array(array)
    if dimension == 1:
        return read_table(X)
    names = index_names(X)  # of a single point
    is_named = names is not None and not is_default_index(names, columns)
    return table_of_array(array[None])._replace(columns=names if is_named else None)


def _reordered(table: Table, order: list[int]) -> Table:
    categories = {
        at: table.categories[was] for at, was in enumerate(order) if was in table.categories
    }
    points = np.ascontiguousarray(table.points[:, order])
    return Table(points, [table.dtypes[was] for was in order], categories)


def _in_coding(numbers: Array, given: Array | None, known: Array | None, name: str) -> Floats:
    """A column with the ``given`` categories, for one with the ``known``. None means numbers."""
    if given is None:
        given, numbers = np.unique(numbers, return_inverse=True)
    used, codes = np.unique(numbers.astype(np.int64), return_inverse=True)
    keys = category_keys(given[used])
    known_keys = [0] if known is None else category_keys(known)
    known_kinds = {isinstance(key, str) for key in known_keys}
    for key in keys:
        if isinstance(key, str) not in known_kinds:
            had = "numbers" if isinstance(key, str) else f"text there, such as {known_keys[0]!r}"
            raise ValueError(
                f"{name} holds {key!r}, but the data had {had}. Pass values as the data had them."
            )
    if known is None:
        return np.array(keys, dtype=np.float64)[codes]
    return recoded(codes, given[used], known)
