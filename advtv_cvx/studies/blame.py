"""Which points are to blame for the optimal risk."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import singledispatch
from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, row_chunks
from advtv_cvx._limits import OutOfTimeError, check_time, time_budget
from advtv_cvx._threads import side_by_side
from advtv_cvx._watch import Watch
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.validation import seconds, whole_number
from advtv_cvx.results.solution import TrainingSolution, require_training
from advtv_cvx.studies.blame_file import write_table
from advtv_cvx.studies.findings import LOST, UNKNOWN, findings_of
from advtv_cvx.studies.opponents import Opponents

if TYPE_CHECKING:
    import pandas as pd

SCORE_DECIMALS = 3  # beyond them is a solver's rounding


def blame(
    solution: TrainingSolution,
    *,
    limit: int = 10,
    time_limit: float | None = None,
    progress: bool = True,
) -> "pd.DataFrame":
    """A row for each row of the samples; on a finite space, for each class at each ``node``.

    - ``label`` and ``weight``, normalised to sum to 1.
    - ``score``: g_i, the probability of its own class that the point keeps under attack. With the
      0-1 loss and the default ``tv_weight``, sum of weight * (1 - score) is ``solution.upper``.
    - ``n_conflicts``: how many rows of other classes the attacker can make it meet, against a cost
      for less than 1. ``conflicts`` lists the nearest ``limit`` of them.
    - ``distance`` to the nearest row of another class that agrees on any fixed columns, in the
      attacker's norm. A ``Box`` has none.
    - ``lost``, for two classes, the 0-1 loss, free moves and no caps: whether the point is lost
      ``"always"``, ``"sometimes"`` or ``"never"`` over all optimal classifiers. It comes from an
      exact minimum cut, so unlike ``score`` it does not depend on the solver. Where the data is
      too coarse to decide ties, it is over the optima of both readings. It is missing where
      ``tv_weight`` is so large that rounding hides the errors.

    Samples of weight 0 take no part: they have no conflicts, and no ``score`` or ``lost``.

    The index is that of the data's frame. ``conflicts`` holds positions, which a column ``row``
    gives where the index does not.

    The table is never partial: past ``time_limit`` seconds, this raises ``TimeoutError``.
    """
    with _within(time_limit), Watch(progress, "blaming"):
        found = _all_opponents(solution, limit)
        source = solution.statement.space.row_source
        # The tuples hold the GIL, and the table's kernels do not.
        frame, conflicts = side_by_side(
            [lambda: _whole_table(solution, found), lambda: _tuples(found.nearest)[source]]
        )
        frame.insert(frame.columns.get_loc("n_conflicts") + 1, "conflicts", conflicts)
    return frame


def write_blame(
    solution: TrainingSolution,
    path: str | os.PathLike[str],
    *,
    limit: int = 10,
    places: tuple[str, Ints] | None = None,
    time_limit: float | None = None,
    progress: bool = True,
) -> None:
    """Write ``blame(solution)`` as CSV, with spaces between the rows in ``conflicts``.

    A label or an index that a spreadsheet would run as a formula gets a leading apostrophe.
    ``places`` is a heading and, for each row, where it stands in its file. It comes last.
    After a ``TimeoutError``, nothing has been written.
    """
    with _within(time_limit), Watch(progress, "blaming"):
        found = _all_opponents(solution, limit)
        frame = _whole_table(solution, found)
        write_table(frame, found.nearest, solution.statement.space.row_source, places, path)


def worst_rows(solution: TrainingSolution, count: int, limit: int) -> "pd.DataFrame":
    """The rows of ``blame`` that add most to the loss; among equals, those with most conflicts.

    Only the rows that could be among them are searched. The index ``row`` counts from 0.
    """
    space = solution.statement.space
    weights = _identifying_columns(space.data, space, slice(None))["weight"]
    loss = weights * (1 - solution.potentials.round(SCORE_DECIMALS))[space.row_source]
    rows = _largest_with_ties(loss, count)
    wanted = np.zeros(len(space.sources), dtype=bool)
    wanted[space.row_source[rows]] = True
    found = findings_of(solution).opponents(limit, wanted)
    rows = rows[np.lexsort((-found.total[space.row_source[rows]], -loss[rows]))[:count]]
    conflicts = [tuple(near[near >= 0].tolist()) for near in found.nearest[space.row_source[rows]]]
    return _table(solution, found, rows).assign(conflicts=conflicts)


def count_lost(solution: TrainingSolution) -> dict[str, int] | None:
    """How many rows have each value of ``lost``; None where ``blame`` has no such column."""
    source, lost = solution.statement.space.row_source, findings_of(solution).lost
    if lost is None:
        return None
    codes = lost[source[source >= 0]]
    return {when: int(np.count_nonzero(codes == code)) for code, when in enumerate(LOST)}


@contextmanager
def _within(time_limit: float | None) -> Iterator[None]:
    try:
        with time_budget(seconds(time_limit)):
            yield
    except OutOfTimeError:
        raise TimeoutError("Time ran out before blame was complete. Raise time_limit.") from None


def _largest_with_ties(values: Floats, count: int) -> Ints:
    """Where the ``count`` largest positive values are, and any that equal the least of them."""
    at = np.flatnonzero(values > 0)
    return at if len(at) <= count else at[values[at] >= np.partition(values[at], -count)[-count]]


def _all_opponents(solution: TrainingSolution, limit: int) -> Opponents:
    findings = findings_of(require_training(solution, "blame"))
    return findings.opponents(int(whole_number(limit, "limit")))


def _whole_table(solution: TrainingSolution, found: Opponents) -> "pd.DataFrame":
    """With the data's index, and still without ``conflicts``."""
    data = solution.statement.space.data
    frame, source = _table(solution, found, slice(None)), solution.statement.space.row_source
    if (distances := findings_of(solution).distances) is not None:
        frame["distance"] = np.where(source >= 0, distances[source], np.nan)
    if isinstance(data, Samples) and data.has_own_index:
        heading = "row_" if "row" in data.index.names else "row"  # the user's name comes first
        frame = frame.reset_index(names=heading).set_axis(data.index)
    return frame


def _table(solution: TrainingSolution, found: Opponents, rows: Ints | slice) -> "pd.DataFrame":
    import pandas as pd

    space = solution.statement.space
    source = space.row_source[rows]
    present, index = source >= 0, pd.RangeIndex(len(space.row_source), name="row")[rows]
    frame = pd.DataFrame(_identifying_columns(space.data, space, rows), index)
    frame["score"] = np.where(present, solution.potentials[source], np.nan)
    if (lost := findings_of(solution).lost) is not None:
        codes = np.where(present, lost[source], UNKNOWN)
        frame["lost"] = pd.Categorical.from_codes(codes, LOST, ordered=True)
    frame["n_conflicts"] = np.where(present, found.total[source], 0)
    return frame


@singledispatch
def _identifying_columns(data: Data, space: Space, rows: Ints | slice) -> dict[str, Array]:
    sources = space.sources
    label = space.classes[sources.label[rows]]
    return {"node": sources.home[rows], "label": label, "weight": sources.mass[rows]}


@_identifying_columns.register(Samples)
def _columns_of_samples(data: Samples, space: Space, rows: Ints | slice) -> dict[str, Array]:
    return {"label": data.y[rows], "weight": data.weights[rows]}


def _tuples(nearest: Ints) -> Array:
    """Each padded row as a tuple, and then an empty one for the index -1."""
    tuples = np.empty(len(nearest) + 1, dtype=object)
    tuples.fill(())
    sizes = (nearest >= 0).sum(axis=1)
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        for chunk in row_chunks(len(rows), size):
            check_time()
            # Shared ints would take a third of the memory, but miss the cache at every entry.
            packed = nearest[rows[chunk], :size].astype(np.intc, copy=False).tobytes()
            tuples[rows[chunk]] = np.fromiter(struct.iter_unpack(f"{size}i", packed), dtype=object)
    return tuples
