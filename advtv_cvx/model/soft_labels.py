"""A classifier's probabilities at the places to which an attack takes each row."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.queries import Coded
from advtv_cvx.model.data.samples import Samples

COORDINATES_AT_ONCE = 2**24


def soft_labels(classifier: Classifier, attack: Attack) -> Floats:
    """A row that is split gets the mean over its moves. One of weight 0 stays where it is."""
    from scipy.sparse import csr_array

    space, data = attack.space, attack.space.data
    targets, place = np.unique(attack.target, return_inverse=True)
    shares = csr_array((attack.share, (attack.source, place)), (len(space.sources), len(targets)))
    if not isinstance(data, Samples):
        assert classifier.values is not None
        return shares @ space.with_every_class(classifier.values[targets])
    chunks = row_chunks(len(targets), data.dimension, COORDINATES_AT_ONCE)
    found = [classifier.predict_proba(Coded(attack.locate(targets[at]))) for at in chunks]
    kept = _kept_by_visitors(classifier, attack, place)
    labels = (shares @ _raised_to(kept, np.concatenate(found)))[space.row_source]
    is_absent = space.row_source < 0
    if is_absent.any():
        labels[is_absent] = classifier.predict_proba(Coded(data.X[is_absent]))
    return labels


def _kept_by_visitors(classifier: Classifier, attack: Attack, place: Ints) -> Floats:
    """Places x classes: the least probabilities there that the scores promise."""
    space = attack.space
    kept = np.zeros((place.max() + 1, space.n_classes))
    promised = classifier.scores[attack.source] - attack.costs
    np.maximum.at(kept, (place, space.sources.label[attack.source]), promised)
    return space.with_every_class(kept / np.maximum(kept.sum(axis=1, keepdims=True), 1))


def _raised_to(least: Floats, found: Floats) -> Floats:
    """Rounded to floats, a place on the rim of a ball can fall outside it, and miss its score.

    Where nothing is missing, this is ``found``.
    """
    spare = np.maximum(found - least, 0)
    total = spare.sum(axis=1, keepdims=True)
    np.divide(spare, total, out=spare, where=total > 0)
    return least + np.maximum(1 - least.sum(axis=1, keepdims=True), 0) * spare
