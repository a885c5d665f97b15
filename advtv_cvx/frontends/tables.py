"""CSV, Parquet and NPZ files as named columns. What the cells mean is left to ``datasets``."""

import csv
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._extras import require
from advtv_cvx._text import and_more
from advtv_cvx.results.files.archive import parse_array, read_members

TEXT = np.dtypes.StringDType()
DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # lines
CELLS_AT_ONCE = 200_000


@dataclass
class Table:
    """Columns of numbers in their own dtype, or of stripped text.

    ``places`` numbers the rows as the user would look them up, in ``unit``. ``notes`` says what
    was set aside, and ``unnamed`` lists the columns whose names are ours.
    """

    columns: dict[str, Array]
    places: Ints
    unit: str = "row"
    delimiter: str | None = None
    notes: list[str] = field(default_factory=list)
    unnamed: list[str] = field(default_factory=list)

    def where(self, rows: Array) -> str:
        """Name the first of the rows that a mask or an index picks."""
        places = self.places[rows]
        more = and_more(len(places), 5)
        shown = ", ".join(map(str, places[:5]))
        return f"{self.unit}{'s' if len(places) > 1 else ''} {shown}{more}"

    def keep(self, rows: Array) -> None:
        self.columns = {name: column[rows] for name, column in self.columns.items()}
        self.places = self.places[rows]


def listing(names: list[str], limit: int = 12) -> str:
    more = and_more(len(names), limit)
    return ", ".join(repr(name[:60]) for name in names[:limit]) + more


def as_text(values: Array) -> Array:
    return np.strings.strip(values.astype(TEXT, copy=False))


def read_text(
    path: Path, label: str, *, delimiter: str | None, skip_rows: int, header: bool, encoding: str
) -> Table:
    """Read delimited text. The header, and the delimiter, are those that show the label column."""
    try:
        with open(path, encoding=encoding, newline="") as file:
            head = list(islice(file, skip_rows, skip_rows + HEADER_WITHIN))
            start, delimiter = _find_header(head, label if header else None, delimiter)
            file.seek(0)
            return _read_rows(file, skip_rows + start, delimiter, header)
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding.removesuffix('-sig')} text ({error}). Name its encoding, as "
            "in --encoding cp1252 or --encoding utf-16. Save a workbook as CSV first."
        ) from None
    except csv.Error as error:
        raise ValueError(f"{path} is not delimited text: {error}.") from None


def _find_header(head: list[str], label: str | None, delimiter: str | None) -> tuple[int, str]:
    splits = {mark: [_cells(line, mark) for line in head] for mark in delimiter or DELIMITERS}
    # A decimal comma splits a row more often than the true delimiter does, but never the header.
    usual = max(splits, key=lambda m: Counter(len(r) for r in splits[m] if len(r) > 1).total())
    if not any(splits[usual]):
        raise ValueError("The file has no rows.")
    if label is None:
        every_row = [m for m in splits if all(len(row) > 1 for row in splits[m] if row)]
        return 0, every_row[-1] if every_row else usual
    for start in range(len(head)):
        for mark, rows in splits.items():
            above = max(map(len, rows[:start]), default=0)
            if label in rows[start] and len(rows[start]) > max(1, above):
                return start, mark
    widest = max((row for rows in splits.values() for row in rows[:10]), key=len, default=[])
    first = next(row for row in splits[usual] if len(row) >= min(len(widest), 2) and row)
    raise ValueError(
        f"--label {label!r} is not in a header with other columns. The header seems to be "
        f"{listing(first)}. If that is wrong, see --delimiter, --skip-rows, --no-header and "
        "--encoding."
    )


def _cells(line: str, delimiter: str) -> list[str]:
    """The cells of one line that are not blank."""
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _records(file: TextIO, start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(islice(file, start, None), delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    for row in reader:
        if any(map(str.strip, row)):
            # An unclosed quote swallows the rows below it, delimiters and all.
            if start + reader.line_num > line and any(
                "\n" in cell and cell.count(delimiter) >= len(row) - 1 for cell in row
            ):
                raise ValueError(f"A quote on line {line} is not closed. Close or remove it.")
            yield line, row
        line = start + reader.line_num + 1


def _read_rows(file: TextIO, start: int, delimiter: str, header: bool) -> Table:
    records = _records(file, start, delimiter)
    line, first = next(records)
    width = len(first)
    lines, rows = ([], []) if header else ([line], [first])
    blocks = []
    for line, row in records:
        if len(row) != width:
            if any(map(str.strip, row[width:] or first[len(row) :])):
                raise ValueError(
                    f"Line {line} has {len(row)} cells, but the first row has {width}: it starts "
                    f"{listing(row, 3)}. Mend or remove it, or see --delimiter and --skip-rows."
                )
            row = (row + [""] * width)[:width]
        lines.append(line)
        rows.append(row)
        if len(rows) * width >= CELLS_AT_ONCE:
            blocks.append(np.array(rows, dtype=TEXT))
            rows = []
    blocks.append(np.array(rows, dtype=TEXT).reshape(-1, width))
    table = Table({}, np.array(lines, dtype=int), "line", delimiter)
    if start:
        table.notes.append(f"Skipped everything above line {start + 1}.")
    for at, cell in enumerate(first):
        column = as_text(np.concatenate([block[:, at] for block in blocks]))
        name = cell.strip() if header else ""
        if name or (column != "").any():
            _add(table, name or str(at + 1), column)
            if header and not name:
                table.unnamed.append(str(at + 1))
    return table


def _add(table: Table, name: str, column: Array) -> None:
    if name in table.columns:
        raise ValueError(
            f"Two columns are called {name!r}. Rename one, or if the first row is data, "
            "pass --no-header."
        )
    table.columns[name] = column


def read_parquet(path: Path, wanted: list[str]) -> Table:
    """A saved pandas index is left out, unless it is ``wanted`` by name."""
    arrow = require("pyarrow", "parquet")
    try:
        with open(path, "rb") as file:
            content = require("pyarrow.parquet", "parquet").ParquetFile(file).read()
    except (arrow.ArrowException, OSError) as error:
        raise ValueError(f"{path} cannot be read as Parquet: {error}") from None
    index = (content.schema.pandas_metadata or {}).get("index_columns", [])
    table = Table({}, np.arange(content.num_rows))
    for name, column in zip(content.column_names, content.columns, strict=True):
        if name in index and name not in wanted:
            table.notes.append(f"Left out the saved index {name!r}.")
        elif arrow.types.is_floating(column.type) or (
            # Integers with gaps would become floats, in which long codes for classes merge.
            arrow.types.is_integer(column.type) and not (column.null_count and name in wanted)
        ):
            _add(table, name.strip(), column.to_numpy())
        else:
            cells = ["" if cell is None else str(cell) for cell in column.to_pylist()]
            _add(table, name.strip(), as_text(np.array(cells, dtype=TEXT)))
    return table


def read_arrays(path: Path, max_bytes: float) -> dict[str, Array]:
    members = read_members(path, max_bytes)
    return {
        name.removesuffix(".npy"): parse_array(content, name.removesuffix(".npy"))
        for name, content in members.items()
        if name.endswith(".npy")
    }


def array_table(arrays: dict[str, Array], beside: list[str]) -> Table:
    """The columns of ``X``, flattened and numbered from 0, and the arrays named ``beside``."""
    if not {"X", *beside} <= set(arrays):
        raise ValueError(
            f"The file must hold the arrays {listing(['X', *beside])}, or 'densities', but holds "
            f"{listing(list(arrays)) or 'none'}. --label and --weights name other arrays."
        )
    X = arrays["X"]
    if not X.size or not X.ndim:
        raise ValueError(f"The array 'X' must have one row a point, but has shape {X.shape}.")
    columns = {str(at): column for at, column in enumerate(X.reshape(len(X), -1).T)}
    for name in beside:
        if arrays[name].shape not in ((len(X),), (len(X), 1)):
            raise ValueError(
                f"The array {name!r} has shape {arrays[name].shape}, but 'X' has {len(X)} rows. "
                "Give one entry a row."
            )
        columns[name] = arrays[name].ravel()
    columns = {n: c if c.dtype.kind in "biuf" else as_text(c) for n, c in columns.items()}
    return Table(columns, np.arange(len(X)))
