"""Nearest neighbours."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.direct import is_small

PRODUCT_ABOVE = 12  # dimensions: from there a matrix product is quicker than a tree


def nearest(queries: Floats, targets: Floats, norm: Norm) -> Ints:
    """A nearest target of each query. Near ties may go either way: no bound rests on this."""
    from scipy.spatial import KDTree

    centre = targets.mean(axis=0)
    targets = targets - centre
    size = np.abs(targets).max() or 1.0
    targets /= size
    queries = np.clip((queries - centre) / size, -1e100, 1e100)
    if (
        norm != "l2"
        or is_small(len(queries) * len(targets), 0)
        or targets.shape[1] <= PRODUCT_ABOVE
    ):
        return KDTree(targets).query(queries, p=ORDER[norm], workers=-1)[1]
    half_squares = np.einsum("ij,ij->i", targets, targets) / 2
    chunks = row_chunks(len(queries), len(targets), budget=2**24)
    return np.concatenate([(half_squares - queries[c] @ targets.T).argmin(axis=1) for c in chunks])
