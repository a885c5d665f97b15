"""Where the table in a text starts, what parts its cells, and whether it has a header."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, TextIO

from advtv_cvx._text import listing
from advtv_cvx.frontends.readers.reading import Reading

DELIMITERS = ",;\t|"
SPACES, TABS = " ", "\t\t"  # runs of any blanks, and runs of tabs
PADDED_NUMBERS = re.compile(r"\d {2,}[-+.]?\d")
NUMBER = re.compile(r"[-+.,\d]+")
LONE_TAB = re.compile(r"(?<!\t)\t(?!\t)")
HEADER_WITHIN = 100  # lines
LIKELY_HEADER_WITHIN = 10  # lines, for a message that shows it

Splits = dict[str, list[list[str]]]  # for each delimiter, each line's cells that are not blank


class Layout(NamedTuple):
    start: int
    delimiter: str
    has_header: bool


def lines_from(file: TextIO, start: int) -> Iterator[str]:
    file.seek(0)
    return islice(file, start, None)


def split(lines: Iterable[str], delimiter: str) -> Any:
    """A ``csv.reader``."""
    if delimiter in (SPACES, TABS):
        gap = re.compile(rf"[\t{delimiter}][\t ]*")
        lines = (gap.sub(delimiter[0], line.strip()) + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter[0], skipinitialspace=True)


def find_layout(file: TextIO, reading: Reading) -> Layout:
    """The header, and the delimiter, are those that show the label column."""
    head = list(islice(lines_from(file, reading.skip_rows), HEADER_WITHIN))
    marks = reading.delimiter or DELIMITERS + SPACES
    splits = {mark: [_cells(line, mark) for line in head] for mark in marks}
    body = [line for line in head[1:] if line.strip()]
    if body and not reading.delimiter and all(map(PADDED_NUMBERS.search, body)):
        del splits["\t"]  # any tabs are only a part of the padding
    start, delimiter, has_header = _layout_of_head(splits, reading)
    start += reading.skip_rows
    if delimiter == "\t" and not reading.delimiter and _tabs_only_align(file, start):
        delimiter = TABS
    return Layout(start, delimiter, has_header)


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(split([line], delimiter), []) if cell.strip()]


def _layout_of_head(splits: Splits, reading: Reading) -> Layout:
    # A decimal comma splits a row more often than the true delimiter does, but never the header.
    usual = max(splits, key=lambda mark: len([row for row in splits[mark] if len(row) > 1]))
    if not any(splits[usual]):
        raise ValueError("The file has no rows.")
    every_row = [mark for mark in splits if all(len(row) > 1 for row in splits[mark] if row)]
    likely = ([mark for mark in every_row if mark != SPACES] or every_row or [usual])[-1]
    rows, label = splits[likely], reading.label
    widest = max(map(len, rows[:LIKELY_HEADER_WITHIN]))
    start = next(at for at, row in enumerate(rows) if len(row) >= min(max(widest, 1), 2))
    if label is None:  # only to list the columns
        first = rows[start]
        is_data = any(map(NUMBER.fullmatch, first)) or len(set(first)) < len(first)
        return Layout(start, likely, has_header=not (is_data or reading.no_header))
    if reading.no_header or _starts_with_data(rows, label):
        return Layout(0, likely, has_header=False)
    if found := _find_header(splits, label):
        return found
    raise ValueError(
        f"--label {label!r} is not in a header with other columns. The header seems to be "
        f"{listing(rows[start])}. If that is data, pass --no-header and the number of the label's "
        "column, from 1. Or see --delimiter, --skip-rows and --encoding."
    )


def _starts_with_data(rows: list[list[str]], label: str) -> bool:
    """Whether ``label`` numbers a column whose top cell is one of the labels below it."""
    first, *others = [row for row in rows if row]
    if not label.isdecimal() or not 1 <= int(label) <= len(first):
        return False
    at = int(label) - 1
    below = [row for row in others if len(row) == len(first) and row != first]
    if first[at] not in [row[at] for row in below]:
        return False
    could_be_names = all(map(str.isdecimal, first)) and len(set(first)) == len(first)
    pairs = zip(first, below[0], strict=True)
    has_a_name = any(NUMBER.fullmatch(cell) and top[0].isalpha() for top, cell in pairs)
    return not (could_be_names or (has_a_name and label in first))


def _find_header(splits: Splits, label: str) -> Layout | None:
    found = [
        Layout(start, mark, has_header=True)
        for mark, rows in splits.items()
        for start, row in enumerate(rows)
        if label in row and _heads_a_table(rows, start, mark)
    ]
    return min(found, key=lambda one: (one.delimiter == SPACES, one.start), default=None)


def _heads_a_table(rows: list[list[str]], start: int, mark: str) -> bool:
    width, above = len(rows[start]), [1, *map(len, rows[:start])]
    if mark != SPACES:
        return width > max(above)
    # Spaces also split a title, into any number of words.
    below = next(filter(None, rows[start + 1 :]), rows[start])
    return width not in above and width <= len(below)


def _tabs_only_align(file: TextIO, start: int) -> bool:
    """Whether a run of tabs is one gap, and leaves out no cell."""
    lines = (line for line in lines_from(file, start) if line.strip())
    first = next(lines)
    n_tabs = first.count("\t")
    if LONE_TAB.search(first) and all(line.count("\t") == n_tabs for line in lines):
        return False
    return len({len(row) for row in split(lines_from(file, start), TABS) if row}) == 1
