"""Which points are to blame for the optimal risk."""

import os
from functools import singledispatch
from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Array, Ints, row_chunks
from advtv_cvx._text import for_spreadsheet
from advtv_cvx._watch import Watch
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.statements.training import Training
from advtv_cvx.model.validation import whole_number
from advtv_cvx.results.solution import TrainingSolution, require_training
from advtv_cvx.studies.opponents import find_opponents

if TYPE_CHECKING:
    import pandas as pd

LOST = ("always", "sometimes", "never")


def blame(solution: TrainingSolution, *, limit: int = 10, progress: bool = True) -> "pd.DataFrame":
    """A row for each row of the samples; on a finite space, for each class at each ``node``.

    - ``label`` and ``weight``, normalised to sum to 1.
    - ``score``: g_i, the probability of its own class that the point keeps under attack. With the
      0-1 loss and the default ``tv_weight``, sum of weight * (1 - score) is ``solution.upper``.
    - ``n_conflicts``: how many rows of other classes the attacker can make it meet, against a cost
      for less than 1. ``conflicts`` lists the nearest ``limit`` of them.
    - ``lost``, for two classes, the 0-1 loss, free moves and no caps: whether the point is lost
      ``"always"``, ``"sometimes"`` or ``"never"`` over all optimal classifiers. It comes from an
      exact minimum cut, so unlike ``score`` it does not depend on the solver. Where the data is
      too coarse to decide ties, it is over the optima of both readings. It is missing where
      ``tv_weight`` is so large that rounding hides the errors.

    Samples of weight 0 take no part: they have no conflicts, and no ``score`` or ``lost``.

    The index is that of the data's frame. ``conflicts`` holds positions, which a column ``row``
    gives where the index does not.
    """
    with Watch(progress, "blaming"):
        frame = blame_by_position(solution, limit=limit)
    data = solution.statement.space.data
    if isinstance(data, Samples) and data.has_own_index:
        heading = "row_" if "row" in data.index.names else "row"  # the user's name comes first
        return frame.reset_index(names=heading).set_axis(data.index)
    return frame


def blame_by_position(solution: TrainingSolution, *, limit: int = 10) -> "pd.DataFrame":
    """``blame``, whose index ``row`` counts from 0 whatever the data's says."""
    import pandas as pd

    statement = require_training(solution, "blame").statement
    limit = whole_number(limit, "limit")
    space = statement.space
    source = space.row_source
    present = source >= 0
    frame = pd.DataFrame(_identifying_columns(space.data, space))
    frame["score"] = np.where(present, solution.potentials[source], np.nan)
    if statement.has_hard_optimum and space.n_classes == 2:
        codes = np.where(present, _lost_codes(statement)[source], -1)
        frame["lost"] = pd.Categorical.from_codes(codes, LOST, ordered=True)
    total, nearest = find_opponents(space, min(int(limit), len(source)))
    frame["n_conflicts"] = np.where(present, total[source], 0)
    frame["conflicts"] = _tuples(nearest, len(source))[source]
    return frame.rename_axis("row")


def write_blame(
    solution: TrainingSolution,
    path: str | os.PathLike[str],
    *,
    limit: int = 10,
    places: tuple[str, Ints] | None = None,
) -> None:
    """Write ``blame(solution)`` as CSV, with spaces between the rows in ``conflicts``.

    A label or an index that a spreadsheet would run as a formula gets a leading apostrophe.
    ``places`` is a heading and, for each row, where it stands in its file. It comes last.
    """
    frame = blame(solution, limit=limit)
    frame["label"] = frame["label"].map(for_spreadsheet)
    frame["conflicts"] = [" ".join(map(str, rows)) for rows in frame["conflicts"]]
    frame = frame.rename(index=_safe_key).rename_axis(index=_safe_key)
    if places is not None:
        heading, numbers = places
        frame.insert(len(frame.columns), for_spreadsheet(heading), np.asarray(numbers))
    # With both characters in the line end, a label that holds either one is quoted.
    frame.to_csv(path, lineterminator="\r\n")


def _safe_key(key: object) -> object:
    return for_spreadsheet(key) if isinstance(key, str) else key


@singledispatch
def _identifying_columns(data: Data, space: Space) -> dict[str, Array]:
    sources = space.sources
    return {"node": sources.home, "label": space.classes[sources.label], "weight": sources.mass}


@_identifying_columns.register(Samples)
def _columns_of_samples(data: Samples, space: Space) -> dict[str, Array]:
    return {"label": data.y, "weight": data.weights}


def _lost_codes(statement: Training) -> Ints:
    """Each source's index into ``LOST``: how many of its least and its largest score are 1."""
    from advtv_cvx.solvers.flow.extremes import UnresolvedError, extreme_scores

    try:
        least, greatest = extreme_scores(statement)
    except UnresolvedError:
        return np.full(len(statement.space.sources), -1)
    return (least + greatest).astype(int)


def _tuples(nearest: Ints, n_rows: int) -> Array:
    """Each padded row as a tuple, and then an empty one for the index -1."""
    tuples = np.empty(len(nearest) + 1, dtype=object)
    tuples.fill(())
    numerals = np.arange(n_rows).astype(object)  # shared, which takes a third of the memory
    sizes = (nearest >= 0).sum(axis=1)
    for size in np.unique(sizes[sizes > 0]):
        rows = np.flatnonzero(sizes == size)
        for chunk in row_chunks(len(rows), size):
            columns = numerals[nearest[rows[chunk], :size]].T.tolist()
            tuples[rows[chunk]] = np.fromiter(zip(*columns, strict=True), dtype=object)
    return tuples
