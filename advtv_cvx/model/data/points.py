"""Reading a user's points."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.model.data.frames import (
    as_array,
    frame_columns,
    index_names,
    is_default_index,
    order_by_name,
)
from advtv_cvx.model.validation import real_array, require_finite


def read_points(X: Any) -> tuple[Floats, Floats, list[Any] | None]:
    """Points as rows of float64, the precision of each column, and a frame's column names."""
    if columns := frame_columns(X, "X"):
        parts = [_read_numbers(part, f"Column {name!r} of X") for name, part in columns.items()]
        if any(part[0].ndim != 1 for part in parts):
            raise ValueError("X must have one number a cell. Pass a column of arrays by itself.")
        points = np.ascontiguousarray(np.array([part[0] for part in parts]).T)
        return points, np.array([part[1] for part in parts]), list(columns)
    points, rounding = _read_numbers(X, "X")
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2:
        raise ValueError(
            f"X must have one row a point, but its shape is {points.shape}. "
            "For images, pass X.reshape(len(X), -1)."
        )
    return points, np.full(points.shape[1], rounding), None


def _read_numbers(value: Any, name: str) -> tuple[Floats, float]:
    array, rounding = real_array(value, name)
    given = as_array(value, name)
    if given.dtype.kind in "iuO" and given.dtype.itemsize == 8:
        large = np.abs(array) >= 2.0**53
        if given[large].tolist() != array[large].tolist():
            raise ValueError(
                f"{name} has integers beyond 2^53, which floats cannot hold exactly. Subtract an "
                "offset first, or convert it to float yourself."
            )
    return array, rounding


def query_points(X: Any, dimension: int, columns: list[Any] | None) -> Floats:
    """Points as rows, with any named columns in the order of the data's."""
    points, _, names = read_points(X)
    if names is None and dimension > 1 and as_array(X, "X").ndim == 1:  # a single point
        points, names = points.T, index_names(X)
        if names is not None and is_default_index(names, columns):
            names = None
    if names is not None and columns is not None and names != columns:
        points = np.ascontiguousarray(points[:, order_by_name(names, columns, "X has the columns")])
    if points.shape[1] != dimension:
        raise ValueError(f"X has {points.shape[1]} columns, but the data had {dimension}.")
    require_finite(points, "X", by_row=True)
    return points
