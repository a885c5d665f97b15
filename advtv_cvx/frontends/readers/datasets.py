"""From a data file and the command's options to ``Samples`` or a ``Grid``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers import categories, cells, columns, formats, labels, npz, rows
from advtv_cvx.frontends.readers.features import Units, to_samples
from advtv_cvx.frontends.readers.findings import Finding, refuse
from advtv_cvx.frontends.readers.reading import Reading, split_names
from advtv_cvx.frontends.readers.tables import Table
from advtv_cvx.frontends.readers.uses import Uses
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES


@dataclass(frozen=True)
class Dataset:
    """``notes`` says what was left out or changed on the way from the file.

    ``places`` is where each sample stands in the file, under a heading for a column of them.
    ``others`` are the file's columns that are no features.
    """

    data: Samples | Grid
    notes: list[str]
    places: tuple[str, Ints] | None = None
    format: str = "npz"
    others: tuple[str, ...] = ()
    units: Units | None = None


class Opened(NamedTuple):
    """A parsed file. ``faults`` are about lines that were skipped, to find its other problems."""

    dataset: Callable[[Reading, Uses | None], Dataset]
    faults: list[Finding]


def read_dataset(path: Path, reading: Reading, max_bytes: float = MAX_UNPACKED_BYTES) -> Dataset:
    opened = open_file(path, reading, max_bytes)
    refuse(opened.faults)
    return opened.dataset(reading, None)


def open_file(path: Path, reading: Reading, max_bytes: float) -> Opened:
    if path.suffix.lower() != ".npz" or reading.format:
        table = formats.read_table(path, reading, max_bytes)
    elif "densities" in (arrays := npz.read_arrays(path, max_bytes)):
        return Opened(lambda reading, _: _grid(arrays, reading), [])
    else:
        table = npz.array_table(arrays, reading)
    return Opened(partial(_samples, table), table.faults)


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


def _samples(whole: Table, reading: Reading, uses: Uses | None) -> Dataset:
    """Without ``uses``, nothing is refused for the attacker's sake."""
    table = replace(whole, columns=dict(whole.columns), notes=list(whole.notes))
    if not len(table.places):
        raise ValueError("The file has a header, but no rows.")
    label, weights = _label(table, reading), reading.weights or table.weights
    features = columns.choose_features(table, reading, label, weights)
    used = [label, *features, weights] if weights else [label, *features]
    table.columns = {name: table.columns[name] for name in used}
    if table.has_header_row and columns.header_is_data(table, label, features):
        raise ValueError(f"The header, {listing(features, 3)}, looks like data. Pass --no-header.")
    _read_cells(table, reading, label, features, uses and uses.among(features))
    y = labels.read_labels(table.columns[label])
    if not reading.classes:
        labels.require_class_labels(table, label, y)
    masses = _masses(table, weights) if weights else None
    samples, units = to_samples(table, features, y, masses, reading)
    places, others = (f"file_{table.unit}", table.places), whole.columns.keys() - set(features)
    return Dataset(samples, table.notes, places, table.format, tuple(others), units)


def _label(table: Table, reading: Reading) -> str:
    label, names = reading.label or table.label, listing(list(table.columns))
    if label is None:
        raise ValueError(f"Name the column that holds the classes, of {names}: --label COLUMN.")
    if label not in table.columns:
        raise ValueError(f"--label {label!r} is not among the columns {names}.")
    return label


def _read_cells(
    table: Table, reading: Reading, label: str, features: list[str], given: Uses | None
) -> None:
    """Leave only the rows that are used, with numbers or categories in every feature."""
    uses = given or Uses()
    vouched = split_names(reading.columns + reading.keep + reading.categories, features)
    suspects = [name for name in features if table.format != "npz" and name not in vouched]
    refuse(columns.ids_by_name(table, suspects, uses))
    rows.choose_classes(table, reading, label)
    table.categories = categories.find_categories(table, features, reading)
    numeric = [name for name in table.columns if name != label and name not in table.categories]
    spelled = {name: table.columns[name] for name in numeric if name in features}
    cells.read_numbers(table, numeric, reading.decimal, uses)
    if not reading.drop_missing:
        refuse(rows.sparse_columns(table, features, uses))
    if given:
        refuse(categories.unusable_categories(table, uses, vouched))
        refuse(categories.long_codes(table, list(spelled), uses))
        refuse(categories.respelled_numbers(table, spelled, reading, uses))
    categories.check_spellings(table, reading)
    rows.drop_incomplete_rows(table, reading, label, uses)
    for name, column in spelled.items():
        if cells.holds_truths(column):
            table.columns[name] = table.columns[name].astype(bool)
    if len(features) > 1:
        refuse(columns.ids_by_value(table, suspects, uses))


def _masses(table: Table, name: str) -> Array:
    masses = table.columns[name]
    if (masses < 0).any():
        raise ValueError(f"--weights {name!r} is negative in {table.where(masses < 0)}.")
    table.notes.append(f"Rows are weighted by {name!r}.")
    return masses
