"""Labelled points."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, Ints, frozen
from advtv_cvx._limits import MAX_CLASSES, check_size
from advtv_cvx.geometry.rounding import precision
from advtv_cvx.model.data.frames import as_array, frame_columns
from advtv_cvx.model.validation import (
    label_array,
    normalised_masses,
    plain_classes,
    real_array,
    require_finite,
)

FLOAT64_PRECISION = precision(np.dtype(np.float64))


class Samples(FrozenArrays):
    """Labelled points in R^d, which the attacker may move anywhere.

    ``X`` is n x d (a vector is n x 1), as an array, a tensor or a frame. ``y`` holds any labels
    that NumPy can sort. ``weights`` are normalised to sum to 1. A point of weight 0 is as if it
    were not there; a class with only such points is listed, and never predicted.

    Attributes: ``X`` (a float64 copy), ``y``, ``weights``, ``classes`` (the sorted labels),
    ``label`` (each row's index into them), ``columns`` (a frame's column names, or None) and
    ``precisions`` (the relative rounding of each column as it was passed).
    """

    def __init__(self, X: Any, y: Any, weights: Any = None) -> None:
        self.X, self.precisions, self.columns = read_points(X)
        if not self.X.size:
            raise ValueError(f"X is empty: its shape is {self.X.shape}.")
        self.classes, self.label = _read_labels(y, len(self.X))
        if weights is None:
            weights = np.ones(len(self.X))
        if np.shape(weights) != (len(self.X),):
            raise ValueError(
                f"weights has shape {np.shape(weights)}, but X has {len(self.X)} rows. "
                "Give one weight a row."
            )
        self.weights = normalised_masses(weights, "weights")
        self.extent = _extent(self.X)
        if not np.isfinite(self.extent).all():
            require_finite(self.X, "X", by_row=True)
        if not self.weights.all():
            self.extent = _extent(self.X[self.weights > 0])
        self.__post_init__()

    @property
    def y(self) -> Array:
        """The label of each row."""
        return self.classes[self.label]

    def __repr__(self) -> str:
        n, d = self.X.shape
        return f"Samples({n:,} points, {d} dimensions, {len(self.classes)} classes)"


def measured_samples(
    X: Floats, y: Array, weights: Floats | None, precisions: Floats, columns: list[Any] | None
) -> Samples:
    """Samples held in float64, whose columns were measured at these precisions."""
    samples = Samples(X, y, weights)
    if precisions.shape != samples.extent.shape or (columns and len(columns) != len(precisions)):
        raise ValueError("There must be one precision and one name for each column.")
    samples.precisions, samples.columns = frozen(precisions), columns
    return samples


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


def _extent(points: Floats) -> Floats:
    """The largest magnitude in each column."""
    if points.shape[1] <= 8:  # NumPy is slow to reduce over many short rows
        return np.array([max(column.max(), -column.min()) for column in points.T])
    return np.maximum(points.max(axis=0), -points.min(axis=0))


def _read_labels(y: Any, n_rows: int) -> tuple[Array, Ints]:
    labels = label_array(y, "y")
    if labels.shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(
            f"y has shape {labels.shape}, but X has {n_rows} rows. Give one label a row."
        )
    try:
        classes, index = np.unique(labels.ravel(), return_inverse=True)
    except TypeError as error:
        raise TypeError(f"The labels in y cannot be sorted: {error}. Use one type.") from None
    way_out = "y must hold class labels, not a continuous target."
    check_size(len(classes), MAX_CLASSES, "classes", way_out)
    return plain_classes(classes), index
