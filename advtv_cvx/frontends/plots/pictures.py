"""How each kind of data is drawn, in one dimension and in two."""

from abc import ABC, abstractmethod
from functools import singledispatch
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PIXELS = {1: 1500, 2: 300}  # along each axis, by dimension
BORDER = 0.05  # of the samples' span, beyond their balls
TICK_HEIGHT, DENSITY_HEIGHT = 0.8, 0.9  # of a lane
TOTAL_DOT_AREA, SMALLEST_DOT, LARGEST_DOT = 6000, 4, 30  # in points squared
N_CONTOURS = 4


class Raster(NamedTuple):
    """The corners of a picture, and the probabilities at its pixels: NaN outside a domain."""

    low: Floats
    high: Floats
    probabilities: Floats


class Lane(NamedTuple):
    """The strip under a line in which the data of class ``k`` is drawn."""

    k: int
    floor: float
    height: float
    colour: Floats


class Picture(ABC):
    @abstractmethod
    def raster(self, classifier: Classifier) -> Raster: ...

    @abstractmethod
    def draw_lane(self, ax: "Axes", lane: Lane) -> None: ...

    @abstractmethod
    def draw_plane(self, ax: "Axes", colours: Floats) -> None: ...


class SamplesPicture(Picture):
    def __init__(self, data: Samples, max_points: int) -> None:
        self.data, self.rows = data, selection(data.weights, max_points)

    def raster(self, classifier: Classifier) -> Raster:
        points, dimension = self.data.X[self.data.weights > 0], self.data.dimension
        span = np.ptp(points, axis=0)
        steps = classifier.space.adversary.longest_steps(self.data)
        margin = BORDER * span + np.minimum(steps, span.max())
        margin[margin == 0] = margin.max() or 1.0
        low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
        shape = (PIXELS[dimension],) * dimension
        indices = np.indices(shape).reshape(dimension, -1).T
        centres = low + (indices + 0.5) * (high - low) / shape
        for column in _fixed_columns(classifier.space.adversary, self.data):
            centres[:, column] = _nearest_values(centres[:, column], points[:, column])
        return Raster(low, high, classifier.predict_proba(centres).reshape(*shape, -1))

    def draw_lane(self, ax: "Axes", lane: Lane) -> None:
        rows = self.rows[self.data.label[self.rows] == lane.k]
        top = lane.floor + TICK_HEIGHT * lane.height
        ax.vlines(self.data.X[rows, 0], lane.floor, top, color=lane.colour, lw=1, alpha=0.6)

    def draw_plane(self, ax: "Axes", colours: Floats) -> None:
        area = np.clip(TOTAL_DOT_AREA / max(len(self.rows), 1), SMALLEST_DOT, LARGEST_DOT)
        x, y = self.data.X[self.rows].T
        ax.scatter(x, y, s=area, c=colours[self.data.label[self.rows]], linewidths=0)


def _fixed_columns(adversary: Adversary, data: Samples) -> Ints:
    """A row reaches only its own value of such a column, which no pixel's centre would hit."""
    if not adversary.eps:
        return np.empty(0, dtype=int)
    return np.flatnonzero(~adversary.moving_columns(data))


def _nearest_values(queries: Floats, column: Floats) -> Floats:
    values = np.unique(column)
    return values[np.searchsorted(values[:-1] + np.diff(values) / 2, queries)]


class GridPicture(Picture):
    def __init__(self, data: Grid, max_points: int) -> None:
        self.data, self.low = data, data.origin - data.spacing / 2
        self.high = self.low + data.spacing * data.shape

    def raster(self, classifier: Classifier) -> Raster:
        assert classifier.values is not None
        values = classifier.space.with_every_class(classifier.values)
        if (domain := classifier.space.node_domain) is not None:
            values = np.where(domain[:, None], values, np.nan)
        return Raster(self.low, self.high, values.reshape(*self.data.shape, -1))

    def draw_lane(self, ax: "Axes", lane: Lane) -> None:
        masses = self.data.masses[lane.k]
        edges = np.linspace(self.low[0], self.high[0], len(masses) + 1)
        tops = lane.floor + DENSITY_HEIGHT * lane.height * masses / self.data.masses.max()
        ax.stairs(tops, edges, baseline=lane.floor, fill=True, color=lane.colour, alpha=0.5)

    def draw_plane(self, ax: "Axes", colours: Floats) -> None:
        data = self.data
        x, y = (data.origin[i] + data.spacing[i] * np.arange(data.shape[i]) for i in (0, 1))
        for masses, colour in zip(data.masses, colours, strict=True):
            if min(data.shape) > 1 and np.ptp(masses):
                levels = evenly_between(masses.min(), masses.max(), N_CONTOURS)
                ax.contour(x, y, masses.T, levels, colors=[colour], linewidths=1)


@singledispatch
def picture_of(data: Data, max_points: int) -> Picture | None:
    """None for a kind of data that cannot be drawn."""
    return None


picture_of.register(Samples, SamplesPicture)
picture_of.register(Grid, GridPicture)


def selection(masses: Floats, limit: int) -> Ints:
    """Up to ``limit`` indices of positive mass, drawn by mass without replacement."""
    present = np.flatnonzero(masses)
    keys = np.log(masses[present]) + np.random.default_rng(0).gumbel(size=len(present))
    return present[np.argsort(-keys)[:limit]]


def evenly_between(low: float, high: float, count: int) -> Floats:
    """Evenly spaced numbers, without the two ends."""
    return np.linspace(low, high, count + 2)[1:-1]
