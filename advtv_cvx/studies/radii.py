"""Default radii for a risk curve. Each goes where the risks found so far rise most."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.studies.graph_places import GraphPlaces
from advtv_cvx.studies.places import Places, places_of
from advtv_cvx.studies.sample_places import BY_NORM, sample_places

places_of.register(Graph, GraphPlaces)
places_of.register(Samples, sample_places)

N_RADII = 12
SCALES = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75, 2.0)
AT_ONCE = 2  # fixed, so that the radii do not depend on the machine
N_QUERIES, N_TARGETS, N_GROUPS = 128, 4096, 200  # random draws
NEARLY_ALL = 0.95
FLAT = 1e-5  # of the whole rise
JUST_ABOVE = (1.01, 1.06)  # factors on a radius, between which a round one is chosen
BELOW_HORIZON = 0.92  # so that a radius just above this share is still clear of it
N_ROUND_CHOICES = 9
MARK_DIGITS = 10  # marks that differ only by rounding are one, so there is room between any two
OUTER_MARKS = Fraction(2, 5)  # at either end of an interval, among which it is not split
# A first look should be quick, so it lists only so many close pairs.
PAIR_BUDGET, HARD_PAIR_BUDGET = 5_000_000, 1_000_000
# With more classes and points than this, in many dimensions, conflicts multiply in the upper half
# of the rise. It is approached by rungs, at which these shares of all opponents can meet.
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

        ends = sorted(eps for eps in risks if eps <= reached)
        intervals = [interval for interval in pairwise(ends) if self._has_room(*interval)]
        if not intervals:
            return []
        count = min(AT_ONCE, N_RADII - len(risks))
        neediest = sorted(intervals, key=need, reverse=True)[:count]
        enough = need(neediest[0]) / 2
        return [self._split(*interval) for interval in neediest if need(interval) >= enough]

    def _has_room(self, low: float, high: float) -> bool:
        return True

    def _split(self, low: float, high: float) -> float:
        """Near the median mark, which skips the stretches where nothing happens."""
        edges = [low, *self.marks[(low < self.marks) & (self.marks < high)], high]
        margin = math.floor(OUTER_MARKS * (len(edges) - 1))
        return _clear_radius(edges[margin], edges[-1 - margin], self.marks)


class WholeGuide(Guide):
    """For radii that count columns."""

    def first_radii(self, *, closed: bool) -> list[float]:
        if closed:
            return sorted({0.0, self.rungs[0], self.widest})
        return sorted({1.0, self.rungs[0], self.widest + 1})  # it stops one short of its radius

    def _has_room(self, low: float, high: float) -> bool:
        return high - low > 1

    def _split(self, low: float, high: float) -> float:
        return min(max(round(super()._split(low, high)), low + 1), high - 1)


@dataclass(frozen=True)
class FixedGuide:
    """Radii that are chosen without a look at the data."""

    radii: list[float]

    def first_radii(self, *, closed: bool) -> list[float]:
        return self.radii

    def next_radii(self, risks: Mapping[float, float]) -> list[float]:
        return []


def guide_for(data: Data, adversary: Budgeted) -> Guide | FixedGuide:
    if not isinstance(adversary, Ball):
        return FixedGuide(list(SCALES))
    if adversary.eps_is_scale:
        return FixedGuide(_scales_of_radii(data, adversary))
    return survey(data, adversary)


def _scales_of_radii(data: Data, ball: Ball) -> list[float]:
    """Those at which every class has a radius that the norm allows."""
    places, radii = BY_NORM.get(ball.norm, Places), ball.with_eps(1).class_radii(data)
    largest = max(places.largest_radius, radii.max())
    scales = [scale for scale in SCALES if scale * radii.max() <= largest]
    return [scale for scale in scales if not (places.has_whole_radii and (scale * radii % 1).any())]


def _clear_radius(low: float, high: float, marks: Floats) -> float:
    """A round number between two others, as far from a tie as may be."""
    steps = np.linspace(low, high, N_ROUND_CHOICES + 2)[1:-1]
    decimals = 1 - math.floor(math.log10(high - low))
    choices = np.array([round(step, decimals) for step in steps.tolist()])
    clearance = np.abs(choices[:, None] - np.append(marks, [low, high])).min(axis=1)
    return float(choices[clearance.argmax()])


def survey(data: Data, ball: Ball) -> Guide:
    places, rng = places_of(data, ball), np.random.default_rng(0)
    guide = WholeGuide if places.has_whole_radii else Guide
    marks = _marks(places, rng)
    if not len(marks):  # no radius changes anything
        return guide(np.ones(1), [1.0], 1.0)

    def just_above(radius: float) -> float:
        if places.has_whole_radii:
            return float(math.ceil(radius))
        low, high = JUST_ABOVE
        return min(_clear_radius(low * radius, high * radius, marks), places.largest_radius)

    top = max(_top_radius(places, marks[-1], rng), marks[0])
    limits, affordable = _effort_limits(places, rng)
    widest = just_above(min(top, affordable))
    rungs = sorted({min(just_above(min(limit, top)), widest) for limit in limits}) or [widest]
    if top > affordable:
        return guide(marks, rungs[:1], rungs[0])
    return guide(marks, rungs, widest)  # once all points meet, the search is easy again


def _draw(count: int, chances: Floats, rng: Generator) -> Ints:
    return rng.choice(len(chances), count, p=chances / chances.sum())


def _marks(places: Places, rng: Generator) -> Floats:
    """For sources that can be lost, the radius to a nearest and to a random opponent."""
    if np.count_nonzero(places.class_mass) < 2 or places.is_still:
        return np.empty(0)
    is_minor = places.label != places.class_mass.argmax()
    queries = np.unique(_draw(N_QUERIES, np.where(is_minor, places.mass, 0.0), rng))
    share_of_class = places.mass / places.class_mass[places.label]
    targets = np.unique(_draw(N_TARGETS * N_QUERIES // len(queries), share_of_class, rng))
    marks = []
    for radii in places.meeting_radii(queries, targets):
        found = radii[_is_proper(radii)]
        if len(found):
            marks += [found.min(), rng.choice(found)]
    return np.unique([float(f"{mark:.{MARK_DIGITS}g}") for mark in marks])


def _is_proper(radii: Floats) -> Bools:
    return (radii > 0) & (radii < np.inf)


def _top_radius(places: Places, largest_mark: float, rng: Generator) -> float:
    """A radius at which the risk is nearly that of the constant classifier.

    That risk is forced by an attack that gathers random sources, one a class, in groups. A class
    joins in proportion to its mass, and all but one of a group are lost.
    """
    second_largest = np.sort(places.class_mass)[-2]
    levels = rng.uniform(0, second_largest, N_GROUPS)
    classes = np.flatnonzero(places.class_mass)
    drawn = np.empty((N_GROUPS, len(classes)), dtype=np.int64)
    for column, k in enumerate(classes):
        members = np.flatnonzero(places.label == k)
        drawn[:, column] = members[_draw(N_GROUPS, places.mass[members], rng)]
    joins = places.class_mass[classes] >= levels[:, None]
    groups = [row[joining] for row, joining in zip(drawn, joins, strict=True)]
    radii = np.array([places.enclosing_radius(group) for group in groups])
    proper = _is_proper(radii)
    if not proper.any():
        return largest_mark
    lost = joins.sum(axis=1) - 1
    top = np.quantile(radii[proper], NEARLY_ALL, weights=lost[proper], method="inverted_cdf")
    # Where some nodes are infinitely far apart, smaller groups may be all that can meet.
    return float(max(top, largest_mark) if np.isinf(radii).any() else top)


def _effort_limits(places: Places, rng: Generator) -> tuple[list[float], float]:
    """The rungs, if conflicts are hard to search, and the radius at which pairs get too many."""
    if not places.lists_pairs:
        return [], BELOW_HORIZON * places.horizon
    counts, n = np.bincount(places.label).astype(float), len(places.label)
    n_classes = np.count_nonzero(counts)
    most_pairs = (n**2 - counts @ counts) / 2  # at a radius at which all classes meet
    is_flat = places.dimension <= TREE_DIMENSIONS and not places.has_whole_radii
    is_hard = n_classes > EASY_CLASSES and n > EASY_POINTS and not is_flat
    uses_trees = is_flat and n_classes == 2  # which list no pairs
    if uses_trees or (most_pairs <= PAIR_BUDGET and not is_hard):
        return [], math.inf
    # Of two points of distinct classes, one is outside the commonest.
    is_minor = places.label != counts.argmax()
    queries = _draw(N_QUERIES, is_minor.astype(float), rng)
    targets = _draw(N_TARGETS, np.ones(n), rng)
    radii = places.meeting_radii(queries, targets)
    # Fixed columns and honest classes keep some opponents apart at every radius.
    n_opposed = np.count_nonzero(places.label[queries, None] != places.label[targets])
    most_pairs *= (np.count_nonzero(radii < np.inf) + 1) / (n_opposed + 1)
    radii = radii[_is_proper(radii)]

    def radius_of(share: float) -> float:
        return float(np.quantile(radii, share)) if share < 1 and len(radii) else math.inf

    affordable = radius_of(PAIR_BUDGET / most_pairs)
    if not is_hard:
        return [], affordable
    shares = [min(share, HARD_PAIR_BUDGET / most_pairs) for share in RUNG_SHARES]
    return [radius_of(share) for share in shares], affordable
