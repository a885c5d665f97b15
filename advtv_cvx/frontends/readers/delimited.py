"""CSV and other delimited text as a table."""

import csv
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.tables import TEXT, Table, as_text

DELIMITERS = ",;\t|"
HEADER_WITHIN = 100  # lines
LIKELY_HEADER_WITHIN = 10  # lines, for a message that shows it
CELLS_AT_ONCE = 200_000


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
    """The header's place among these lines, and the delimiter."""
    splits = {mark: [_cells(line, mark) for line in head] for mark in delimiter or DELIMITERS}
    # A decimal comma splits a row more often than the true delimiter does, but never the header.
    usual = max(splits, key=lambda mark: len([row for row in splits[mark] if len(row) > 1]))
    if not any(splits[usual]):
        raise ValueError("The file has no rows.")
    if label is None:
        every_row = [mark for mark in splits if all(len(row) > 1 for row in splits[mark] if row)]
        return 0, every_row[-1] if every_row else usual
    for start in range(len(head)):
        for mark, rows in splits.items():
            above = max(map(len, rows[:start]), default=0)
            if label in rows[start] and len(rows[start]) > max(1, above):
                return start, mark
    widest = max(len(row) for rows in splits.values() for row in rows[:LIKELY_HEADER_WITHIN])
    fewest_cells = 2 if widest > 1 else 1
    first = next(row for row in splits[usual] if len(row) >= fewest_cells)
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
        lines.append(line)
        rows.append(row if len(row) == width else _fitted(row, first, line))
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
            table.add(name or str(at + 1), column)
            if header and not name:
                table.unnamed.append(str(at + 1))
    return table


def _fitted(row: list[str], first: list[str], line: int) -> list[str]:
    """The row, as wide as the ``first``. They may differ only by blank cells at the end."""
    width = len(first)
    surplus = row[width:] or first[len(row) :]
    if any(map(str.strip, surplus)):
        raise ValueError(
            f"Line {line} has {len(row)} cells, but the first row has {width}: it starts "
            f"{listing(row, 3)}. Mend or remove it, or see --delimiter and --skip-rows."
        )
    return (row + [""] * width)[:width]
