"""The table of blame as CSV. Cells are formatted in bulk, since one by one takes seconds."""

import csv
import io
import os
import re
from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Array, Ints, row_chunks
from advtv_cvx._limits import check_time
from advtv_cvx._text import for_spreadsheet

if TYPE_CHECKING:
    import pandas as pd

LINE_END = "\r\n"  # with both characters in it, a label that holds either one is quoted
LINE = re.compile(f'((?:[^"\r]++|"[^"]*+")*+){LINE_END}')
CELLS_AT_ONCE = 2**19


def write_table(
    frame: "pd.DataFrame",
    nearest: Ints,
    source: Ints,
    places: tuple[str, Ints] | None,
    path: str | os.PathLike[str],
) -> None:
    """``frame`` gains the column ``conflicts``, from the ``nearest`` of each row's ``source``."""
    frame["conflicts"] = _spaced(nearest, len(source))[source]
    if places is not None:
        heading, numbers = places
        frame.insert(len(frame.columns), for_spreadsheet(heading), np.asarray(numbers))
    columns = [_index_cells(frame.index), *(_cells(column) for _, column in frame.items())]
    blocks = [frame.head(0).rename_axis(index=for_spreadsheet).to_csv(lineterminator=LINE_END)]
    for chunk in row_chunks(len(frame), len(columns), CELLS_AT_ONCE):
        check_time()
        lines = map(",".join, zip(*(cells[chunk] for cells in columns), strict=True))
        blocks.append(LINE_END.join(lines) + LINE_END)
    _write(blocks, path)


def _write(blocks: list[str], path: str | os.PathLike[str]) -> None:
    """Any suffix but .csv may ask for compression, so there pandas writes the same cells."""
    import pandas as pd

    if str(path).lower().endswith(".csv"):
        with open(os.path.expanduser(path), "w", encoding="utf-8", newline="") as file:
            file.writelines(blocks)
    else:
        cells = pd.DataFrame(csv.reader(io.StringIO("".join(blocks), newline="")), dtype=object)
        cells.to_csv(path, header=False, index=False, lineterminator=LINE_END)


def _cells(column: "pd.Series") -> list[str]:
    """Each distinct value is formatted once. A missing one is an empty cell."""
    check_time()
    if column.name == "conflicts":
        return column.tolist()
    codes, distinct = column.factorize()
    return np.array([*_index_cells(distinct), ""], dtype=object)[codes].tolist()


def _index_cells(index: "pd.Index") -> list[str]:
    """All but plain numbers are left to pandas, which quotes them and joins any levels."""
    import pandas as pd

    if index.dtype in (np.int32, np.int64, np.float64) and not index.hasnans:
        return list(map(repr, index.tolist()))
    safe = pd.DataFrame(index=index).rename(index=for_spreadsheet)
    return LINE.findall(safe.to_csv(header=False, lineterminator=LINE_END))


def _spaced(nearest: Ints, n_rows: int) -> Array:
    """Each padded row as numerals between spaces, and then an empty text for the index -1."""
    numerals, texts = _numerals(n_rows), []
    for chunk in row_chunks(len(nearest), nearest.shape[1], CELLS_AT_ONCE):
        check_time()
        rows = nearest[chunk]
        characters = np.take(numerals, rows, axis=0).reshape(len(rows), -1)
        characters[:, :1] = 0  # the space before the first
        lines = np.pad(characters, [(0, 0), (0, 1)], constant_values=ord("\n"))
        texts += lines.tobytes().translate(None, b"\0").decode().splitlines()
    return np.array([*texts, ""], dtype=object)


def _numerals(count: int) -> Array:
    """For each number, the bytes of a space and its digits, padded with zeros. For -1, none."""
    width, rest = len(str(count)), np.arange(count, dtype=np.uint32)
    numerals = np.zeros((count + 1, 1 + width), dtype=np.uint8)
    numerals[:-1, 0] = ord(" ")
    for place in range(width):
        rest, digit = np.divmod(rest, 10)
        first = 10**place if place else 0  # the least number that has this digit
        numerals[first:-1, width - place] = ord("0") + digit[first:]
    return numerals
