"""A sheet of an Excel workbook as a table, by the rules for delimited text."""

import csv
import io
import warnings
import zipfile
from dataclasses import replace
from itertools import chain
from typing import Any

from advtv_cvx._extras import require
from advtv_cvx._limits import TooLargeError
from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.delimited import read_lines
from advtv_cvx.frontends.readers.layout import HEADER_WITHIN
from advtv_cvx.frontends.readers.reading import Reading
from advtv_cvx.frontends.readers.tables import Source, Table, require_size


def read_workbook(source: Source, reading: Reading) -> Table:
    sheets = _filled_sheets(source)
    name = _choose_sheet(sheets, reading)
    width, text = max(map(len, sheets[name])), io.StringIO(newline="")
    source.require_room(len(sheets[name]), width)
    for row in sheets[name]:
        cells = [_spelled(value, reading.decimal) for value in row]
        csv.writer(text).writerow(cells + [""] * (width - len(cells)))
    table = read_lines(text, replace(reading, delimiter=","))
    if others := [other for other in sheets if other != name]:
        table.notes.append(f"Read the sheet {name!r}, and not {listing(others)}.")
    return table


def _choose_sheet(sheets: dict[str, list[Any]], reading: Reading) -> str:
    """The one that is asked for, or the only one, or the only one that names the label."""
    if not sheets:
        raise ValueError("The file has no rows.")
    names = [name for name in sheets if reading.sheet in (None, name)]
    if len(names) > 1 and reading.label and not reading.label.isdecimal():
        wanted = reading.label.casefold()
        tops = {name: chain(*sheets[name][:HEADER_WITHIN]) for name in names}
        names = [n for n in names if wanted in (str(cell).strip().casefold() for cell in tops[n])]
    if len(names) != 1:
        raise ValueError(f"Pass --sheet with one of the sheets {listing(list(sheets))}.")
    return names[0]


def _filled_sheets(source: Source) -> dict[str, list[Any]]:
    load = require("openpyxl", "excel").load_workbook
    sheets: dict[str, list[Any]] = {}
    try:
        size = sum(entry.file_size for entry in zipfile.ZipFile(source.file).infolist())
        require_size(size, source.max_bytes)
        with warnings.catch_warnings(action="ignore"):  # about styles and other decoration
            for sheet in load(source.file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs record them wrongly
                rows = sheets[sheet.title] = []
                for row in sheet.values:
                    rows.append(row)
                    source.require_room(len(rows), len(row) or 1)
    except TooLargeError:
        raise
    except Exception as error:  # the library passes on whatever its parsers raise
        raise ValueError(f"{source.name} cannot be read as a workbook: {error}") from None
    return {name: rows for name, rows in sheets.items() if set(chain(*rows)) - {None}}


def _spelled(value: object, decimal: str | None) -> str:
    if isinstance(value, float) and decimal == "comma":  # like the numbers that are stored as text
        return str(value).replace(".", ",")
    return "" if value is None else " ".join(str(value).splitlines())
