"""Nearest neighbours. Near ties may go either way: no bound rests on these."""

import math

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx.geometry.norms import ORDER, Norm, lengths
from advtv_cvx.geometry.pairs.direct import is_small
from advtv_cvx.geometry.pairs.found import Pairs, join_pairs
from advtv_cvx.geometry.pairs.sketches import middle

PRODUCT_ABOVE = 12  # dimensions: from there a matrix product is quicker than a tree
SMALL_TREE = 200_000  # coordinates; building a larger one takes longer than a few products
MOST_SCANNED = 2  # queries a dimension; for more, a tree that prunes well would be far quicker
GUESS_STRIDE = 16  # a first guess looks at one target in so many
GUESS_SLACK = 1 + 1e-9
FAR = 1e3  # spreads of the targets; from there, their distances differ in too few digits
SQUARABLE = 1e100
HEADROOM = 256  # for differences of differences, and their squares
RESOLVED = 1e-4  # of its distance from the middle: a product has 8 digits of so near a target


def nearest(queries: Floats, targets: Floats, norm: Norm, among: Ints | None = None) -> Ints:
    """A nearest target of each query, as a place in ``among`` if only those targets count."""
    among = np.arange(len(targets)) if among is None else among
    dimension = targets.shape[1]
    is_few = is_small(len(queries) * len(among), dimension)
    is_tiny = is_few and len(among) * dimension <= SMALL_TREE
    if dimension <= PRODUCT_ABOVE or is_tiny:
        return _by_tree(queries, targets, norm, among)
    if norm == "linf":  # so many targets are about equally near that a sieve would list most
        if is_few or len(queries) > MOST_SCANNED * dimension:
            return _by_tree(queries, targets, norm, among)
        from advtv_cvx.geometry.pairs.scanning import nearest_by_scan

        return nearest_by_scan(queries, targets, among)
    return (_plainly if is_few else _by_sieve)(queries, targets, norm, among)


def _plainly(queries: Floats, targets: Floats, norm: Norm, among: Ints) -> Ints:
    if norm == "l2":
        return _by_product(queries, targets, among)
    return _by_tree(queries, targets, norm, among)


def _by_tree(queries: Floats, targets: Floats, norm: Norm, among: Ints) -> Ints:
    from scipy.spatial import KDTree

    queries, targets = _enlarged(queries, targets[among])
    return KDTree(targets).query(queries, p=ORDER[norm], workers=-1)[1]


def _enlarged(queries: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """Times the largest power of two at which no sum of squares overflows.

    Beside a fill value such as 1e300, the squares of the usual differences then do not underflow.
    """
    largest = max(targets.max(), -targets.min(), np.abs(queries).max(initial=0))
    room = math.sqrt(np.finfo(float).max / (HEADROOM * targets.shape[1]))
    exponent = math.frexp(room)[1] - math.frexp(largest)[1]
    return np.ldexp(queries, exponent), np.ldexp(targets, exponent)


def _by_product(queries: Floats, targets: Floats, among: Ints) -> Ints:
    """A query that is far from the middle, but near a target, is left to a tree."""
    centred, others = _enlarged(queries, targets[among])
    centre = middle(others)  # one stray would drag a mean so far that the others all look alike
    centred -= centre
    others -= centre
    half_squares = np.einsum("ij,ij->i", others, others) / 2
    chunks = row_chunks(len(queries), len(others), budget=2**24)
    found = np.concatenate([(half_squares - centred[c] @ others.T).argmin(axis=1) for c in chunks])
    is_blurred = lengths(others[found] - centred, "l2") < RESOLVED * lengths(centred, "l2")
    is_blurred &= (targets[among[found]] != queries).any(axis=1)
    if is_blurred.any():
        found[is_blurred] = _by_tree(queries[is_blurred], targets, "l2", among)
    return found


def _by_sieve(queries: Floats, targets: Floats, norm: Norm, among: Ints) -> Ints:
    """List the targets that are no farther than a first guess, and take the first nearest."""
    from advtv_cvx.geometry.pairs.tiles import search_tiles  # imports Numba

    some = among[::GUESS_STRIDE]
    with np.errstate(over="ignore"):
        guesses = targets[some[_by_product(queries, targets, some)]]
        radii = GUESS_SLACK * lengths(guesses - queries, norm)
        spread = float(lengths(np.ptp(targets[some[::GUESS_STRIDE]], axis=0), norm))
    usual = np.flatnonzero((radii < FAR * spread) & (1 / SQUARABLE < spread < SQUARABLE))
    place = np.empty(len(targets), dtype=int)
    place[among] = np.arange(len(among))
    found = np.full(len(queries), -1)
    if len(usual):
        parts = search_tiles(queries, targets, radii, norm, [(usual, among)])
        best = _first_nearest(join_pairs([_first_nearest(part) for part in parts]))
        found[best.first] = place[best.second]
    if (found < 0).any():
        found[found < 0] = _plainly(queries[found < 0], targets, norm, among)
    return found


def _first_nearest(pairs: Pairs) -> Pairs:
    """For each first point, its shortest pair."""
    order = np.lexsort((pairs.second, pairs.distance, pairs.first))
    kept = order[np.diff(pairs.first[order], prepend=-1) != 0]
    return Pairs(*(array[kept] for array in pairs))
