"""Whom each point conflicts with: how many, and the nearest few, without listing all pairs.

Points are numbered as in ``Space.row_source``. Two conflict when their classes differ and the attacker
can make them meet, for less than the 1 that an error is worth.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range, row_chunks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.norms import ORDER, lengths
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.model.adversaries.custom_cost import CustomCost
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.spaces.samples import SampleSpace


class Opponents(NamedTuple):
    """Source i conflicts with ``total[i]`` points; ``nearest[i]`` has the first, padded with -1."""

    total: Ints
    nearest: Ints


def find_opponents(space: Any, limit: int) -> Opponents:
    n = len(space.sources)
    found = Opponents(np.zeros(n, dtype=np.int64), np.full((n, limit), -1, dtype=np.int32))
    if np.ptp(space.sources.label) == 0:
        return found
    if isinstance(space, SampleSpace):
        reach = space.reach.rival_distance
        search = _search_trees if space.points.shape[1] <= TREE_DIMENSIONS else _search_pairs
        search(space, reach, found)
    elif isinstance(space.neighbourhood, Stencil) and not isinstance(space.adversary, CustomCost):
        _search_grid(space, space.neighbourhood, found)
    else:
        _search_arcs(space, found)
    return found


def _search_trees(space: SampleSpace, reach: float, found: Opponents) -> None:
    from scipy.spatial import KDTree

    rows = np.flatnonzero(space.row_source >= 0)
    limit, order = found.nearest.shape[1], ORDER[space.reach.norm]
    for k, members in enumerate(space.members):
        others = rows[space.sources.label[space.row_source[rows]] != k]
        tree = KDTree(space.points[space.row_source[others]], leafsize=32, balanced_tree=False)
        found.total[members] = tree.query_ball_point(
            space.points[members], reach, order, return_length=True, workers=-1
        )
        members = members[found.total[members] > 0]
        if limit and len(members):
            bound = np.nextafter(1.01 * reach, math.inf)  # it only prunes: the count decides
            at = tree.query(space.points[members], limit, 0, order, bound, workers=-1)[1]
            listed = np.arange(limit) < found.total[members, None]
            nearest = np.append(others, -1)[at.reshape(-1, limit)]
            found.nearest[members] = np.where(listed, nearest, -1)


def _search_pairs(space: SampleSpace, reach: float, found: Opponents) -> None:
    """In high dimension, the solve has already listed the pairs."""
    n, limit = found.nearest.shape
    first, second, distance = space.conflicts.pairs.within(reach)
    rows = np.flatnonzero(space.row_source >= 0)
    copies = Lists.from_pairs(space.row_source[rows], rows, (n, len(space.row_source)))
    n_copies = np.diff(copies.starts)
    forward = Lists.from_pairs(first, second, (n, n), distance)
    for chunk in row_chunks(n, 2 * len(first) // n, budget=2**20):
        halves = [side.lists(np.arange(n)[chunk]) for side in (forward, forward.transposed)]
        source = np.concatenate([half.rows for half in halves])
        other = np.concatenate([half.columns for half in halves])
        found.total[chunk] = np.bincount(source, n_copies[other], chunk.stop - chunk.start)
        order = np.argsort(np.concatenate([_costs(half) for half in halves]))
        order = order[np.argsort(source[order], kind="stable")]
        order = order[_places(source[order]) < limit]
        taken = np.minimum(n_copies[other[order]], limit)
        source = np.repeat(source[order], taken)
        row = copies.columns[ragged_range(copies.starts[other[order]], taken)]
        place = _places(source)
        fits = place < limit
        found.nearest[chunk][source[fits], place[fits]] = row[fits]


def _search_grid(space: Discretization, stencil: Stencil, found: Opponents) -> None:
    """Conflicts are a stencil too: cells that can meet can do so between them, within the grid."""
    from scipy.signal import fftconvolve

    assert isinstance(space.data, Grid)
    shape, label = stencil.shape, space.sources.label
    cheap = stencil.table[tuple(slice(a.min(), a.max() + 1) for a in np.nonzero(stencil.table < 1))]
    half = np.array(cheap.shape) // 2
    margin = np.minimum(2 * half, np.array(shape) - 1)
    wide = np.pad(cheap, np.column_stack([margin - half] * 2), constant_values=np.inf)
    cost = Stencil(wide.shape, cheap, stencil.is_ball).minimum(wide.ravel())
    meets = cost.reshape(wide.shape) < 1

    offsets = np.argwhere(meets) - margin
    distance = lengths(offsets * space.data.spacing, space.adversary.norm or "l2")
    sources = _sources_at_nodes(space).reshape(-1, *shape)
    padded = np.pad(sources, [(0, 0), *zip(margin, margin, strict=True)], constant_values=-1)
    strides = np.array(padded.strides[1:]) // padded.itemsize
    jumps = offsets[np.argsort(distance, kind="stable")] @ strides
    cell = (np.array(np.unravel_index(space.sources.home, shape)).T + margin) @ strides
    occupants = (sources >= 0).sum(axis=0)
    for k, members in enumerate(space.members):
        counts = fftconvolve(occupants - (sources[k] >= 0), meets * 1.0, mode="same")
        found.total[members] = np.rint(counts.ravel()[space.sources.home[members]])

    wanted = np.minimum(found.total, found.nearest.shape[1])
    filled, unfinished = np.zeros_like(wanted), np.flatnonzero(wanted)
    for jump in jumps:
        for k, layer in enumerate(padded.reshape(len(padded), -1)):
            other = layer[cell[unfinished] + jump]
            hit = (other >= 0) & (label[unfinished] != k)
            source = unfinished[hit]
            found.nearest[source, filled[source]] = other[hit]
            filled[source] += 1
            unfinished = unfinished[filled[unfinished] < wanted[unfinished]]
        if not len(unfinished):
            break


def _search_arcs(space: Discretization, found: Opponents) -> None:
    """Follow arcs out of each home and back into the others."""
    arcs = space.neighbourhood.lists(np.arange(space.n_nodes))
    if arcs.costs is not None:
        cheap = arcs.costs < 1
        size = (space.n_nodes,) * 2
        arcs = Lists.from_pairs(arcs.rows[cheap], arcs.columns[cheap], size, arcs.costs[cheap])
    sources, label = _sources_at_nodes(space), space.sources.label
    for home in np.unique(space.sources.home):
        out = arcs.lists(np.array([home]))
        back = arcs.transposed.lists(out.columns)
        cost = np.full(space.n_nodes, np.inf)
        if arcs.costs is None:
            cost[back.columns] = 0
        else:
            both_ways = np.repeat(_costs(out), np.diff(back.starts)) + _costs(back)
            np.minimum.at(cost, back.columns, both_ways)
        nodes = np.flatnonzero(cost < 1)
        distance = space.data.distances[home] if isinstance(space.data, MetricSpace) else cost
        near = sources[:, nodes[np.argsort(distance[nodes], kind="stable")]].T.ravel()
        near = near[near >= 0]
        for source in sources[sources[:, home] >= 0, home]:
            others = near[label[near] != label[source]]
            found.total[source] = len(others)
            found.nearest[source, : len(others)] = others[: found.nearest.shape[1]]


def _sources_at_nodes(space: Space) -> Ints:
    """The source of each class at each node, or -1."""
    sources = np.full((space.n_classes, space.n_nodes), -1, dtype=np.int32)
    sources[space.sources.label, space.sources.home] = np.arange(len(space.sources))
    return sources


def _costs(lists: Lists) -> Floats:
    assert lists.costs is not None
    return lists.costs


def _places(groups: Ints) -> Ints:
    """Each entry's place among its equals, in a sorted array."""
    counts = np.bincount(groups)
    return ragged_range(np.zeros_like(counts), counts)
