"""With three or more classes, the nodes that one class holds in some optimum.

Cut one class against its *rivals*: at each node, the largest mass of any other class. The flow
from the sources that the cut keeps then fills every rival that they can meet. The other classes at
a rival's node all take its walk, so at each target none of them outweighs the kept class, and they
are lost whole. A classifier that gives the kept sources all their nodes loses nothing more. So
both bounds agree on these sources, which can be taken out. What is left is the *core*.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range, sum_by
from advtv_cvx._limits import time_left
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Sources
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.flow.cuts import cut, fitting_under
from advtv_cvx.solvers.settings import Settings

Moves = tuple[Ints, Ints, Floats]  # sources, targets and shares

NO_MOVES: Moves = np.empty(0, dtype=np.int64), np.empty(0, dtype=np.int64), np.empty(0)
NOBODY = -1
FEW_CLASSES = 3  # beyond which only a node's heaviest rival gets hints, or they would be too many
WORTH_A_SWEEP = 0.1  # of the open sources: if the last sweep settled fewer, it stays the last


class Territories:
    """The ``owner`` of each node, and the moves of the sources that are no longer ``open``."""

    def __init__(self, statement: Statement) -> None:
        self.statement, self.space = statement, statement.space
        self.owner = np.full(self.space.n_nodes, NOBODY)
        self.open = np.arange(len(self.space.sources))
        self._lost = 0.0
        self._moves: list[Moves] = [NO_MOVES]
        self._hints: dict[int, Moves] = {}  # from each class's latest cut

    @classmethod
    def of(cls, statement: Statement, settings: Settings) -> "Territories":
        """What one class takes out leaves the others with fewer rivals, so go round again."""
        found, settings = cls(statement), replace(settings, start=None)
        while True:
            n_open = len(found.open)
            for label in range(statement.space.n_classes):
                if time_left() > 0:
                    found._claim(label, settings)
            if n_open - len(found.open) <= WORTH_A_SWEEP * n_open:
                with settings.effort.running():
                    found._claim_all()
                return found

    @property
    def open_mass(self) -> float:
        return float(self.space.sources.mass[self.open].sum())

    @cached_property
    def core(self) -> Statement:
        """The statement for the open sources, whose masses are scaled to sum to 1."""
        sources, kept = self.space.sources, self.open
        core = Sources(sources.label[kept], sources.mass[kept] / self.open_mass, sources.home[kept])
        return self.statement.on(self.space.holding(core, self.space.n_classes))

    def moves_in_core(self) -> Attack:
        """Those that the cuts made, as the first rows to try. Their shares mean nothing."""
        source, target, share = joined([NO_MOVES, *self._hints.values()])
        is_open = np.isin(source, self.open)
        source = np.searchsorted(self.open, source[is_open])
        return Attack(self.core.space, source, target[is_open], share[is_open])

    def candidate(self, of_core: Candidate) -> Candidate:
        """For the whole statement. With an empty answer for the core, its sources stay at home."""
        space, moves, claim = self.space, self._moves, None
        values = np.eye(space.n_classes)[np.maximum(self.owner, 0)]
        if of_core.values is not None:
            values = np.where((self.owner == NOBODY)[:, None], of_core.values, values)
        if (walk := of_core.walk) is not None:
            moves = [*moves, (self.open[walk.source], walk.target, walk.share)]
        if (word := of_core.claim) is not None:
            claim = Claim(word.status, self._lost + self.open_mass * word.value)
        return Candidate(values, walk=Attack(space, *joined(moves)), claim=claim)

    def _claim(self, label: int, settings: Settings) -> None:
        """Settle what one cut of this class against its rivals can."""
        sources, is_own = self.space.sources, self.space.sources.label[self.open] == label
        own, others = self.open[is_own], self.open[~is_own]
        if not len(own):
            return
        duel, place = self._duel(own, others)
        found = cut(duel, settings)
        assert found.values is not None and found.walk is not None
        is_held = found.values[:, 1] == 1
        self.owner[is_held & (self.owner == NOBODY)] = label
        # The own sources that are kept, and the rivals that are lost.
        is_decided = duel.space.response(found.values) == duel.space.sources.label
        both = np.append(own, others)
        is_settled = is_decided[place]
        self._moves.append(_following(found.walk, both[is_settled], place[is_settled]))
        is_hint = ~is_settled
        if self.space.n_classes > FEW_CLASSES:
            is_hint &= sources.mass[both] == duel.space.sources.mass[place]
        self._hints[label] = _following(found.walk, both[is_hint], place[is_hint])
        self._lost += float(sources.mass[others[is_settled[len(own) :]]].sum())
        self.open = np.sort(both[~is_settled])

    def _claim_all(self) -> None:
        """Give the core to its heaviest class, if each other can hide under that one at home.

        In noise no class outweighs its rivals, since the largest of several masses is above each.
        """
        space, sources = self.space, self.space.sources
        label, mass, home = (
            part[self.open] for part in (sources.label, sources.mass, sources.home)
        )
        host = int(sum_by(label, mass, space.n_classes).argmax())
        room, moves = sum_by(home, mass * (label == host), space.n_nodes), []
        for guest in np.setdiff1d(label, host):
            walk, is_whole = fitting_under(self.statement, self.open[label == guest], room)
            if not is_whole:
                return
            moves.append((walk.source, walk.target, walk.share))
        self.owner[self.owner == NOBODY] = host
        self._moves += moves
        self._lost += float(mass[label != host].sum())
        self.open = self.open[:0]

    def _duel(self, own: Ints, others: Ints) -> tuple[Statement, Ints]:
        """The rivals against ``own``, and the place there of ``own`` and then of ``others``."""
        sources = self.space.sources
        nodes, rival = np.unique(sources.home[others], return_inverse=True)
        heaviest = np.zeros(len(nodes))
        np.maximum.at(heaviest, rival, sources.mass[others])
        both = Sources(
            np.repeat([0, 1], [len(nodes), len(own)]),
            np.append(heaviest, sources.mass[own]),
            np.append(nodes, sources.home[own]),
        )
        place = np.append(len(nodes) + np.arange(len(own)), rival)
        return self.statement.on(self.space.holding(both, 2)), place


def joined(parts: list[Moves]) -> Moves:
    source, target, share = map(np.concatenate, zip(*parts, strict=True))
    return source, target, share


def _following(walk: Attack, followers: Ints, leaders: Ints) -> Moves:
    """Each follower moves as its leader does in the walk."""
    order = np.argsort(walk.source, kind="stable")
    counts = np.bincount(walk.source, minlength=len(walk.space.sources))
    moves = order[ragged_range((np.cumsum(counts) - counts)[leaders], counts[leaders])]
    return np.repeat(followers, counts[leaders]), walk.target[moves], walk.share[moves]
