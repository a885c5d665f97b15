"""Whom each point conflicts with: how many, and the nearest few, without listing all pairs.

Points are numbered as in ``Space.row_source``. Two conflict when their classes differ and the
attacker can make them meet, for less than an error is worth.
"""

import math
from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, ragged_range, row_chunks
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.graphs.priced import PricedPaths
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import ORDER, lengths
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.geometry.vicinities.within import Within
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.detours import EdgeSearch
from advtv_cvx.studies.meetings import PAIRS_AT_ONCE, meetings
from advtv_cvx.studies.places import node_distances

ERROR_COST = 1.0  # what an error is worth to the attacker
RISING_COSTS = (Ball, TransportCost)  # against these, a shorter move never costs more
LEAF_SIZE = 32
PRUNING_FACTOR = 1.01  # a tree looks this much farther for the nearest; the count decides


class Opponents(NamedTuple):
    """Source i conflicts with ``total[i]`` points; ``nearest[i]`` has the first, padded with -1."""

    total: Ints
    nearest: Ints

    @property
    def limit(self) -> int:
        return self.nearest.shape[1]


def find_opponents(space: Space, limit: int) -> Opponents:
    n = len(space.sources)
    found = Opponents(np.zeros(n, dtype=np.int64), np.full((n, limit), -1, dtype=np.int32))
    if np.ptp(space.sources.label) > 0:
        _search(space.data, space, found)
    return found


@singledispatch
def _search(data: Data, space: Space, found: Opponents) -> None:
    """Fill in ``found``, in the way that suits the data."""
    if not space.is_finite:
        raise TypeError(f"blame cannot list the conflicts of a {type(data).__name__}.")
    _search_arcs(space, None, found)


@_search.register(NodeData)
def _search_nodes(data: NodeData, space: Space, found: Opponents) -> None:
    distances = node_distances(data, space.adversary.norm)
    _search_arcs(space, lambda first, second: distances[first, second], found)


@_search.register(Graph)
def _search_graph(data: Graph, space: Space, found: Opponents) -> None:
    _search_arcs(space, data.paths.between, found)


@_search.register(Grid)
def _search_grid(data: Grid, space: Space, found: Opponents) -> None:
    arcs = space.neighbourhood
    stencil = arcs.arcs if isinstance(arcs, Confined) else arcs
    if isinstance(stencil, Stencil) and type(space.adversary) in RISING_COSTS:
        meets = _meeting_offsets(stencil)
        _count_cells(data, space, meets, found)
        _list_cells(data, space, meets, found)
        if stencil is not arcs:
            search = EdgeSearch(stencil, data.domain, space.sources, ERROR_COST)
            search.correct(_shortest_first(data, space, meets), *found)
    else:
        _search_arcs(space, None, found)  # a matrix of all distances could be far too large


@_search.register(Samples)
def _search_samples(data: Samples, space: SampleSpace, found: Opponents) -> None:
    meeting = space.reach.meeting(0, 0)
    if (
        isinstance(meeting, Within)
        and space.reach.kind is None
        and data.dimension <= TREE_DIMENSIONS
    ):
        _search_trees(space, meeting, found)
    else:
        _search_pairs(space, found)


def _search_trees(space: SampleSpace, meeting: Within, found: Opponents) -> None:
    from scipy.spatial import KDTree

    rows = np.flatnonzero(space.row_source >= 0)
    within, order = min(space.reach.rival_distance, meeting.radius), ORDER[meeting.norm]
    bound = np.nextafter(PRUNING_FACTOR * within, math.inf)
    for k, members in enumerate(space.members):
        others = rows[space.sources.label[space.row_source[rows]] != k]
        tree = KDTree(space.points[space.row_source[others]], LEAF_SIZE, balanced_tree=False)
        found.total[members] = tree.query_ball_point(
            space.points[members], within, p=order, return_length=True, workers=-1
        )
        opposed = members[found.total[members] > 0]
        if found.limit and len(opposed):
            _, at = tree.query(
                space.points[opposed], found.limit, p=order, distance_upper_bound=bound, workers=-1
            )
            nearest = np.append(others, -1)[at.reshape(-1, found.limit)]
            is_counted = np.arange(found.limit) < found.total[opposed, None]
            found.nearest[opposed] = np.where(is_counted, nearest, -1)


def _search_pairs(space: SampleSpace, found: Opponents) -> None:
    """In high dimension, the solve has already listed the pairs."""
    n = len(space.sources)
    first, second, distance = space.conflicts.pairs.within(space.reach.rival_distance)
    rows = np.flatnonzero(space.row_source >= 0)
    rows_of = Lists.from_pairs(space.row_source[rows], rows, (n, len(space.row_source)))
    n_rows = np.diff(rows_of.starts)
    forward = Lists.from_pairs(first, second, (n, n), distance)
    for chunk in row_chunks(n, 2 * len(first) // n, budget=PAIRS_AT_ONCE):
        source, other = _nearest_first(forward, np.arange(n)[chunk])
        found.total[chunk] = np.bincount(source, n_rows[other], chunk.stop - chunk.start)
        is_near = _ranks(source) < found.limit
        source, other = source[is_near], other[is_near]
        # Each opposing source stands for all the rows that were merged into it.
        taken = np.minimum(n_rows[other], found.limit)
        source = np.repeat(source, taken)
        row = rows_of.columns[ragged_range(rows_of.starts[other], taken)]
        rank = _ranks(source)
        fits = rank < found.limit
        found.nearest[chunk][source[fits], rank[fits]] = row[fits]


def _nearest_first(forward: Lists, sources: Ints) -> tuple[Ints, Ints]:
    """The pairs of these sources, from either end: an index into ``sources``, and the other end."""
    halves = [forward.lists(sources), forward.transposed.lists(sources)]
    source = np.concatenate([half.rows for half in halves])
    other = np.concatenate([half.columns for half in halves])
    order = np.argsort(np.concatenate([half.listed_costs for half in halves]))
    order = order[np.argsort(source[order], kind="stable")]
    return source[order], other[order]


def _meeting_offsets(stencil: Stencil) -> Bools:
    """Which offsets between two cells let them meet, centred on the offset 0.

    That is the same at every cell: cells that can meet can do so between them, within the grid.
    """
    box = tuple(slice(at.min(), at.max() + 1) for at in np.nonzero(stencil.table < ERROR_COST))
    one_move = stencil.table[box]
    half = np.array(one_move.shape) // 2
    padding = np.minimum(2 * half, np.array(stencil.shape) - 1) - half
    padded = np.pad(one_move, np.column_stack([padding, padding]), constant_values=np.inf)
    two_moves = Stencil(padded.shape, one_move, stencil.is_ball).minimum(padded.ravel())
    return two_moves.reshape(padded.shape) < ERROR_COST


def _count_cells(grid: Grid, space: Space, meets: Bools, found: Opponents) -> None:
    from scipy.signal import fftconvolve

    is_occupied = _sources_at_nodes(space).reshape(-1, *grid.shape) >= 0
    occupants = is_occupied.sum(axis=0)
    for k, members in enumerate(space.members):
        of_other_classes = np.where(is_occupied[k], occupants - 1, occupants)
        counts = fftconvolve(of_other_classes, meets.astype(float), mode="same")
        found.total[members] = np.rint(counts.ravel()[space.sources.home[members]])


def _shortest_first(grid: Grid, space: Space, meets: Bools) -> Ints:
    offsets = np.argwhere(meets) - np.array(meets.shape) // 2
    distance = lengths(offsets * grid.spacing, space.adversary.norm or "l2")
    return offsets[np.argsort(distance, kind="stable")]


def _list_cells(grid: Grid, space: Space, meets: Bools, found: Opponents) -> None:
    """Try the offsets from the shortest on, until every source has as many as it wants."""
    margin = np.array(meets.shape) // 2
    sources = _sources_at_nodes(space).reshape(-1, *grid.shape)
    # With a margin of empty cells, an offset is the same jump of the flat index everywhere.
    padded = np.pad(sources, [(0, 0), *zip(margin, margin, strict=True)], constant_values=-1)
    strides = np.array(padded.strides[1:]) // padded.itemsize
    cell = (np.array(np.unravel_index(space.sources.home, grid.shape)).T + margin) @ strides

    wanted = np.minimum(found.total, found.limit)
    filled, unfinished = np.zeros_like(wanted), np.flatnonzero(wanted)
    for jump in _shortest_first(grid, space, meets) @ strides:
        for k, layer in enumerate(padded.reshape(len(padded), -1)):
            other = layer[cell[unfinished] + jump]
            hit = (other >= 0) & (space.sources.label[unfinished] != k)
            source = unfinished[hit]
            found.nearest[source, filled[source]] = other[hit]
            filled[source] += 1
            unfinished = unfinished[filled[unfinished] < wanted[unfinished]]
        if not len(unfinished):
            break


def _search_arcs(
    space: Space, distance: Callable[[Ints, Ints], Floats] | None, found: Opponents
) -> None:
    """Without a ``distance`` between nodes, the nearest are the cheapest to meet."""
    home, label = space.sources.home, space.sources.label
    arcs = _useful_arcs(space.neighbourhood, home)
    for source, other, cost in meetings(arcs, label, ERROR_COST):
        found.total[:] += np.bincount(source, minlength=len(home))
        apart = cost if distance is None else distance(home[source], home[other])
        other = other[np.lexsort((label[other], home[other], apart, source))]
        rank = _ranks(source)
        fits = rank < found.limit
        found.nearest[source[fits], rank[fits]] = other[fits]


@singledispatch
def _useful_arcs(neighbourhood: Neighbourhood, rows: Ints) -> Lists:
    """The arcs of these rows that cost less than an error, and perhaps others."""
    arcs = neighbourhood.lists(rows)
    return arcs.only(arcs.listed_costs < ERROR_COST)


@_useful_arcs.register
def _useful_paths(neighbourhood: PricedPaths, rows: Ints) -> Lists:
    return neighbourhood.up_to(ERROR_COST).lists(rows)


def _sources_at_nodes(space: Space) -> Ints:
    """The source of each class at each node, or -1."""
    sources = np.full((space.n_classes, space.n_nodes), -1, dtype=np.int32)
    sources[space.sources.label, space.sources.home] = np.arange(len(space.sources))
    return sources


def _ranks(groups: Ints) -> Ints:
    """Each entry's rank among its equals, in a sorted array."""
    counts = np.bincount(groups)
    return ragged_range(np.zeros_like(counts), counts)
