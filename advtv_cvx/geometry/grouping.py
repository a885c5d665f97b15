"""Grouping many pairs by row on all cores: a stable counting sort by column, then one by row."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from advtv_cvx._arrays import Floats, Ints, frozen
from advtv_cvx._jit import compiled
from advtv_cvx._threads import n_workers, run_tasks

T = TypeVar("T")
PAIRS_A_THREAD = 2**18


class Run(NamedTuple):
    """Some pairs."""

    rows: Ints
    columns: Ints
    costs: Floats


class Grouped(NamedTuple):
    """Row r has ``columns[starts[r]:starts[r + 1]]``."""

    starts: Ints
    columns: Ints
    costs: Floats


def both_ways(first: Ints, second: Ints, costs: Floats, n_rows: int) -> Grouped:
    """Distinct pairs, each under both of its ends, with each row's columns in order."""
    n_pairs = len(first)
    # Each part keeps a count for every row, which must not cost more than its pairs do.
    n_parts = min(n_workers(), 2 * n_pairs // max(PAIRS_A_THREAD, n_rows) + 1)
    parts = [slice(*ends) for ends in pairwise(n_pairs * np.arange(n_parts + 1) // n_parts)]
    ways = ((first, second), (second, first))
    runs = [Run(rows[part], columns[part], costs[part]) for rows, columns in ways for part in parts]
    unsorted = _by_row(runs, n_rows)
    # The graph is its own transpose, and transposing puts the columns in order.
    cuts = np.searchsorted(unsorted.starts, 2 * n_pairs * np.arange(n_parts + 1) // n_parts)
    return _by_row(_each(_transposed, [(unsorted, *ends) for ends in pairwise(cuts)]), n_rows)


def _transposed(grouped: Grouped, first_row: int, stop_row: int) -> Run:
    starts = grouped.starts[first_row : stop_row + 1]
    rows = np.repeat(np.arange(first_row, stop_row, dtype=np.int32), np.diff(starts))
    entries = slice(starts[0], starts[-1])
    return Run(grouped.columns[entries], rows, grouped.costs[entries])


def _by_row(runs: list[Run], n_rows: int) -> Grouped:
    """A row keeps its pairs in the order given. Each run has places of its own in each row."""
    runs = [Run(*(frozen(array[:]) for array in run)) for run in runs]  # one type to compile for
    counts = np.zeros((len(runs), n_rows), dtype=np.int64)
    _each(_count, [(run.rows, count) for run, count in zip(runs, counts, strict=True)])
    starts = np.append(0, np.cumsum(counts.sum(axis=0)))
    places = starts[:-1] + np.cumsum(counts, axis=0) - counts
    columns, costs = np.empty(starts[-1], dtype=np.int32), np.empty(starts[-1])
    _each(_place, [(run, place, columns, costs) for run, place in zip(runs, places, strict=True)])
    return Grouped(starts, columns, costs)


def _each(function: Callable[..., T], tasks: Sequence[tuple[Any, ...]]) -> list[T]:
    return list(run_tasks(function, tasks, shared_memory=True))


@compiled(_nrt=False)
def _count(rows: Ints, counts: Ints) -> None:
    for pair in range(len(rows)):
        counts[rows[pair]] += 1


@compiled(_nrt=False)
def _place(run: Run, places: Ints, columns: Ints, costs: Floats) -> None:
    """Invariant: a row's entry of ``places`` is where its next pair goes."""
    for pair in range(len(run.rows)):
        row = run.rows[pair]
        columns[places[row]], costs[places[row]] = run.columns[pair], run.costs[pair]
        places[row] += 1
