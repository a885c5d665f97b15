"""Finding equal rows without sorting whole rows."""

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, row_chunks


def row_hashes(words: Array) -> Array:
    """A 64-bit hash of each row of unsigned 64-bit words."""
    multipliers = np.random.default_rng(0).integers(2**63, size=words.shape[1], dtype=np.uint64)
    # Round numbers differ only in their high bits, which a product alone would lose.
    return np.einsum("ij,j->i", words ^ (words >> np.uint64(32)), multipliers | np.uint64(1))


def first_equal_row(points: Floats) -> Ints:
    """For each row, the first row that equals it."""
    suspects = np.arange(len(points))
    # A sample of the columns already tells most rows apart.
    for step in sorted({max(1, points.shape[1] // 48), 1}, reverse=True):
        columns = points[:, ::step]
        hashes = np.empty(len(suspects), dtype=np.uint64)
        for chunk in row_chunks(len(suspects), columns.shape[1]):
            rows = columns[suspects[chunk]] + 0.0  # adding zero turns -0.0 into 0.0
            hashes[chunk] = row_hashes(rows.view(np.uint64))
        distinct, counts = np.unique(hashes, return_counts=True)
        repeated = distinct[counts > 1]
        # NumPy 2.0 overflows on such large values with its other kind.
        is_repeated = np.isin(hashes, repeated, kind="sort")
        suspects, hashes = suspects[is_repeated], hashes[is_repeated]
    first = np.arange(len(points))
    first[suspects] = suspects[_first_equal(hashes)]
    if (points[suspects] != points[first[suspects]]).any():  # two rows share a hash by chance
        rows = np.ascontiguousarray(points[suspects] + 0.0)
        first[suspects] = suspects[_first_equal(rows.view(f"V{8 * points.shape[1]}").ravel())]
    return first


def _first_equal(items: Array) -> Ints:
    _, leader, group = np.unique(items, return_index=True, return_inverse=True)
    return leader[group]


def number_in_order(first: Ints) -> tuple[Ints, Ints]:
    """Given each item's first equal item: the distinct items, and each item's number among them."""
    is_first = first == np.arange(len(first))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]
