"""Pair search in high dimension: a sieve rules most pairs out by their sketches, tile by tile."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._threads import n_workers, run_tasks, serial_blas
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.found import Block, Pairs, count_pairs, join_pairs
from advtv_cvx.geometry.pairs.measuring import close_among
from advtv_cvx.geometry.pairs.planning import Arithmetic, Job, quickest_plan
from advtv_cvx.geometry.pairs.sieves.base import Sieve
from advtv_cvx.geometry.pairs.sieves.bytes import HIGHEST_BYTE, WIDEST, sift_bytes
from advtv_cvx.geometry.pairs.sieves.floats import sift_floats
from advtv_cvx.geometry.pairs.sieves.vnni import has_vnni
from advtv_cvx.geometry.pairs.sketches import Sketches

TASK_ROWS, TASK_COLUMNS, FEWEST_TASK_COLUMNS = 1536, 4096, 512
# Outside l2 the sieve may rule out nothing, and the time limit is looked at only between tasks.
TASK_DIFFERENCES = 2**29
TASKS_A_WORKER = 4  # at least, so that all end at about the same time

BYTE_PRODUCTS = Arithmetic(nanoseconds=0.0025, highest=HIGHEST_BYTE, widest=WIDEST, zooms=(1, 3))
FLOAT_PRODUCTS = Arithmetic(nanoseconds=0.02)
FLOAT_DIFFERENCES = Arithmetic(nanoseconds=0.07)


class Rows(NamedTuple):
    """Some rows of ``a``, with their radii and what those become between sketches."""

    places: Ints
    radii: Floats
    reaches: Floats


def search_tiles(
    a: Floats, b: Floats, radius: Floats | float, norm: Norm, blocks: list[Block]
) -> Iterator[Pairs]:
    """``radius`` may have an entry for each row of ``a``."""
    job, sieves = Job.of(a, b, radius, norm, blocks), _sieves(norm)
    # Our own threads do better than BLAS's on tiles this small.
    with serial_blas():
        plan = quickest_plan(job, list(sieves))
        of_a, of_b = job.sketches(plan.sketcher)
        # Each large array is an argument of its own, so that Dask sends it only once.
        shared = job.a, job.b, of_a.coordinates, of_b.coordinates, sieves[plan.arithmetic], norm
        yield from run_tasks(_search_tile, [(*shared, *tile) for tile in _tiles(job, of_a, of_b)])


def _sieves(norm: Norm) -> dict[Arithmetic, Sieve]:
    if norm != "l2":
        return {FLOAT_DIFFERENCES: sift_floats}
    if has_vnni():
        return {BYTE_PRODUCTS: sift_bytes, FLOAT_PRODUCTS: sift_floats}
    return {FLOAT_PRODUCTS: sift_floats}


def _tiles(job: Job, of_a: Sketches, of_b: Sketches) -> Iterator[tuple[Rows, Ints]]:
    pairs_a_task = count_pairs(job.blocks) / (TASKS_A_WORKER * n_workers())
    most = TASK_COLUMNS if job.norm == "l2" else TASK_DIFFERENCES / TASK_ROWS / job.a.shape[1]
    most = min(max(most, FEWEST_TASK_COLUMNS), TASK_COLUMNS)
    for rows, columns in job.blocks:
        blur = of_b.blur[columns].max()
        lefts = [
            Rows(some, job.radii[some], of_a.reaches(some, job.radii[some], blur))
            for some in _split(rows, TASK_ROWS)
        ]
        n_columns = max(pairs_a_task / len(lefts[0].places), FEWEST_TASK_COLUMNS)
        for right in _split(columns, min(n_columns, most)):
            yield from ((left, right) for left in lefts)


def _split(places: Ints, most: float) -> list[Ints]:
    return np.array_split(places, math.ceil(len(places) / most))


def _search_tile(
    a: Floats, b: Floats, of_a: Array, of_b: Array, sift: Sieve, norm: Norm, left: Rows, right: Ints
) -> Pairs:
    """The close pairs between these rows of ``a`` and these of ``b``."""
    sketches = of_a.take(left.places, axis=0), of_b.take(right, axis=0)
    candidates = sift(*sketches, np.array(left.reaches), norm)
    parts = [
        close_among(a, b, left.places[i], right[j], left.radii[i], norm) for i, j in candidates
    ]
    return join_pairs(parts)
