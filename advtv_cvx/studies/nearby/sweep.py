"""Counting in a window by a sweep, where all axes but one have few values, as whole numbers do.

The window slides along the axis with the most values. A Fenwick tree over the other axes holds the
targets that it covers, so a count takes a few dozen steps however wide the window is.
"""

import math
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, c_strides
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._threads import n_workers
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.vicinities.window import Window
from advtv_cvx.studies.nearby.crowd import QUERIES_A_TASK, Crowd, in_tasks

MOST_CELLS = 2**20  # of the Fenwick tree
MOST_TERMS = 2**10  # the product of the axes' bits; with more, a k-d tree is quicker


class Ranks(NamedTuple):
    """Along an axis: each target's rank among the ``size`` values, and each query's range."""

    of_targets: Ints
    low: Ints
    after: Ints
    size: int


class Sweep(NamedTuple):
    """Targets and queries are sorted along the sweep.

    Query q covers the targets from ``first[q]`` to before ``stop[q]``, and along the other axes the
    ranks from ``low[q]`` to before ``after[q]``.
    """

    ranks: Ints
    n_rows: Ints
    first: Ints
    stop: Ints
    low: Ints
    after: Ints
    sizes: Ints
    strides: Ints


class Terms(NamedTuple):
    """Cells of the Fenwick tree, and the sign with which each counts."""

    cells: Ints
    signs: Ints


def count_by_sweep(window: Window, queries: Floats, targets: Crowd) -> Ints | None:
    """How many rows are close to each query; None if the axes have too many values."""
    points, is_flat = targets.tree.points, window.low == window.high
    values = {axis: _distinct(points[:, axis]) for axis in np.flatnonzero(~is_flat)}
    axes = sorted(values, key=lambda axis: len(values[axis][0]))
    sizes = [len(values[axis][0]) for axis in axes[:-1]]
    n_terms = math.prod(size.bit_length() for size in sizes)
    if not axes or math.prod(sizes) > MOST_CELLS or n_terms > MOST_TERMS:
        return None
    *across, along = (
        _ranks(*values[at], queries[:, at], window.low[at], window.high[at]) for at in axes
    )
    if is_flat.any():  # only rows that agree on these are close, so their groups go in turn
        along = _in_groups(along, points[:, is_flat], queries[:, is_flat])
    sweep, order = _sorted(along, across, np.diff(targets.starts))
    counts = np.empty(len(queries), dtype=np.int64)
    room = math.prod(sizes), 2 * n_terms * 2 ** len(sizes)
    # Each task fills its window afresh, so they are few.
    size = max(QUERIES_A_TASK, math.ceil(len(order) / n_workers()))
    in_tasks(_sweep, len(order), size, sweep, order, counts, *room)
    return counts


def _distinct(column: Floats) -> tuple[Floats, Ints]:
    """The sorted values, and each entry's rank. Whole numbers in a short range need no sort."""
    low, high = column.min(), column.max()
    if high < low + len(column) and (column == np.floor(column)).all():
        steps = (column - low).astype(np.int64)  # exact, as whole numbers that lie so close
        is_taken = np.bincount(steps) > 0
        return low + np.flatnonzero(is_taken), (np.cumsum(is_taken) - 1)[steps]
    return np.unique(column, return_inverse=True)


def _ranks(values: Floats, of_targets: Ints, queries: Floats, low: float, high: float) -> Ranks:
    distinct, of_queries = _distinct(queries)
    first, after = np.empty((2, len(distinct)), dtype=np.int64)
    _find_ranges(values, distinct, low, high, first, after)
    return Ranks(of_targets, first[of_queries], after[of_queries], len(values))


@compiled(_nrt=False)
def _find_ranges(
    values: Floats, queries: Floats, low: float, high: float, first: Ints, after: Ints
) -> None:
    """Both are sorted. Steps are taken as the window takes them, so rounding agrees."""
    start = stop = 0
    for query, x in enumerate(queries):
        while start < len(values) and values[start] - x < low:
            start += 1
        while stop < len(values) and values[stop] - x <= high:
            stop += 1
        first[query], after[query] = start, stop


def _in_groups(along: Ranks, targets: Floats, queries: Floats) -> Ranks:
    both = np.concatenate([targets, queries])
    is_new = np.append(True, (both[1:] != both[:-1]).any(axis=1))  # a tree keeps groups in runs
    start = first_equal_row(both[is_new])[np.cumsum(is_new) - 1] * (along.size + 1)
    of_targets, of_queries = start[: len(targets)], start[len(targets) :]
    return Ranks(along.of_targets + of_targets, along.low + of_queries, along.after + of_queries, 0)


def _sorted(along: Ranks, across: list[Ranks], n_rows: Ints) -> tuple[Sweep, Ints]:
    """The sweep, and which queries its own are. Both ends of their ranges rise together."""
    targets, queries = np.argsort(along.of_targets), np.argsort(along.low + along.after)
    keys, sizes = along.of_targets[targets], [axis.size for axis in across]

    def table(columns: list[Ints], order: Ints) -> Ints:
        stacked = np.array(columns, dtype=np.int32).reshape(len(across), len(order))
        return np.ascontiguousarray(stacked.T[order])

    sweep = Sweep(
        ranks=table([axis.of_targets for axis in across], targets),
        n_rows=n_rows[targets],
        first=np.searchsorted(keys, along.low[queries]),
        stop=np.searchsorted(keys, along.after[queries]),
        low=table([axis.low for axis in across], queries),
        after=table([axis.after for axis in across], queries),
        sizes=np.array(sizes, dtype=np.int64),
        strides=c_strides(sizes),
    )
    return sweep, queries


@compiled()
def _sweep(
    sweep: Sweep, order: Ints, counts: Ints, n_cells: int, most_terms: int, first: int, stop: int
) -> None:
    """Invariant: the Fenwick tree holds the targets from ``left`` to before ``right``."""
    sums = np.zeros(n_cells, dtype=np.int64)
    terms = Terms(np.empty(most_terms, dtype=np.int64), np.empty(most_terms, dtype=np.int64))
    left = right = 0
    for query in range(first, stop):
        for target in range(left, min(right, sweep.first[query])):
            _add(sweep, sums, terms, target, -sweep.n_rows[target])
        left = sweep.first[query]
        for target in range(max(left, right), sweep.stop[query]):
            _add(sweep, sums, terms, target, sweep.n_rows[target])
        right = sweep.stop[query]
        counts[order[query]] = _sum(sweep, sums, terms, query) if left < right else 0


@inlined
def _add(sweep: Sweep, sums: Ints, terms: Terms, target: int, amount: int) -> None:
    """Cell i of an axis holds the ranks from i & (i + 1) to i."""
    terms.cells[0], n_terms = 0, 1
    for axis in range(len(sweep.sizes)):
        n_before, rank = n_terms, sweep.ranks[target, axis]
        cell = rank | (rank + 1)
        while cell < sweep.sizes[axis]:
            for term in range(n_before):
                terms.cells[n_terms + term] = terms.cells[term] + cell * sweep.strides[axis]
            n_terms += n_before
            cell |= cell + 1
        for term in range(n_before):
            terms.cells[term] += rank * sweep.strides[axis]
    for term in range(n_terms):
        sums[terms.cells[term]] += amount


@inlined
def _sum(sweep: Sweep, sums: Ints, terms: Terms, query: int) -> int:
    """Along each axis, the sum up to one end less that up to the other, until they coincide."""
    terms.cells[0], terms.signs[0], start, stop = 0, 1, 0, 1
    for axis in range(len(sweep.sizes)):
        low, after, end = sweep.low[query, axis], sweep.after[query, axis], stop
        while low != after:
            cell, sign = (after - 1, 1) if after > low else (low - 1, -1)
            for term in range(start, stop):
                terms.cells[end] = terms.cells[term] + cell * sweep.strides[axis]
                terms.signs[end] = terms.signs[term] * sign
                end += 1
            if after > low:
                after &= after - 1
            else:
                low &= low - 1
        start, stop = stop, end
    total = 0
    for term in range(start, stop):
        total += terms.signs[term] * sums[terms.cells[term]]
    return total
