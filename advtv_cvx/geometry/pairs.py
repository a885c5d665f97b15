"""Close pairs of points, by whichever search suits their number and dimension.

Fast arithmetic only ever rules a pair out, with a proven margin. A listed pair's distance is
computed in float64 from the differences of its coordinates.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._limits import MAX_PAIRS, check_running_count, check_size, check_time
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import ORDER, Norm, lengths

# Below this many operations, comparing all pairs is quicker than loading compiled code.
DIRECT_WORK = 1e8
TREE_DIMENSIONS = 6
FEWER_PAIRS = "Use fewer points or a smaller eps."
# To estimate a count, one point in so many is drawn, within limits on the points and their pairs.
THINNING, FEWEST_DRAWN, MOST_DRAWN_PAIRS = 200, 64, 4_000_000

Block = tuple[Ints, Ints]
"""Rows of one array of points, each to be compared with these rows of another."""


class Pairs(NamedTuple):
    first: Ints
    second: Ints
    distance: Floats

    def within(self, radius: float) -> "Pairs":
        keep = self.distance <= radius
        return Pairs(self.first[keep], self.second[keep], self.distance[keep])


def join_pairs(parts: list[Pairs]) -> Pairs:
    empty = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    first, second, distance = zip(empty, *parts, strict=True)
    return Pairs(
        np.concatenate(first, dtype=np.int32),
        np.concatenate(second, dtype=np.int32),
        np.concatenate(distance),
    )


def _is_small(n_pairs: float, dimension: int) -> bool:
    return n_pairs * (dimension + 20) <= DIRECT_WORK


def suits_tree(n_pairs: float, dimension: int) -> bool:
    return dimension <= TREE_DIMENSIONS and not _is_small(n_pairs, dimension)


def close_pairs(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block] | None = None
) -> Pairs:
    """All rows of ``a`` and ``b`` within ``radius`` of each other, among the given blocks."""
    if blocks is None:
        blocks = [(np.arange(len(a)), np.arange(len(b)))]
    blocks = [(rows, columns) for rows, columns in blocks if len(rows) and len(columns)]
    n_pairs = sum(len(rows) * len(columns) for rows, columns in blocks)
    if n_pairs > MAX_PAIRS:
        _refuse_hopeless_search(a, b, radius, norm, blocks)
    if _is_small(n_pairs, a.shape[1]):
        search = compare_all
    elif suits_tree(n_pairs, a.shape[1]):
        search = _search_trees
    else:
        from advtv_cvx.geometry.tiles import search_tiles as search
    parts, count = [], 0
    for part in search(a, b, radius, norm, blocks):
        parts.append(part)
        count += len(part.first)
        check_running_count(count, MAX_PAIRS, "close pairs", FEWER_PAIRS)
        check_time()
    return join_pairs(parts)


def within_radius(queries: Floats, targets: Floats, radius: float, norm: Norm) -> Neighbourhood:
    """The neighbourhood in which each query reaches the targets within ``radius``."""
    if suits_tree(len(queries) * len(targets), queries.shape[1]):
        from advtv_cvx.geometry.tree import Ranges

        return Ranges(queries, targets, radius, norm)
    pairs = close_pairs(queries, targets, radius, norm)
    return Lists.from_pairs(pairs.first, pairs.second, (len(queries), len(targets)))


def nearest(queries: Floats, targets: Floats, norm: Norm) -> Ints:
    """A nearest target of each query. Near ties may go either way: no bound rests on this."""
    from scipy.spatial import KDTree

    centre = targets.mean(axis=0)
    targets = targets - centre
    size = np.abs(targets).max() or 1.0
    targets /= size
    queries = np.clip((queries - centre) / size, -1e100, 1e100)
    if norm != "l2" or _is_small(len(queries) * len(targets), 0) or targets.shape[1] <= 12:
        return KDTree(targets).query(queries, p=ORDER[norm], workers=-1)[1]
    half_squares = np.einsum("ij,ij->i", targets, targets) / 2
    chunks = row_chunks(len(queries), len(targets), budget=2**24)
    return np.concatenate([(half_squares - queries[c] @ targets.T).argmin(axis=1) for c in chunks])


def _refuse_hopeless_search(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> None:
    """Estimate the count from random points, and refuse if it is past the limit beyond doubt."""
    rng, estimate, variance = np.random.default_rng(0), 0.0, 0.0
    most = math.isqrt(MOST_DRAWN_PAIRS // len(blocks))

    def draw(side: Ints) -> Ints:
        count = min(max(len(side) // THINNING, FEWEST_DRAWN), most, len(side))
        return rng.choice(side, count, replace=False)

    for rows, columns in blocks:
        drawn = draw(rows), draw(columns)
        hits = join_pairs(list(compare_all(a, b, radius, norm, [drawn])))
        weight = len(rows) / len(drawn[0]) * len(columns) / len(drawn[1])
        estimate += weight * len(hits.first)
        for ends in (hits.first, hits.second):  # the hits of one point come and go together
            variance += weight**2 * np.square(np.unique(ends, return_counts=True)[1]).sum()
    if estimate - 3 * math.sqrt(variance) > MAX_PAIRS:
        check_size(float(f"{estimate:.3g}"), MAX_PAIRS, "close pairs", FEWER_PAIRS)


def compare_all(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> Iterator[Pairs]:
    metric = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}[norm]
    for rows, columns in blocks:
        targets = b[columns]
        is_tiny = len(blocks) * len(rows) * len(columns) * (a.shape[1] + 20) < DIRECT_WORK / 20
        for chunk in row_chunks(len(rows), targets.size if is_tiny else len(columns)):
            if is_tiny:  # importing scipy.spatial would take longer
                with np.errstate(over="ignore"):
                    distances = lengths(a[rows[chunk], None] - targets, norm)
            else:
                from scipy.spatial.distance import cdist

                distances = cdist(a[rows[chunk]], targets, metric)
            i, j = np.nonzero(distances <= radius)
            yield Pairs(rows[chunk][i], columns[j], distances[i, j])


def _search_trees(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> Iterator[Pairs]:
    from advtv_cvx.geometry.tree import Ranges

    for rows, columns in blocks:
        ranges = Ranges(a, b[columns], radius, norm)
        for chunk in row_chunks(len(rows), 1, budget=4096):
            starts, found, distances = ranges.distances(rows[chunk])
            yield Pairs(np.repeat(rows[chunk], np.diff(starts)), columns[found], distances)
