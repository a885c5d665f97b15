"""Conflicts of three or more classes: sharing the search out over roots, threads and time."""

import math
import time

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._limits import MAX_CONFLICTS, check_running_count, time_left
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx.geometry.conflicts.batch import Batch, Plan
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.scores import Search, round_down

# Efforts are steps of the search from one root.
FIRST_EFFORT = 30
EFFORT_GROWTH = 8  # from one pass to the next
UNLIMITED_EFFORT = 2**62
DISCOUNT = 0.15  # see ``Plan``
ROOTS_A_THREAD = 200
STEPS_PER_BATCH = 2_000_000

# Lowering in turn goes in stages, and fits its effort to the time left after each.
LOWERING = Plan(effort=1000 * FIRST_EFFORT, tolerance=1e-9, lowers_roots=True)
N_STAGES = 100
TIME_RESERVE = 2  # later roots are harder, so it wants this many times what the pace suggests
MOST_EFFORT_RISE = 2  # from one stage to the next
INSTANT = 1e-9  # seconds


def search_cliques(
    graph: ConflictGraph,
    n_classes: int,
    scores: Floats,
    tolerance: float,
    enough: float,
    effort: int,
) -> Search:
    """See ``Conflicts.search``. The scores are rounded already."""
    pending = Batch.of_all_roots(scores)
    plan = Plan(effort, float(tolerance), discount=DISCOUNT if math.isfinite(enough) else 0.0)
    found = [_rows(0, n_classes)]
    while len(pending.roots):
        conflicts, scores = _one_pass(graph, n_classes, pending, plan)
        found += conflicts
        pending = pending._replace(roots=pending.unfinished, scores=scores)
        if sum(map(len, found)) >= enough or time_left() <= 0:
            break
        plan = plan._replace(effort=EFFORT_GROWTH * plan.effort + 1)
    # Lowering each root by its excess is enough: where that takes it to zero, the rest of the
    # conflict is a conflict with a root of its own.
    excess = np.maximum(pending.ceilings - 1, 0)
    safe = round_down(np.maximum(scores - excess, 0))
    return Search(safe, excess.max(), np.concatenate(found), complete=len(pending.roots) == 0)


def lower_in_turn(graph: ConflictGraph, n_classes: int, scores: Floats) -> Search:
    """See ``Conflicts.lower_in_turn``."""
    # Threads share the scores, which only fall, so reading an old one is merely cautious.
    whole, plan = Batch.of_all_roots(round_down(scores)), LOWERING
    n_roots, n_threads = len(whole.roots), n_workers()
    for chunk in row_chunks(n_roots, 1, budget=n_roots // N_STAGES):
        start = time.perf_counter()
        stage = whole._replace(roots=whole.roots[chunk])
        _search_together(graph, n_classes, stage.deal(n_threads), plan)
        pace = (time.perf_counter() - start) / len(stage.roots)
        time_wanted = TIME_RESERVE * pace * (n_roots - chunk.stop) + INSTANT
        affordable = max(time_left(), 0) / time_wanted
        if affordable < 1 or len(stage.unfinished):
            plan = plan._replace(effort=int((plan.effort + 1) * min(affordable, MOST_EFFORT_RISE)))
    excess = whole.ceilings.max() - 1
    return Search(whole.scores, excess, _rows(0, n_classes), complete=len(whole.unfinished) == 0)


def list_cliques(graph: ConflictGraph, n_classes: int, way_out: str) -> Ints:
    """Every conflict that scores up to 1 can violate."""
    from advtv_cvx.geometry.conflicts.roots import search_roots  # imports Numba

    batch = Batch.of_all_roots(np.ones(len(graph.label)))
    plan = Plan(UNLIMITED_EFFORT, keeps_all=True)
    found = search_roots(graph, batch, plan, _rows(MAX_CONFLICTS + 1, n_classes))
    check_running_count(len(found), MAX_CONFLICTS, "conflicts", way_out)
    return found.copy()


def _one_pass(
    graph: ConflictGraph, n_classes: int, pending: Batch, plan: Plan
) -> tuple[list[Ints], Floats]:
    """Search from each pending root once. Returns the conflicts found and the discounted scores."""
    n_roots = len(pending.roots)
    n_threads = min(n_workers(), n_roots // ROOTS_A_THREAD + 1)
    n_batches = min(max(n_roots * plan.effort // STEPS_PER_BATCH, n_threads), n_roots)
    # Each thread discounts its own copy. A ceiling that holds for one holds for the least of all.
    copies = [pending.scores.copy() for _ in range(n_threads)]
    batches = [
        batch._replace(scores=copies[turn % n_threads])
        for turn, batch in enumerate(pending.deal(n_batches))
    ]
    deadline = time.perf_counter() + time_left()
    found: list[Ints] = []
    for wave in row_chunks(n_batches, 1, budget=n_threads):
        found += _search_together(graph, n_classes, batches[wave], plan, deadline)
    return found, np.min(copies, axis=0)


def _search_together(
    graph: ConflictGraph,
    n_classes: int,
    batches: list[Batch],
    plan: Plan,
    deadline: float = math.inf,
) -> list[Ints]:
    """Search each batch on a thread of its own. Past the deadline, only bound its roots."""
    from advtv_cvx.geometry.conflicts.roots import search_roots  # imports Numba

    def search(batch: Batch) -> Ints:
        rows = _rows(len(batch.roots) + 1, n_classes)
        if time.perf_counter() <= deadline:
            return search_roots(graph, batch, plan, rows)
        if batch.is_cut_short[batch.roots].all():  # the ceilings of the previous pass stand
            return rows[:0]
        return search_roots(graph, batch, plan._replace(effort=0), rows)

    return list(run_tasks(search, [(batch,) for batch in batches], shared_memory=True))


def _rows(count: int, n_classes: int) -> Ints:
    """Room for this many conflicts."""
    return np.empty((count, n_classes), dtype=np.int32)
