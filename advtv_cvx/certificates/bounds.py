"""The two bounds of adversarial training, rounded outward, and the parts of their gap."""

import math

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Floats, Ints
from advtv_cvx.model.arrivals import Arrivals
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.caps import CAP_SLACK
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.training import Training


def sum_rounding(space: Space, walk: Attack | None = None) -> float:
    """The relative error of a sum of non-negative terms, each a mass times a few factors.

    np.sum adds in pairs, and with the masses' normalisation stays within 128 roundings. Sums by
    index add one term at a time, so the longest of those counts in full.
    """
    n_terms = 128 + 2 * space.merged + space.n_classes
    if walk is not None:
        n_terms += 2 * np.bincount(walk.source).max() + np.bincount(walk.target).max()
    return float(n_terms * ROUNDOFF)


def cap_errors(statement: Statement, classifier: Classifier) -> Floats:
    """The error that each cap limits, rounded up."""
    clean, robust = statement.cap_weights
    errors = np.sum(robust * (1 - classifier.scores), axis=1)
    if statement.uses_homes:
        assert classifier.values is not None
        errors += np.sum(clean * (1 - statement.space.at_home(classifier.values)), axis=1)
    return errors * (1 + sum_rounding(statement.space))


def cap_errors_of_classes(statement: Statement) -> Floats:
    """Caps x classes: about those errors, for the classifier that always answers that class."""
    rows = np.add(*statement.cap_weights)
    # Sums by index would round by more than CAP_SLACK. Those along a row add in pairs.
    kept = np.column_stack([rows.take(own, axis=1).sum(axis=1) for own in statement.space.members])
    return kept.sum(axis=1, keepdims=True) - kept


def upper_bound(statement: Training, classifier: Classifier) -> float:
    """P of a feasible classifier; inf if it breaks a cap."""
    space = statement.space
    if (cap_errors(statement, classifier) > statement.limits + CAP_SLACK).any():
        return math.inf
    losses = statement.loss.of(classifier.scores)
    if statement.ratio != 1:
        assert classifier.values is not None
        clean = statement.loss.of(space.at_home(classifier.values))
        losses = clean + statement.ratio * (losses - clean)
    value = float(np.sum(space.sources.mass * losses))
    rounding = sum_rounding(space) + statement.loss.rounding(space.n_classes)
    return value * (1 + rounding) + 2 * space.cost_rounding


def lower_bound(statement: Training, walk: Attack, costs: Floats, multipliers: Floats) -> float:
    """D of a legal walk and non-negative multipliers. No classifier within the caps is below."""
    space = statement.space
    clean, robust = statement.weights(multipliers)
    bayes = _class_weights(walk, clean, robust).sum_over_targets(statement.loss.bayes)
    paid = float(np.sum(robust[walk.source] * walk.share * costs)) if space.has_costs else 0.0
    bayes *= 1 - statement.loss.rounding(space.n_classes)
    allowance = float(multipliers @ (statement.limits + CAP_SLACK))
    size = 1 + 2 * statement.ratio + 2 * multipliers.sum() + abs(bayes) + paid
    rounding = sum_rounding(space, walk) + len(multipliers) * ROUNDOFF + space.cost_rounding
    value = bayes - paid - allowance - rounding * float(size)
    return value if value > 0 else 0.0


def gap_parts(
    statement: Training, classifier: Classifier, walk: Attack, costs: Floats, multipliers: Floats
) -> tuple[float, float]:
    """How far the walk is from a best response to f, and f from a Bayes classifier for the walk.

    These are the two saddle-point inequalities. For balls the first is
    tv_weight (TV(f) - <div, f>). At a witness, f is only bracketed by the scores of those who go
    there, which makes both upper estimates.
    """
    loss, scores = statement.loss, classifier.scores[walk.source]
    clean, robust = statement.weights(multipliers)
    weights = _class_weights(walk, clean, robust)
    entry = weights.entry[: len(scores)]
    f, left_over = _least_probabilities(classifier, weights, entry, scores - costs)
    most = f[entry] + left_over[walk.target]
    response = np.sum(robust[walk.source] * walk.share * (loss.of(scores) - loss.of(most) + costs))
    reached = np.sum(weights.mass * loss.of(np.where(weights.mass == 0, 1, f)))
    return float(response), float(reached) - weights.sum_over_targets(loss.bayes)


def _least_probabilities(
    classifier: Classifier, arrivals: Arrivals, entry: Ints, demands: Floats
) -> tuple[Floats, Floats]:
    """f at each entry, or where it is unknown the most that a move demands; and 1 less its sums."""
    f, known = np.zeros(len(arrivals.mass)), classifier.values
    if known is None or len(known) < arrivals.n_targets:
        np.maximum.at(f, entry, demands)
    totals = arrivals.totals(f)
    if known is not None:
        at_nodes = slice(np.searchsorted(arrivals.target, len(known)))
        f[at_nodes] = known[arrivals.target[at_nodes], arrivals.label[at_nodes]]
        totals[: len(known)] = known.sum(axis=1)
    return f, 1 - totals


def _class_weights(walk: Attack, clean: Floats, robust: Floats) -> Arrivals:
    """a_k(z): what the loss of class k at each target weighs. The walk's moves come first."""
    sources = walk.space.sources
    target, label = walk.target, sources.label[walk.source]
    weight = robust[walk.source] * walk.share
    if clean.any():
        target, label = np.append(target, sources.home), np.append(label, sources.label)
        weight = np.append(weight, clean)
    return Arrivals.of_moves(target, label, weight, walk.n_targets, walk.space.n_classes)
