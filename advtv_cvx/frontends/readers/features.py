"""The feature columns of a table as ``Samples``, scaled if that is asked for."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.cells import EXACT_INTEGERS
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.scaling import find_divisors, scale_features, scaling_note
from advtv_cvx.frontends.readers.tables import Table
from advtv_cvx.geometry.rounding import FLOAT64, precision
from advtv_cvx.model.data.categories import TEXT
from advtv_cvx.model.data.columns import read_column
from advtv_cvx.model.data.frames import Cells
from advtv_cvx.model.data.samples import NUMBER_DTYPES, Samples, measured_samples


class Units(NamedTuple):
    """The way back from scaled features: what each was divided by, and the file's own columns."""

    divisors: Floats
    columns: list[Array]

    def restored(self, scaled: Samples) -> Samples:
        """The samples as they were before scaling."""
        X, precisions = _coordinates(self.columns)
        dtypes = _dtypes(self.columns, scaled.categories)
        return measured_samples(
            X,
            scaled.y,
            scaled.weights,
            precisions,
            scaled.columns,
            dtypes=dtypes,
            categories=scaled.categories,
        )


def to_samples(
    table: Table, features: list[str], y: Array, masses: Array | None, reading: Reading
) -> tuple[Samples, Units | None]:
    columns, categories = [table.columns[name] for name in features], {}
    for at, name in enumerate(features):
        if name in table.categories:
            codes, _, values = read_column(Cells(columns[at]), name)
            assert values is not None
            columns[at], categories[at] = codes.astype(np.int64), values
    if categories:
        table.notes.append(f"Read as categories: {listing(list(table.categories))}.")
    X, precisions = _coordinates(columns)
    dtypes = _dtypes(columns, categories)
    units = None
    if reading.scale is not None:
        units = Units(find_divisors(X, masses, reading.scale), columns)
        units.divisors[list(categories)] = 1
        precisions, dtypes = (
            scale_features(X, precisions, units.divisors),
            ["float64"] * len(dtypes),
        )
        table.notes.append(scaling_note(reading.scale))
    for at in categories:
        precisions[at], dtypes[at] = 0, TEXT
    is_whole_array = table.format == "npz" and not (reading.columns or reading.drop)
    names, shape = (None, table.image_shape) if is_whole_array else (features, None)
    samples = measured_samples(
        X, y, masses, precisions, names, dtypes=dtypes, categories=categories, image_shape=shape
    )
    return samples, units


def _coordinates(columns: list[Array]) -> tuple[Floats, Floats]:
    """The features as float64, and the relative rounding of each."""
    X = np.array(columns, dtype=np.float64).T
    precisions = np.array([precision(column.dtype) for column in columns])
    # Larger integers may have been rounded on their way into X.
    is_huge = np.maximum(X.max(axis=0), -X.min(axis=0)) >= EXACT_INTEGERS
    precisions[(precisions == 0) & is_huge] = FLOAT64
    return X, precisions


def _dtypes(columns: list[Array], categories: dict[int, Array]) -> list[str]:
    names = [c.dtype.name if c.dtype.name in NUMBER_DTYPES else "float64" for c in columns]
    return [TEXT if at in categories else name for at, name in enumerate(names)]
