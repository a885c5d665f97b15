"""Small tables of whole numbers under every attacker, and where their rows can go, by hand."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.optimize import linprog

import advtv_cvx as atv

SIDE = 4


@dataclass
class Case:
    """Row i may change each column by ``low[i]`` to ``high[i]``, times a scale."""

    X: np.ndarray
    y: np.ndarray
    adversary: atv.Ball | atv.Box
    low: np.ndarray
    high: np.ndarray

    @property
    def data(self):
        return atv.Samples(self.X, self.y)

    def reaches(self, points, scale=1):
        """Rows x points."""
        steps = points[None] - self.X[:, None]
        if not scale:
            return (steps == 0).all(axis=2)
        low, high = scale * self.low[:, None], scale * self.high[:, None]
        inside = (low < steps) & (steps < high)
        if self.adversary.closed:
            inside = (low <= steps) & (steps <= high)
        return (inside | (steps == 0)).all(axis=2)

    def lattice(self):
        """Fine enough to hold a point of any boxes that meet, if their limits are halves."""
        return np.array(list(product(np.arange(0, SIDE - 0.9, 0.25), repeat=self.X.shape[1])))

    def meets(self, scale=1):
        reaches = self.reaches(self.lattice(), scale).astype(float)
        return (reaches @ reaches.T > 0) & (self.y[:, None] != self.y)

    def conflicts(self, scale=1):
        """A row of 0 and 1 for each."""
        found = set()
        for present in np.unique(self.reaches(self.lattice(), scale), axis=1).T:
            by_class = [np.flatnonzero(present & (self.y == k)) for k in set(self.y[present])]
            found |= set(product(*by_class))
        return np.array([np.isin(range(len(self.y)), members) for members in found], dtype=float)

    def floor(self, scale=1):
        rows, n = self.conflicts(scale), len(self.y)
        return 1 + linprog(-np.ones(n) / n, rows, np.ones(len(rows)), bounds=(0, 1)).fun

    def hard_scores(self):
        """Each set of rows that a hard classifier can keep."""
        sets = np.array(list(product([0, 1], repeat=len(self.y))))
        return sets[((sets @ self.meets()) * sets).sum(axis=1) == 0]


def draw(seed, n=9, n_classes=None, bounds=None):
    """Even seeds give a Box, and odd ones a linf Ball with a radius for each class."""
    rng = np.random.default_rng(seed)
    n_classes, d = n_classes or rng.integers(2, 5), rng.integers(1, 4)
    X, y = rng.integers(0, SIDE, (n, d)), rng.permutation(np.arange(n) % n_classes)
    attackers = rng.choice(n_classes, rng.integers(1, n_classes + 1), replace=False).tolist()
    options = {"attackers": attackers, "closed": bool(rng.integers(2)), "bounds": bounds}
    if seed % 2:
        radii, is_fixed = rng.choice([1, 2], n_classes), rng.random(d) < 0.3
        fixed = np.flatnonzero(is_fixed)
        adversary = atv.Ball(dict(enumerate(radii)), norm="linf", fixed=fixed, **options)
        high = np.outer(radii[y], ~is_fixed)
        low = -high
    else:
        low, high = rng.choice([0, 1, 1, 2, np.inf], (2, d)) * [[-1], [1]]
        adversary = atv.Box(list(zip(low, high, strict=True)), **options)
    moves = np.isin(y, attackers)[:, None]
    return Case(X, y, adversary, np.where(moves, low, 0.0), np.where(moves, high, 0.0))
