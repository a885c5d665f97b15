"""The one question that push-relabel asks of a neighbourhood: who here has this label?

Vertices lie in layers, and arcs lead to later layers. Each kind of neighbourhood answers ``find``
from an index of the labels that ``moved`` keeps up to date. An index tells labels apart only
modulo 8, which is enough to skip most vertices, because neighbours have similar labels.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import overload

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx.geometry.pairs.tree import Tree, box_gap, next_box, point_gap

ABSENT, UNSEEN = -1, -2  # labels: out of the problem, and not yet reached by a search
N_BUCKETS = 9
FORWARD, BACKWARD = 0, 1


class ListFinder(NamedTuple):
    """Explicit arcs. Row 2v lists where vertex v leads, and row 2v + 1 what leads to it."""

    starts: Ints
    columns: Ints


class StencilFinder(NamedTuple):
    """Each layer is a padded grid, and a ball is a few runs of consecutive cells."""

    layer_size: int
    run_starts: Ints  # relative to the ball's centre
    run_lengths: Ints  # at most 64
    bits: Array  # for each bucket of labels, a bit a vertex


class TreeFinder(NamedTuple):
    """A k-d tree for each layer, as subtrees of one, with the vertices in its order."""

    tree: Tree
    roots: Ints
    reach: Floats  # between each two layers
    order: float
    leaf_of: Ints
    buckets: Array  # for each box, a bit for each bucket of labels within it
    recent: Ints  # ways x layers x buckets: the cursor of the last answer


@njit(inline="always")
def _bucket(label: int) -> int:
    return N_BUCKETS - 1 if label == UNSEEN else label & 7


def _find_in_lists(
    finder: ListFinder, labels: Ints, vertex: int, layer: int, way: int, label: int, cursor: int
) -> tuple[int, int]:
    start = finder.starts[2 * vertex + way]
    for entry in range(start + cursor, finder.starts[2 * vertex + way + 1]):
        if labels[finder.columns[entry]] == label:
            return finder.columns[entry], entry - start
    return -1, 0


def _moved_in_lists(finder: ListFinder, labels: Ints, vertex: int, old: int) -> None:
    pass


def _find_in_stencil(
    finder: StencilFinder, labels: Ints, vertex: int, layer: int, way: int, label: int, cursor: int
) -> tuple[int, int]:
    centre = vertex + (finder.layer_size if way == FORWARD else -finder.layer_size)
    bucket, one = _bucket(label), np.uint64(1)
    for run in range(cursor, len(finder.run_starts)):
        first = np.uint64(centre + finder.run_starts[run])
        word, shift = first >> np.uint64(6), first & np.uint64(63)
        hits = finder.bits[bucket, word] >> shift
        hits |= (finder.bits[bucket, word + one] << one) << (np.uint64(63) - shift)
        hits <<= np.uint64(64 - finder.run_lengths[run])
        while hits:
            other = np.int64(first) + np.int64(trailing_zeros(hits)) - 64 + finder.run_lengths[run]
            if labels[other] == label:
                return other, run
            hits &= hits - one
    return -1, 0


def _moved_in_stencil(finder: StencilFinder, labels: Ints, vertex: int, old: int) -> None:
    bit = np.uint64(1) << np.uint64(vertex & 63)
    if old != ABSENT:
        finder.bits[_bucket(old), vertex >> 6] &= ~bit
    if labels[vertex] != ABSENT:
        finder.bits[_bucket(labels[vertex]), vertex >> 6] |= bit


def _find_in_trees(
    finder: TreeFinder, labels: Ints, vertex: int, layer: int, way: int, label: int, cursor: int
) -> tuple[int, int]:
    tree, bucket = finder.tree, _bucket(label)
    first, last = (layer + 1, len(finder.roots)) if way == FORWARD else (0, layer)
    # Vertices are served in the tree's order, so the last leaf that had an answer may have another.
    recent = finder.recent[way, layer, bucket]
    if recent and not cursor:
        other = _find_in_leaf(
            finder, labels, vertex, finder.reach[layer, recent & 3], label, recent >> 2
        )
        if other >= 0:
            return other, 0
    for target in range(max(first, cursor & 3), last):
        root, reach = finder.roots[target], finder.reach[layer, target]
        box = cursor >> 2 if cursor and target == cursor & 3 else root
        while box:
            if (
                finder.buckets[box] >> bucket & 1
                and box_gap(tree, box, tree.points, vertex, finder.order) <= reach
            ):
                if box < len(tree.leaf_starts) - 1:
                    box *= 2
                    continue
                other = _find_in_leaf(finder, labels, vertex, reach, label, box)
                if other >= 0:
                    finder.recent[way, layer, bucket] = box << 2 | target
                    return other, box << 2 | target
            box = next_box(box, root)
    return -1, 0


@njit(_nrt=False, forceinline=True)
def _find_in_leaf(
    finder: TreeFinder, labels: Ints, vertex: int, reach: float, label: int, box: int
) -> int:
    tree = finder.tree
    leaf = box - len(tree.leaf_starts) + 1
    for other in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
        if (
            labels[other] == label
            and point_gap(tree, other, tree.points, vertex, finder.order) <= reach
        ):
            return other
    return -1


def _moved_in_trees(finder: TreeFinder, labels: Ints, vertex: int, old: int) -> None:
    starts, leaf, present = finder.tree.leaf_starts, finder.leaf_of[vertex], 0
    for other in range(starts[leaf], starts[leaf + 1]):
        present |= (labels[other] != ABSENT) << _bucket(labels[other])
    box = len(starts) - 1 + leaf
    while box and finder.buckets[box] != present:
        finder.buckets[box] = present
        present |= finder.buckets[box ^ 1]
        box >>= 1


def find(
    finder: Any, labels: Ints, vertex: int, layer: int, way: int, label: int, cursor: int
) -> tuple[int, int]:
    """A neighbour with this label, or -1, and a cursor from which to search on. Start from 0."""
    raise TypeError("find runs only inside compiled code")


def moved(finder: Any, labels: Ints, vertex: int, old: int) -> None:
    """Note that a vertex's label is no longer ``old``."""
    raise TypeError("moved runs only inside compiled code")


def _dispatch(function: Callable[..., Any], versions: dict[type, Callable[..., Any]]) -> None:
    def choose(finder: Any, *arguments: Any) -> Callable[..., Any]:
        return versions[finder.instance_class]

    overload(function, strict=False, jit_options={"_nrt": False, "forceinline": True})(choose)


_dispatch(
    find, {ListFinder: _find_in_lists, StencilFinder: _find_in_stencil, TreeFinder: _find_in_trees}
)
_dispatch(
    moved,
    {ListFinder: _moved_in_lists, StencilFinder: _moved_in_stencil, TreeFinder: _moved_in_trees},
)
