"""Labelled points."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, frozen
from advtv_cvx._scans import scan_rows
from advtv_cvx._text import counted, listing
from advtv_cvx.geometry.rounding import precision
from advtv_cvx.model.data.base import Data, FeatureRange
from advtv_cvx.model.data.categories import (
    CATEGORICAL_DTYPES,
    category_keys,
    checked_codes,
    column_title,
)
from advtv_cvx.model.data.decoding import decoded_frame
from advtv_cvx.model.data.frames import index_of
from advtv_cvx.model.data.points import Table, read_table
from advtv_cvx.model.data.queries import query_points
from advtv_cvx.model.validation import (
    finite_array,
    label_array,
    normalised_masses,
    plain_classes,
    require_finite,
)

if TYPE_CHECKING:
    import pandas as pd

NUMBER_DTYPES = {np.dtype(code).name for code in "?bhiqBHIQefd"}
PRECISION_OF = dict.fromkeys(CATEGORICAL_DTYPES, 0.0) | {
    name: precision(np.dtype(name)) for name in NUMBER_DTYPES
}
FEW_ROWS = 5  # where no class has more, a class of one row is no surprise
MANY_CLASSES = 256  # more are a mistake if they are fractions, or if no two rows share one


class Samples(Data):
    """Labelled points in R^d, which the attacker may move anywhere.

    ``X`` is n x d (a vector is n x 1), as an array, a tensor or a frame. ``y`` holds any labels
    that NumPy can sort. ``weights`` are normalised to sum to 1. A point of weight 0 is as if it
    were not there; a class with only such points is listed, and never predicted.

    A column of text, or with a dtype for categories, is categorical. Booleans are the numbers 0
    and 1. With more than two axes, ``X`` holds images, which are flattened in C order.

    Attributes: ``X`` (a float64 copy), ``y``, ``weights``, ``classes`` (the sorted labels),
    ``label`` (each row's index into them), ``columns`` (a frame's column names, or None),
    ``dtypes`` and ``precisions`` (the type and relative rounding of each column as it was passed),
    ``categories`` (for the position of each categorical column, its values by the code that ``X``
    holds), ``image_shape`` (or None) and ``index``.
    """

    categories: dict[int, Array]

    def __init__(self, X: Any, y: Any, weights: Any = None) -> None:
        self.X, self.dtypes, self.categories, self.columns, self.image_shape = read_table(X)
        self.precisions = np.array([PRECISION_OF[dtype] for dtype in self.dtypes])
        index = index_of(X)
        self._index = None if index is None else index.copy()  # its names can be changed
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

    @property
    def boolean_columns(self) -> list[int]:
        return [column for column, dtype in enumerate(self.dtypes) if dtype == "bool"]

    def column_precision(self, column: int) -> float:
        return float(self.precisions[column])

    @property
    def index(self) -> "pd.Index":
        """The index of the frame, or else 0, 1, ..."""
        import pandas as pd

        return pd.RangeIndex(len(self.X)) if self._index is None else self._index.copy()

    @property
    def has_own_index(self) -> bool:
        """Whether ``index`` says more than each row's position."""
        if self._index is None:
            return False
        is_plain = self._index.dtype == np.int64 and self._index.name is None
        return not (is_plain and np.array_equal(self._index, np.arange(len(self.X))))

    def query(self, X: Any) -> Floats:
        """Points in the user's form, as rows like those of ``X``.

        Columns go by name and categories by value. Each unseen category gets a code of its own.
        """
        return query_points(X, self.dimension, self.columns, self.categories, self.image_shape)

    def to_frame(self, points: Any = None) -> "pd.DataFrame":
        """Rows like those of ``X`` in the user's columns; by default ``X``, with its index.

        A column of numbers has the dtype that it came in if that holds them all, and else float64.
        """
        if points is None:
            return self.to_frame(self.X).set_axis(self.index)
        rows = np.atleast_2d(finite_array(points, "points"))
        if rows.shape[1:] != (self.dimension,):
            raise ValueError(f"points must have {self.dimension} columns, not shape {rows.shape}.")
        return decoded_frame(Table(rows, self.dtypes, self.categories, self.columns))

    def require_numeric(self, user: str) -> None:
        if self.categories:
            names = listing([str(self._names[at]) for at in self.categories])
            raise ValueError(
                f"{user} needs numbers, and cannot take the categorical columns of X: {names}. "
                "Drop them, or turn them into numbers yourself."
            )

    @property
    def _names(self) -> list[Any]:
        return self.columns or list(range(self.dimension))

    @property
    def description(self) -> str:
        return f"{counted(len(self.X), 'row')}, {counted(self.dimension, 'feature')}"

    def class_descriptions(self) -> list[str]:
        classes = zip(self.classes.tolist(), np.bincount(self.label), strict=True)
        return [f"{label} ({count:,})" for label, count in classes]

    def record(self) -> dict[str, Any]:
        ranges = {feature.name: [feature.low, feature.high] for feature in self.feature_ranges()}
        record = super().record() | {
            "rows": len(self.X),
            "class_rows": np.bincount(self.label).tolist(),
            "columns": self._names,
            "ranges": [ranges.get(name) for name in self._names],
        }
        if self.categories:
            keys = {at: category_keys(values) for at, values in self.categories.items()}
            record["categories"] = [keys.get(at) for at in range(self.dimension)]
        return record

    def feature_ranges(self) -> list[FeatureRange]:
        """Those of the numeric columns."""
        lows, highs = self.X.min(axis=0).tolist(), self.X.max(axis=0).tolist()
        ranges = enumerate(zip(self._names, lows, highs, strict=True))
        return [FeatureRange(*parts) for at, parts in ranges if at not in self.categories]

    def lone_labels(self) -> list[Any]:
        counts = np.bincount(self.label)
        return self.classes[counts == 1].tolist() if counts.max() > FEW_ROWS else []

    def some_rows(self, count: int) -> Floats | None:
        return None if self.categories else self.X[:: len(self.X) // count + 1]

    @property
    def row_weights(self) -> Floats:
        return self.weights

    @property
    def coarsest_precision(self) -> float:
        return float(self.precisions.max())

    @property
    def is_drawable(self) -> bool:
        return self.dimension <= 2 and not self.categories

    def __repr__(self) -> str:
        n, d = self.X.shape
        return f"Samples({n:,} points, {d} dimensions, {len(self.classes)} classes)"


def measured_samples(
    X: Floats,
    y: Array,
    weights: Floats | None,
    precisions: Floats,
    columns: list[Any] | None,
    *,
    dtypes: list[str] | None = None,
    categories: dict[int, Array] | None = None,
    image_shape: tuple[int, ...] | None = None,
    index: "pd.Index | None" = None,
) -> Samples:
    """Samples held in float64 and codes, whose columns were measured at these precisions."""
    samples = Samples(X, y, weights)
    if precisions.shape != samples.extent.shape or (columns and len(columns) != len(precisions)):
        raise ValueError("There must be one precision and one name for each column.")
    if dtypes is None:
        dtypes = ["float64" if rounding else "int64" for rounding in precisions]
    samples.precisions, samples.columns, samples.dtypes = frozen(precisions), columns, dtypes
    samples.categories, samples.image_shape, samples._index = categories or {}, image_shape, index
    _check_columns(samples)
    if image_shape is not None and not _is_image_shape(image_shape, samples.dimension):
        raise ValueError("The image shape does not fit the number of columns.")
    if index is not None and len(index) != len(X):
        raise ValueError("The index must have one entry for each row.")
    return samples


def with_rows(data: Samples, rows: Ints, weights: Floats | None = None) -> Samples:
    """Some rows, by default with their own weights. A class that has none stays, at weight 0."""
    listed = np.unique(data.label, return_index=True)[1]
    listed = listed[~np.isin(data.label[listed], data.label[rows])]
    kept = np.append(rows, listed)
    part = measured_samples(
        data.X[kept],
        np.zeros(len(kept)),  # read again, a few rows of many classes would be refused as IDs
        np.append(data.weights[rows] if weights is None else weights, np.zeros(len(listed))),
        data.precisions,
        data.columns,
        dtypes=data.dtypes,
        categories=data.categories,
    )
    part.classes, part.label = data.classes, frozen(data.label[kept])
    return part


def with_classes(data: Samples, labels: list[Any]) -> Samples:
    """With a row of weight 0 for each of these labels that it lacks."""
    known = set(data.classes.tolist())
    absent = [label for label in labels if label not in known]
    if not absent:
        return data
    return measured_samples(
        np.concatenate([data.X, data.X[:1].repeat(len(absent), axis=0)]),
        label_array([*data.y.tolist(), *absent], "y"),
        np.append(data.weights, np.zeros(len(absent))),
        data.precisions,
        data.columns,
        dtypes=data.dtypes,
        categories=data.categories,
        image_shape=data.image_shape,
    )


def _check_columns(samples: Samples) -> None:
    if len(samples.dtypes) != samples.dimension or not set(samples.dtypes) <= PRECISION_OF.keys():
        raise ValueError("There must be one known dtype for each column.")
    categorical = {at for at, dtype in enumerate(samples.dtypes) if dtype in CATEGORICAL_DTYPES}
    if categorical != samples.categories.keys() or samples.precisions[list(categorical)].any():
        raise ValueError("Just the categorical columns have categories, and they are not rounded.")
    for at, values in samples.categories.items():
        checked_codes(samples.X[:, at], values, column_title(samples.columns, at))


def _is_image_shape(shape: tuple[int, ...], dimension: int) -> bool:
    are_counts = all(type(length) is int and length > 0 for length in shape)
    return are_counts and len(shape) > 1 and math.prod(shape) == dimension


def _extent(points: Floats) -> Floats:
    """The largest magnitude in each column."""
    if points.shape[1] <= 8:  # NumPy is slow to reduce over many short rows
        return np.array([max(column.max(), -column.min()) for column in points.T])
    return np.max(scan_rows(lambda rows: np.abs(points[rows]).max(axis=0), points), axis=0)


def _has_fractions(classes: Array) -> bool:
    return any(isinstance(label, float) and label % 1 for label in classes.tolist())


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
    if len(classes) > MANY_CLASSES and (len(classes) == n_rows or _has_fractions(classes)):
        raise ValueError(
            f"y has {len(classes):,} distinct values in {n_rows:,} rows. It must hold class "
            "labels, not an ID or a continuous target."
        )
    return plain_classes(classes), index
