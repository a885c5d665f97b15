"""Conflicts of three or more classes: sharing the search out over roots, workers and time."""

import time
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints, frozen, row_chunks
from advtv_cvx._limits import MAX_CONFLICTS, check_running_count, time_left
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx.geometry.conflicts.batch import Batch, Plan, Proofs, Searched
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.scores import Search, round_down

# Efforts are steps of the search from one root.
FIRST_EFFORT = 30
EFFORT_GROWTH = 8  # from one pass to the next
UNLIMITED_EFFORT = 2**62
PROVING = Plan(FIRST_EFFORT)

EDGES_A_BATCH = 20_000  # the least that is worth a task
FIRST_ROOM = 2**16  # conflicts, when all are listed
REMOTE_FROM = 200_000  # edges. A smaller search takes less time than sending it to other processes.

# Lowering in turn goes in stages, and fits its effort to the time left after each.
LOWERING = Plan(effort=1000 * FIRST_EFFORT, tolerance=1e-9, lowers_roots=True)
N_STAGES = 100
TIME_RESERVE = 2  # later roots are harder, so it wants this many times what the pace suggests
MOST_EFFORT_RISE = 2  # from one stage to the next
INSTANT = 1e-9  # seconds


def search_cliques(
    graph: ConflictGraph, n_classes: int, scores: Floats, plan: Plan, enough: float
) -> Search:
    """See ``Conflicts.search``. The scores are rounded already."""
    # With the fewest neighbours, a root has the least to choose from.
    pending = _batch_by_falling(graph.degrees, scores)
    ceilings, found, steps = np.ones(len(scores)), Found.none(), 0
    ceilings[pending.roots] = np.inf
    while len(pending.roots):
        plan = plan._replace(deadline=time.time() + time_left())
        proofs, latest, discounted = _search_together(graph, n_classes, pending, plan)
        ceilings[pending.roots] = np.minimum(ceilings[pending.roots], proofs.ceilings)
        steps += int(proofs.steps.sum())
        found = Found.joined([_without_roots(found, latest.roots, len(scores)), latest])
        pending = pending._replace(roots=pending.roots[proofs.is_cut_short], scores=discounted)
        if time_left() <= 0 or _n_violated_roots(found, scores, plan.tolerance) >= enough:
            break
        plan = plan._replace(effort=min(EFFORT_GROWTH * plan.effort + 1, UNLIMITED_EFFORT))
    # Lowering each root by its excess is enough: where that takes it to zero, the rest of the
    # conflict is a conflict with a root of its own.
    excess = np.maximum(ceilings - 1, 0)
    safe = round_down(np.maximum(pending.scores - excess, 0))
    return Search(safe, excess.max(), found.by_root(), len(pending.roots) == 0, steps)


def lower_in_turn(graph: ConflictGraph, n_classes: int, scores: Floats) -> Search:
    """See ``Conflicts.lower_in_turn``."""
    # Threads share the scores, which only fall, so reading an old one is merely cautious.
    scores = round_down(scores)
    whole, plan = _batch_by_falling(scores, scores), LOWERING
    n_roots, highest, is_complete = len(whole.roots), 1.0, True
    for chunk in row_chunks(n_roots, 1, budget=n_roots // N_STAGES):
        start = time.perf_counter()
        stage = whole._replace(roots=whole.roots[chunk])
        ceilings, is_cut_short, _ = _search_together(graph, n_classes, stage, plan).proofs
        highest, is_complete = max(highest, ceilings.max()), is_complete and not is_cut_short.any()
        pace = (time.perf_counter() - start) / len(stage.roots)
        time_wanted = TIME_RESERVE * pace * (n_roots - chunk.stop) + INSTANT
        affordable = max(time_left(), 0) / time_wanted
        if affordable < 1 or is_cut_short.any():
            effort = int((plan.effort + 1) * min(affordable, MOST_EFFORT_RISE))
            plan = plan._replace(effort=min(effort, UNLIMITED_EFFORT))
    return Search(scores, highest - 1, Found.none(), complete=is_complete)


def list_cliques(graph: ConflictGraph, n_classes: int, way_out: str) -> Ints:
    """Every conflict that scores up to 1 can violate."""
    ones = np.ones(len(graph.label))
    batch, room = _batch_by_falling(ones, ones), min(len(graph.columns), FIRST_ROOM)
    while True:
        plan = Plan(UNLIMITED_EFFORT, keeps_all=True, room=room)
        proofs, found, _ = _search_batch(n_classes, plan, *batch, *graph)
        check_running_count(found.n_conflicts, MAX_CONFLICTS, "conflicts", way_out)
        if not proofs.is_cut_short.any():
            return found.padded()
        room = 2 * room + 1


def _batch_by_falling(keys: Floats, scores: Floats) -> Batch:
    """The sources that have any score, ranked and listed by falling key."""
    order = np.argsort(-keys, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    return Batch(order[scores[order] > 0], scores, rank)


def _without_roots(found: Found, roots: Ints, n_sources: int) -> Found:
    is_kept = np.ones(n_sources, dtype=bool)
    is_kept[roots] = False
    return found.only(np.flatnonzero(is_kept[found.roots]))


def _n_violated_roots(found: Found, scores: Floats, tolerance: float) -> int:
    return found.heaviest_of_roots(scores, 1 + tolerance).n_conflicts


def _search_together(graph: ConflictGraph, n_classes: int, whole: Batch, plan: Plan) -> Searched:
    """Search from each root once, in one batch for each worker.

    Each discounts its own scores. A ceiling that holds for one copy holds for the least of all.
    """
    n_edges, n_roots = int(graph.degrees[whole.roots].sum()), len(whole.roots)
    n_batches = min(n_edges // EDGES_A_BATCH + 1, n_workers(), n_roots)
    # Dealt out in turn, because the hard roots lie together. Each array is an argument of its own,
    # so that Dask sends it only once.
    hands = [slice(turn, None, n_batches) for turn in range(n_batches)]
    batches = [whole._replace(roots=whole.roots[hand].copy()) for hand in hands]
    tasks = [(n_classes, plan, *batch, *graph) for batch in batches]
    stays_here = plan.lowers_roots or n_edges < REMOTE_FROM
    answers = list(run_tasks(_search_batch, tasks, shared_memory=stays_here))
    proofs = Proofs.none(n_roots)
    for hand, answer in zip(hands, answers, strict=True):
        for column, part in zip(proofs, answer.proofs, strict=True):
            column[hand] = part
    found = Found.joined([answer.found for answer in answers])
    return Searched(proofs, found, np.min([answer.scores for answer in answers], axis=0))


def _search_batch(
    n_classes: int, plan: Plan, roots: Ints, scores: Floats, rank: Ints, *graph: Any
) -> Searched:
    """A task. Arrays that crossed to another process get back the flags that the kernel knows."""
    from advtv_cvx.geometry.conflicts.roots import search_roots

    batch = Batch(*(np.require(np.asarray(array), None, "W") for array in (roots, scores, rank)))
    parts = [frozen(np.asarray(part)) if np.ndim(part) else part for part in graph]
    return search_roots(ConflictGraph._make(parts), n_classes, batch, plan)
