"""From a data file and the command's options to ``Samples`` or a ``Grid``."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers import cells, columns, labels, npz, rows
from advtv_cvx.frontends.readers.delimited import read_text
from advtv_cvx.frontends.readers.parquet import read_parquet
from advtv_cvx.frontends.readers.reading import Reading, split_names
from advtv_cvx.frontends.readers.scaling import scale_features, scaling_note
from advtv_cvx.frontends.readers.tables import Table
from advtv_cvx.geometry.rounding import FLOAT64, precision
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples, measured_samples
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES

PARQUET = (".parquet", ".pq")
TEXT_OPTIONS = ("--delimiter", "--encoding", "--no-header", "--skip-rows")
DECIMAL_MARKS = {None: None, "point": ".", "comma": ","}


@dataclass(frozen=True)
class Dataset:
    """``notes`` says what was left out or changed on the way from the file.

    ``places`` is where each sample stands in the file, under a heading for a column of them.
    """

    data: Samples | Grid
    notes: list[str]
    places: tuple[str, Ints] | None = None


def read_dataset(path: Path, reading: Reading, max_bytes: float = MAX_UNPACKED_BYTES) -> Dataset:
    suffix, label, weights = path.suffix.lower(), reading.label, reading.weights
    if suffix == ".npz":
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
    if label is None:
        raise ValueError("Name the column that holds the classes: --label COLUMN.")
    if suffix in PARQUET:
        wanted = [label, weights or label, *split_names(reading.columns + reading.keep, [])]
        table = read_parquet(path, wanted)
    else:
        table = read_text(
            path,
            label,
            delimiter=reading.delimiter,
            skip_rows=reading.skip_rows,
            header=not reading.no_header,
            encoding=reading.encoding or "utf-8-sig",
        )
    return _samples(table, reading, label, weights, named=True)


def refuse_idle_options(path: Path, reading: Reading) -> None:
    """An option for text would do nothing to another format."""
    if path.suffix.lower() in (".npz", *PARQUET):
        for option in reading.options():
            if option in TEXT_OPTIONS:
                raise ValueError(
                    f"{option} is for delimited text, and {path} is not. Leave it out."
                )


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
    has_text_header = table.delimiter and not reading.no_header
    if has_text_header and columns.header_is_data(table, label, features):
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
    return Dataset(samples, table.notes, (f"file_{table.unit}", table.places))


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
