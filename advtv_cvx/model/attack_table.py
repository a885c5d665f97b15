"""The attack as a table: which row becomes what."""

from functools import singledispatch
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from advtv_cvx._arrays import Bools, Floats, Ints, ragged_range, sum_by
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples

if TYPE_CHECKING:
    from advtv_cvx.model.attack import Attack

NOWHERE = -1
DUST = 1e-6  # a smaller share is a solver's rounding, and would make a whole row look split


class Moves(NamedTuple):
    """One for each source and place, by source and with the largest share first.

    ``first`` is a move of the attack that ends there. ``meeting`` is NOWHERE unless classes meet.
    """

    first: Ints
    source: Ints
    share: Floats
    meeting: Ints


@singledispatch
def attack_table(data: Data, attack: "Attack") -> pd.DataFrame:
    """On nodes, a line starts at the node in its index and ends at its ``target``."""
    moves = _merged_moves(attack, attack.target)
    start, target = attack.rows[moves.first], attack.target[moves.first]
    points = attack.points[moves.first] if data.dimension else np.empty((len(start), 0))
    frame = pd.DataFrame(points, pd.Index(start, name="node"), data.columns)
    mass = attack.space.sources.mass[moves.source] * moves.share
    facts = _facts(attack.labels[moves.first], moves.share, mass, target != start, moves.meeting)
    return _beside(frame, {"target": target} | facts)


@attack_table.register
def _of_samples(data: Samples, attack: Any) -> pd.DataFrame:
    ends = attack.points
    moves = _merged_moves(attack, first_equal_row(ends))  # distinct witnesses may coincide
    row, move = _lines(attack.space.row_source, moves.source)
    points, has_mass = ends[moves.first[move]], data.weights[row] > 0
    points[~has_mass] = data.X[row[~has_mass]]
    share = np.where(has_mass, moves.share[move], 1.0)
    meeting = np.where(has_mass, moves.meeting[move], NOWHERE)
    moved = (points != data.X[row]).any(axis=1)
    frame = data.to_frame(points).set_axis(data.index.take(row))
    facts = _facts(data.y[row], share, data.weights[row] * share, moved, meeting)
    return _beside(frame, {"row": row} | facts)


def _merged_moves(attack: "Attack", place: Ints) -> Moves:
    used = np.flatnonzero(attack.share > DUST)
    pair = attack.source[used].astype(np.int64) * (int(place.max()) + 1) + place[used]
    _, leader, group = np.unique(pair, return_index=True, return_inverse=True)
    first, share = used[leader], sum_by(group, attack.share[used], len(leader))
    order = np.lexsort((-share, attack.source[first]))
    first, source = first[order], attack.source[first[order]]
    meeting = _meetings(place[first], attack.space.sources.label[source])
    share = share[order] / np.bincount(source, share[order])[source]
    return Moves(first, source, share, meeting)


def _meetings(place: Ints, label: Ints) -> Ints:
    """Number the places at which several classes arrive, and give each move that of its own."""
    some_label = np.zeros(place.max() + 1, dtype=label.dtype)
    some_label[place] = label
    is_meeting = np.zeros(len(some_label), dtype=bool)
    is_meeting[place[label != some_label[place]]] = True
    return np.where(is_meeting, np.cumsum(is_meeting) - 1, NOWHERE)[place]


def _lines(row_source: Ints, move_source: Ints) -> tuple[Ints, Ints]:
    """Each row with each move of its source. A row without a source comes once, with any move."""
    starts = np.searchsorted(move_source, row_source)
    counts = np.maximum(np.searchsorted(move_source, row_source, side="right") - starts, 1)
    return np.repeat(np.arange(len(row_source)), counts), ragged_range(starts, counts)


def _facts(label: Any, share: Floats, mass: Floats, moved: Bools, meeting: Ints) -> dict[str, Any]:
    meetings = pd.arrays.IntegerArray(meeting, mask=meeting == NOWHERE)
    return {"label": label, "share": share, "mass": mass, "moved": moved, "meeting": meetings}


def _beside(frame: pd.DataFrame, extras: dict[str, Any]) -> pd.DataFrame:
    """The user's names come first: ours give way with a final underscore."""
    frame = frame.copy()  # in one block a dtype, or pandas warns of a fragmented frame
    taken = {*frame.columns.get_level_values(0), *frame.index.names}
    lower_levels = [""] * (frame.columns.nlevels - 1)
    for name, values in extras.items():
        free_name = name
        while free_name in taken:
            free_name += "_"
        frame[(free_name, *lower_levels) if lower_levels else free_name] = values
    return frame
