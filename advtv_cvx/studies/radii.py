"""Default radii for a risk curve. Each goes where the risks found so far rise most."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks, sum_by
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.data.samples import Samples

N_RADII = 12
AT_ONCE = 2  # fixed, so that the radii do not depend on the machine
N_QUERIES, N_TARGETS, N_GROUPS = 128, 4096, 200  # random draws
NEARLY_ALL = 0.95
FLAT = 1e-5  # of the whole rise
# A first look should be quick, so it lists only so many close pairs.
PAIR_BUDGET, HARD_PAIR_BUDGET = 5_000_000, 1_000_000
# With more classes and points than this, in many dimensions, conflicts multiply in the upper half
# of the rise. It is approached by rungs, at which these shares of all pairs are close.
EASY_CLASSES, EASY_POINTS = 3, 100
RUNG_SHARES = (0.05, 0.1, 0.2, 0.4)


@dataclass(frozen=True)
class Guide:
    """What random points tell about the radii.

    At each of the sorted ``marks``, two points of distinct classes begin to meet. The curve ends at
    ``widest``. Below that it climbs the ``rungs``, until half of the rise is reached.
    """

    marks: Floats
    rungs: list[float]
    widest: float

    def first_radii(self, *, closed: bool) -> list[float]:
        """An open ball cannot have the radius 0."""
        onset = min(self.marks[0], self.rungs[0])
        least = 0.0 if closed else _clear_radius(0, onset, self.marks)
        return sorted({least, self.rungs[0], self.widest})

    def next_radii(self, risks: Mapping[float, float]) -> list[float]:
        """Split the intervals in which the risk rises most, unless they are narrow already."""
        if len(risks) >= N_RADII:
            return []
        least, most = min(risks.values()), max(risks.values())
        reached = max(rung for rung in self.rungs if rung in risks)
        higher = [rung for rung in self.rungs if rung > reached]
        if higher and risks[reached] < (least + most) / 2:
            return higher[:1]

        def need(interval: tuple[float, float]) -> float:
            low, high = interval
            rise = (risks[high] - risks[low]) / (most - least or 1)
            return max(rise, FLAT) * math.sqrt(1 - low / high)

        intervals = list(pairwise(sorted(eps for eps in risks if eps <= reached)))
        neediest = sorted(intervals, key=need, reverse=True)[: min(AT_ONCE, N_RADII - len(risks))]
        return [self._split(*pair) for pair in neediest if need(pair) >= need(neediest[0]) / 2]

    def _split(self, low: float, high: float) -> float:
        """Near the median mark, which skips the stretches where nothing happens."""
        edges = [low, *self.marks[(low < self.marks) & (self.marks < high)], high]
        margin = 2 * (len(edges) - 1) // 5
        return _clear_radius(edges[margin], edges[-1 - margin], self.marks)


def _clear_radius(low: float, high: float, marks: Floats) -> float:
    """A round number between two others, as far from a tie as may be."""
    steps = np.linspace(low, high, 11)[1:-1]
    decimals = 1 - math.floor(math.log10(high - low))
    choices = np.array([round(step, decimals) for step in steps.tolist()])
    clearance = np.abs(choices[:, None] - np.append(marks, [low, high])).min(axis=1)
    return float(choices[clearance.argmax()])


class _Sources:
    """The label, place and mass of each source, and distances between places."""

    def __init__(self, data: Data, norm: Norm) -> None:
        self.data, self.norm, self.rng = data, norm, np.random.default_rng(0)
        if isinstance(data, Samples):
            self.place = np.flatnonzero(data.weights)
            self.label, self.mass = data.label[self.place], data.weights[self.place]
        else:
            masses = data.masses.reshape(len(data.classes), -1)
            self.label, self.place = np.nonzero(masses)
            self.mass = masses[self.label, self.place]
        self.class_mass = sum_by(self.label, self.mass, len(data.classes))
        if not isinstance(data, MetricSpace):
            self.points = data.centres if isinstance(data, Grid) else data.X

    def draw(self, count: int, chances: Floats) -> Ints:
        return self.rng.choice(len(chances), count, p=chances / chances.sum())

    def meeting_radii(self, queries: Ints, targets: Ints) -> Floats:
        """At which radius each query meets each target; inf within a class."""
        first, second = self.place[queries], self.place[targets]
        if isinstance(self.data, MetricSpace):  # which need not have midpoints
            radii = self.data.distances[np.ix_(first, second)]
        else:
            radii = np.empty((len(first), len(second)))
            for chunk in row_chunks(len(second), self.points.shape[1]):
                others = self.points[second[chunk]]
                radii[:, chunk] = [self._lengths(others - self.points[at]) / 2 for at in first]
        return np.where(self.label[queries, None] == self.label[targets], np.inf, radii)

    def enclosing_radius(self, group: Ints) -> float:
        """A radius at which all of these sources meet, if not always the least."""
        places = self.place[group]
        if isinstance(self.data, MetricSpace):
            return float(self.data.distances[places].max(axis=0).min())
        points = self.points[places] - self.points[places[0]]
        centres = np.array([points.mean(axis=0), (points.min(axis=0) + points.max(axis=0)) / 2])
        if isinstance(self.data, Grid):
            centres = np.round(centres / self.data.spacing) * self.data.spacing
        return float(self._lengths(points - centres[:, None]).max(axis=1).min())

    def _lengths(self, vectors: Floats) -> Floats:
        size = np.abs(vectors).max() or 1.0  # or the squares could overflow
        return lengths(vectors / size, self.norm) * size


def survey(data: Data, norm: Norm) -> Guide:
    sources = _Sources(data, norm)
    marks = _marks(sources) if np.count_nonzero(sources.class_mass) > 1 else np.empty(0)
    if not len(marks):  # no radius changes anything
        return Guide(np.ones(1), [1.0], 1.0)

    def just_above(radius: float) -> float:
        return _clear_radius(1.01 * radius, 1.06 * radius, marks)

    top = max(_top_radius(sources, marks[-1]), marks[0])
    limits, affordable = _effort_limits(sources)
    widest = just_above(min(top, affordable))
    rungs = sorted({min(just_above(min(limit, top)), widest) for limit in limits}) or [widest]
    if top > affordable:
        return Guide(marks, rungs[:1], rungs[0])
    return Guide(marks, rungs, widest)  # once all points meet, the search is easy again


def _marks(sources: _Sources) -> Floats:
    """For sources that can be lost, the radius to a nearest and to a random opponent."""
    is_minor = sources.label != sources.class_mass.argmax()
    queries = np.unique(sources.draw(N_QUERIES, sources.mass * is_minor))
    classes_alike = sources.mass / sources.class_mass[sources.label]
    targets = np.unique(sources.draw(N_TARGETS * N_QUERIES // len(queries), classes_alike))
    marks = []
    for radii in sources.meeting_radii(queries, targets):
        if len(found := _proper(radii)):
            marks += [found.min(), sources.rng.choice(found)]
    # Marks that differ only by rounding are one, so there is always room between two.
    return np.unique([float(f"{mark:.10g}") for mark in marks])


def _proper(radii: Floats) -> Floats:
    return radii[(radii > 0) & (radii < np.inf)]


def _top_radius(sources: _Sources, largest_mark: float) -> float:
    """A radius at which the risk is nearly that of the constant classifier.

    That risk is forced by an attack that gathers random sources, one a class, in groups. A class
    joins in proportion to its mass, and all but one of a group are lost.
    """
    levels = sources.rng.uniform(0, np.sort(sources.class_mass)[-2], N_GROUPS)
    classes = np.flatnonzero(sources.class_mass)
    drawn = np.empty((N_GROUPS, len(classes)), dtype=np.int64)
    for column, k in enumerate(classes):
        members = np.flatnonzero(sources.label == k)
        drawn[:, column] = members[sources.draw(N_GROUPS, sources.mass[members])]
    joins = sources.class_mass[classes] >= levels[:, None]
    radii = np.array(
        [sources.enclosing_radius(row[j]) for row, j in zip(drawn, joins, strict=True)]
    )
    counts = (radii > 0) & (radii < np.inf)
    if not counts.any():
        return largest_mark
    lost = joins.sum(axis=1) - 1
    top = np.quantile(radii[counts], NEARLY_ALL, weights=lost[counts], method="inverted_cdf")
    # Where some nodes are infinitely far apart, smaller groups may be all that can meet.
    return float(max(top, largest_mark) if np.isinf(radii).any() else top)


def _effort_limits(sources: _Sources) -> tuple[list[float], float]:
    """The rungs, if conflicts are hard to search, and the radius at which pairs get too many."""
    if not isinstance(sources.data, Samples):
        return [], math.inf
    counts, n = np.bincount(sources.label).astype(float), len(sources.label)
    n_classes, n_pairs = np.count_nonzero(counts), (n**2 - counts @ counts) / 2
    is_flat = sources.data.X.shape[1] <= TREE_DIMENSIONS
    is_hard = n_classes > EASY_CLASSES and n > EASY_POINTS and not is_flat
    if not is_hard and (n_pairs <= PAIR_BUDGET or (is_flat and n_classes == 2)):
        return [], math.inf  # trees list no pairs
    # Each pair of distinct classes has a query outside the commonest.
    queries = sources.draw(N_QUERIES, (sources.label != counts.argmax()).astype(float))
    radii = _proper(sources.meeting_radii(queries, sources.draw(N_TARGETS, np.ones(n))))

    def radius_of(share: float) -> float:
        return float(np.quantile(radii, share)) if share < 1 and len(radii) else math.inf

    shares = [min(share, HARD_PAIR_BUDGET / n_pairs) for share in RUNG_SHARES] if is_hard else []
    return [radius_of(share) for share in shares], radius_of(PAIR_BUDGET / n_pairs)
