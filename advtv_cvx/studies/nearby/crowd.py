"""Some sources in a k-d tree, with the rows that each stands for."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range
from advtv_cvx._jit import inlined
from advtv_cvx._limits import check_time
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.pairs.tree import Tree, build_forest, count_leaves

QUERIES_A_TASK = 2**13

Classes = list[Ints]  # the sources of each


class Crowd(NamedTuple):
    """The tree's point p is ``sources[p]``, which has the ``rows[starts[p]:starts[p + 1]]``."""

    tree: Tree
    sources: Ints
    starts: Ints
    rows: Ints


def gather(points: Floats, sources: Ints, units: Floats, rows_of: Lists) -> Crowd:
    tree = build_forest([points[sources]], units)[0]
    sources = sources[tree.order]
    first = rows_of.starts[sources]
    sizes = rows_of.starts[sources + 1] - first
    rows = rows_of.columns[ragged_range(first, sizes)].astype(np.int32)
    return Crowd(tree, sources, np.append(0, np.cumsum(sizes)), rows)


def halves(classes: Classes) -> Iterator[tuple[Classes, Classes]]:
    """Each two of K classes face each other once, and a class is in only log K trees."""
    if middle := len(classes) // 2:
        yield classes[:middle], classes[middle:]
        yield from halves(classes[:middle])
        yield from halves(classes[middle:])


def in_tasks(kernel: Callable[..., None], n_items: int, size: int, *arguments: Any) -> None:
    """Share out ``kernel(*arguments, first, stop)``, with ``size`` items a task."""
    tasks = [(*arguments, at, min(at + size, n_items)) for at in range(0, n_items, size)]
    for _ in run_tasks(kernel, tasks, shared_memory=True):
        check_time()


@inlined
def points_in(tree: Tree, box: int) -> tuple[int, int]:
    """The first, and the one after the last."""
    n_leaves, first, after = count_leaves(tree), box, box + 1
    while first < n_leaves:
        first, after = 2 * first, 2 * after
    return tree.leaf_starts[first - n_leaves], tree.leaf_starts[after - n_leaves]
