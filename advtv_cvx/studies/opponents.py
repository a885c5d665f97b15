"""Whom each point conflicts with: how many, and the nearest few, without listing all pairs.

Points are numbered as in ``Space.row_source``. Two conflict when their classes differ and the
attacker can make them meet, for less than an error is worth.
"""

import math
from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range, row_chunks
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.graphs.priced import PricedPaths
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import ORDER
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.geometry.vicinities.within import Within
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.box import Box
from advtv_cvx.model.adversaries.transport_cost import TransportCost
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.cell_opponents import CellSearch
from advtv_cvx.studies.meetings import PAIRS_AT_ONCE, meetings
from advtv_cvx.studies.places import node_distances

ERROR_COST = 1.0  # what an error is worth to the attacker
RISING_COSTS = (Ball, Box, TransportCost)  # against these, a shorter move never costs more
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
    by_class = [space.arcs_of(members).neighbourhood for members in space.members]
    free = [arcs.arcs if isinstance(arcs, Confined) else arcs for arcs in by_class]
    stencils = [arcs for arcs in free if isinstance(arcs, Stencil)]
    if len(stencils) == len(free) and type(space.adversary) in RISING_COSTS:
        CellSearch(data, space, stencils, ERROR_COST).fill(*found)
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


def _search_arcs(
    space: Space, distance: Callable[[Ints, Ints], Floats] | None, found: Opponents
) -> None:
    """Without a ``distance`` between nodes, the nearest are the cheapest to meet."""
    home, label = space.sources.home, space.sources.label
    arcs = _useful_arcs(space.neighbourhood, space.origin_of)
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


def _ranks(groups: Ints) -> Ints:
    """Each entry's rank among its equals, in a sorted array."""
    counts = np.bincount(groups)
    return ragged_range(np.zeros_like(counts), counts)
