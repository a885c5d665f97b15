"""Turning any arrays into a feasible classifier and a feasible attack."""

from dataclasses import replace

import numpy as np

from advtv_cvx._arrays import TINY, Floats, sum_by
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.geometry.conflicts.scores import SCORE_STEPS, round_down
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.queries import Coded
from advtv_cvx.model.statements.training import Training


def unit_interval(values: Floats) -> Floats:
    """Clip to [0, 1], with 0 for NaN."""
    return np.minimum(np.fmax(values, 0.0), 1.0)


def to_simplex(values: Floats, floor: float = 0.0) -> Floats:
    """Rows of multiples of 2^-50 that sum to exactly 1."""
    f = np.maximum(unit_interval(np.asfortranarray(values)), max(floor, TINY))
    f = round_down(f / f.sum(axis=1, keepdims=True))
    remainder = 1 - f.sum(axis=1)
    rows = np.flatnonzero(remainder)
    f[rows, f[rows].argmax(axis=1)] += remainder[rows]
    return f


def repair_classifier(statement: Training, candidate: Candidate) -> tuple[Classifier, float]:
    """A classifier that is sure to keep its scores, and the worst violation of a conflict."""
    space = statement.space
    floor = statement.loss.least_probability
    f = None if candidate.values is None else to_simplex(candidate.values, floor)
    if space.conflicts is None:
        assert f is not None
        return Classifier(space, space.response(f), f), 0.0
    assert candidate.scores is not None
    search = space.conflicts.search(unit_interval(candidate.scores))
    scores = search.safe
    if floor:
        scores = _above_zero(scores, floor, space.n_classes)
    if f is None and statement.uses_homes:
        f = to_simplex(space.evaluate(scores, None, Coded(space.nodes)))
    if f is not None:
        scores = np.minimum(scores, round_down(space.response(f)))
    return Classifier(space, scores, f), search.excess


def _above_zero(scores: Floats, floor: float, n_classes: int) -> Floats:
    """Mix in a little of the uniform classifier: among many, enough not to be rounded to 0."""
    share = max(floor, 2 * n_classes / SCORE_STEPS)
    least = share / (2 * n_classes)
    is_mixed = scores.min() >= round_down(np.array(least))  # as are those of a saved solution
    return scores if is_mixed else round_down((1 - share) * scores + least)


def best_level_set(statement: Training, classifier: Classifier) -> Classifier:
    """For two classes, the best classifier {u > threshold}. By the coarea formula it is no worse.

    Thresholds keep order, so the scores' level sets are sure under the new classifier too.
    """
    if classifier.is_hard:
        return classifier
    space, f = classifier.space, classifier.values
    if space.n_classes == 1:
        return Classifier(space, np.ones(len(space.sources)), f)
    second = space.sources.label == 1
    levels = np.where(second, classifier.scores, 1 - classifier.scores)
    clean, robust = statement.weights(np.empty(0))
    # Raising the threshold past a level loses that source of the second class, or saves one of
    # the first.
    sign = np.where(second, 1.0, -1.0)
    steps, changes = levels, sign * robust
    if f is not None and statement.ratio != 1:
        steps = np.append(steps, f[space.sources.home, 1])
        changes = np.append(changes, sign * clean)
    thresholds, at = np.unique(np.append(steps, 0.0), return_inverse=True)
    risks = np.cumsum(sum_by(at, np.append(changes, 0.0), len(thresholds)))
    threshold = thresholds[np.argmin(risks[thresholds < 1])]
    if f is not None:
        f = np.array([f[:, 1] <= threshold, f[:, 1] > threshold], dtype=float).T
    return Classifier(space, ((levels > threshold) == second).astype(float), f)


def repair_walk(walk: Attack) -> tuple[Attack, Floats, float]:
    """A legal walk, the cost of each move, and the largest share that was on an illegal one.

    Illegal moves are dropped, and a source whose shares fall short keeps the rest at home.
    """
    space, n_sources = walk.space, len(walk.space.sources)
    share = unit_interval(walk.share)
    moves = np.flatnonzero(share)
    source, target, share = walk.source[moves], walk.target[moves], share[moves]
    costs = np.zeros(len(moves))
    away = np.flatnonzero(target != space.sources.home[source])
    with np.errstate(invalid="ignore", over="ignore"):
        costs[away] = space.move_costs(source[away], target[away], walk.witnesses)
    legal = np.isfinite(costs[away])
    illegal_share = float(share[away[~legal]].max(initial=0))
    away = away[legal]
    totals = sum_by(source, share, n_sources)
    share = share[away] / np.maximum(totals, 1)[source[away]]
    rest = 1 - sum_by(source[away], share, n_sources)
    stay = np.flatnonzero(rest > 1 / SCORE_STEPS)
    source = np.append(source[away], stay)
    order = np.argsort(source, kind="stable")
    repaired = replace(
        walk,
        source=source[order],
        target=np.append(target[away], space.sources.home[stay])[order],
        share=np.append(share, rest[stay])[order],
    )
    return repaired, np.append(costs[away], np.zeros(len(stay)))[order], illegal_share
