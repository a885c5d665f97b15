"""From a data file and the command's options to ``Samples`` or a ``Grid``."""

import csv
import re
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, Ints
from advtv_cvx.frontends import cells, labels, tables
from advtv_cvx.frontends.tables import Table, listing
from advtv_cvx.geometry.rounding import FLOAT16, FLOAT64, column_rounding, precision
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples, measured_samples
from advtv_cvx.model.validation import normalised_masses
from advtv_cvx.results.files.archive import MAX_UNPACKED_BYTES

PARQUET = (".parquet", ".pq")
TEXT_OPTIONS = ("--delimiter", "--encoding", "--no-header", "--skip-rows")
ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|index|idx|row([\W_]?(id|names?|no|num|number))?|#|no\.|nr\.?"
    r"|level_0|unnamed: ?\d+(\.\d+)?|\.\.\.1|__index_level_\d+__)|.*[a-z](Id|ID)"
)


@dataclass(frozen=True)
class Reading:
    """How to read a data file. Each field is the command's option of that name."""

    label: str | None = None
    weights: str | None = None
    columns: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()
    scale: str | float | None = None
    drop_missing: bool = False
    merge_labels: bool = False
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int = 0
    no_header: bool = False
    encoding: str | None = None

    def arguments(self) -> list[str]:
        """The options that ask for this reading."""
        words = []
        for field in fields(self):
            option, value = "--" + field.name.replace("_", "-"), getattr(self, field.name)
            if value is True:
                words.append(option)
            elif value != field.default:
                words += [f"{option}={v}" for v in (value if type(value) is tuple else [value])]
        return words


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
        arrays = tables.read_arrays(path, max_bytes)
        if "densities" in arrays:
            return _grid(arrays, reading)
        label, weights = label or "y", weights or ("weights" if "weights" in arrays else None)
        beside = [name for name in (label, weights) if name]
        table = tables.array_table(arrays, beside)
        table.notes += _unused(arrays, ["X", *beside])
        return _samples(table, reading, label, weights, named=False)
    if label is None:
        raise ValueError("Name the column that holds the classes: --label COLUMN.")
    if suffix in PARQUET:
        wanted = [label, weights or label, *_split(reading.columns + reading.keep, [])]
        table = tables.read_parquet(path, wanted)
    else:
        table = tables.read_text(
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
        for word in reading.arguments():
            if (option := word.partition("=")[0]) in TEXT_OPTIONS:
                raise ValueError(
                    f"{option} is for delimited text, and {path} is not. Leave it out."
                )


def _unused(arrays: dict[str, Array], used: list[str]) -> list[str]:
    unused = [name for name in arrays if name not in used]
    return [f"Did not use the arrays {listing(unused)}."] if unused else []


def _grid(arrays: dict[str, Array], reading: Reading) -> Dataset:
    for word in reading.arguments():
        if not word.startswith("--classes="):
            raise ValueError(f"{word.partition('=')[0]} is for samples, and this file is a grid.")
    layout = arrays.get("spacing", 1.0), arrays.get("origin", 0.0)
    grid = Grid(arrays["densities"], *layout, classes=arrays.get("classes"))
    notes = _unused(arrays, ["densities", "spacing", "origin", "classes"])
    if reading.classes:
        chosen = _in_classes(grid.classes, reading.classes)
        if others := labels.spellings(grid.classes[~chosen]):
            notes.append(f"Left out the classes {listing(others)}.")
        grid = Grid(arrays["densities"][chosen], *layout, classes=grid.classes[chosen])
    return Dataset(grid, notes)


def _samples(
    table: Table, reading: Reading, label: str, weights: str | None, *, named: bool
) -> Dataset:
    features = _features(table, reading, label, weights)
    numeric = features + ([weights] if weights else [])
    table.columns = {name: table.columns[name] for name in [label, *numeric]}
    if not len(table.places):
        raise ValueError("The file has a header, but no rows.")
    vouched = _split(reading.columns + reading.keep, features)
    suspects = [name for name in features if named and name not in vouched]
    for name in suspects:
        if name in table.unnamed or ID_NAME.fullmatch(name):
            _refuse_id(name, "it has no name" if name in table.unnamed else "by its name")
    if table.delimiter and not reading.no_header and _header_is_data(table, label, features):
        raise ValueError(f"The header, {listing(features, 3)}, looks like data. Pass --no-header.")
    _choose_classes(table, reading, label)
    cells.read_numbers(table, numeric, {"point": ".", "comma": ","}.get(reading.decimal or ""))
    _drop_incomplete_rows(table, reading, label, numeric)
    for name in suspects if len(features) > 1 else ():
        if _counts_rows(table.columns[name]):
            _refuse_id(name, "it holds a different whole number in each row, in a run")
    y = labels.read_labels(table.columns[label])
    if not reading.classes:
        labels.require_class_labels(table, label, y)
    masses = table.columns[weights] if weights else None
    if masses is not None:
        if (masses < 0).any():
            raise ValueError(f"--weights {weights!r} is negative in {table.where(masses < 0)}.")
        table.notes.append(f"Rows are weighted by {weights!r}.")
    X = np.array([table.columns[name] for name in features], dtype=np.float64).T
    precisions = np.array([precision(table.columns[name].dtype) for name in features])
    # Integers from 2^53 on may have been rounded on their way into X.
    precisions[(precisions == 0) & (np.maximum(X.max(0), -X.min(0)) >= 2.0**53)] = FLOAT64
    if reading.scale is not None:
        # A shift would change no distance, but would hide how coarsely the data was rounded.
        # Dividing hides some of it too, so that is judged first.
        traced = np.minimum(column_rounding(X, precisions).relative, FLOAT16)
        precisions = np.maximum(np.maximum(precisions, traced), FLOAT64)
        X /= _divisors(X, masses, reading.scale)
        table.notes.append(scaling_note(reading.scale))
    columns = features if named or reading.columns or reading.drop else None
    samples = measured_samples(X, y, masses, precisions, columns)
    return Dataset(samples, table.notes, (f"file_{table.unit}", table.places))


def scaling_note(scale: str | float) -> str:
    words: dict[str | float, str] = {"standard": "its standard deviation", "range": "its range"}
    by = words.get(scale) or f"{scale:.12g}"
    return f"Each feature is divided by {by}. Distances are in those units."


def _split(values: tuple[str, ...], known: list[str]) -> list[str]:
    """The names in repeated, comma-separated options. A known name may hold a comma."""
    parts = [[value] if value in known else next(csv.reader([value]), []) for value in values]
    return list(dict.fromkeys(name.strip() for part in parts for name in part))


def _features(table: Table, reading: Reading, label: str, weights: str | None) -> list[str]:
    names = list(table.columns)
    given = {"label": [label], "weights": [weights] if weights else []}
    given |= {key: _split(getattr(reading, key), names) for key in ("columns", "drop", "keep")}
    for option, wanted in given.items():
        for name in wanted:
            if name not in table.columns:
                raise ValueError(f"--{option} {name!r} is not among the columns {listing(names)}.")
    if label == weights or {label, weights} & set(given["columns"]):
        raise ValueError("--label, --weights and --columns must name different columns.")
    left_out = {label, weights, *given["drop"]}
    features = [name for name in given["columns"] or names if name not in left_out]
    if not features:
        raise ValueError("No feature column is left. See --columns and --drop.")
    if unused := [name for name in names if name not in {label, weights, *features}]:
        table.notes.append(f"Left out the columns {listing(unused)}.")
    return features


def _header_is_data(table: Table, label: str, features: list[str]) -> bool:
    numbers = cells.plain_numbers(np.array(features, dtype=tables.TEXT))
    if numbers is None or np.array_equal(numbers, np.arange(len(numbers))):  # pandas' own names
        return False
    return bool((table.columns[label] == label).any())


def _counts_rows(column: Array) -> bool:
    if len(column) < 10 or column.dtype.kind == "b" or (column % 1).any():
        return False
    values = column.astype(np.float64)
    rising = len(values) >= 20 and (np.diff(values) > 0).all()
    return bool(rising or (np.diff(np.sort(values)) == 1).all())


def _refuse_id(name: str, why: str) -> None:
    raise ValueError(
        f"Column {name!r} looks like a row index or an ID ({why}), which would spoil every "
        f"distance. Pass --drop {name!r}, or --keep {name!r} if it is a feature."
    )


def _choose_classes(table: Table, reading: Reading, label: str) -> None:
    if reading.merge_labels and cells.is_text(table.columns[label]):
        table.columns[label] = labels.merged_spellings(table.columns[label])
    if not reading.classes:
        labels.refuse_doubtful_gaps(table, label)
        return
    chosen = _in_classes(table.columns[label], reading.classes)
    if others := labels.spellings(table.columns[label][~chosen]):
        count = np.count_nonzero(~chosen)
        table.notes.append(f"Left out {count:,} rows of other classes: {listing(others)}.")
        table.keep(chosen)


def _drop_incomplete_rows(table: Table, reading: Reading, label: str, numeric: list[str]) -> None:
    column = table.columns[label]
    gaps = {name: table.columns[name] != table.columns[name] for name in numeric}
    gaps = {name: gap for name, gap in gaps.items() if gap.any()}
    unlabelled = labels.unlabelled(column)
    incomplete = np.any([unlabelled, *gaps.values()], axis=0)
    if not incomplete.any():
        return
    if incomplete.all() or not reading.drop_missing:
        _refuse_gaps(table, {label: unlabelled} | gaps, label, may_drop=not incomplete.all())
    kept = set(column[~incomplete].tolist())
    for row in np.flatnonzero(incomplete & ~unlabelled):
        if column[row] not in kept:
            _refuse_lost_class(table, gaps, column == column[row], str(column[row]))
    table.notes.append(f"Left out for missing values: {table.where(incomplete)}.")
    table.keep(~incomplete)


def _refuse_gaps(table: Table, gaps: dict[str, Bools], label: str, *, may_drop: bool) -> None:
    name = max(gaps, key=lambda name: gaps[name].sum())
    ways = ["--drop-missing to leave out such rows"] if may_drop else []
    if name == label:
        ways.append("--classes to name the classes")
    else:
        ways.append(f"--drop {name!r} to leave out the column")
    raise ValueError(
        f"Column {name!r} has missing values in {table.where(gaps[name])}. "
        f"Fill them, or pass {', or '.join(ways)}."
    )


def _refuse_lost_class(table: Table, gaps: dict[str, Bools], rows: Bools, text: str) -> None:
    name = max(gaps, key=lambda name: gaps[name][rows].sum())
    raise ValueError(
        f"--drop-missing would remove the whole class {text!r}: it has missing values in "
        f"{table.where(rows)}, most of them in column {name!r}. Fill them, pass --drop {name!r} "
        "to leave out the column, or name the other classes with --classes."
    )


def _in_classes(column: Array, options: tuple[str, ...]) -> Bools:
    texts = labels.spellings(column[~labels.unlabelled(column)])
    wanted = {labels.find_label(name, texts, "--classes") for name in _split(options, texts)}
    if not wanted:
        raise ValueError("--classes names no class.")
    return np.array([str(label) in wanted for label in column.tolist()])


def _divisors(X: Floats, masses: Array | None, scale: str | float) -> Floats | float:
    if not isinstance(scale, str):
        return scale
    masses = normalised_masses(np.ones(len(X)) if masses is None else masses, "--weights")
    divisors = np.ones(X.shape[1])
    for at, column in enumerate(X.T):
        values, shares = column[masses > 0], masses[masses > 0]
        if spread := np.ptp(values):  # a constant column stays as it is
            unit = (values - values.min()) / spread  # whose squares cannot overflow
            variance = np.sum(shares * (unit - np.sum(shares * unit)) ** 2)
            divisors[at] = spread * (np.sqrt(variance) if scale == "standard" else 1)
    return divisors
