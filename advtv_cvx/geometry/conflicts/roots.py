"""One worker's search from a batch of roots: prove each one's ceiling, then keep what was found."""

import time

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._limits import check_wanted
from advtv_cvx.geometry.conflicts import branching, finding
from advtv_cvx.geometry.conflicts.batch import Batch, Plan, Proofs, Searched
from advtv_cvx.geometry.conflicts.branching import Branching
from advtv_cvx.geometry.conflicts.finding import Finds
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.scores import SCORE_STEPS
from advtv_cvx.geometry.conflicts.shapes import SHAPES
from advtv_cvx.geometry.conflicts.shapes.interface import Shape

STEPS_A_ROOT = 5  # for listing its neighbours
MOST_ROOM = 2**16  # conflicts that are found before they are handed over
STEPS_A_CALL = 200_000  # between two looks at the clock


def search_roots(graph: ConflictGraph, n_classes: int, batch: Batch, plan: Plan) -> Searched:
    n_roots, most_neighbours = len(batch.roots), int(graph.degrees.max(initial=1))
    largest = min(n_classes, most_neighbours + 1)
    shape = SHAPES[graph.shape](graph, largest)
    state = Branching.empty(len(graph.label), n_classes, largest, most_neighbours)
    if plan.discount > 0:
        batch = batch._replace(scores=batch.scores.copy())
    finds = Finds.empty(plan, largest, plan.room or min(n_roots * plan.quota, MOST_ROOM))
    proofs = Proofs.none(n_roots)
    found, done = [], 0
    while done < n_roots:
        check_wanted()
        if time.time() > plan.deadline:
            plan = plan._replace(effort=0)
        done = _search_some(graph, shape, state, finds, batch, plan, proofs, done)
        if not plan.keeps_all:
            found.append(finds.take())
        elif proofs.is_cut_short[:done].any():
            break
    return Searched(proofs, Found.joined([*found, finds.take()]), batch.scores)


@compiled(_nrt=False)
def _search_some(
    graph: ConflictGraph,
    shape: Shape,
    state: Branching,
    finds: Finds,
    batch: Batch,
    plan: Plan,
    proofs: Proofs,
    done: int,
) -> int:
    """Go on after the roots that are ``done``, and say how many are done then.

    Invariant: scores only fall, so the ceilings of earlier roots stay true.
    """
    steps = 0
    for turn in range(done, len(batch.roots)):
        root = batch.roots[turn]
        finding.reset_bar(finds, plan)
        branching.start_at(graph, shape, state, batch.scores, batch.rank, root)
        branching.prove_ceiling(graph, shape, state, finds, plan)
        if plan.discount > 0:
            finding.discount_members(finds, batch.scores, plan.discount)
        finding.keep_shortlist(finds)
        proofs.ceilings[turn] = state.proof.ceiling
        proofs.is_cut_short[turn] = state.proof.is_cut_short
        if plan.lowers_roots:
            _lower_by_excess(batch.scores, root, state.proof.ceiling)
        proofs.steps[turn] = plan.effort - state.proof.steps_left
        steps += STEPS_A_ROOT + proofs.steps[turn]
        if steps >= STEPS_A_CALL or finding.is_full(finds):
            return turn + 1
    return len(batch.roots)


@inlined
def _lower_by_excess(scores: Floats, root: int, ceiling: float) -> None:
    """Afterwards no conflict of this root is violated, or its score is 0."""
    excess = np.ceil(max(0.0, ceiling - 1) * SCORE_STEPS) / SCORE_STEPS
    scores[root] = max(0.0, scores[root] - excess)
