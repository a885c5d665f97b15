"""How far a point can move before the nearest-neighbour rule changes its answer."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import TINY, Floats, Ints, row_chunks
from advtv_cvx.geometry.norms import Norm, lengths, power_of_two_above
from advtv_cvx.geometry.pairs.nearest import PRODUCT_ABOVE, SQUARABLE, nearest
from advtv_cvx.geometry.pairs.sketches import middle
from advtv_cvx.geometry.ties import arithmetic_margin

NEAR_RIVALS = 32  # whose bisectors are measured. For the others, their distance is enough.
SEARCH_MARGINS = 16  # for two squares in this search, and two in that of ``predict``
PRODUCTS_AT_ONCE = 2**22


class Clearance(NamedTuple):
    """Within ``radius`` of a query, a friend is nearer than any rival. None is within ``apart``."""

    radius: Floats
    apart: Floats


def clearance(
    queries: Floats, friends: Floats, rivals: Floats, norm: Norm, *, is_centred: bool = True
) -> Clearance:
    """Half of what the nearest friend's lead is. In l2, the distance to its nearest bisector.

    A rule that is not ``is_centred`` on the points rounds as coarsely as they are far from 0.
    """
    if not len(rivals) or not len(friends):
        return Clearance(*np.full((2, len(queries)), np.inf if len(friends) else 0.0))
    centre = middle(np.concatenate([friends, rivals]))
    queries, friends, rivals = queries - centre, friends - centre, rivals - centre
    unit = power_of_two_above(max(np.abs(friends).max(), np.abs(rivals).max()))
    is_near = np.abs(queries).max(axis=1) < SQUARABLE * unit
    queries, friends, rivals = queries * is_near[:, None] / unit, friends / unit, rivals / unit
    friend = friends[nearest(queries, friends, norm)]
    own = lengths(friend - queries, norm)
    if norm == "l2":
        radius, apart = _to_bisectors(queries, friend, own, rivals)
    else:
        apart = lengths(rivals[nearest(queries, rivals, norm)] - queries, norm)
        radius = (apart - own) / 2
    # A search for the nearest point may mistake squares that differ by this much.
    size = lengths(queries, norm) + apart + np.abs(radius)
    if not is_centred and norm == "l2":
        size += lengths(centre / unit, norm)
    blur = SEARCH_MARGINS * arithmetic_margin(queries.shape[1]) * size**2
    doubt = blur / np.maximum(apart - own, np.sqrt(blur) + TINY)
    return Clearance(*(unit * is_near * np.maximum(part - doubt, 0) for part in (radius, apart)))


def _to_bisectors(
    queries: Floats, friend: Floats, own: Floats, rivals: Floats
) -> tuple[Floats, Floats]:
    near = _nearest_few(queries, rivals)
    radius, apart = np.empty((2, len(queries)))
    for at in row_chunks(len(queries), near.shape[1] * queries.shape[1]):
        found = rivals[near[at]]
        distances = lengths(found - queries[at, None], "l2")
        leads = (distances - own[at, None]) / 2
        between = np.maximum(lengths(found - friend[at, None], "l2"), TINY)
        radius[at] = (leads * (distances + own[at, None]) / between).min(axis=1)
        if near.shape[1] < len(rivals):
            radius[at] = np.minimum(radius[at], leads.max(axis=1))
        apart[at] = distances.min(axis=1)
    return radius, apart


def _nearest_few(queries: Floats, targets: Floats) -> Ints:
    count = min(NEAR_RIVALS, len(targets))
    if queries.shape[1] <= PRODUCT_ABOVE:
        from scipy.spatial import KDTree

        return KDTree(targets).query(queries, count, workers=-1)[1].reshape(-1, count)
    half_squares, near = lengths(targets, "l2") ** 2 / 2, np.empty((len(queries), count), int)
    for at in row_chunks(len(queries), len(targets), PRODUCTS_AT_ONCE):
        near[at] = np.argpartition(half_squares - queries[at] @ targets.T, count - 1)[:, :count]
    return near
