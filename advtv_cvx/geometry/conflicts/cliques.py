"""Conflicts of three or more classes: sharing the search out over roots, threads and time."""

import math
import time
from functools import partial

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._limits import MAX_CONFLICTS, check_running_count, time_left
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.scores import Search, round_down

FIRST_EFFORT = 30
WEAR = 0.15
STEPS_PER_BATCH = 2_000_000


def search_cliques(
    graph: ConflictGraph,
    n_classes: int,
    scores: Floats,
    tolerance: float,
    enough: float,
    effort: int,
) -> Search:
    """See ``Conflicts.search``. The scores are rounded already."""
    rank, roots = _ranking(scores)
    ceilings = np.ones(len(scores))
    found: list[Ints] = []
    wear = WEAR if math.isfinite(enough) else 0.0
    while len(roots):
        lanes = min(n_workers(), len(roots) // 200 + 1)
        batches = min(max(len(roots) * effort // STEPS_PER_BATCH, lanes), len(roots))
        # Dealt out in turn, because late roots are the hard ones. A bound that holds for one
        # lane's worn scores holds for the least of all lanes'.
        worn = [scores.copy() for _ in range(lanes)]
        tasks = [
            (worn[turn % lanes], rank, roots[turn::batches].copy(), tolerance, effort, ceilings)
            for turn in range(batches)
        ]
        run = partial(
            _search_roots, graph, n_classes, wear=wear, deadline=time.perf_counter() + time_left()
        )
        for wave in row_chunks(batches, 1, lanes):
            found += run_tasks(run, tasks[wave], shared_memory=True)
        scores = np.min(worn, axis=0)
        roots = roots[ceilings[roots] < 0]
        if sum(map(len, found)) >= enough or time_left() <= 0:
            break
        effort = 8 * effort + 1
    # Lowering each root by its excess is enough: where that takes it to zero, the rest of the
    # conflict is a conflict with a root of its own.
    excess = np.maximum(np.abs(ceilings) - 1, 0)
    safe = round_down(np.maximum(scores - excess, 0))
    return Search(safe, excess.max(), np.concatenate(found), not len(roots))


def lower_in_turn(graph: ConflictGraph, n_classes: int, scores: Floats) -> Search:
    """See ``Conflicts.lower_in_turn``."""
    safe = round_down(scores)
    rank, roots = _ranking(safe)
    ceilings, effort = np.ones(len(safe)), 1000 * FIRST_EFFORT
    # Threads share the scores, which only fall, so reading an old one is merely cautious.
    run, lanes = partial(_search_roots, graph, n_classes, settle=True), n_workers()
    for chunk in row_chunks(len(roots), 1, max(1, len(roots) // 100)):
        start = time.perf_counter()
        parts = [roots[chunk][lane::lanes].copy() for lane in range(lanes)]
        tasks = [(safe, rank, part, 1e-9, effort, ceilings) for part in parts]
        list(run_tasks(run, tasks, shared_memory=True))
        pace = (time.perf_counter() - start) / (chunk.stop - chunk.start)
        lead = max(time_left(), 0) / (2 * pace * (len(roots) - chunk.stop) + 1e-9)
        if lead < 1 or (ceilings[roots[chunk]] < 0).any():
            effort = int((effort + 1) * min(lead, 2))
    none = np.empty((0, n_classes), dtype=np.int32)
    is_complete = bool((ceilings > 0).all())
    return Search(safe, np.abs(ceilings).max() - 1, none, is_complete)


def list_cliques(graph: ConflictGraph, n_classes: int, way_out: str) -> Ints:
    """Every conflict that scores up to 1 can violate."""
    from advtv_cvx.geometry.conflicts.branching import search_roots

    ones, order = np.ones(len(graph.label)), np.arange(len(graph.label))
    found = np.empty((MAX_CONFLICTS + 1, n_classes), dtype=np.int32)
    count = search_roots(
        graph, ones, order, order, 0.0, 2**62, True, False, 0.0, ones.copy(), found
    )
    check_running_count(count, MAX_CONFLICTS, "conflicts", way_out)
    return found[:count].copy()


def _search_roots(
    graph: ConflictGraph,
    n_classes: int,
    scores: Floats,
    rank: Ints,
    roots: Ints,
    tolerance: float,
    effort: int,
    ceilings: Floats,
    *,
    settle: bool = False,
    wear: float = 0.0,
    deadline: float = math.inf,
) -> Ints:
    from advtv_cvx.geometry.conflicts.branching import search_roots

    found = np.empty((len(roots) + 1, n_classes), dtype=np.int32)
    if time.perf_counter() > deadline:
        if (ceilings[roots] < 0).all():  # the bounds of the previous pass stand
            return found[:0]
        effort = 0
    count = search_roots(
        graph, scores, rank, roots, tolerance, effort, False, settle, wear, ceilings, found
    )
    return found[:count]


def _ranking(scores: Floats) -> tuple[Ints, Ints]:
    """Each source's rank by falling score, and those with any score, in that order."""
    order = np.argsort(-scores, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return rank, order[: np.count_nonzero(scores)]
