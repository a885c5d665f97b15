"""A good hard classifier against balls in R^d, quickly, from a soft one.

A hard classifier keeps a set of sources of which no two are in conflict.
"""

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._limits import time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.caps import CAP_SLACK
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.statements.training import Training

SWEEPS = 10


def round_greedily(statement: Training, soft: Classifier) -> Candidate:
    """Keep sources by falling score, first those that a cap needs, and then swap for better."""
    space = statement.space
    values, allowed = None, np.ones(len(space.sources), dtype=bool)
    if soft.values is not None:
        values = _hard_values(statement, soft.values)
        allowed = space.response(values) == 1
    packing = Packing(statement, space, allowed)
    order = np.lexsort((-space.sources.mass, -soft.scores))
    for source in order:
        if packing.is_free(source) and packing.is_needed(source):
            packing.keep(source)
    packing.fill(order)
    for _ in range(SWEEPS):
        swaps = [packing.swap(source) for source in order[packing.kept[order]] if time_left() > 0]
        if not any(swaps):
            break
    return Candidate(values, packing.kept.astype(float))


class Packing:
    """The kept sources, and for each source how many of them it is in conflict with."""

    def __init__(self, statement: Training, space: Space, allowed: Bools) -> None:
        assert space.conflicts is not None
        self.space, self.conflicts, self.allowed = space, space.conflicts, allowed
        self.kept = np.zeros(len(allowed), dtype=bool)
        self.blockers = np.zeros(len(allowed), dtype=np.int64)
        self.cap_weights = statement.cap_weights[1]
        self.excess = self.cap_weights.sum(axis=1) - statement.limits  # of each cap's error

    def is_free(self, source: int) -> bool:
        return bool(self.allowed[source] and not self.kept[source] and not self.blockers[source])

    def is_needed(self, source: int) -> bool:
        """Whether keeping it helps a cap that is broken."""
        return bool(self.cap_weights[self.excess > CAP_SLACK, source].any())

    def keep(self, source: int) -> None:
        self.kept[source] = True
        self.blockers[self._rivals(source)] += 1
        self.excess -= self.cap_weights[:, source]

    def drop(self, source: int) -> None:
        self.kept[source] = False
        self.blockers[self._rivals(source)] -= 1
        self.excess += self.cap_weights[:, source]

    def fill(self, sources: Ints) -> list[int]:
        """Keep each of these in turn if it is free, and list those that were."""
        added = []
        for source in sources:
            if self.is_free(source):
                self.keep(source)
                added.append(source)
        return added

    def swap(self, source: int) -> bool:
        """Replace a kept source by those that only it blocks, if that is better."""
        rivals, mass = self._rivals(source), self.space.sources.mass
        freed = rivals[self.allowed[rivals] & (self.blockers[rivals] == 1)]
        if not len(freed):
            return False
        before = (self._overshoot(), -mass[source])
        self.drop(source)
        added = self.fill(freed[np.argsort(-mass[freed], kind="stable")])
        if (self._overshoot(), -mass[added].sum()) < before:
            return True
        for other in added:
            self.drop(other)
        self.keep(source)
        return False

    def _overshoot(self) -> float:
        return round(float(self.excess[self.excess > CAP_SLACK].sum()), 12)

    def _rivals(self, source: int) -> Ints:
        conflicts = self.conflicts
        if conflicts.lists_pairs:
            graph = conflicts.graph
            return graph.columns[graph.starts[source] : graph.starts[source + 1]]
        # Two large classes, whose pairs may be too many to list.
        side = conflicts.label[source]
        reach = conflicts.opponents.transposed if side else conflicts.opponents
        place = np.searchsorted(conflicts.members[side], [source])
        return conflicts.members[1 - side][reach.lists(place).columns]


def _hard_values(statement: Training, soft: Floats) -> Floats:
    """The likeliest class at each data point, but its heaviest where a clean cap needs that."""
    space, nodes = statement.space, np.arange(len(soft))
    masses, chosen = space.masses.T, soft.argmax(axis=1)
    limit = statement.limits[statement.cap_weights[0].any(axis=1)].min(initial=1)
    excess = 1 - masses[nodes, chosen].sum() - limit
    heaviest = masses.argmax(axis=1)
    order = np.argsort(-soft[nodes, heaviest], kind="stable")
    gains = (masses[nodes, heaviest] - masses[nodes, chosen])[order]
    gained_before = np.cumsum(gains) - gains
    changed = order[(gains > 0) & (excess - gained_before > CAP_SLACK)]
    chosen[changed] = heaviest[changed]
    return np.eye(space.n_classes)[chosen]
