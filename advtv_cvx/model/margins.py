"""Hard classifiers against a transport cost in R^d.

If the attacker must move source i by r_i to change its label, it gains max(0, 1 - cost(r_i)).
Some classifier has these margins just if r_i + r_j <= |x_i - x_j| for sources of distinct classes,
leaving out those that it gives up.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, Ints
from advtv_cvx.geometry.reach.paid import PaidMoves
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.queries import Coded
from advtv_cvx.model.spaces.samples import SampleSpace

ROUNDINGS = 6  # margins of arithmetic: two for a pair's distance, one for a query's, and spare


@dataclass(frozen=True, eq=False, repr=False)
class MarginClassifier(FrozenArrays):
    """The class of source i within ``radii[i]`` of it, and elsewhere the likeliest under ``soft``.

    ``radii`` are in the units of ``space.points``; a source that is given up has none above 0.
    """

    space: SampleSpace
    radii: Floats
    soft: Classifier

    @property
    def classes(self) -> Array:
        """The label of each column of ``predict_proba``."""
        return self.space.data.classes

    def sure_radii(self) -> Floats:
        """How far each source can move and surely keep its class, checked against every pair."""
        space, radii = self.space, np.clip(self.radii, 0, paid_moves(self.space).longest_move)
        first, second, distance = space.conflicts.pairs
        overlap = radii[first] + radii[second] - distance
        clash = (overlap > 0) & (radii[first] > 0) & (radii[second] > 0)
        lost = np.zeros(len(radii))
        for member in (first, second):
            np.maximum.at(lost, member[clash], overlap[clash])
        return np.maximum(radii - lost - rounding_length(space), 0)

    def predict(self, X: Any) -> Array:
        """The label at each point."""
        return self.classes[self._likeliest(X)]

    def predict_proba(self, X: Any) -> Floats:
        """1 for the label at each point, and 0 for the others."""
        return (self._likeliest(X)[:, None] == np.arange(len(self.classes))).astype(float)

    def _likeliest(self, X: Any) -> Ints:
        """The place of each point's label among ``classes``."""
        space = self.space
        points = space.data.query(X)
        queries, kept = space.chart.points(points), np.flatnonzero(self.radii > 0)
        label, moves = np.full(len(points), -1), paid_moves(space).moves(0)
        for query, source, distance in moves.pairs_in_parts(queries, space.points, kept):
            inside = distance <= self.radii[source]
            label[query[inside]] = space.data.label[space.source_row[source[inside]]]
        label[label < 0] = self.soft._likeliest(Coded(points[label < 0]))
        return label

    def __repr__(self) -> str:
        return f"MarginClassifier(on {self.space.data!r})"


def paid_moves(space: SampleSpace) -> PaidMoves:
    assert isinstance(space.reach, PaidMoves)
    return space.reach


def rounding_length(space: SampleSpace) -> float:
    """How much of a radius the rounding of distances may take."""
    return ROUNDINGS * space.margin * paid_moves(space).longest_move
