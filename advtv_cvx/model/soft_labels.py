"""A classifier's probabilities at the places to which an attack takes each row."""

import numpy as np

from advtv_cvx._arrays import Floats, row_chunks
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
    labels, is_absent = (shares @ np.concatenate(found))[space.row_source], space.row_source < 0
    if is_absent.any():
        labels[is_absent] = classifier.predict_proba(Coded(data.X[is_absent]))
    return labels
