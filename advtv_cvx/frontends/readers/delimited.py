"""CSV and other delimited text as a table."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import TextIO

import numpy as np

from advtv_cvx._arrays import Array
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers import layout
from advtv_cvx.frontends.readers.cells import plain_numbers
from advtv_cvx.frontends.readers.findings import Finding, MendableError
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.tables import TEXT, Source, Table, as_text

CELLS_AT_ONCE = 200_000
STRAY_LINES = 10  # with more, the layout itself is in doubt
SIGNATURES = {
    "libsvm": r"[-+.\d]+([ \t]+(qid|\d+):[-+.\deE]+)+\s*(#.*)?$",
    "arff": r"(?i)@relation\s",
}

Records = Iterator[tuple[int, list[str]]]  # each row, after the number of its line


def read_text(source: Source, reading: Reading) -> Table:
    file = source.text(reading.encoding)
    head = list(islice(layout.lines_from(file, reading.skip_rows), layout.HEADER_WITHIN))
    for kind, signature in SIGNATURES.items():
        if not reading.format and any(re.match(signature, line) for line in head):
            text = f"This looks like {kind}. Pass --format {kind}, or else --format text."
            raise MendableError(Finding(text, {"format": kind}))
    return read_lines(file, reading)


def _records(file: TextIO, start: int, delimiter: str) -> Records:
    reader = layout.split(layout.lines_from(file, start), delimiter)
    line = start + 1
    for row in reader:
        if any(map(str.strip, row)):
            # An unclosed quote swallows the rows below it, delimiters and all.
            if start + reader.line_num > line and any(
                "\n" in cell and cell.count(delimiter[0]) >= len(row) - 1 for cell in row
            ):
                raise ValueError(f"A quote on line {line} is not closed. Close or remove it.")
            yield line, row
        line = start + reader.line_num + 1


def read_lines(file: TextIO, reading: Reading) -> Table:
    start, delimiter, has_header = layout.find_layout(file, reading)
    records = _records(file, start, delimiter)
    top = list(islice(records, 2))
    first, second = top[0][1], top[-1][1]
    lacks_a_name = has_header and len(second) == len(first) + 1 and bool(second[-1].strip())
    names = ["", *first] if lacks_a_name else first
    faults: list[Finding] = []
    rows = _fitting(chain(top[1:] if has_header else top, records), names, faults)
    lines, columns = _columns(rows, len(names))
    table = Table({}, np.array(lines, dtype=int), "line", delimiter, has_header_row=has_header)
    table.faults = faults
    if start:
        table.notes.append(f"Skipped everything above line {start + 1}.")
    if has_header:
        _name_columns(table, names, columns)
    else:
        _number_columns(table, columns, reading)
    if lacks_a_name and not (table.index and _surely_names_rows(file, table)):
        raise ValueError(
            f"Line {lines[0]} has {len(second)} cells, but the header has {len(first)}. If the "
            "first cells name the rows, start the header with a name such as id. Otherwise, put "
            "quotes around cells that hold a space or the delimiter, or see --delimiter."
        )
    return table


def _name_columns(table: Table, names: list[str], columns: list[Array]) -> None:
    for at, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        if name.strip():
            table.add(name.strip(), column)
        elif (column != "").any():
            table.add(str(at), column)
            table.unnamed.append(str(at))
    if "1" in table.unnamed and _could_name_rows(columns[0]):
        table.index.append("1")


def _number_columns(table: Table, columns: list[Array], reading: Reading) -> None:
    table.columns = {str(at): cells for at, cells in enumerate(columns, 1) if (cells != "").any()}
    table.notes.append("The first row is data, and the columns are called 1, 2, ...")
    skips_a_number = max(map(int, table.columns)) > len(table.columns)
    if skips_a_number and table.delimiter == "\t" and not reading.delimiter:
        raise ValueError(
            "Repeated tabs leave it open how the columns are numbered. Pass --delimiter tab to "
            "count the blank ones, or --delimiter space not to."
        )


def _columns(records: Records, width: int) -> tuple[list[int], list[Array]]:
    """The line of each row, and the columns."""
    lines: list[int] = []
    blocks: list[Array] = [np.empty((0, width), dtype=TEXT)]
    while batch := dict(islice(records, CELLS_AT_ONCE // width + 1)):
        lines.extend(batch)
        blocks.append(np.array(list(batch.values()), dtype=TEXT))
    return lines, [as_text(np.concatenate([b[:, at] for b in blocks])) for at in range(width)]


def _could_name_rows(column: Array) -> bool:
    numbers = plain_numbers(column)
    is_fractional = numbers is not None and numbers.dtype.kind == "f" and (numbers % 1).any()
    return not is_fractional and len(set(column.tolist())) == len(column)


def _surely_names_rows(file: TextIO, table: Table) -> bool:
    """A header is also one name short if another column lacks one, or labels hold a space."""
    numbers = plain_numbers(table.columns["1"])
    if next(layout.lines_from(file, table.places[0] - 1)).startswith('"'):  # as R writes them
        return True
    if numbers is None:
        return table.delimiter != layout.SPACES
    return bool(numbers[0] in (0, 1) and (np.diff(numbers) == 1).all())


def _fitting(records: Records, first: list[str], faults: list[Finding]) -> Records:
    """Rows as wide as the ``first``. They may differ only by blank cells at the end."""
    width = len(first)
    for line, row in records:
        if len(row) == width:
            yield line, row
        elif not any(map(str.strip, row[width:] or first[len(row) :])):
            yield line, (row + [""] * width)[:width]
        else:
            text = (
                f"Line {line} has {len(row)} cells, but the first row has {width}: it starts "
                f"{listing(row, 3)}. Mend or remove it, put quotes around cells that hold a space "
                "or the delimiter, or see --delimiter and --skip-rows."
            )
            faults.append(Finding(text, {}, needs_edit=True))
            if len(faults) > STRAY_LINES:
                raise ValueError(f"{faults[0].text} Many other lines do not fit either.")
