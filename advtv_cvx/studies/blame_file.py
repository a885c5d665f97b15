"""The table of blame as CSV. Cells are formatted in bulk, since one by one takes seconds."""

import csv
import io
import math
import os
import re
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Ints, row_chunks
from advtv_cvx._limits import check_time, time_budget
from advtv_cvx._text import for_spreadsheet
from advtv_cvx.studies.csv_lines import encode, spell_lines

if TYPE_CHECKING:
    import pandas as pd

LINE_END = "\r\n"  # with both characters in it, a label that holds either one is quoted
LINE = re.compile(f'((?:[^"\r]++|"[^"]*+")*+){LINE_END}')
CELLS_AT_ONCE = 2**18


def write_table(
    frame: "pd.DataFrame",
    nearest: Ints,
    source: Ints,
    places: tuple[str, Ints] | None,
    path: str | os.PathLike[str],
) -> None:
    """The column ``conflicts`` follows their number, from the ``nearest`` of each row's source."""
    head, texts = frame.head(0), list[str]()
    codes = [_index_codes(frame.index, texts), *(_codes(each, texts) for _, each in frame.items())]
    n_before = head.columns.get_loc("n_conflicts") + 2  # with the index
    head.insert(n_before - 1, "conflicts", 0)
    if places is not None:
        import pandas as pd

        heading, numbers = places
        head.insert(len(head.columns), for_spreadsheet(heading), 0)
        codes.append(_codes(pd.Series(np.asarray(numbers), frame.index), texts))
    header = head.rename_axis(index=for_spreadsheet).to_csv(lineterminator=LINE_END)
    encoded = encode(texts)

    def block(chunk: slice) -> bytes:
        cells = np.column_stack([column[chunk] for column in codes])
        lists = nearest.take(source[chunk], axis=0)
        lists[source[chunk] < 0] = -1
        return spell_lines(cells, encoded, lists, n_before)

    blocks = map(block, row_chunks(len(frame), len(codes) + nearest.shape[1], CELLS_AT_ONCE))
    first = header.encode() + next(blocks)  # so any compiling comes before the file is opened
    check_time()
    with time_budget(math.inf):  # a file that is begun is finished
        _write(chain([first], blocks), path)


def _write(blocks: Iterable[bytes], path: str | os.PathLike[str]) -> None:
    """Any suffix but .csv may ask for compression, so there pandas writes the same cells."""
    import pandas as pd

    if str(path).lower().endswith(".csv"):
        with open(os.path.expanduser(path), "wb") as file:
            file.writelines(blocks)
    else:
        text = io.StringIO(b"".join(blocks).decode(), newline="")
        cells = pd.DataFrame(csv.reader(text), dtype=object)
        cells.to_csv(path, header=False, index=False, lineterminator=LINE_END)


def _codes(column: "pd.Series", texts: list[str]) -> Ints:
    """The cells of ``spell_lines``. Each distinct value adds a text; a missing one is empty."""
    check_time()
    if _is_natural(column):
        return column.to_numpy(np.int64)
    codes, distinct = column.factorize()
    first = len(texts) + 1  # a missing value has the code -1
    texts += ["", *_texts(distinct)]
    return ~(first + codes.astype(np.int64))


def _index_codes(index: "pd.Index", texts: list[str]) -> Ints:
    if _is_natural(index):
        return index.to_numpy(np.int64)
    first = len(texts)
    texts += _texts(index)
    return ~np.arange(first, len(texts), dtype=np.int64)


def _is_natural(values: "pd.Series | pd.Index") -> bool:
    return values.dtype in (np.int32, np.int64) and bool(values.min() >= 0)


def _texts(index: "pd.Index") -> list[str]:
    """All but plain numbers are left to pandas, which quotes them and joins any levels."""
    import pandas as pd

    if index.dtype in (np.int32, np.int64, np.float64) and not index.hasnans:
        return list(map(repr, index.tolist()))
    safe = pd.DataFrame(index=index).rename(index=for_spreadsheet)
    return LINE.findall(safe.to_csv(header=False, lineterminator=LINE_END))
