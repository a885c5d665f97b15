"""The opponents of the rows of samples: through trees where those suit, or else from the pairs."""

import numpy as np

from advtv_cvx._arrays import Bools, Ints, ragged_range, row_chunks
from advtv_cvx._limits import check_time
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.meetings import PAIRS_AT_ONCE
from advtv_cvx.studies.nearby.closest import none_yet
from advtv_cvx.studies.nearby.search import METHODS, TreeSearch


def search_samples(
    space: SampleSpace, total: Ints, nearest: Ints, wanted: Bools, closest: Ints | None
) -> None:
    """Fill in the fields of ``Opponents``."""
    rows = np.flatnonzero(space.row_source >= 0)
    rows_of = Lists.from_pairs(space.row_source[rows], rows, (len(total), len(space.row_source)))
    beyond = None if closest is None else none_yet(len(total))
    if _suits_trees(space):
        TreeSearch(space, rows_of, total, nearest, wanted, beyond).run()
    else:
        _search_pairs(space, rows_of, total, nearest, np.flatnonzero(wanted))
    if closest is not None and beyond is not None:
        closest[:] = np.where(total > 0, nearest[:, 0] if nearest.size else -1, beyond.rows[:, 0])


def _suits_trees(space: SampleSpace) -> bool:
    """True wherever the solve lists no pairs, and for the like with more classes or costs."""
    kinds = {space.reach.kind_of(members) for members in space.members if len(members)}
    meetings = [space.reach.meeting(kind, other) for kind in kinds for other in kinds]
    sizes = np.bincount(space.sources.label).astype(float)
    n_pairs = (sizes.sum() ** 2 - sizes @ sizes) / 2
    is_known = all(type(meeting) in METHODS for meeting in meetings)
    return is_known and any(one.suits_trees(n_pairs, space.points.shape[1]) for one in meetings)


def _search_pairs(
    space: SampleSpace, rows_of: Lists, total: Ints, nearest: Ints, wanted: Ints
) -> None:
    """Here the solve has listed the pairs too."""
    n, limit = nearest.shape
    first, second, distance = space.conflicts.pairs.within(space.rival_distance)
    n_rows = np.diff(rows_of.starts)
    forward = Lists.from_pairs(first, second, (n, n), distance)
    for chunk in row_chunks(len(wanted), 2 * len(first) // n, budget=PAIRS_AT_ONCE):
        check_time()
        sources = wanted[chunk]
        source, other = _nearest_first(forward, sources)
        total[sources] = np.bincount(source, n_rows[other], len(sources))
        is_near = ranks(source) < limit
        source, other = source[is_near], other[is_near]
        # Each opposing source stands for all the rows that were merged into it.
        taken = np.minimum(n_rows[other], limit)
        source = np.repeat(source, taken)
        row = rows_of.columns[ragged_range(rows_of.starts[other], taken)]
        rank = ranks(source)
        fits = rank < limit
        nearest[sources[source[fits]], rank[fits]] = row[fits]


def _nearest_first(forward: Lists, sources: Ints) -> tuple[Ints, Ints]:
    """The pairs of these sources, from either end: an index into ``sources``, and the other end."""
    halves = [forward.lists(sources), forward.transposed.lists(sources)]
    source = np.concatenate([half.rows for half in halves])
    other = np.concatenate([half.columns for half in halves])
    order = np.argsort(np.concatenate([half.listed_costs for half in halves]))
    order = order[np.argsort(source[order], kind="stable")]
    return source[order], other[order]


def ranks(groups: Ints) -> Ints:
    """Each entry's rank among its equals, in a sorted array."""
    counts = np.bincount(groups)
    return ragged_range(np.zeros_like(counts), counts)
