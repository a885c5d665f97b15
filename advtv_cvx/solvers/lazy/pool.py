"""Conflicts that the searches found violated or nearly so. Rows come from here at little cost."""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.picking import Picked, pick
from advtv_cvx.solvers.lazy.conflicts import ConflictRows
from advtv_cvx.solvers.lazy.family import Point

SLACK = 0.01  # a row with more room than this, and no price, is dropped
LEEWAY = 0.1  # below 1: the lightest conflict that is kept
MOST_QUOTA = 128  # conflicts for each root in one search
MOST_OLD = 192  # for each source, from earlier searches
STEPS_A_CONFLICT = 2  # to keep one takes about as long as so many steps of the search


class Pool:
    def __init__(self, family: ConflictRows) -> None:
        self.family, self.found = family, Found.none()
        n_sources = len(family.space.sources)
        self._tags = np.random.default_rng(0).integers(2**62, size=n_sources)  # summed to a hash

    def renew(self) -> int:
        """Take in the latest search, and plan the next. Returns the steps that it took."""
        family, search = self.family, self.family.latest
        if search is None:
            return 0
        old, new = self.found, search.found
        weights = old.weights(search.safe)
        is_kept = weights > 1 - LEEWAY
        is_kept &= ~np.isin(old.sums(self._tags), new.sums(self._tags), kind="sort")
        kept, most = np.flatnonzero(is_kept), MOST_OLD * len(search.safe)
        if len(kept) > most:
            kept = kept[np.argpartition(-weights[kept], most)[:most]]
        self.found = Found.joined([old.only(kept), new]).by_root()
        affordable = search.steps // (STEPS_A_CONFLICT * len(search.safe))
        quota = int(np.clip(affordable, 1, MOST_QUOTA))
        family.plan = family.plan._replace(leeway=LEEWAY if quota > 1 else 0.0, quota=quota)
        return search.steps

    def pick(self, scores: Floats, tolerance: float) -> Picked:
        """Only what is violated by more than the rows that its root is in already."""
        block = self.family.write()
        excess = -block.room(Point(scores, None))
        broken = block.members[np.flatnonzero(excess > 0)]
        worst = np.zeros(len(scores))
        np.maximum.at(worst, broken.indices, excess[excess > 0].repeat(np.diff(broken.indptr)))
        return pick(self.found, scores, 1 + tolerance + worst)

    def exchange(self, picked: Found, scores: Floats) -> None:
        """Drop the rows that are slack and have no price, and add these."""
        rows = self.family.rows
        is_slack = self.family.write().room(Point(scores, None)) > SLACK
        rows.drop(is_slack & (rows.multipliers == 0), patience=1)
        rows.add(self.family.as_entries(picked, scores))
