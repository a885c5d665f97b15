"""Finding the lowest key in range through a k-d tree, so that close pairs need not be listed."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._jit import compiled
from advtv_cvx._limits import MAX_PAIRS, check_running_count
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.pairs.found import FEWER_PAIRS
from advtv_cvx.geometry.pairs.rulers import Ruler, box_gap, point_gap
from advtv_cvx.geometry.pairs.tree import NO_BOX, ROOT, Tree, build_forest, count_leaves, next_box

MOST_LEVELS = 64
QUERIES_A_TASK = 2**14
LINK = 0  # the ruler's only one


class Queries(NamedTuple):
    """Points, each of which reaches what the ruler finds in range."""

    points: Floats
    ruler: Ruler


@compiled(_nrt=False)
def _find_floors(tree: Tree, keys: Floats, floors: Floats) -> None:
    """Write the lowest key in each box."""
    n_leaves = count_leaves(tree)
    for leaf in range(n_leaves):
        lowest = np.inf
        for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
            lowest = min(lowest, keys[point])
        floors[n_leaves + leaf] = lowest
    for box in range(n_leaves - 1, NO_BOX, -1):
        floors[box] = min(floors[2 * box], floors[2 * box + 1])


@compiled()
def _lowest_in_range(
    tree: Tree, keys: Floats, floors: Floats, queries: Queries, least: Floats, at: Ints
) -> None:
    """Lower each ``least[query]`` to the lowest key in range, skipping boxes that cannot."""
    (points, ruler), n_leaves = queries, count_leaves(tree)
    reach = ruler.reach[LINK]
    stack = np.empty(MOST_LEVELS, dtype=np.int64)
    for query in range(len(points)):
        stack[0], depth = ROOT, 1
        while depth:
            depth -= 1
            box = stack[depth]
            if (
                floors[box] >= least[query]
                or box_gap(ruler, LINK, tree, box, points, query) > reach
            ):
                continue
            if box < n_leaves:  # the child with the lower floor is searched first
                lower = 2 * box + 1 if floors[2 * box + 1] < floors[2 * box] else 2 * box
                sibling = lower ^ 1
                stack[depth], stack[depth + 1] = sibling, lower
                depth += 2
                continue
            leaf = box - n_leaves
            for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
                is_lower = keys[point] < least[query]
                if is_lower and point_gap(ruler, LINK, tree, point, points, query) <= reach:
                    least[query], at[query] = keys[point], tree.order[point]


@compiled()
def _list_in_range(
    tree: Tree, queries: Queries, limit: int, starts: Ints, columns: Ints, gaps: Floats
) -> None:
    """Count the points in range into ``starts``, and write out as many as there is room for.

    The count stops once it passes ``limit``.
    """
    (points, ruler), n_leaves = queries, count_leaves(tree)
    reach = ruler.reach[LINK]
    found = 0
    for query in range(len(points)):
        box = ROOT
        while box != NO_BOX and found <= limit:
            if box_gap(ruler, LINK, tree, box, points, query) <= reach:
                if box < n_leaves:
                    box *= 2
                    continue
                leaf = box - n_leaves
                for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
                    gap = point_gap(ruler, LINK, tree, point, points, query)
                    if gap <= reach:
                        if found < len(columns):
                            columns[found], gaps[found] = tree.order[point], gap
                        found += 1
            box = next_box(box, ROOT)
        starts[query + 1] = found


@dataclass(frozen=True, eq=False)
class Ranges:
    """The neighbourhood in which each query reaches the targets that are in range."""

    queries: Floats
    targets: Floats
    ruler: Ruler

    @cached_property
    def tree(self) -> Tree:
        return build_forest([self.targets], self.ruler.units(self.targets))[0]

    @cached_property
    def transposed(self) -> "Ranges":
        return Ranges(self.targets, self.queries, self.ruler.reversed())

    def minimum(self, keys: Floats) -> Floats:
        return self.argmin(keys)[0]

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        least = np.full(len(self.queries), np.inf) if below is None else np.array(below)
        at = np.zeros(len(self.queries), dtype=np.int64)
        tree, points = self.tree, np.array(self.queries, order="C")
        keys, floors = keys[tree.order], np.empty(len(tree.low))
        _find_floors(tree, keys, floors)
        tasks = [
            (tree, keys, floors, Queries(points[some], self.ruler), least[some], at[some])
            for some in row_chunks(len(points), 1, QUERIES_A_TASK)
        ]
        list(run_tasks(_lowest_in_range, tasks, shared_memory=True))
        return least, at

    def lists(self, rows: Ints) -> Lists:
        starts, columns, _ = self.gaps(rows)
        return Lists(starts, columns, len(self.targets))

    def gaps(self, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """Row starts, columns and gaps of everything that these rows reach."""
        queries = Queries(self.queries[rows], self.ruler)
        starts = np.zeros(len(queries.points) + 1, dtype=np.int64)
        no_room = np.empty(0, dtype=np.int32), np.empty(0)
        limit = MAX_PAIRS.pinned()
        _list_in_range(self.tree, queries, limit.count, starts, *no_room)
        check_running_count(starts[-1], limit, "close pairs", FEWER_PAIRS)
        columns, gaps = np.empty(starts[-1], dtype=np.int32), np.empty(starts[-1])
        _list_in_range(self.tree, queries, limit.count, starts, columns, gaps)
        return starts, columns, gaps
