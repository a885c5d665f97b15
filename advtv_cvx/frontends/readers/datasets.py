"""From a data file and the command's options to ``Samples`` or a ``Grid``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers import cells, columns, formats, labels, npz, rows
from advtv_cvx.frontends.readers.reading import Reading, split_names
from advtv_cvx.frontends.readers.scaling import scale_features, scaling_note
from advtv_cvx.frontends.readers.tables import Table
from advtv_cvx.geometry.rounding import FLOAT64, precision
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples, measured_samples
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES

DECIMAL_MARKS = {None: None, "point": ".", "comma": ","}


@dataclass(frozen=True)
class Dataset:
    """``notes`` says what was left out or changed on the way from the file.

    ``places`` is where each sample stands in the file, under a heading for a column of them.
    """

    data: Samples | Grid
    notes: list[str]
    places: tuple[str, Ints] | None = None
    format: str = "npz"


def read_dataset(path: Path, reading: Reading, max_bytes: float = MAX_UNPACKED_BYTES) -> Dataset:
    label, weights = reading.label, reading.weights
    if path.suffix.lower() == ".npz" and not reading.format:
        arrays = npz.read_arrays(path, max_bytes)
        if "densities" in arrays:
            return _grid(arrays, reading)
        label = label or "y"
        if not weights and "weights" in arrays:
            weights = "weights"
        beside = [name for name in (label, weights) if name]
        table = npz.array_table(arrays, beside)
        table.notes += npz.unused_notes(arrays, ["X", *beside])
        return _samples(table, reading, label, weights, named=False)
    table = formats.read_table(path, reading, max_bytes)
    if (label := label or table.label) is None:
        names = listing(list(table.columns))
        raise ValueError(f"Name the column that holds the classes, of {names}: --label COLUMN.")
    return _samples(table, reading, label, weights, named=True)


def _grid(arrays: dict[str, Array], reading: Reading) -> Dataset:
    for option in reading.options():
        if option != "--classes":
            raise ValueError(f"{option} is for samples, and this file is a grid.")
    layout = arrays.get("spacing", 1.0), arrays.get("origin", 0.0)
    densities, domain = arrays["densities"], arrays.get("domain")
    grid = Grid(densities, *layout, classes=arrays.get("classes"), domain=domain)
    notes = npz.unused_notes(arrays, ["densities", "spacing", "origin", "classes", "domain"])
    if reading.classes:
        chosen = rows.in_classes(grid.classes, reading.classes)
        if others := labels.spellings(grid.classes[~chosen]):
            notes.append(f"Left out the classes {listing(others)}.")
        grid = Grid(densities[chosen], *layout, classes=grid.classes[chosen], domain=domain)
    return Dataset(grid, notes)


def _samples(
    table: Table, reading: Reading, label: str, weights: str | None, *, named: bool
) -> Dataset:
    """``named`` says whether the names of the columns are the user's."""
    features = columns.choose_features(table, reading, label, weights)
    numeric = [*features, weights] if weights else features
    table.columns = {name: table.columns[name] for name in [label, *numeric]}
    if not len(table.places):
        raise ValueError("The file has a header, but no rows.")
    vouched = split_names(reading.columns + reading.keep, features)
    suspects = [name for name in features if named and name not in vouched]
    columns.refuse_ids_by_name(table, suspects)
    columns.refuse_nominal(table, features, reading)
    if table.has_header_row and columns.header_is_data(table, label, features):
        raise ValueError(f"The header, {listing(features, 3)}, looks like data. Pass --no-header.")
    rows.choose_classes(table, reading, label)
    cells.read_numbers(table, numeric, DECIMAL_MARKS[reading.decimal])
    rows.drop_incomplete_rows(table, reading, label, numeric)
    if len(features) > 1:
        columns.refuse_ids_by_value(table, suspects)
    y = labels.read_labels(table.columns[label])
    if not reading.classes:
        labels.require_class_labels(table, label, y)
    masses = _masses(table, weights) if weights else None
    X, precisions = _coordinates(table, features)
    if reading.scale is not None:
        precisions = scale_features(X, precisions, masses, reading.scale)
        table.notes.append(scaling_note(reading.scale))
    names = features if named or reading.columns or reading.drop else None
    samples = measured_samples(X, y, masses, precisions, names)
    return Dataset(samples, table.notes, (f"file_{table.unit}", table.places), table.format)


def _masses(table: Table, name: str) -> Array:
    masses = table.columns[name]
    if (masses < 0).any():
        raise ValueError(f"--weights {name!r} is negative in {table.where(masses < 0)}.")
    table.notes.append(f"Rows are weighted by {name!r}.")
    return masses


def _coordinates(table: Table, features: list[str]) -> tuple[Floats, Floats]:
    """The features as float64, and the relative rounding of each."""
    X = np.array([table.columns[name] for name in features], dtype=np.float64).T
    precisions = np.array([precision(table.columns[name].dtype) for name in features])
    # Larger integers may have been rounded on their way into X.
    is_huge = np.maximum(X.max(axis=0), -X.min(axis=0)) >= cells.EXACT_INTEGERS
    precisions[(precisions == 0) & is_huge] = FLOAT64
    return X, precisions
