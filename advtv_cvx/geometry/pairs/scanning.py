"""Nearest neighbours in linf, by looking at every target until one coordinate rules it out."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._jit import compiled
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.pairs.measuring import distance_within
from advtv_cvx.geometry.pairs.sketches import read_only

COORDINATES_A_TASK = 2**15  # of its queries, which stay in the cache while the targets pass


def nearest_by_scan(queries: Floats, targets: Floats, among: Ints) -> Ints:
    """The first nearest target of each query, as a place in ``among``."""
    queries, targets, among = read_only(queries), read_only(targets), among.astype(np.int64)
    chunks = row_chunks(len(queries), queries.shape[1], budget=COORDINATES_A_TASK)
    tasks = [(queries[chunk], targets, among) for chunk in chunks]
    return np.concatenate(list(run_tasks(_scan, tasks, shared_memory=True)))


@compiled()
def _scan(queries: Floats, targets: Floats, among: Ints) -> Ints:
    found = np.zeros(len(queries), dtype=np.int64)
    to_beat = np.full(len(queries), np.inf)  # just below the least so far, since ties are common
    for place in range(len(among)):
        target = targets[among[place]]
        for query in range(len(queries)):
            distance = distance_within(queries[query], target, np.inf, to_beat[query])
            if distance < np.inf:
                found[query], to_beat[query] = place, np.nextafter(distance, -1.0)
    return found
