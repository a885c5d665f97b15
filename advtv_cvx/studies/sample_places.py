"""How far apart the rows of samples are, in each norm."""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.norms import directions
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.studies.places import PointPlaces


class SamplePlaces(PointPlaces):
    lists_pairs = True

    def __init__(self, data: Samples, ball: Ball) -> None:
        rows = np.flatnonzero(data.weights)
        super().__init__(data, data.label[rows], rows, data.weights[rows])
        self._locate(data, data.X, ball)


class HammingPlaces(SamplePlaces):
    """Values are only ever compared, so they may be the codes of categories."""

    has_whole_radii = True

    def _centres(self, points: Floats) -> Floats:
        """Each point in turn gives its value to a column in which they differ."""
        turn = np.cumsum((points != points[0]).any(axis=0)) % len(points)
        return points[turn, np.arange(self.dimension)][None]

    def _distances(self, points: Floats, centre: Floats) -> Floats:
        return np.count_nonzero(points != centre, axis=1).astype(float)


class AnglePlaces(SamplePlaces):
    largest_radius = 1.5  # a round angle below a right one

    def _centres(self, points: Floats) -> Floats:
        return directions(points).mean(axis=0, keepdims=True)

    def _distances(self, points: Floats, centre: Floats) -> Floats:
        chords = np.linalg.norm(directions(points) - directions(centre[None]), axis=1)
        return 2 * np.arcsin(np.minimum(chords / 2, 1))


BY_NORM: dict[str | None, type[SamplePlaces]] = {"hamming": HammingPlaces, "angle": AnglePlaces}


def sample_places(data: Samples, ball: Ball) -> SamplePlaces:
    return BY_NORM.get(ball.norm, SamplePlaces)(data, ball)
