"""Passes over the rows of a large array, on all cores."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from advtv_cvx._arrays import Array, Floats, row_chunks
from advtv_cvx._threads import run_tasks

T = TypeVar("T")
TASK_ENTRIES = 2**22  # an array with no more starts no thread


def scan_rows(scan: Callable[[slice], T], array: Array) -> list[T]:
    """The result of ``scan`` for each run of rows, in order. A run fits in the cache."""
    runs = row_chunks(len(array), array.size // max(1, len(array)))
    tasks = row_chunks(len(runs), array.size // max(1, len(runs)), TASK_ENTRIES)
    found = run_tasks(
        lambda some: list(map(scan, some)), [(runs[task],) for task in tasks], shared_memory=True
    )
    return [result for results in found for result in results]


def float_copy(array: Array) -> Floats:
    """In float64 and C order."""
    if array.size <= TASK_ENTRIES:
        return np.array(array, dtype=np.float64, order="C")
    copy = np.empty(array.shape)
    scan_rows(lambda rows: np.copyto(copy[rows], array[rows]), array)
    return copy
