"""A two-class space as a layered network.

Flow leads from the sources of the second class, through the nodes that they reach, to the sources
of the first. Where f at the nodes has no cost of its own, their layer is left out, and an arc joins
two sources that share a node or a witness.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Ints, c_strides
from advtv_cvx._limits import MAX_FLOW_VERTICES, check_size
from advtv_cvx.geometry.channels import PerChannel
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.pairs.rulers import Ruler
from advtv_cvx.geometry.pairs.tree import build_forest
from advtv_cvx.geometry.stencil import Lines, Stencil
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.solvers.flow.finders import N_BUCKETS, ListFinder, StencilFinder, TreeFinder
from advtv_cvx.solvers.flow.greedy import fill_greedily
from advtv_cvx.solvers.flow.state import Network
from advtv_cvx.solvers.flow.stencil_links import WORD, in_two_steps, runs

MOST_LINES = 3000  # of a ball that is doubled, which takes the square of that many steps


@dataclass(frozen=True)
class Wiring:
    """The vertex of each source, and of each node if they have a layer."""

    finder: ListFinder | StencilFinder | TreeFinder
    layer: Ints
    source_vertex: Ints
    node_vertex: Ints | None
    shared_node: Callable[[Ints, Ints], Ints] | None = None  # of two cells, on a grid
    start_flow: Callable[[Network], bool] | None = None  # adds what is quick to find, or declines

    @property
    def vertices(self) -> Ints:
        """Those of the sources, and then of any nodes. The others pad a grid."""
        if self.node_vertex is None:
            return self.source_vertex
        return np.append(self.source_vertex, self.node_vertex)

    def on_vertices(self, marked: Bools | bool) -> Bools:
        """Marks on ``vertices``, as marks on every vertex."""
        marks = np.zeros(len(self.layer), dtype=bool)
        marks[self.vertices] = marked
        return marks


def wire(space: Any, *, needs_nodes: bool) -> Wiring:
    """By whichever finder needs no list of the arcs, if there is one."""
    if space.conflicts is not None:
        return (_listed if space.conflicts.lists_pairs else _trees)(space, needs_nodes)
    first, second = (space.arcs_of(members).neighbourhood for members in space.members)
    while isinstance(first, PerChannel | Confined):
        first, second = first.arcs, second.arcs
        needs_nodes = True  # such sources meet only where there is a node for it
    if isinstance(first, Stencil) and isinstance(second, Stencil):
        return _stencil(space, second, first.transposed, needs_nodes)
    return _listed(space, needs_nodes=True)


def _layers(label: Ints, needs_nodes: bool) -> tuple[Ints, int]:
    """The layer of each source, and how many there are. The nodes' is the middle one."""
    n_layers = 3 if needs_nodes else 2
    return np.where(label == 1, 0, n_layers - 1), n_layers


def _listed(space: Space, needs_nodes: bool) -> Wiring:
    n, label = len(space.sources), space.sources.label
    layer, tails, heads = _layers(label, needs_nodes)[0], [], []
    if space.conflicts is not None:
        tails.append(space.conflicts.pairs.second)
        heads.append(space.conflicts.pairs.first)
    if needs_nodes:
        arcs = space.neighbourhood.lists(space.origin_of)
        source, node = arcs.rows, n + arcs.columns
        tails.append(np.where(label[source] == 1, source, node))
        heads.append(np.where(label[source] == 1, node, source))
        layer = np.append(layer, np.ones(space.n_nodes, int))
    tail, head, size = np.concatenate(tails), np.concatenate(heads), len(layer)
    lists = Lists.from_pairs(
        np.append(2 * tail, 2 * head + 1), np.append(head, tail), (2 * size, size)
    )
    nodes = np.arange(n, size) if needs_nodes else None
    return Wiring(ListFinder(lists.starts, lists.columns), layer, np.arange(n), nodes)


def _trees(space: SampleSpace, needs_nodes: bool) -> Wiring:
    first, second = space.members
    parts = [space.points[second], space.points[first]]
    if needs_nodes:
        parts.insert(1, space.node_points)
    ruler = _ruler_between_layers(space, needs_nodes)
    tree, roots = build_forest(parts, ruler.units(space.points))
    n_leaves = len(tree.leaf_starts) - 1
    leaf_of = np.repeat(np.arange(n_leaves, dtype=np.int32), np.diff(tree.leaf_starts))
    finder = TreeFinder(
        tree,
        roots,
        ruler,
        leaf_of,
        np.zeros(2 * n_leaves, np.int16),
        np.zeros((2, 3, N_BUCKETS), np.int64),
    )
    vertex = np.empty_like(tree.order)
    vertex[tree.order] = np.arange(len(vertex))
    source_vertex = np.empty(len(space.sources), dtype=np.int64)
    source_vertex[second], source_vertex[first] = vertex[: len(second)], vertex[-len(first) :]
    layer = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    if needs_nodes:
        return Wiring(finder, layer, source_vertex, vertex[len(second) : -len(first)])
    return Wiring(finder, layer, source_vertex, None, start_flow=partial(fill_greedily, finder))


def _ruler_between_layers(space: SampleSpace, needs_nodes: bool) -> Ruler:
    reach = space.reach
    first, second = (reach.kind_of(members) for members in space.members)
    meeting = reach.meeting(second, first)
    unused = meeting  # no arc stays within a layer
    links = [[unused, meeting], [meeting.reversed, unused]]
    if needs_nodes:
        of_first, of_second = reach.moves(first), reach.moves(second)
        links = [
            [unused, of_second, meeting],
            [of_second.reversed, unused, of_first.reversed],
            [meeting.reversed, of_first, unused],
        ]
    return meeting.ruler([link for row in links for link in row])


def _stencil(space: Discretization, out: Stencil, back: Stencil, needs_nodes: bool) -> Wiring:
    """``out`` leads from the second class to the nodes, and ``back`` from them to the first."""
    links, shared_node = [out.lines, back.lines], None
    needs_nodes = needs_nodes or len(out.lines.low) * len(back.lines.low) > MOST_LINES**2
    if not needs_nodes:
        meeting, shared_node = in_two_steps(out, back)
        links = [meeting]
    # Padding keeps a ball at the border from wrapping round into the next line.
    half = np.max([lines.half for lines in links], axis=0)
    padded = tuple((half + out.shape).tolist())
    strides = c_strides(padded)
    margin = int(half @ strides)
    source_layer, n_layers = _layers(space.sources.label, needs_nodes)
    layer_size = space.n_channels * math.prod(padded)
    way_out = "Use a coarser grid, a smaller eps, or solver='primal_dual'."
    check_size(n_layers * layer_size, MAX_FLOW_VERTICES, "vertices of a flow network", way_out)
    cell_vertex = margin + _places_in_layer(out.shape, padded, space.n_channels)
    layer_sizes = [margin + layer_size] + [layer_size] * (n_layers - 1)
    node_vertex = cell_vertex + layer_size
    # No arc leads past the end of the last layer, so the nodes outside the domain are put there.
    outside = np.flatnonzero(~_node_domain(space))
    node_vertex[outside] = sum(layer_sizes) + np.arange(len(outside))
    layer_sizes[-1] += len(outside)
    bits = np.zeros((N_BUCKETS, sum(layer_sizes) // WORD + 3), dtype=np.uint64)
    return Wiring(
        StencilFinder(layer_size, *_runs_of_layers(links, strides), bits),
        np.repeat(np.arange(n_layers, dtype=np.int8), layer_sizes),
        cell_vertex[space.sources.home] + layer_size * source_layer,
        node_vertex if needs_nodes else None,
        shared_node,
    )


def _places_in_layer(shape: tuple[int, ...], padded: tuple[int, ...], n_channels: int) -> Ints:
    """Where each node lies in a layer that holds a padded grid for each channel in turn."""
    size = math.prod(padded)
    cells = np.arange(size).reshape(padded)[tuple(map(slice, shape))]
    return np.add.outer(cells, size * np.arange(n_channels)).ravel()


def _node_domain(space: Space) -> Bools:
    domain = space.node_domain
    return np.ones(space.n_nodes, bool) if domain is None else domain.repeat(space.n_channels)


def _runs_of_layers(links: list[Lines], strides: Ints) -> tuple[Ints, Ints, Ints]:
    """The finder's ``first_runs``, ``run_starts`` and ``run_lengths``.

    The link after a layer is its way forward, and reversed the way back of the next layer.
    """
    no_runs = np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
    forward = [*(runs(lines, strides) for lines in links), no_runs]
    backward = [no_runs, *(runs(lines.reversed, strides) for lines in links)]
    ways = [way for both in zip(forward, backward, strict=True) for way in both]
    starts, lengths = zip(*ways, strict=True)
    return np.cumsum([0, *map(len, starts)]), np.concatenate(starts), np.concatenate(lengths)
