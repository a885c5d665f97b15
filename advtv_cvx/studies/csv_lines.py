"""Lines of CSV as bytes, from whole numbers and ready texts, with no Python object for a cell."""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Ints
from advtv_cvx._jit import compiled, inlined

COMMA, SPACE, RETURN, NEWLINE, ZERO = b", \r\n0"
MOST_DIGITS = 19  # of an int64


class Texts(NamedTuple):
    """Text t is ``characters[starts[t]:starts[t + 1]]``, in UTF-8."""

    characters: Ints
    starts: Ints


def encode(texts: list[str]) -> Texts:
    whole = "".join(texts)
    sizes = map(len, texts if whole.isascii() else map(str.encode, texts))
    starts = np.append(0, np.cumsum(np.fromiter(sizes, np.int64, len(texts))))
    return Texts(np.frombuffer(whole.encode(), np.uint8).copy(), starts)


def spell_lines(cells: Ints, texts: Texts, lists: Ints, n_before: int) -> bytes:
    """A line for each row of ``cells``: a number from 0 up stands for itself, and ~t for text t.

    After ``n_before`` cells, at least one, comes the row of ``lists``, less its padding of -1.
    """
    used = ~cells[cells < 0]
    room = (texts.starts[used + 1] - texts.starts[used]).sum() + 2 * len(cells)
    out = np.empty(room + (MOST_DIGITS + 1) * (cells.size + lists.size), dtype=np.uint8)
    return out[: _spell_lines(cells, texts, lists, n_before, out)].tobytes()


@compiled(_nrt=False)
def _spell_lines(cells: Ints, texts: Texts, lists: Ints, n_before: int, out: Ints) -> int:
    """Returns how much of ``out`` it has filled."""
    at = 0
    for row in range(len(cells)):
        for column in range(cells.shape[1]):
            cell = cells[row, column]
            at = _put_number(out, at, cell) if cell >= 0 else _put_text(out, at, texts, -1 - cell)
            out[at] = COMMA
            at += 1
            if column + 1 == n_before:
                at = _put_list(out, at, lists, row)
                out[at] = COMMA
                at += 1
        out[at - 1], out[at] = RETURN, NEWLINE  # over the last comma
        at += 1
    return at


@inlined
def _put_list(out: Ints, at: int, lists: Ints, row: int) -> int:
    for rank in range(lists.shape[1]):
        if lists[row, rank] < 0:
            break
        if rank:
            out[at] = SPACE
            at += 1
        at = _put_number(out, at, np.int64(lists[row, rank]))
    return at


@inlined
def _put_text(out: Ints, at: int, texts: Texts, text: int) -> int:
    for place in range(texts.starts[text], texts.starts[text + 1]):
        out[at] = texts.characters[place]
        at += 1
    return at


@inlined
def _put_number(out: Ints, at: int, number: Any) -> int:
    ten = np.uint64(10)  # division without a sign is quicker
    rest, stop = np.uint64(number) // ten, at + 1
    while rest:
        rest, stop = rest // ten, stop + 1
    rest = np.uint64(number)
    for place in range(stop - 1, at - 1, -1):
        out[place] = np.uint64(ZERO) + rest % ten
        rest //= ten
    return stop
