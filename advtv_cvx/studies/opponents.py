"""Whom each point conflicts with: how many, and the nearest few, without listing all pairs.

Points are numbered as in ``Space.row_source``. Two conflict when their classes differ and the
attacker can make them meet, for less than an error is worth.
"""

from collections.abc import Callable
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._limits import check_time
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.graphs.priced import PricedPaths
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.geometry.ties import EARLIER_ARITHMETIC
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
from advtv_cvx.studies.meetings import meetings
from advtv_cvx.studies.places import node_distances
from advtv_cvx.studies.sample_opponents import ranks, search_samples

WORTH_PAYING = 1 - EARLIER_ARITHMETIC  # an error is worth 1, and two moves for just that are a tie
RISING_COSTS = (Ball, Box, TransportCost)  # against these, a shorter move never costs more
BY_DISTANCE = (Ball, TransportCost)  # their opponents are ranked by the attacker's own distance


class Opponents(NamedTuple):
    """Source i conflicts with ``total[i]`` points; ``nearest[i]`` has the first, padded with -1.

    That holds for the ``wanted`` sources. A search may skip the others. ``closest[i]`` is the
    nearest point of another class in the space's chart, or -1 if the search did not come by it.
    """

    total: Ints
    nearest: Ints
    wanted: Bools
    closest: Ints

    @property
    def limit(self) -> int:
        return self.nearest.shape[1]


def find_opponents(space: Space, limit: int, wanted: Bools | None = None) -> Opponents:
    n = len(space.sources)
    total, nearest = np.zeros(n, dtype=np.int64), np.full((n, limit), -1, dtype=np.int32)
    wanted = np.ones(n, dtype=bool) if wanted is None else wanted
    found = Opponents(total, nearest, wanted, np.full(n, -1, dtype=np.int32))
    check_time()
    if np.ptp(space.sources.label) > 0 and found.wanted.any():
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
        CellSearch(data, space, stencils, WORTH_PAYING).fill(
            found.total, found.nearest, found.wanted
        )
    else:
        _search_arcs(space, None, found)  # a matrix of all distances could be far too large


@_search.register(Samples)
def _search_samples(data: Samples, space: SampleSpace, found: Opponents) -> None:
    # With several reaches and three classes, a row that a source cannot meet may be its nearest.
    has_one_reach = space.n_classes == 2 or space.reach.kind is None
    is_by_distance = has_one_reach and type(space.adversary) in BY_DISTANCE
    closest = found.closest if is_by_distance and found.wanted.all() else None
    search_samples(space, found.total, found.nearest, found.wanted, closest)


def _search_arcs(
    space: Space, distance: Callable[[Ints, Ints], Floats] | None, found: Opponents
) -> None:
    """Without a ``distance`` between nodes, the nearest are the cheapest to meet."""
    home, label = space.sources.home, space.sources.label
    arcs = _useful_arcs(space.neighbourhood, space.origin_of)
    for source, other, cost in meetings(arcs, label, WORTH_PAYING):
        check_time()
        found.total[:] += np.bincount(source, minlength=len(home))
        apart = cost if distance is None else distance(home[source], home[other])
        other = other[np.lexsort((label[other], home[other], apart, source))]
        rank = ranks(source)
        fits = rank < found.limit
        found.nearest[source[fits], rank[fits]] = other[fits]


@singledispatch
def _useful_arcs(neighbourhood: Neighbourhood, rows: Ints) -> Lists:
    """The arcs of these rows that cost less than an error, and perhaps others."""
    arcs = neighbourhood.lists(rows)
    return arcs.only(arcs.listed_costs < WORTH_PAYING)


@_useful_arcs.register
def _useful_paths(neighbourhood: PricedPaths, rows: Ints) -> Lists:
    return neighbourhood.up_to(WORTH_PAYING).lists(rows)
