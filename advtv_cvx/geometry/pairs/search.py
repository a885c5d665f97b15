"""Close pairs of points, by whichever search suits their number and dimension.

Fast arithmetic only ever rules a pair out, with a proven margin. A listed pair's distance is
computed in float64 from the differences of its coordinates.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._limits import MAX_PAIRS, check_running_count, check_size, check_time
from advtv_cvx._scans import scan_runs
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.device.choice import chosen_device
from advtv_cvx.geometry.pairs.direct import compare_all, is_small
from advtv_cvx.geometry.pairs.found import FEWER_PAIRS, Block, Pairs, count_pairs, join_pairs

TREE_DIMENSIONS = 6
# To estimate a count, one point in so many is drawn, within limits on the points and their pairs.
THINNING, FEWEST_DRAWN, MOST_DRAWN_PAIRS = 200, 64, 4_000_000
LEAST_SHARE = 0.002  # of the largest block's pairs; an estimate leaves smaller blocks out


def suits_tree(n_pairs: float, dimension: int) -> bool:
    return dimension <= TREE_DIMENSIONS and not is_small(n_pairs, dimension)


def close_pairs(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block] | None = None
) -> Pairs:
    """All rows of ``a`` and ``b`` within ``radius`` of each other, among the given blocks."""
    if blocks is None:
        blocks = [(np.arange(len(a)), np.arange(len(b)))]
    blocks = [(rows, columns) for rows, columns in blocks if len(rows) and len(columns)]
    n_pairs = count_pairs(blocks)
    if n_pairs > MAX_PAIRS.count:
        _refuse_hopeless_search(a, b, radius, norm, blocks)
    return collect(_search_for(n_pairs, a.shape[1])(a, b, radius, norm, blocks))


def _search_for(n_pairs: int, dimension: int) -> Callable[..., Iterator[Pairs]]:
    """A device takes the place of the tiles only. It would be slower than the other two."""
    if is_small(n_pairs, dimension):
        return compare_all
    if suits_tree(n_pairs, dimension):
        return _search_trees
    if (device := chosen_device()) is not None:
        from advtv_cvx.geometry.pairs.device.search import search_on_device

        return partial(search_on_device, device=device)
    from advtv_cvx.geometry.pairs.tiles import search_tiles

    return search_tiles


def collect(parts: Iterable[Pairs]) -> Pairs:
    """Join the parts of a search, within the limits on their number and on time."""
    kept, count = [], 0
    for part in parts:
        kept.append(part)
        count += len(part.first)
        check_running_count(count, MAX_PAIRS, "close pairs", FEWER_PAIRS)
        check_time()
    return join_pairs(kept)


def pairs_in_range(a: Floats, b: Floats, ruler: Any, blocks: list[Block]) -> Iterator[Pairs]:
    """Search by trees. The pairs hold the ruler's gaps in place of distances."""
    from advtv_cvx.geometry.pairs.ranges import Ranges

    for rows, columns in blocks:
        ranges = Ranges(a, b[columns], ruler)
        for chunk in row_chunks(len(rows), 1, budget=4096):
            starts, found, gaps = ranges.gaps(rows[chunk])
            yield Pairs(np.repeat(rows[chunk], np.diff(starts)), columns[found], gaps)


def _refuse_hopeless_search(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> None:
    """Estimate the count from random points, and refuse if it is past the limit beyond doubt."""
    rng, estimate, variance = np.random.default_rng(0), 0.0, 0.0
    least = LEAST_SHARE * max(count_pairs([block]) for block in blocks)
    blocks = [block for block in blocks if count_pairs([block]) >= least]
    most = math.isqrt(MOST_DRAWN_PAIRS // len(blocks))

    def draw(side: Ints) -> Ints:
        count = min(max(len(side) // THINNING, FEWEST_DRAWN), most, len(side))
        return rng.choice(side, count, replace=False)

    def measure(drawn: Block) -> Pairs:
        return join_pairs(list(compare_all(a, b, radius, norm, [drawn])))

    draws = [(draw(rows), draw(columns)) for rows, columns in blocks]
    all_hits = scan_runs(measure, draws, count_pairs(draws) * a.shape[1])
    for (rows, columns), drawn, hits in zip(blocks, draws, all_hits, strict=True):
        weight = len(rows) / len(drawn[0]) * len(columns) / len(drawn[1])
        estimate += weight * len(hits.first)
        for ends in (hits.first, hits.second):  # the hits of one point come and go together
            variance += weight**2 * np.square(np.unique(ends, return_counts=True)[1]).sum()
    if estimate - 3 * math.sqrt(variance) > MAX_PAIRS.count:
        check_size(float(f"{estimate:.3g}"), MAX_PAIRS, "close pairs", FEWER_PAIRS)


def _search_trees(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> Iterator[Pairs]:
    from advtv_cvx.geometry.pairs.rulers import NormRuler

    for first, second, gaps in pairs_in_range(a, b, NormRuler.of(norm, [radius]), blocks):
        yield Pairs(first, second, np.sqrt(gaps) if norm == "l2" else gaps)
