"""The set of sources that the search is growing."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints


class Path(NamedTuple):
    """At depth t the set is ``members[:t + 1]``. Member 0 is the root."""

    members: Ints
    squares: Floats  # the squared distances between the members
    total: Floats  # for each depth, the sum of the scores
    weight: Floats  # for each depth, that sum less the cost of meeting

    @classmethod
    def empty(cls, n_classes: int) -> "Path":
        return cls(
            members=np.empty(n_classes, dtype=np.int64),
            squares=np.zeros((n_classes, n_classes)),
            total=np.empty(n_classes),
            weight=np.empty(n_classes),
        )
