"""A two-class space as a layered network.

Flow leads from the sources of the second class, through the nodes that they reach, to the sources
of the first. Where f at the nodes has no cost of its own, their layer is left out, and an arc joins
two sources that share a node or a witness.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Ints, c_strides
from advtv_cvx._limits import MAX_FLOW_VERTICES, check_size
from advtv_cvx.geometry.channels import PerChannel
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.pairs.rulers import Ruler
from advtv_cvx.geometry.pairs.tree import build_forest
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.solvers.flow.finders import N_BUCKETS, ListFinder, StencilFinder, TreeFinder

MOST_LINES = 3000  # of a ball that is doubled, which takes the square of that many steps
WORD = 64  # the longest run of cells that the stencil finder reads at once


@dataclass(frozen=True)
class Wiring:
    """The vertex of each source, and of each node if they have a layer."""

    finder: ListFinder | StencilFinder | TreeFinder
    layer: Ints
    source_vertex: Ints
    node_vertex: Ints | None
    shared_node: Callable[[Ints, Ints], Ints] | None = None  # of two cells, on a grid


def wire(space: Any, *, needs_nodes: bool) -> Wiring:
    """By whichever finder needs no list of the arcs, if there is one."""
    if space.conflicts is not None:
        return (_listed if space.conflicts.lists_pairs else _trees)(space, needs_nodes)
    arcs = space.neighbourhood
    while isinstance(arcs, PerChannel | Confined):
        arcs, needs_nodes = arcs.arcs, True  # such sources meet only where there is a node for it
    if isinstance(arcs, Stencil):
        return _stencil(space, arcs, needs_nodes)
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
    return Wiring(
        finder, layer, source_vertex, vertex[len(second) : -len(first)] if needs_nodes else None
    )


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


def _stencil(space: Discretization, stencil: Stencil, needs_nodes: bool) -> Wiring:
    offsets, widths = stencil.lines
    shared_node = None
    if needs_nodes or len(widths) > MOST_LINES:
        needs_nodes = True
    else:
        offsets, widths, shared_node = _doubled(stencil)
    # Padding keeps a ball at the border from wrapping round into the next line.
    half = np.append(np.abs(offsets).max(axis=0, initial=0), widths.max())
    padded = tuple((half + stencil.shape).tolist())
    strides = c_strides(padded)
    margin = int(half @ strides)
    source_layer, n_layers = _layers(space.sources.label, needs_nodes)
    layer_size = space.n_channels * math.prod(padded)
    way_out = "Use a coarser grid, a smaller eps, or solver='primal_dual'."
    check_size(n_layers * layer_size, MAX_FLOW_VERTICES, "vertices of a flow network", way_out)
    cell_vertex = margin + _places_in_layer(stencil.shape, padded, space.n_channels)
    run_starts, run_lengths = _runs(offsets @ strides[:-1], widths)
    layer_sizes = [margin + layer_size] + [layer_size] * (n_layers - 1)
    node_vertex = cell_vertex + layer_size
    # No arc leads past the end of the last layer, so the nodes outside the domain are put there.
    outside = np.flatnonzero(~_node_domain(space))
    node_vertex[outside] = sum(layer_sizes) + np.arange(len(outside))
    layer_sizes[-1] += len(outside)
    bits = np.zeros((N_BUCKETS, sum(layer_sizes) // WORD + 3), dtype=np.uint64)
    return Wiring(
        StencilFinder(layer_size, run_starts, run_lengths, bits),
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
    domain = space.data.node_domain
    return np.ones(space.n_nodes, bool) if domain is None else domain.repeat(space.n_channels)


def _runs(centres: Ints, widths: Ints) -> tuple[Ints, Ints]:
    """The start and the length of each piece of each line of a ball."""
    pieces = 2 * widths // WORD + 1
    line = np.repeat(np.arange(len(widths)), pieces)
    skipped = WORD * (np.arange(len(line)) - (np.cumsum(pieces) - pieces)[line])
    return (centres - widths)[line] + skipped, np.minimum(2 * widths[line] + 1 - skipped, WORD)


def _doubled(stencil: Stencil) -> tuple[Ints, Ints, Callable[[Ints, Ints], Ints]]:
    """The lines of the offsets at which two balls share a cell, and a way to find that cell."""
    offsets, widths = stencil.lines
    # Two steps that do not oppose each other reach as far as any, and stay on the grid.
    first, second = np.nonzero((offsets[:, None] * offsets >= 0).all(axis=2))
    half = 2 * stencil.half[:-1]
    strides = c_strides(2 * half + 1)
    codes = (offsets[first] + offsets[second] + half) @ strides
    total = widths[first] + widths[second]
    order = np.lexsort((-total, codes))
    codes, leader = np.unique(codes[order], return_index=True)
    first, second, total = first[order[leader]], second[order[leader]], total[order[leader]]

    def shared_node(start: Ints, end: Ints) -> Ints:
        cell = np.array(np.unravel_index(start, stencil.shape))
        gap = np.array(np.unravel_index(end, stencil.shape)) - cell
        line = first[np.searchsorted(codes, (gap[:-1].T + half) @ strides)]
        cell[:-1] += offsets[line].T
        cell[-1] += np.clip(gap[-1], -widths[line], widths[line])
        return np.ravel_multi_index(tuple(cell), stencil.shape)

    sums, size = offsets[first] + offsets[second], np.array(stencil.shape)
    fits = (np.abs(sums) < size[:-1]).all(axis=1)
    return sums[fits], np.minimum(total[fits], size[-1] - 1), shared_node
