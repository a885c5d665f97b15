"""The worst rows of a table with their values, beside the rows that they can be made to meet."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._text import counted
from advtv_cvx.frontends import wording
from advtv_cvx.frontends.wording import shortened
from advtv_cvx.model.adversaries.naming import column_name
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space

SHOWN_ROWS, SHOWN_RIVALS = 10, 3
FITTING_COLUMNS, SHOWN_COLUMNS = 8, 6  # a wider table needs room for a count of the others
FEWEST_DIGITS, ALL_DIGITS, LONGEST_PLAIN = 4, 17, 1e12
MEETS, IMITATES, IS_IMITATED = "can meet", "can imitate", "can be imitated by"
# By whether the worst row is honest, and whether its rival is.
RELATIONS = {
    (False, False): MEETS,
    (False, True): IMITATES,
    (True, False): IS_IMITATED,
    (True, True): "equals",
}


class Cell(NamedTuple):
    text: str
    differs: bool = False


class Line(NamedTuple):
    cells: list[Cell]
    is_worst: bool


class Comparison(NamedTuple):
    header: list[str]
    lines: list[Line]
    remark: str


def compare_rows(
    data: Samples,
    space: Space,
    rivals: Mapping[int, Sequence[int]],
    places: tuple[str, Ints] | None,
) -> Comparison | None:
    """``rivals`` has the nearest conflicts of each row, from the worst on. None if it has none."""
    groups = [[row, *others[:SHOWN_RIVALS]] for row, others in rivals.items() if len(others)]
    groups = groups[:SHOWN_ROWS]
    if not groups:
        return None
    columns = _telling_columns(data, groups)
    names = _row_names(data, places)
    header = ["", *(heading for heading, _ in names)]
    header += [shortened(column_name(data, at)) for at in columns]
    lines = [line for group in groups for line in _lines(data, space, group, names, columns)]
    remarks = _who_moves(space, groups)
    if len(columns) < data.dimension:
        header.append("other differences")
        remarks.append(f"Of the {data.dimension:,} columns, those that differ most are shown.")
    return Comparison(header, lines, " ".join(remarks))


def _row_names(data: Samples, places: tuple[str, Ints] | None) -> list[tuple[str, Any]]:
    """Headings, each with a sequence that has an entry for each row."""
    names: list[tuple[str, Any]] = [("row", range(len(data.X)))]
    if places is not None:
        names.append((places[0], np.asarray(places[1])))
    if data.has_own_index:
        index = data.index
        names.append(("index" if index.name is None else shortened(index.name), index))
    return [*names, ("label", data.y)]


def _telling_columns(data: Samples, groups: list[list[int]]) -> Ints:
    """Those that differ most beside their spread, in the data's order."""
    if data.dimension <= FITTING_COLUMNS:
        return np.arange(data.dimension)
    steps = np.abs(np.concatenate([data.X[group[1:]] - data.X[group[0]] for group in groups]))
    spread = np.ptp(data.X, axis=0)
    shares = steps / np.where(spread > 0, spread, 1)
    categorical = list(data.categories)
    shares[:, categorical] = steps[:, categorical] > 0
    return np.sort(np.argsort(-shares.sum(axis=0), kind="stable")[:SHOWN_COLUMNS])


def _lines(
    data: Samples, space: Space, group: list[int], names: list[tuple[str, Any]], columns: Ints
) -> list[Line]:
    frame, differs = data.to_frame(data.X[group]), data.X[group] != data.X[group[0]]
    texts = [_value_texts(frame.iloc[:, at].to_numpy()) for at in columns]
    lines = []
    for turn, row in enumerate(group):
        cells = [Cell(_relation(space, group[0], row) if turn else "")]
        cells += [Cell(shortened(_plain(entries[row]))) for _, entries in names]
        cells += map(Cell, [text[turn] for text in texts], differs[turn, columns])
        if len(columns) < data.dimension:
            n_hidden = int(np.delete(differs[turn], columns).sum())
            cells.append(Cell(counted(n_hidden, "column") if n_hidden else "", n_hidden > 0))
        lines.append(Line(cells, is_worst=not turn))
    return lines


def _plain(name: Any) -> Any:
    """The parts of an index of several levels print as NumPy's code for them."""
    return ", ".join(map(str, name)) if isinstance(name, tuple) else name


def _value_texts(values: Array) -> list[str]:
    """With as few digits as keep them apart, but with all those before the point."""
    if values.dtype.kind != "f":
        return [shortened(value) for value in values]
    for digits in range(FEWEST_DIGITS, ALL_DIGITS + 1):
        texts = [_number_text(value, digits) for value in values.tolist()]
        if len(set(texts)) >= len(set(values)):
            break
    return texts


def _number_text(value: float, digits: int) -> str:
    if 10**digits <= abs(value) < LONGEST_PLAIN:
        return f"{value:.0f}"
    return f"{value:.{digits}g}"


def _relation(space: Space, worst: int, rival: int) -> str:
    return RELATIONS[wording.is_honest(space, worst), wording.is_honest(space, rival)]


def _who_moves(space: Space, groups: list[list[int]]) -> list[str]:
    used = {_relation(space, worst, rival) for worst, *rivals in groups for rival in rivals}
    sentences = []
    if used & {IMITATES, IS_IMITATED}:
        sentences.append("A row imitates one that cannot move by taking its very values.")
    if MEETS in used:
        sentences.append("Rows meet by both moving to a common point.")
    return sentences
