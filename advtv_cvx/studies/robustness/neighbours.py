"""Our own classifiers on samples, and scikit-learn's nearest-neighbour rule."""

from contextlib import suppress
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.given import own_classifier
from advtv_cvx.geometry.norms import Norm, lengths_at_any_scale
from advtv_cvx.geometry.pairs.clearance import clearance
from advtv_cvx.model.certified_radii import radius_norm, radius_refusal
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.robustness.asking import as_queries
from advtv_cvx.studies.robustness.features import Features, features_of
from advtv_cvx.studies.robustness.kinds import OpaqueError, kind, own_classifier_in, stages
from advtv_cvx.studies.robustness.tally import Tally

NORMS: dict[Any, Norm] = {"manhattan": "l1", "euclidean": "l2", "chebyshev": "linf"}
BY_RADIUS = "each row's certified radius"


def verify_own(model: Any, tally: Tally) -> str | None:
    *transformers, final = stages(model)
    classifier = own_classifier_in(final)
    if classifier is None or not isinstance(classifier.space, SampleSpace):
        return None
    keeps_scores = not transformers and _keeps_scores(classifier, tally.space)
    if keeps_scores:
        tally.is_safe |= classifier.scores > 0.5  # no other class can be as likely
        _send_to_kept(tally, classifier.scores)
    if reason := radius_refusal(classifier):
        if keeps_scores:
            return "its scores"
        raise OpaqueError(f"these are not its own data and attacker, and {reason}")
    if len(tally.open):
        features = features_of(model, tally)
        queries = (
            features.values
            if transformers
            else as_queries(model, tally.rows, tally.data, tally.form.dtypes)
        )
        _certify(tally, features, classifier.certified_radius(queries), radius_norm(classifier))
    return "its scores" if keeps_scores else BY_RADIUS


def _keeps_scores(classifier: Classifier, space: SampleSpace) -> bool:
    """Whether it is about these sources, covers their reach, and has no conflict."""
    own = classifier.space
    with suppress(ValueError):  # it belongs to other data
        own_classifier(classifier, space)
        if own.data.columns == space.data.columns and own.conflicts is not None:
            is_covered = not own.uncovered_share(classifier.scores, space)
            return is_covered and not own.conflicts.search(classifier.scores).excess > 0
    return False


def _send_to_kept(tally: Tally, scores: Floats) -> None:
    """A source that can meet a kept one of another class enters its reach on the way there."""
    space = tally.space
    kinds = space.reach.kinds(np.arange(len(scores)))
    for k, own_kind in {(tally.label[source], kinds[source]) for source in tally.open.tolist()}:
        for other_kind in np.unique(kinds).tolist():
            sources = tally.open
            sources = sources[(tally.label[sources] == k) & (kinds[sources] == own_kind)]
            kept = np.flatnonzero((scores > 0.5) & (tally.label != k) & (kinds == other_kind))
            if len(sources) and len(kept):
                vicinity = space.reach.meeting(int(own_kind), other_kind)
                arcs = vicinity.arcs(space.points[sources], space.points[kept])
                least, partner = arcs.argmin(np.zeros(len(kept)))
                meets = np.isfinite(least)
                tally.insist(sources[meets], tally.rows[kept[partner[meets]]])


def verify_nearest_neighbour(model: Any, tally: Tally) -> str | None:
    final = stages(model)[-1]
    if kind(final) != "KNeighborsClassifier":
        return None
    if final.outputs_2d_:
        raise OpaqueError("it has several outputs")
    norm = NORMS.get(final.effective_metric_)
    is_plain = final.weights in ("uniform", "distance") and not final.metric_params
    if final.n_neighbors != 1 or not norm or not is_plain or hasattr(final._fit_X, "toarray"):
        raise OpaqueError("it is not the rule of one nearest neighbour in l1, l2 or linf")
    features, points = features_of(model, tally), np.asarray(final._fit_X, dtype=float)
    label = tally.meaning_of(final.classes_)[final._y]
    radii = np.zeros(len(tally.rows))
    for k in np.unique(tally.label).tolist():
        queries, friends = features.values[tally.label == k], label == k
        found = clearance(queries, points[friends], points[~friends], norm, is_centred=False)
        radii[tally.label == k] = found.radius
    _certify(tally, features, radii, norm)
    return BY_RADIUS


def _certify(tally: Tally, features: Features, radii: Floats, norm: Norm) -> None:
    """Given how far each source's features can move."""
    scales = np.zeros(tally.data.dimension)
    scales[features.columns] = features.scales
    longest = tally.to_reach.longest(norm, scales)[tally.label]
    blur = lengths_at_any_scale(features.fineness * features.sizes * scales, norm)
    farthest = longest * (1 + features.fineness.max()) + blur
    tally.is_safe |= (radii > farthest) | (longest == 0) | np.isinf(radii)
