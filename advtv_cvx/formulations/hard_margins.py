"""A good hard classifier against a transport cost in R^d, with a verified risk.

The best margins maximise a convex function, so this is a local search from several starts.
"""

from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import Floats, Ints, indices_by
from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.certificates.bounds import sum_rounding
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.model.caps import CAP_SLACK
from advtv_cvx.model.margins import MarginClassifier, paid_moves, rounding_length
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.results.solution import TrainingSolution

GIVEN_UP = -np.inf  # the radius of a source that stands in no other's way
KEPT_SHARES = np.linspace(1, 0.3, 15)  # of the sources, at the starts
STEPS = 0.5 ** np.arange(7)  # of the longest move
SWEEPS = 2
MOST_CLASSES = 32  # that are groups of their own. A sweep takes the square of the groups.


def harden_margins(soft: TrainingSolution, time_limit: float) -> tuple[MarginClassifier, float]:
    """A hard classifier within the caps, and a bound on its error less what the attacker pays."""
    search = MarginSearch(soft)
    with time_budget(time_limit):
        radii = search.climb(min(search.starts(), key=search.rank))
    classifier = MarginClassifier(search.space, radii, soft.classifier)
    overshoot, risk = search.judge(classifier.sure_radii())
    if overshoot > 0:
        raise ValueError(
            "No hard classifier that meets the caps was found, though a soft one does. Raise a "
            "limit or lower tau, or take the soft one from AdversarialTraining(...).solve()."
        )
    return classifier, risk * (1 + sum_rounding(search.space)) + search.space.cost_rounding


def _without_rivalry(rivals: Lists, classes: list[Ints]) -> list[Ints]:
    """Few groups of sources, with no rivals within one: each joins the first that it can."""
    group, n_groups = np.full(rivals.n_rows, -1), 0
    for members in classes:
        near = rivals.lists(members)
        is_taken = np.zeros((len(members), n_groups + 2), dtype=bool)  # a new group, and then none
        is_taken[near.rows, group[near.columns]] = True
        group[members] = is_taken.argmin(axis=1)
        n_groups = int(group[members].max(initial=n_groups - 1)) + 1
    return indices_by(group, n_groups)


class MarginSearch:
    """It moves a *group* at a time: sources of which no two are rivals, such as a class."""

    def __init__(self, soft: TrainingSolution) -> None:
        space = soft.statement.space
        assert isinstance(space, SampleSpace)
        self.soft, self.space, self.price = soft, space, paid_moves(space).price
        self.rivals, self.longest_move = space.conflicts.rivals, paid_moves(space).longest_move
        self.groups = space.members
        if space.n_classes > MOST_CLASSES:
            self.groups = _without_rivalry(self.rivals, space.members)
        self.group_rivals = [self.rivals.lists(members) for members in self.groups]

    def judge(self, radii: Floats) -> tuple[float, float]:
        """By how much these margins break the caps, and their risk."""
        statement, space = self.soft.statement, self.space
        losses = np.maximum(1 - self.price(np.maximum(radii, 0)), 0)
        clean, robust = statement.cap_weights
        errors = clean[:, radii <= 0].sum(axis=1) + np.sum(robust * losses, axis=1)
        excess = errors - statement.limits - CAP_SLACK - 2 * space.cost_rounding
        return float(np.maximum(excess, 0).sum()), float(np.sum(space.sources.mass * losses))

    def rank(self, radii: Floats) -> tuple[float, float]:
        """``judge``, of the margins that rounding leaves."""
        return self.judge(radii - rounding_length(self.space))

    def starts(self) -> Iterator[Floats]:
        """The sources that the soft classifier favours, each out to halfway to its rivals."""
        order = self._by_merit()
        for share in KEPT_SHARES:
            kept = order[: int(np.ceil(share * len(order)))]
            keys = np.full(len(self.space.sources), np.inf)
            keys[kept] = 0
            radii = np.full(len(keys), GIVEN_UP)
            radii[kept] = np.minimum(self.rivals.minimum(keys)[kept] / 2, self.longest_move)
            yield self._refitted(radii, last=0)

    def climb(self, radii: Floats) -> Floats:
        """Widen one group at a time at the cost of the others, wherever that ranks better."""
        for step in np.repeat(STEPS, SWEEPS) * self.longest_move:
            for k in range(len(self.groups)):
                if time_left() > 0:
                    radii = min(radii, *self._widened(radii, k, step), key=self.rank)
        return radii

    def _widened(self, radii: Floats, k: int, step: float) -> Iterator[Floats]:
        """With the sources of group k that were given up left so, and then taken back."""
        members = self.groups[k]
        for own in (radii[members], np.maximum(radii[members], 0)):
            wider = radii.copy()
            wider[members] = np.minimum(own + step, self.longest_move)
            wider = np.minimum(wider, self._room_beside(wider, members))
            yield self._refitted(wider, last=k)

    def _room_beside(self, radii: Floats, sources: Ints) -> Floats:
        keys = np.full(len(radii), np.inf)
        keys[sources] = -radii[sources]
        return self._usable(self.rivals.minimum(keys))

    def _refitted(self, radii: Floats, last: int) -> Floats:
        """Give each group in turn all the room that the others leave."""
        for k in np.roll(np.arange(len(self.groups)), -last - 1):
            radii[self.groups[k]] = self._usable(self.group_rivals[k].minimum(-radii))
        return radii

    def _usable(self, room: Floats) -> Floats:
        is_usable = room > rounding_length(self.space)
        return np.where(is_usable, np.minimum(room, self.longest_move), GIVEN_UP)

    def _by_merit(self) -> Ints:
        """The heaviest source at each data point, the soft classifier's favourites first."""
        sources, classifier = self.space.sources, self.soft.classifier
        merit = classifier.scores
        if classifier.values is not None:
            merit = merit + self.space.at_home(classifier.values)
        by_mass = np.lexsort((-merit, -sources.mass))
        heaviest = by_mass[np.unique(sources.home[by_mass], return_index=True)[1]]
        return heaviest[np.argsort(-merit[heaviest], kind="stable")]
