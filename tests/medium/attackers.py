"""Who can meet, and what is a legal move, in plain NumPy. It shares no code with the package.

Points are whole numbers. An *excess* is above 0 if some rows cannot meet, and is relative to the
size of their reach. That of a set may assume that its smaller subsets all meet.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import advtv_cvx as atv

METRICS = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}
ORDERS = {"l1": 1, "l2": 2, "linf": np.inf}
FINEST_STEP = 2.0**-6  # moves are multiples of this, so that they are exact beside an offset


@dataclass
class Attacker:
    points: np.ndarray
    labels: np.ndarray

    closed = True

    def set_excess(self, sets):
        """Boxes that meet in pairs share a point."""
        return np.full(len(sets), -1.0)

    def effort(self, size):
        """What it takes to test a set, if listing it takes 1."""
        return 1

    def costs(self, sets):
        return np.zeros(len(sets))

    def prices(self, steps):
        return np.zeros(len(steps))


@dataclass
class Balls(Attacker):
    norm: str
    radii: np.ndarray  # of each class; 0 if it is honest
    closed: bool = True

    def adversary(self, unit):
        movers = np.flatnonzero(self.radii).tolist()
        sizes = {k: float(self.radii[k] * unit) for k in movers}
        eps = sizes if len(set(sizes.values())) > 1 else sizes[movers[0]]
        attackers = movers if len(movers) < len(self.radii) else None
        return atv.Ball(eps, norm=self.norm, closed=self.closed, attackers=attackers)

    @cached_property
    def radius(self):
        """Of each row."""
        return self.radii[self.labels]

    def distances(self, a, b):
        return cdist(a, b, METRICS[self.norm])

    def pair_excess(self):
        lacking = self.distances(self.points, self.points) - self.radius - self.radius[:, None]
        return lacking / self.radii.max()

    def move_excess(self, targets):
        return (self.distances(self.points, targets) - self.radius[:, None]) / self.radii.max()

    def random_steps(self, rng, rows, rivals):
        """Towards the rivals, and often as far as can be."""
        steps = self.points[rivals] - self.points[rows]
        lengths = np.maximum(np.linalg.norm(steps, ORDERS[self.norm], axis=1), 1)
        shares = np.minimum(rng.uniform(0, 2, len(rows)), 1 if self.closed else 0.99)
        steps = steps * (shares * self.radius[rows] / lengths)[:, None]
        return np.trunc(steps / FINEST_STEP) * FINEST_STEP


class L2Balls(Balls):
    def set_excess(self, sets):
        """They miss each other if under some weights their spread exceeds their mean square radius.

        Since all subsets meet, only the weights of the point of equal powers can show that.
        """
        edges = self.points[sets[:, 1:]] - self.points[sets[:, :1]]
        gram, squares = edges @ edges.swapaxes(1, 2), self.radius[sets] ** 2
        gains = np.einsum("sii->si", gram) + squares[:, :1] - squares[:, 1:]
        weights = np.maximum(_solved(gram, gains / 2), 0)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        power = (weights * gains).sum(axis=1) - _form(gram, weights) - squares[:, 0]
        return np.where(squares[:, 0] + weights.sum(axis=1) > 0, power, -1) / self.radii.max() ** 2


class L1Balls(Balls):
    ALWAYS_MEET = 3  # Hanner's theorem, which the small instances check

    def effort(self, size):
        return 1 if size <= self.ALWAYS_MEET else size * self.points.shape[1]

    def set_excess(self, sets):
        """One LP for all sets: the least t for which some z has |x - z| <= radius + t for each."""
        (count, size), dimension = sets.shape, self.points.shape[1]
        if size <= self.ALWAYS_MEET:
            return super().set_excess(sets)
        # The variables are t, z, and the parts of each x - z above and below 0.
        each, one, gaps = np.ones((size, 1)), sparse.eye(count), sparse.eye(size * dimension)
        sums = sparse.kron(sparse.eye(size), np.ones((1, dimension)))
        copies = sparse.kron(each, sparse.eye(dimension))
        block = sparse.bmat([[-each, None, sums, sums], [None, copies, gaps, -gaps]], "csr")
        place = np.tile(np.arange(block.shape[1]), count)
        found = linprog(
            place == 0,
            sparse.kron(one, block[:size]),
            self.radius[sets].ravel(),
            sparse.kron(one, block[size:]),
            (self.points[sets] - self.points[sets[:, :1]]).ravel(),
            np.column_stack([np.where(place > dimension, 0, -np.inf), np.full(len(place), np.inf)]),
        )
        return found.x[place == 0] / self.radii.max()


class Cones(Balls):
    """Angular balls."""

    def adversary(self, unit):
        return super().adversary(1)

    def distances(self, a, b):
        return 2 * np.arcsin(np.minimum(cdist(_directions(a), _directions(b)) / 2, 1))

    def set_excess(self, sets):
        """They miss each other if some positive sum of them is shorter than that of the cosines."""
        members, cosines = _directions(self.points[sets]), np.cos(self.radius[sets])
        gram = members @ members.swapaxes(1, 2)
        weights = np.maximum(_solved(gram, cosines), 0)
        return (weights * cosines).sum(axis=1) / np.sqrt(_form(gram, weights)) - 1

    def random_steps(self, rng, rows, rivals):
        """No step that is shorter than the sine of an angle turns a direction by more."""
        starts = self.points[rows]
        lengths = 0.999 * np.sin(self.radius[rows]) * np.linalg.norm(starts, axis=1)
        return lengths[:, None] * _directions(rng.normal(size=starts.shape))


class Edits(Balls):
    """Hamming balls, on so few strings that all are tried."""

    def distances(self, a, b):
        return np.rint(cdist(a, b, "hamming") * a.shape[1])

    @cached_property
    def _reached(self):
        strings = np.array(list(product(np.unique(self.points), repeat=self.points.shape[1])))
        return np.packbits(self.move_excess(strings) <= 0, axis=1)

    def set_excess(self, sets):
        return np.where(np.bitwise_and.reduce(self._reached[sets], axis=1).any(axis=1), -1.0, 1.0)

    def random_steps(self, rng, rows, rivals):
        steps = self.points[rivals] - self.points[rows]
        return steps * (np.cumsum(steps != 0, axis=1) <= self.radius[rows, None])


@dataclass
class Boxes(Attacker):
    budgets: np.ndarray  # of each column: the least and the greatest change
    movers: list

    def adversary(self, unit):
        return atv.Box([tuple(ends) for ends in self.budgets * unit], attackers=self.movers)

    @cached_property
    def _corners(self):
        moves = np.isin(self.labels, self.movers)[:, None]
        return [self.points + moves * ends for ends in self.budgets.T]

    def _gaps(self, lows, highs):
        gaps = np.full((len(self.points), len(lows)), -np.inf)
        for low, high, other_low, other_high in zip(
            *(side.T for side in (*self._corners, lows, highs)), strict=True
        ):
            gaps = np.maximum(
                gaps, np.maximum(low[:, None] - other_high, other_low - high[:, None])
            )
        return gaps

    def pair_excess(self):
        return self._gaps(*self._corners)

    def move_excess(self, targets):
        return self._gaps(targets, targets)

    def random_steps(self, rng, rows, rivals):
        low, high = (corner[rows] for corner in self._corners)
        return np.clip(self.points[rivals], low, high) - self.points[rows]


@dataclass
class SquaredCost(Attacker):
    tau: float

    def adversary(self, unit):
        return atv.TransportCost(self.tau * unit**2)

    def pair_excess(self):
        """A member that pays 1 or more adds nothing to a set, so no two lie farther apart."""
        return np.where(cdist(self.points, self.points, "sqeuclidean") < 4 * self.tau, -1.0, 1.0)

    def costs(self, sets):
        members = self.points[sets] - self.points[sets[:, :1]]
        return np.square(members - members.mean(axis=1, keepdims=True)).sum(axis=(1, 2)) / self.tau

    def prices(self, steps):
        return np.square(steps).sum(axis=1) / self.tau

    def move_excess(self, targets):
        return np.where(cdist(self.points, targets, "sqeuclidean") < self.tau, -1.0, 1.0)

    def random_steps(self, rng, rows, rivals):
        steps = (self.points[rivals] - self.points[rows]) * rng.random((len(rows), 1))
        return np.trunc(steps / FINEST_STEP) * FINEST_STEP


BALLS = {"l1": L1Balls, "l2": L2Balls, "linf": Balls, "angle": Cones, "hamming": Edits}


def _directions(points):
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def _solved(grams, products):
    return np.einsum("sij,sj->si", np.linalg.pinv(grams, 1e-13, hermitian=True), products)


def _form(grams, weights):
    return np.einsum("si,sij,sj->s", weights, grams, weights)
