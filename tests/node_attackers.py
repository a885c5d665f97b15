"""Random attackers on finite spaces, with their arcs worked out in whole numbers, and an LP."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

import advtv_cvx as atv

UNIT = 10  # every length is a whole number of tenths, so that ties are common and not exact
ENDS = [0, 0, 1, 2, 3, 4, 6, math.inf]
POWER = {"l1": 1, "l2": 2, "linf": math.inf}


class Case(NamedTuple):
    """Class k may move from the node x to z where ``legal[k, x, z]``."""

    data: object
    adversary: object
    masses: np.ndarray
    legal: np.ndarray

    @property
    def sources(self):
        return np.nonzero(self.masses)

    @property
    def reach(self):
        """Sources x nodes."""
        return self.legal[self.sources]

    def scores(self, f):
        return np.where(self.reach, f.T[self.sources[0]], np.inf).min(axis=1)

    def optimum(self, ratio=1.0, cap=None, floor=None):
        """The least (1 - ratio) clean error + ratio error under attack, or None if infeasible.

        ``cap`` limits the first class's error under attack; ``floor`` is a least f, by classes.
        """
        n_classes, n = self.masses.shape
        label, mass = self.sources[0], self.masses[self.sources]
        source, node = np.nonzero(self.reach)
        n_f, arcs = n_classes * n, np.arange(len(source))
        entries = np.tile(arcs, 2), np.append(n_f + source, label[source] * n + node)
        signs = np.repeat([1.0, -1.0], len(arcs))
        rows = csr_array((signs, entries), (len(arcs), n_f + len(mass))).toarray()
        limits = np.zeros(len(arcs))
        if cap is not None:
            shares = np.where(label == 0, mass, 0) / mass[label == 0].sum()
            rows = np.vstack([rows, np.append(np.zeros(n_f), -shares)])
            limits = np.append(limits, cap - 1)
        simplex = np.hstack([np.tile(np.eye(n), n_classes), np.zeros((n, len(mass)))])
        gains = np.append((1 - ratio) * self.masses.ravel(), ratio * mass)
        least = np.zeros(len(gains))
        least[:n_f] = 0 if floor is None else floor.ravel()
        box = np.column_stack([least, np.ones(len(gains))])
        found = linprog(-gains, rows, limits, simplex, np.ones(n), box)
        return 1 + found.fun if found.success else None


def random_masses(rng, n_classes, n, allowed=True):
    while True:
        masses = rng.integers(1, 6, (n_classes, n)) * (rng.random((n_classes, n)) < 0.3) * allowed
        if masses.any(axis=1).all():
            return masses / masses.sum()


def within(length, limit, closed):
    return (length == 0) | (length <= limit if closed else length < limit)


def random_radii(rng, n_classes):
    """In tenths, and as ``eps``."""
    if rng.random() < 0.25:
        radius = int(rng.integers(1, 6))
        return np.full(n_classes, radius), radius / UNIT
    radii = rng.integers(0, 6, n_classes)
    radii[rng.integers(n_classes)] += 1
    return radii, dict(enumerate(radii / UNIT))


def random_attackers(rng, n_classes):
    if rng.random() < 0.5:
        return None
    return rng.choice(n_classes, rng.integers(1, n_classes), replace=False).tolist()


def finished(data, adversary, masses, legal):
    n_classes, n = masses.shape
    legal = np.broadcast_to(legal, (n_classes, n, n)).copy()
    for k in set(range(n_classes)) - set(adversary.attackers or range(n_classes)):
        legal[k] = False
    return Case(data, adversary, masses, legal | np.eye(n, dtype=bool))


def grid_case(seed, n_classes):
    rng = np.random.default_rng([seed, n_classes])
    shape = [(14,), (5, 6), (6, 4), (3, 3, 4), (1, 9)][rng.integers(5)]
    d, closed = len(shape), bool(rng.integers(2))
    spacing, origin = rng.integers(1, 4, d), rng.integers(-9, 4, d)
    centres = np.array(list(itertools.product(*map(range, shape)))) * spacing + origin
    steps, n = centres[None] - centres[:, None], len(centres)
    options = {"attackers": random_attackers(rng, n_classes), "closed": closed}
    can_land = np.ones(n, dtype=bool)
    if rng.random() < 0.3:
        low, high = centres[:, -1].min() + rng.integers(3), centres[:, -1].max() - rng.integers(2)
        can_land = (low <= centres[:, -1]) & (centres[:, -1] <= high)
        options["bounds"] = {d - 1: (low / UNIT, high / UNIT)}
    domain = rng.random(n) < (0.75 if rng.random() < 0.3 else 1)
    domain[can_land.argmax()] = True
    can_land &= domain
    masses = random_masses(rng, n_classes, n, can_land)
    if rng.random() < 0.5:
        fall, rise = rng.choice(ENDS, (2, d))
        adversary = atv.Box(np.column_stack([-fall, rise]) / UNIT, **options)
        legal = within(np.abs(steps), np.where(steps < 0, fall, rise), closed).all(axis=-1)
    else:
        (radii, eps), norm = random_radii(rng, n_classes), list(POWER)[rng.integers(3)]
        fixed = np.flatnonzero(rng.random(d) < 0.2).tolist()
        adversary = atv.Ball(eps, norm=norm, fixed=fixed, **options)
        lengths = np.linalg.norm(steps, POWER[norm], axis=-1)  # exact where they are whole
        legal = within(lengths, radii[:, None, None], closed) & ~steps[..., fixed].any(axis=-1)
    densities = masses.reshape(-1, *shape)
    grid = atv.Grid(densities, spacing / UNIT, origin / UNIT, domain=domain.reshape(shape))
    return finished(grid, adversary, masses, legal & can_land)


def metric_case(seed, n_classes):
    """Odd seeds give a graph. Some nodes are 0 apart, which only a class that moves can use."""
    rng, n = np.random.default_rng([seed, n_classes]), 16
    first, second = np.nonzero(np.triu(rng.random((n, n)) < 0.2, 1))
    tenths = rng.integers(0, 5, len(first)).astype(float)
    distances = shortest_path(csr_array((tenths, (first, second)), (n, n)), directed=False)
    masses, closed = random_masses(rng, n_classes, n), bool(rng.integers(2))
    data = atv.MetricSpace(distances / UNIT, masses)
    if seed % 2:
        edges = csr_array((tenths / UNIT, (first, second)), (n, n))
        data = atv.MetricSpace.from_graph(edges, masses)
    radii, eps = random_radii(rng, n_classes)
    ball = atv.Ball(eps, closed=closed, attackers=random_attackers(rng, n_classes))
    radii = radii[:, None, None]
    return finished(data, ball, masses, within(distances, radii, closed) & (radii > 0))
