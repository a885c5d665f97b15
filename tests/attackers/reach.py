"""Who can go where, and who can meet, in rationals. It shares no code with the package.

A *member* is a point with its label. Each kind of attacker says whether some members can all move
to one point, and ``closest`` records the nearest miss of a tie, relative to the limit.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

from tests import brute_force
from tests.brute_force import dot, root

STAYS = None  # the label of a point that is only a target


@dataclass(kw_only=True)
class Reach:
    movers: frozenset  # the labels that do not stay where they are
    closed: bool
    closest: float = math.inf

    def reaches(self, point, label, target):
        return self.meet([(point, label), (target, STAYS)])

    def meet(self, members):
        """If one of them stays, they can meet only there."""
        still = {point for point, label in members if label not in self.movers}
        moving = [(point, label) for point, label in members if label in self.movers]
        if not still:
            return self._meet(moving)
        (target, *others) = still
        return not others and all(p == target or self._reaches(p, k, target) for p, k in moving)

    def _allows(self, excess, size):
        """Whether a limit of about this ``size`` is kept."""
        if excess:
            self.closest = min(self.closest, float(min(abs(excess) / size, 1)))
        return excess <= 0 if self.closed else excess < 0


@dataclass(kw_only=True)
class Boxes(Reach):
    budgets: tuple  # of each column: the least and the greatest change

    def _reaches(self, point, label, target):
        steps = (z - x for x, z in zip(point, target, strict=True))
        return all(map(self._is_legal, steps, self.budgets))

    def _is_legal(self, step, budget):
        limit = budget[1] if step > 0 else -budget[0]
        if not step or limit == math.inf:
            return True
        return limit > 0 and self._allows(abs(step) - limit, limit)

    def _meet(self, members):
        columns = zip(*(point for point, _ in members), strict=True)
        return all(map(self._share_a_value, columns, self.budgets))

    def _share_a_value(self, values, budget):
        """Try every end of an interval, and a value between each two of those."""
        changes = [0, *(end for end in budget if math.isfinite(end))]
        ends = sorted({x + change for x in values for change in changes})
        tried = [*ends, *(Fraction(a + b, 2) for a, b in pairwise(ends))]
        return any(all(self._is_legal(z - x, budget) for x in values) for z in tried)


@dataclass(kw_only=True)
class Balls(Reach):
    """In l1, l2 or linf, over the columns that are not ``fixed``."""

    norm: str
    squares: tuple  # of each class's radius
    fixed: tuple = ()

    def _reaches(self, point, label, target):
        parts = self._moving_parts([point, target])
        return parts is not None and self._is_near(*parts, self.squares[label])

    def _meet(self, members):
        parts = self._moving_parts([point for point, _ in members])
        return parts is not None and self._overlap(parts, [self.squares[k] for _, k in members])

    def _moving_parts(self, points):
        """None if they differ in a fixed column."""
        if any(point[column] != points[0][column] for point in points for column in self.fixed):
            return None
        return [tuple(x for at, x in enumerate(point) if at not in self.fixed) for point in points]

    def _is_near(self, point, target, square):
        excess = brute_force.squared_distance(point, target, self.norm) - square
        return self._allows(excess, 2 * square)

    def _overlap(self, points, squares):
        if self.norm == "l2":  # the least max of the powers is the common power of some of them
            power = max(brute_force.common_power(*part) for part in _subsets(points, squares))
            return self._allows(power, 2 * max(squares))
        radii = [root(square) for square in squares]
        if self.norm == "l1":
            return self._allows(brute_force.l1_shortfall(points, radii), max(radii))
        shortfall = max(
            max(x - r for x, r in zip(axis, radii, strict=True))
            - min(x + r for x, r in zip(axis, radii, strict=True))
            for axis in zip(*points, strict=True)
        )
        return self._allows(shortfall, 2 * max(radii))


class Edits(Balls):
    """Hamming balls."""

    def _is_near(self, point, target, square):
        n_changes = sum(x != z for x, z in zip(point, target, strict=True))
        return self._allows(n_changes**2 - square, 1)

    def _overlap(self, points, squares):
        """Try every value in every column, and keep how many changes each member has made."""
        tallies = {(0,) * len(points)}
        for column in zip(*points, strict=True):
            tallies = {
                tuple(n if x == z else n + 1 for n, x in zip(tally, column, strict=True))
                for tally in tallies
                for z in set(column)
            }
        excesses = (
            max(n * n - square for n, square in zip(tally, squares, strict=True))
            for tally in tallies
        )
        return self._allows(min(excesses), 1)


class Cones(Balls):
    """Angular balls, whose ``squares`` are those of the sines.

    It is exact if the points have rational lengths, and the cosines have rational ratios.
    """

    def _is_near(self, point, target, square):
        product = dot(point, target)
        if product <= 0:
            return False
        sine_squared = 1 - Fraction(product**2, dot(point, point) * dot(target, target))
        return self._allows(sine_squared - square, 4)

    def _overlap(self, points, squares):
        """They do if some z with x.z >= |x| cos for each is no longer than 1.

        The shortest such z is a positive combination of the x for which that is an equation.
        """
        unit = 1 - squares[0]
        needs = [root(dot(x, x) * (1 - s) / unit) for x, s in zip(points, squares, strict=True)]
        for tight, their_needs in _subsets(points, needs):
            weights = brute_force.combination(tight, their_needs)
            if weights is None or min(weights) < 0:
                continue
            z = [dot(weights, axis) for axis in zip(*tight, strict=True)]
            if all(dot(x, z) >= need for x, need in zip(points, needs, strict=True)):
                return self._allows(unit * dot(z, z) - 1, 4)
        return False


def _subsets(points, sizes):
    for count in range(1, len(points) + 1):
        yield from zip(combinations(points, count), combinations(sizes, count), strict=True)


def on_points(reach, points, places, labels, weights, n_classes):
    """The attacker can only move between these points, as on a grid."""
    used = set(zip(labels, places, strict=True))
    costs = [
        [
            [0 if (k, at) in used and reach.reaches(x, k, z) else None for z in points]
            for at, x in enumerate(points)
        ]
        for k in range(n_classes)
    ]
    return brute_force.on_nodes_by_class(costs, places, labels, weights)


def on_distances(reach, distances, places, labels, weights, n_classes):
    """A row that stays does not even go to another node at distance 0."""

    def cost(label, home, node):
        length = distances[home][node]
        can_move = label in reach.movers and length < math.inf
        return 0 if home == node or (can_move and reach.reaches((0,), label, (length,))) else None

    nodes = range(len(distances))
    costs = [[[cost(k, a, b) for b in nodes] for a in nodes] for k in range(n_classes)]
    return brute_force.on_nodes_by_class(costs, places, labels, weights)


def on_samples(reach, points, labels, weights, n_classes):
    """The attacker can move anywhere."""
    nodes, places = brute_force.distinct_points(points, weights)

    def meeting_costs(sources):
        meet = reach.meet([(nodes[source.home], source.label) for source in sources])
        return [0 if meet else None] * len(sources)

    model = on_points(reach, nodes, places, labels, weights, n_classes)
    return brute_force.with_witnesses(model, meeting_costs)
