"""Pair search by measuring every pair."""

from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import Floats, row_chunks
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.pairs.found import Block, Pairs

DIRECT_WORK = 1e8  # below this many operations, it is quicker than loading compiled code
TINY_WORK = 5e6  # and below this many, quicker than importing SciPy's
WORK_A_PAIR = 20  # beside one operation for each coordinate


def work(n_pairs: float, dimension: int) -> float:
    return n_pairs * (dimension + WORK_A_PAIR)


def is_small(n_pairs: float, dimension: int) -> bool:
    return work(n_pairs, dimension) <= DIRECT_WORK


def compare_all(
    a: Floats, b: Floats, radius: float, norm: Norm, blocks: list[Block]
) -> Iterator[Pairs]:
    metric = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}[norm]
    for rows, columns in blocks:
        targets = b[columns]
        is_tiny = work(len(blocks) * len(rows) * len(columns), a.shape[1]) < TINY_WORK
        for chunk in row_chunks(len(rows), targets.size if is_tiny else len(columns)):
            if is_tiny:
                with np.errstate(over="ignore"):
                    distances = lengths(a[rows[chunk], None] - targets, norm)
            else:
                from scipy.spatial.distance import cdist

                distances = cdist(a[rows[chunk]], targets, metric)
            i, j = np.nonzero(distances <= radius)
            yield Pairs(rows[chunk][i], columns[j], distances[i, j])
