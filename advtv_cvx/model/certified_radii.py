"""How far a point can move before a classifier on samples changes its answer."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.clearance import clearance
from advtv_cvx.geometry.reach.base import RIM
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.queries import Coded
from advtv_cvx.model.spaces.extension import kept_sources
from advtv_cvx.model.spaces.samples import SampleSpace

if TYPE_CHECKING:
    from advtv_cvx.model.classifier import Classifier


def radius_refusal(classifier: "Classifier") -> str | None:
    """Why it is no nearest-neighbour rule in one norm, if it is not."""
    space = classifier.space
    ball = space.adversary
    if not isinstance(space, SampleSpace):
        return "it is defined on the nodes of a finite space"
    if not classifier.follows_nearest:
        return "it gives one class all the room between the rows"
    if type(ball) is not Ball or ball.fixed or (ball.norm or "l2") not in ORDER:
        return "it was not solved against an l1, l2 or linf Ball in all columns"
    if classifier.values is not None:
        return "it was solved with a tv_weight, or a cap on the clean error"
    return None


def radius_norm(classifier: "Classifier") -> Norm:
    return classifier.space.adversary.length_norm


def certified_radii(classifier: "Classifier", X: object) -> Floats:
    """Outside the balls of other classes' sources, the nearest source that is kept decides.

    If the classifier is hard and its balls are equal, that source decides inside them too.
    """
    if reason := radius_refusal(classifier):
        raise ValueError(f"This classifier has no certified radius, since {reason}.")
    space, scores = classifier.space, classifier.scores
    assert isinstance(space, SampleSpace) and isinstance(space.adversary, Ball)
    data, radii = space.data, space.adversary.class_radii(space.data)
    queries, label = data.query(X), data.label[space.source_row]
    answers, is_kept = classifier._likeliest(Coded(queries)), kept_sources(scores)
    are_balls_apart = classifier.is_hard and np.ptp(radii[label]) == 0
    widest = RIM * space.adversary.longest_move(space.ties, 0.0) * (1 + 4 * space.margin)
    found = np.zeros(len(queries))
    for k in np.unique(answers).tolist():
        friends = data.X[space.source_row[is_kept & (label == k)]]
        rivals = data.X[space.source_row[(is_kept | (scores > 0)) & (label != k)]]
        radius, apart = clearance(queries[answers == k], friends, rivals, radius_norm(classifier))
        found[answers == k] = radius if are_balls_apart else np.clip(apart - widest, 0, radius)
    return found
