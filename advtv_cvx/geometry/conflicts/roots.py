"""One thread's search from a batch of roots: prove each one's ceiling, then keep what was found."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.geometry.conflicts import branching, finding
from advtv_cvx.geometry.conflicts.batch import Batch, Plan
from advtv_cvx.geometry.conflicts.branching import Branching
from advtv_cvx.geometry.conflicts.finding import Finds
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.scores import SCORE_STEPS
from advtv_cvx.geometry.conflicts.shapes import SHAPES
from advtv_cvx.geometry.conflicts.shapes.interface import Shape


def search_roots(graph: ConflictGraph, batch: Batch, plan: Plan, rows: Ints) -> Ints:
    """Write the roots' ceilings into the batch, and return the part of ``rows`` that was filled."""
    n_classes = rows.shape[1]
    degrees = graph.starts[batch.roots + 1] - graph.starts[batch.roots]
    state = Branching.empty(len(graph.label), n_classes, int(degrees.max(initial=1)))
    finds = Finds.empty(rows, graph.label, plan.tolerance, plan.keeps_all)
    _search_each(graph, SHAPES[graph.shape](graph, n_classes), state, finds, batch, plan)
    return rows[: finds.tally["count"]]


@compiled(_nrt=False)
def _search_each(
    graph: ConflictGraph, shape: Shape, state: Branching, finds: Finds, batch: Batch, plan: Plan
) -> None:
    """Invariant: scores only fall, so the ceilings of earlier roots stay true."""
    for root in batch.roots:
        finding.reset_bar(finds)
        branching.start_at(graph, shape, state, batch.scores, batch.rank, root)
        branching.prove_ceiling(graph, shape, state, finds, plan.effort)
        batch.ceilings[root] = state.proof.ceiling
        batch.is_cut_short[root] = state.proof.is_cut_short
        if plan.lowers_roots:
            _lower_by_excess(batch.scores, root, state.proof.ceiling)
        elif finds.tally.has_draft:
            if plan.discount > 0:
                finding.discount_members(finds, batch.scores, plan.discount)
            finding.extend(graph, shape, state.path, finds.rows[finds.tally.count], root)
            finds.tally.count += 1


@inlined
def _lower_by_excess(scores: Floats, root: int, ceiling: float) -> None:
    """Afterwards no conflict of this root is violated, or its score is 0."""
    excess = np.ceil(max(0.0, ceiling - 1) * SCORE_STEPS) / SCORE_STEPS
    scores[root] = max(0.0, scores[root] - excess)
