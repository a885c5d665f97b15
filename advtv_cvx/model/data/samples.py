"""Labelled points."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, frozen
from advtv_cvx._limits import MAX_CLASSES, check_size
from advtv_cvx._text import counted
from advtv_cvx.model.data.base import Data, FeatureRange
from advtv_cvx.model.data.points import read_points
from advtv_cvx.model.validation import (
    label_array,
    normalised_masses,
    plain_classes,
    require_finite,
)

FEW_ROWS = 5  # where no class has more, a class of one row is no surprise


class Samples(Data):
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

    @property
    def dimension(self) -> int:
        """The number of columns."""
        return self.X.shape[1]

    def column_precision(self, column: int) -> float:
        return float(self.precisions[column])

    @property
    def description(self) -> str:
        return f"{counted(len(self.X), 'row')}, {counted(self.dimension, 'feature')}"

    def class_descriptions(self) -> list[str]:
        classes = zip(self.classes.tolist(), np.bincount(self.label), strict=True)
        return [f"{label} ({count:,})" for label, count in classes]

    def record(self) -> dict[str, Any]:
        features = self.feature_ranges()
        return super().record() | {
            "rows": len(self.X),
            "class_rows": np.bincount(self.label).tolist(),
            "columns": [feature.name for feature in features],
            "ranges": [[feature.low, feature.high] for feature in features],
        }

    def feature_ranges(self) -> list[FeatureRange]:
        names = self.columns or range(self.dimension)
        lows, highs = self.X.min(axis=0).tolist(), self.X.max(axis=0).tolist()
        return [FeatureRange(*parts) for parts in zip(names, lows, highs, strict=True)]

    def lone_labels(self) -> list[Any]:
        counts = np.bincount(self.label)
        return self.classes[counts == 1].tolist() if counts.max() > FEW_ROWS else []

    def some_rows(self, count: int) -> Floats:
        return self.X[:: len(self.X) // count + 1]

    @property
    def row_weights(self) -> Floats:
        return self.weights

    @property
    def coarsest_precision(self) -> float:
        return float(self.precisions.max())

    @property
    def is_drawable(self) -> bool:
        return self.dimension <= 2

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
