"""What a solution of a medium instance promises beside its bounds.

A missed pair or conflict seldom moves the optimum, so these look for one directly.
"""

import math
import tempfile
from pathlib import Path

import numpy as np

import advtv_cvx as atv
from advtv_cvx._limits import time_budget
from advtv_cvx.geometry.conflicts.batch import Plan
from tests.instances import pick
from tests.medium import reference
from tests.medium.attackers import METRICS, SquaredCost

ROUNDING = 1e-12
N_MOVES, N_SEARCHES = 400, 4
KEPT_SCORE = 1e-3  # a source with less is nobody's nearest


def _scores(solution):
    return solution.classifier.scores[solution.classifier.space.row_source]


def scores_are_safe(case, solution, rng):
    """They violate no conflict, meet the caps, and have no more loss than the upper bound."""
    if math.isinf(solution.upper):
        return
    scores, labels = _scores(solution), case.attacker.labels
    assert case.conflicts.violation(scores) <= ROUNDING
    assert case.masses @ reference.power_loss(scores, case.alpha) <= solution.upper * (1 + ROUNDING)
    for label, limit in case.caps:
        if label is not None:
            error = reference.cap_weights(labels, case.masses, label) @ (1 - scores)
            assert error <= limit + ROUNDING


def pairs_are_all_found(case, solution, rng):
    if isinstance(case.attacker, SquaredCost):  # which pairs can be left out is a matter of proof
        return
    space = solution.statement.space
    first, second, _ = space.conflicts.pairs
    found = np.sort(space.source_row[np.column_stack([first, second])], axis=1)
    assert sorted(found.tolist()) == case.conflicts.pairs.tolist()


def any_scores_are_made_safe(case, solution, rng):
    """By any plan of search, finished or not. Those that are nearly safe are the hardest."""
    space, (members, limits, *_) = solution.statement.space, case.conflicts
    space.conflicts.search(np.ones(len(case.masses)))  # finds the pairs, if the solve had no time
    for _ in range(N_SEARCHES):
        scores = rng.random(len(case.masses)) ** pick(rng, 0, 0.3, 2)
        loads = members.multiply((members @ scores / limits)[:, None]).max(axis=0).toarray().ravel()
        scores = np.minimum(scores / np.maximum(loads, 1) * pick(rng, 1 + 1e-7, 1.02, 1.5), 1)
        plan = Plan(  # an int in place of a float would have the search compiled once more
            effort=pick(rng, 0, 3, 30, 10_000),
            tolerance=pick(rng, 0.0, 1e-9, 1e-3),
            leeway=pick(rng, 0.0, 0.1),
            quota=pick(rng, 1, 4, 32),
            discount=pick(rng, 0.0, 0.25),
        )
        by_source = scores[space.source_row]
        with time_budget(pick(rng, math.inf, math.inf, 0)):
            if rng.random() < 0.25:
                search = space.conflicts.lower_in_turn(by_source)
            else:
                search = space.conflicts.search(by_source, plan, pick(rng, 1, math.inf))
        assert case.conflicts.violation(search.safe[space.row_source]) <= ROUNDING, plan


def scores_are_kept(case, solution, rng):
    """After random legal moves, and where the attack lands unless an offset rounds that."""
    attacker, attack = case.attacker, solution.attack
    rows, rivals = rng.permuted(rng.choice(case.conflicts.pairs, N_MOVES), axis=1).T
    steps = attacker.random_steps(rng, rows, rivals)
    queries, costs = case.rows(attacker.points[rows] + steps), attacker.prices(steps)
    if np.abs(attacker.points + case.offset).max() < 2**20:
        some = rng.permutation(len(attack.rows))[:N_MOVES]
        rows, costs = np.append(rows, attack.rows[some]), np.append(costs, attack.costs[some])
        queries = np.concatenate([queries, attack.points[some]])
    f = solution.classifier.predict_proba(queries)
    assert np.abs(f.sum(axis=1) - 1).max() <= ROUNDING and f.min() >= 0
    kept = f[np.arange(len(rows)), attacker.labels[rows]] + costs
    assert (kept >= _scores(solution)[rows] - 1e-9).all()


def the_nearest_decides_elsewhere(case, solution, rng):
    attacker, scores = case.attacker, _scores(solution)
    if getattr(attacker, "norm", None) not in METRICS or solution.classifier.values is not None:
        return
    ends = rng.choice(attacker.points, (2, N_MOVES))
    queries = np.where(rng.random(ends[0].shape) < 0.5, *ends) + rng.integers(-2, 3, ends[0].shape)
    queries = queries[attacker.move_excess(queries).min(axis=0) > 0.01]
    if len(queries):
        kept = scores >= min(KEPT_SCORE, scores.max())
        distances = attacker.distances(queries, attacker.points[kept])
        is_chosen = (
            solution.classifier.predict(case.rows(queries))[:, None] == attacker.labels[kept]
        )
        chosen = distances.min(axis=1, where=is_chosen, initial=np.inf)
        # Near ties may go either way, and what is near depends on the extent of the data.
        blur = 1e-7 * np.ptp(attacker.points, axis=0).max()
        assert (chosen <= distances.min(axis=1) + blur).all()


def survives_saving(case, solution, rng):
    with tempfile.TemporaryDirectory() as folder:
        solution.save(Path(folder, "solution.advtv"))
        loaded = atv.load(Path(folder, "solution.advtv"), tol=solution.tol)
    assert loaded.certified or not solution.certified, loaded.certificate
    assert math.isclose(loaded.lower, solution.lower, abs_tol=1e-8)
    # Loading lifts scores of 0 once more, which under a steep loss lowers the upper bound.
    assert loaded.lower <= loaded.upper <= solution.upper + 1e-8 * max(1, solution.upper)
    if case.conflicts:
        scores_are_safe(case, loaded, rng)


ON_SAMPLES = [
    scores_are_safe,
    pairs_are_all_found,
    scores_are_kept,
    the_nearest_decides_elsewhere,
    any_scores_are_made_safe,
]
