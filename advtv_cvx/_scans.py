"""Passes over the rows of a large array, on all cores."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import TypeVar

import numpy as np

from advtv_cvx._arrays import Array, Floats, row_chunks
from advtv_cvx._threads import run_tasks

T = TypeVar("T")
Run = TypeVar("Run")
TASK_ENTRIES = 2**22  # an array with no more starts no thread


def scan_rows(scan: Callable[[slice], T], array: Array) -> list[T]:
    """The result of ``scan`` for each run of rows, in order. A run fits in the cache."""
    runs = row_chunks(len(array), array.size // max(1, len(array)))
    return scan_runs(scan, runs, array.size)


def scan_runs(scan: Callable[[Run], T], runs: Sequence[Run], n_entries: int) -> list[T]:
    """The same for any runs of about equal size, which have this many entries in all."""
    tasks = row_chunks(len(runs), n_entries // max(1, len(runs)), TASK_ENTRIES)
    found = run_tasks(
        lambda context, some: [context.run(scan, run) for run in some],
        [(copy_context(), runs[task]) for task in tasks],  # it holds NumPy's error state
        shared_memory=True,
    )
    return [result for results in found for result in results]


def float_copy(array: Array) -> Floats:
    """In float64 and C order."""
    if array.size <= TASK_ENTRIES:
        return np.array(array, dtype=np.float64, order="C")
    copy = np.empty(array.shape)
    scan_rows(lambda rows: np.copyto(copy[rows], array[rows]), array)
    return copy
